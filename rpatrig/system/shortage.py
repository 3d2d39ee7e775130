"""Failures to start something that are the computer's, and pass: no process, descriptor or memory is free."""

import errno


def is_shortage(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.EAGAIN, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


def in_words(error: OSError) -> str:
    lacking = {errno.EAGAIN: "processes", errno.ENOMEM: "memory"}.get(error.errno or 0, "file descriptors")
    return f"the computer is short of {lacking}"
