"""A stream that never ends, and fails the test that reads too much of it."""


class Endless:
    def __init__(self, start, filler):
        self.start, self.filler, self.served = start, filler, 0

    def read(self, size):
        self.served += size
        assert self.served < 4 << 20
        block, self.start = self.start + self.filler * (size // len(self.filler)), b""
        return block
