"""Masking the values of a job's environment files in what it says."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from rpatrig.model.errors import RpatrigError
from rpatrig.system import env_files

# Tells a job's own `rpatrig` calls which of its variables came from which files. It holds no value.
VARIABLE = "RPATRIG_SECRETS"
MASK = b"***"

_SECRET_NAME = (
    r"PASS|PWD|SECRET|TOKEN|KEY|CRED|AUTH|PRIVATE|SIGN|SALT|COOKIE|SESSION|(^|_)(PW|PIN|OTP|TAN|CVV|CVC)(_|$)"
)
_HARMLESS_NAME = (
    r"(^|_)(REGION|ZONE|TZ|TIMEZONE|ENV|ENVIRONMENT|STAGE|MODE|PROFILE|LEVEL|DEBUG|LANG|LANGUAGE|LOCALE|COUNTRY"
    r"|CURRENCY|FORMAT|ENCODING|VERSION|PORT|TIMEOUT|RETRIES|LIMIT|SIZE)$|^LC_"
)
_SWITCHES = ("true", "false", "yes", "no", "on", "off", "none", "0", "1")
_UNMISTAKABLE = 8  # characters, from which a value is unlikely to stand in ordinary text
_JSON_VALUE = r'(?P<string>"(?:[^"\\]|\\.)*+")(?P<colon>\s*:)?|(?P<number>-?[0-9][0-9.eE+-]*)'


def is_secret(name: str, value: str) -> bool:
    """Return whether a value is masked. A short one under a harmless name is not, since it stands in ordinary text."""
    if len(value) < 3 or value.lower() in _SWITCHES:
        return False
    if re.search(_HARMLESS_NAME, name.upper()):
        return len(value) > 16
    if re.search(_SECRET_NAME, name.upper()):
        return True
    return len(value) >= (_UNMISTAKABLE if value.isalpha() else 5)


def _spellings(value: str) -> Iterator[str]:
    """Yield the ways in which programs print a value: line by line, escaped, in a URL, or a URL's password alone."""
    from urllib.parse import quote, quote_plus, unquote

    lines = [line.strip() for line in value.splitlines()]
    passwords = re.findall(r"://[^/:@\s]*:([^/\s]{3,})@", value)
    yield from lines if len(lines) == 1 else (line for line in lines if len(line) >= 5)
    yield from (*passwords, *map(unquote, passwords))
    yield from (json.dumps(value)[1:-1], repr(value)[1:-1], repr(value.encode(errors="replace"))[2:-1])
    yield from (quote(value, safe, errors="replace") for safe in ("", "/"))
    yield quote_plus(value, errors="replace")
    if len(lines) == 1:  # As `sh -x` and `printf %q` quote it.
        yield from (value.replace("'", r"'\''"), re.sub(r"""[ !"$&'()*,;<>?\[\\\]^`{|}]""", r"\\\g<0>", value))


