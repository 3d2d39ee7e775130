"""Telling a PostgreSQL address from a path, and keeping its password out of sight. It needs no driver."""

import os
import re

SECRET_KEY = r"\w*(?:password|secret|_key)"


def is_url(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


def is_postgres(location: str) -> bool:
    """Return whether this is a URL, or libpq's other form: `host=db dbname=rpatrig`."""
    if is_url(location):
        return True
    return "=" in location and re.match(r"\s*[a-z_]+\s*=", location) is not None and not os.path.lexists(location)


def may_hold_password(text: str) -> bool:
    """Return whether this looks like an address with a password, even a misspelt one."""
    if "@" not in text and "=" not in text:
        return False
    in_url = r"(?:://|^(?:--db=)?postgres\w*:/*|^)[^/@:\s]*:.*@"
    as_option = rf"(?:^|[\s?&;=])(?:{SECRET_KEY}|pwd|\w*%[\w%]+)\s*="
    return re.search(f"{in_url}|{as_option}", text, re.IGNORECASE | re.DOTALL) is not None


def is_address(location: str) -> bool:
    """Return whether this is meant as a server's address, and so must never become a file's name."""
    return "://" in location or is_postgres(location) or (may_hold_password(location) and not os.path.lexists(location))


def expand_home(path: str, home: str) -> str:
    """Replace a leading `~` with this home directory, and `~name` with that user's."""
    return home.rstrip("/") + path[1:] or "/" if home and path.partition("/")[0] == "~" else os.path.expanduser(path)
