"""Every failure that rpatrig reports on purpose."""


class RpatrigError(Exception):
    """Something was refused or failed. `message` names the cause, `hint` the way out, and `code` the kind."""

    code = "error"

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message}\n{hint}" if hint else message)
        self.message = message
        self.hint = hint


class UsageError(RpatrigError):
    """The command line itself is wrong, whatever the state file holds."""

    code = "usage"


class InvalidError(RpatrigError):
    """A value or a file cannot be read, is past a limit, or does not fit with the rest of what was given."""

    code = "invalid"


class NotFoundError(RpatrigError):
    """A name or id that does not exist."""

    code = "not-found"


class ConflictError(RpatrigError):
    """What was asked is sound, but the present state of something forbids it."""

    code = "conflict"


class DuplicateError(ConflictError):
    """A unique queue already has an item with this reference."""

    code = "duplicate"


class InUseError(ConflictError):
    """Something cannot be deleted, or changed in this way, while other things use it."""

    code = "in-use"


class SupersededError(ConflictError):
    """A claim no longer stands, since its item was put back."""

    code = "superseded"


class FailureLimitError(RpatrigError):
    """So many items failed in a row that the worker left the rest alone."""

    code = "failure-limit"


class UnsuitableError(RpatrigError):
    """This computer, user, file or server is not one that rpatrig can do this with."""

    code = "unsuitable"


class StorageError(RpatrigError):
    """The database could not be read or written. Nothing was changed, unless the hint says otherwise."""

    code = "storage"


class OutageError(StorageError):
    """The database is unreachable, busy or full. That passes, so a result is worth holding on to."""

    code = "outage"


class FormatError(StorageError):
    """The database is of another format than this program's, as after an upgrade."""

    code = "format"


class OlderFormatError(FormatError):
    """The database has not been upgraded yet."""

    code = "older-format"


class StatementError(StorageError):
    """The database refused one of our statements. Trying again cannot help."""

    code = "statement"


class RejectedValueError(StatementError):
    """The database refused a statement for its values, so others like it may still work."""

    code = "rejected-value"


class UnconfirmedError(RpatrigError):
    """What was asked may not be what was meant, so it needs a yes."""

    code = "unconfirmed"


class BusinessError(Exception):
    """Raise this from a worker when the item itself is wrong: it fails and is never retried."""
