"""What Ctrl-C and SIGTERM do to `work()`: neither may come between an item's result and its record."""

import os
import signal
import threading
from collections.abc import Callable
from types import CodeType, FrameType, TracebackType
from typing import Any, Self, TypeVar

T = TypeVar("T")

# Set by a SIGTERM that would have ended the program. Every thread's worker then stops.
_terminated = False
_shields: "set[Shield]" = set()  # those that are up, in any thread


def watch_for_sigterm() -> None:
    """Take SIGTERM over from the default, for workers in other threads. Only the main thread can set a handler."""
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _on_sigterm)


def _on_sigterm(number: int, frame: FrameType | None) -> None:
    global _terminated
    # A forked child, as in a pool, has none of its parent's items to finish.
    if at_work := [shield for shield in list(_shields) if shield.pid == os.getpid()]:
        _terminated = True
        for shield in at_work:
            shield.was_signalled = True
    else:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)


def call_handler(handler: Callable[[T], object], item: T) -> object:
    """Call a user's handler. It is done only here, so that the stack tells whether one is running."""
    return handler(item)


class Shield:
    """While it is up, what a signal raises reaches only the user's handler. Elsewhere it waits until the end.

    A SIGTERM that the program does not handle lets the item finish.
    """

    def __init__(self, boundary: CodeType) -> None:
        self._boundary = boundary  # the code that puts it up
        self._before: dict[int, Any] = {}
        self._deferred: BaseException | None = None
        self.pid = os.getpid()
        self.was_signalled = False

    @property
    def should_stop(self) -> bool:
        return _terminated or self._deferred is not None

    def __enter__(self) -> Self:
        watch_for_sigterm()
        if threading.current_thread() is threading.main_thread():
            if _terminated and not _shields:  # The program came back for more work, in place of ending.
                signal.raise_signal(signal.SIGTERM)
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._before[number] = signal.signal(number, self._on_signal)
        _shields.add(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        _shields.discard(self)
        for number, before in self._before.items():
            if signal.getsignal(number) == self._on_signal:
                signal.signal(number, before)
        if self._deferred:
            raise self._deferred

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        before = self._before[number]
        for shield in list(_shields):
            shield.was_signalled = True
        try:
            (signal.default_int_handler if before == signal.SIG_DFL else before)(number, frame)
        except BaseException as raised:
            if self._is_in_handler(frame) or os.getpid() != self.pid:
                raise
            self._deferred = raised

    def _is_in_handler(self, frame: FrameType | None) -> bool:
        while frame and frame.f_code is not self._boundary and (frame := frame.f_back):
            if frame.f_code is call_handler.__code__:
                return True
        return False
