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


def call_handler(handler: Callable[[T], object], item: T) -> object:
    """The one place that calls a user's handler, so that the stack tells whether one is running."""
    return handler(item)


class Shield:
    """While it is up, what a signal raises reaches only the user's handler. Elsewhere it waits until the end.

    A SIGTERM that the program does not handle lets the item finish. Python gives signals only to the main thread.
    """

    def __init__(self, boundary: CodeType) -> None:
        self._boundary = boundary  # the code that puts it up
        self._before: dict[int, Any] = {}
        self._deferred: BaseException | None = None
        self._pid = os.getpid()

    @property
    def should_stop(self) -> bool:
        return _terminated or self._deferred is not None

    @property
    def was_terminated(self) -> bool:
        return _terminated

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            if _terminated:  # The program came back for more work, in place of ending.
                signal.raise_signal(signal.SIGTERM)
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._before[number] = signal.signal(number, self._on_signal)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        for number, before in self._before.items():
            if signal.getsignal(number) == self._on_signal:
                signal.signal(number, before)
        if self._deferred:
            raise self._deferred

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        global _terminated
        before = self._before[number]
        if os.getpid() != self._pid:  # A child that the handler forked, as for a pool, has no item to finish.
            signal.signal(number, before)
            signal.raise_signal(number)
            return
        if number == signal.SIGTERM and before == signal.SIG_DFL:
            _terminated = True
            return
        try:
            (signal.default_int_handler if before == signal.SIG_DFL else before)(number, frame)
        except BaseException as raised:
            if self._is_in_handler(frame):
                raise
            self._deferred = raised

    def _is_in_handler(self, frame: FrameType | None) -> bool:
        while frame and frame.f_code is not self._boundary and (frame := frame.f_back):
            if frame.f_code is call_handler.__code__:
                return True
        return False