class Secrets:
    """The values that a job was given, and those that its files have held since."""

    def __init__(self, given: Mapping[str, str] | None = None, files: Iterable[str] = ()) -> None:
        self._given = {name: value for name, value in (given or {}).items() if is_secret(name, value)}
        self._stamps: dict[str, object] = dict.fromkeys(files)
        self._spellings: set[bytes] = set()
        self._pattern: re.Pattern[bytes] | None = None
        self._held: dict[int, bytes] = {}  # by stream
        self._learn(self._given)

    @classmethod
    def from_variables(cls, variables: Mapping[str, str] = os.environ) -> "Secrets":
        """Return the secrets of the job whose environment this is; none outside a job."""
        with suppress(ValueError, KeyError, TypeError):
            told = json.loads(variables[VARIABLE])
            return cls({name: variables[name] for name in told["names"] if name in variables}, told["files"])
        return cls()

    @classmethod
    def in_files(cls, paths: Sequence[str]) -> "Secrets":
        """Return the secrets of a job as far as its files still tell them."""
        given: dict[str, str] = {}
        for path in paths:
            with suppress(OSError, RpatrigError):
                given |= env_files.read(path)
        return cls(given, paths)

    def as_variables(self) -> dict[str, str]:
        """Return what lets `from_variables` find them again, in an environment that has their values."""
        return {VARIABLE: json.dumps({"names": list(self._given), "files": list(self._stamps)})} if self._stamps else {}

    def as_arguments(self) -> tuple[dict[str, str], list[str]]:
        return self._given, list(self._stamps)

    def _learn(self, variables: Mapping[str, str]) -> None:
        values = [value for name, value in variables.items() if is_secret(name, value)]
        found = {each.encode(errors="replace") for value in values for each in _spellings(value) if each.strip()}
        if not found <= self._spellings:
            self._spellings |= found
            longest_first = sorted(self._spellings, key=len, reverse=True)
            self._pattern = re.compile(b"|".join(map(re.escape, longest_first)))

    def _refresh(self) -> None:
        for path, stamp in self._stamps.items():
            with suppress(OSError, RpatrigError):
                status = os.stat(path)
                if stamp != (latest := (status.st_ino, status.st_ctime_ns, status.st_size)):
                    self._stamps[path] = latest
                    self._learn(env_files.read(path))

    def mask(self, text: str) -> str:
        self._refresh()
        if not self._pattern:
            return text
        return self._pattern.sub(MASK, text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def mask_stream(self, data: bytes, *, final: bool = False, stream: int = 1) -> bytes:
        """Mask the next part of a stream. An end that may begin a secret is held back until more comes."""
        self._refresh()
        if not self._pattern:
            return data
        data = self._held.get(stream, b"") + data
        settled = len(data) if final else self._start_of_unfinished(data)
        parts, at = [], 0
        for match in self._pattern.finditer(data):
            if match.start() >= settled:
                break
            parts += [data[at : match.start()], MASK]
            at = match.end()
        self._held[stream] = data[max(at, settled) :]
        return b"".join([*parts, data[at:settled]])

    def _start_of_unfinished(self, data: bytes) -> int:
        start, last_line = len(data), data.rfind(b"\n") + 1
        for secret in self._spellings:
            at = max(last_line, len(data) - len(secret) + 1)
            while (at := data.find(secret[:1], at, start)) >= 0 and not secret.startswith(data[at:]):
                at += 1
            start = start if at < 0 else at
        return start

    def mask_json(self, text: str | None) -> str | None:
        """Mask the secrets in JSON, and keep it valid. A variable's value becomes `***NAME***`, for `unmask_json`.

        A short secret is masked only as a whole value, since it may be a chance part of a key or a receipt's number.
        """
        self._refresh()
        if text is None or not self._pattern:
            return text
        names = {value: f"***{name}***" for name, value in self._given.items()}
        masks = dict.fromkeys((each.decode() for each in self._spellings), MASK.decode()) | names
        long = sorted((each for each in masks if len(each) >= _UNMISTAKABLE), key=len, reverse=True)
        within = re.compile("|".join(map(re.escape, long)) or "(?!)")

        def masked(token: re.Match[str]) -> str:
            if token["number"]:
                return json.dumps(masks[token[0]]) if len(token[0]) >= 6 and token[0] in masks else token[0]
            before = json.loads(token["string"])
            whole = None if token["colon"] else masks.get(before)
            after = whole or within.sub(lambda secret: masks[secret[0]], before)
            return token[0] if after == before else json.dumps(after) + (token["colon"] or "")

        return re.sub(_JSON_VALUE, masked, text)

    def unmask_json(self, text: str) -> str:
        """Give a resumed job the output that it wrote, with today's values."""
        for name, value in self._given.items():
            text = text.replace(json.dumps(f"***{name}***")[1:-1], json.dumps(value)[1:-1])
        return text
