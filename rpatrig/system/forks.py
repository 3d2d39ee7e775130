"""Tells every open database when this process forks, whoever makes it do so."""

import os
import threading
import weakref
from typing import Protocol


class Watcher(Protocol):
    def before_fork(self) -> None: ...
    def after_fork(self, *, in_child: bool) -> None: ...


_watchers: "weakref.WeakSet[Watcher]" = weakref.WeakSet()
_told: list[Watcher] = []
_forking = threading.RLock()  # Held across a fork, so that no database is opened unseen.


def watch(watcher: Watcher) -> None:
    with _forking:
        _watchers.add(watcher)


def _before() -> None:
    _forking.acquire()
    for watcher in list(_watchers):
        watcher.before_fork()
        _told.append(watcher)


def _in_parent() -> None:
    while _told:
        _told.pop().after_fork(in_child=False)
    _forking.release()


def _in_child() -> None:
    global _forking
    _forking = threading.RLock()
    _told.clear()
    for watcher in list(_watchers):
        watcher.after_fork(in_child=True)


os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
