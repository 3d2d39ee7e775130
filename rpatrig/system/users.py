"""The users of this computer."""

import os
import pwd
from functools import cache
from typing import NamedTuple

from rpatrig.model.errors import UnsuitableError
from rpatrig.model.wording import quoted


class User(NamedTuple):
    name: str
    uid: int
    gid: int
    home: str


def _user(entry: pwd.struct_passwd) -> User:
    return User(entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir)


@cache
def name_of(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"


@cache
def current() -> User:
    uid = os.geteuid()
    try:
        return _user(pwd.getpwuid(uid))
    except KeyError:  # Containers often run under an id that has no entry.
        return User(str(uid), uid, os.getegid(), os.path.expanduser("~"))


def find(name: str) -> User | None:
    try:
        return _user(pwd.getpwnam(name))
    except KeyError:
        return None


def to_run_as(name: str | None) -> User:
    """Return the user that a job runs as, provided that this process can become it."""
    if name is None:
        return current()
    if not (user := find(name)):
        raise UnsuitableError(f"this computer has no user {quoted(name)}")
    if os.geteuid() not in (0, user.uid):
        raise UnsuitableError(f"only root can switch to user {quoted(name)}, and the pass ran as {current().name}")
    return user


def refuse_unless_owner(path: str, owner: int) -> None:
    """Refuse to work on another user's installation: its jobs would run as us, and leave files that shut it out."""
    if owner != os.geteuid():
        cause = f"{path} belongs to {name_of(owner)}, and you are {name_of(os.geteuid())}. Nothing was changed."
        raise UnsuitableError(cause, f"Run this as its owner, such as with `sudo -u {name_of(owner)}`.")
