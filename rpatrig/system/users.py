"""The users of this computer."""

import os
import pwd
from functools import cache

from rpatrig.model.errors import (
    UnsuitableError,
)


@cache
def name_of(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"


def refuse_unless_owner(path: str, owner: int) -> None:
    """Refuse to work on another user's installation: its jobs would run as us, and leave files that shut it out."""
    if owner != os.geteuid():
        cause = f"{path} belongs to {name_of(owner)}, and you are {name_of(os.geteuid())}. Nothing was changed."
        raise UnsuitableError(cause, f"Run this as its owner, such as with `sudo -u {name_of(owner)}`.")
