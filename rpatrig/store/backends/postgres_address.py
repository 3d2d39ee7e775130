"""Where a PostgreSQL database is, in the forms that are shown, printed for a service, and handed to jobs."""

import json
import os
import re
import tempfile
from contextlib import suppress
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import Conninfo

from rpatrig.model import locations
from rpatrig.model.errors import InvalidError
from rpatrig.system import users

_OTHER_VARIABLES = ("PGSERVICEFILE", "PGSYSCONFDIR")
_FILE_VARIABLES = r"PG(\w*(FILE|DIR|CERT|CRL)|SSLKEY)"
# A password file cannot hold the other secrets, and PGPASSWORD in a job's own environment would override it.
_BESIDE_PASSFILE = ".rpatrig-secrets"


def _is_secret(key: str) -> bool:
    return re.fullmatch(locations.SECRET_KEY, key) is not None


def _has_swallowed_password(parameter: tuple[str, str]) -> bool:
    """Return whether a mistyped separator, or an unescaped "@" or "/", has put a password where it would be shown."""
    key, value = parameter
    if key in ("host", "port", "dbname") and "@" in value:
        return True
    return not _is_secret(key) and re.search(r"(?i)(password|pwd)\s*=", value) is not None


def _keys_by_variable() -> dict[str, str]:
    return {each.envvar.decode(): each.keyword.decode() for each in Conninfo.get_defaults() if each.envvar}


def _write_privately(path: str, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=os.path.dirname(path), delete=False) as file:
        file.write(text)
    os.replace(file.name, path)


def _url(parts: dict[str, str]) -> str:
    """Return a URL for these parameters, with what would be misread in its usual place put in the query."""
    rest = dict(parts)
    user = f"{quote(rest.pop('user'), safe='')}@" if rest.get("user") else ""
    host = rest.pop("host") if re.fullmatch(r"[\w.-]+", rest.get("host", "")) else ""
    port = f":{rest.pop('port')}" if host and rest.get("port", "").isdecimal() else ""
    path = quote(rest.pop("dbname", ""), safe="")
    query = f"?{urlencode(rest, quote_via=quote, safe='/')}" if rest else ""
    return f"postgresql://{user}{host}{port}/{path}{query}"


class Address:
    def __init__(self, location: str) -> None:
        self._location = location
        self._parts: dict[str, str] = {}
        with suppress(psycopg.Error, UnicodeError):  # The driver's message would repeat the password.
            self._parts = {key: str(value) for key, value in conninfo_to_dict(location).items()} or {"dbname": ""}
        if not self._parts or any(map(_has_swallowed_password, self._parts.items())):
            hint = "Write it like postgresql://user:password@host/database, with any @ or / in it as %40 or %2F."
            raise InvalidError("the database URL cannot be read.", hint)
        self._public = {key: value for key, value in self._parts.items() if not _is_secret(key)}
        self._secrets = {key: value for key, value in self._parts.items() if _is_secret(key)}
        if passfile := self._parts.get("passfile"):
            with suppress(FileNotFoundError, PermissionError), open(passfile + _BESIDE_PASSFILE, "rb") as file:
                self._secrets = json.load(file) | self._secrets

    @property
    def parameters(self) -> dict[str, str]:
        """What to connect with. In a job, the URL is complete, and PG variables may be meant for another database."""
        unset = {}
        if self._location == os.environ.get("RPATRIG_DB") and "RPATRIG_INSTALLATION" in os.environ:
            inherited = (each for each in Conninfo.get_defaults() if each.envvar and each.envvar.decode() in os.environ)
            unset = {each.keyword.decode(): (each.compiled or b"").decode() for each in inherited}
        return ({} if "service" in self._parts else unset) | self._public | self._secrets

    @property
    def label(self) -> str:
        parts = self._public
        user = f"{parts['user']}@" if parts.get("user") else ""
        port = f":{parts['port']}" if parts.get("port") else ""
        return f"postgresql://{user}{quote(parts.get('host', ''), safe=',')}{port}/{parts.get('dbname', '')}"

    @property
    def secrets(self) -> dict[str, str]:
        """The passwords that a connection is given, in the address or in the environment."""
        inherited = {key: os.environ.get(name, "") for name, key in _keys_by_variable().items() if _is_secret(key)}
        return {key: value for key, value in (inherited | self._secrets).items() if value}

    @property
    def fingerprint(self) -> str:
        """What tells this database from others without asking it."""
        place = (os.environ.get(name, "") for name in ("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGSERVICE"))
        return json.dumps([self.label, self._public.get("hostaddr"), self._public.get("service"), *place])

    def without_secrets(self) -> str:
        return _url(self._public) if self._secrets or not locations.is_url(self._location) else self._location

    def variables(self) -> dict[str, str]:
        """libpq's variables that are set, but for passwords. Files are named so that any directory finds them."""
        names = [*(name for name, key in _keys_by_variable().items() if not _is_secret(key)), *_OTHER_VARIABLES]
        found = {name: os.environ[name] for name in names if os.environ.get(name)}
        files = (name for name in found if re.fullmatch(_FILE_VARIABLES, name) and os.path.exists(found[name]))
        return found | {name: os.path.abspath(found[name]) for name in files}

    def for_jobs(self, workdir: str) -> str:
        """Return a URL that holds no password, and that a job's own PG variables cannot send elsewhere."""
        keys = _keys_by_variable()
        parts = {keys[name]: value for name, value in self.variables().items() if name in keys} | self._public
        if "service" in parts:  # A service's file ranks above the variables, and below the URL.
            parts = {"service": parts["service"]} | self._public
        if secrets := self.secrets:
            os.makedirs(workdir, 0o700, exist_ok=True)
            path = f"{workdir}/pgpass"
            if "password" in secrets:
                escaped = secrets["password"].replace("\\", "\\\\").replace(":", "\\:")
                _write_privately(path, f"*:*:*:*:{escaped}\n")
            else:  # The password is in the usual file, if anywhere.
                _write_privately(path, _read_if_there(parts.get("passfile") or os.path.expanduser("~/.pgpass")))
            _write_privately(path + _BESIDE_PASSFILE, json.dumps(secrets))
            parts["passfile"] = path
        elif os.path.expanduser("~") != users.current().home and os.path.exists(
            usual := os.path.expanduser("~/.pgpass")
        ):
            parts = {"passfile": usual} | parts  # A job gets its user's home, and not ours.
        return self.without_secrets() if parts == self._public else _url(parts)


def _read_if_there(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""
