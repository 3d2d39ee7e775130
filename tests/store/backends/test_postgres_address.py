"""No database password reaches `ps`, a job, an error or a file's name. libpq's other variables do reach jobs."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest

from rpatrig.engine.installation import open_engine
from rpatrig.model.errors import RpatrigError
from tests.support.shell import Shell, eventually

MARK = "s3cret"  # It survives any escaping.
PASSWORD = f"{MARK} @/:\\'"
IN_URL, IN_KEYWORDS = quote(PASSWORD, safe=""), "'" + PASSWORD.replace("\\", "\\\\").replace("'", "\\'") + "'"
FORMS = {
    "url": "postgresql://guarded:{url}@/{name}?host={host}",
    "query": "postgres:///{name}?host={host}&user=guarded&password={url}&sslpassword={url}",
    "escaped key": "postgresql://guarded@/{name}?host={host}&%70assword={url}",
    "keywords": "host={host} dbname={name} user=guarded password = {keywords} sslpassword={keywords}",
    "password first": "password={keywords} host={host} dbname={name} user=guarded",
}


@pytest.fixture(scope="module")
def guarded(server):
    """The server, with a role that needs a password."""
    import psycopg
    from psycopg import sql

    rules = Path(server.directory, "data/pg_hba.conf")
    rules.write_text(f"local all guarded scram-sha-256\n{rules.read_text()}")
    with psycopg.connect(server.url("postgres"), autocommit=True) as connection:
        connection.execute(sql.SQL("CREATE ROLE guarded SUPERUSER LOGIN PASSWORD {}").format(PASSWORD))
        connection.execute("SELECT pg_reload_conf()")
    return server


def address(form, server, name=None):
    name = name or server.new_database().rpartition("?")[0].rpartition("/")[2]
    return FORMS.get(form, form).format(url=IN_URL, keywords=IN_KEYWORDS, host=server.directory, name=name)


def names_with_password(directory):
    return [path.name for path in directory.rglob("*") if MARK in path.name]


@pytest.mark.parametrize("form", ["url", "keywords", "variables"])
def test_a_job_reaches_the_database_although_neither_it_nor_ps_is_shown_the_password(cli, guarded, form):
    del cli.env["RPATRIG_DB"]
    location = address("postgresql:///{name}" if form == "variables" else form, guarded)
    if form == "variables":
        cli.env |= {"PGHOST": guarded.directory, "PGUSER": "guarded", "PGPASSWORD": PASSWORD}
    cli.env |= {"PGSSLMODE": "disable", "PGAPPNAME": "payments"}
    # A password for another database, as a job's own environment may have.
    script = cli.gated(before="env > seen; PGPASSWORD=other rpatrig queue create made-by-the-job; echo $? > status")
    cli("trigger", "add", "t", "--db", location, "--at", "now", "--", script)
    tick = cli.start("tick", "--wait", f"--db={location}")
    try:
        cli.started(1)
        shown = []
        for process in [psutil.Process(tick.pid), *psutil.Process(tick.pid).children(recursive=True)]:
            with suppress(psutil.Error):
                shown.append(" ".join(process.cmdline()))
    finally:
        cli.release()
    assert tick.wait(30) == 0
    assert any("gated.sh" in line for line in shown)
    assert [line for line in shown + cli.lines("seen") if MARK in line] == []
    assert {"PGSSLMODE=disable", "PGAPPNAME=payments"} <= set(cli.lines("seen"))
    assert (cli.lines("status"), names_with_password(cli.directory)) == (["0"], [])
    holders = [path for path in cli.directory.rglob("*") if path.is_file() and MARK.encode() in path.read_bytes()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in holders} <= {0o600}


def test_the_alert_command_reaches_the_database_and_is_not_shown_the_password(tmp_path, guarded):
    cli = Shell(tmp_path, address("query", guarded))
    try:
        cli("settings", "set", "alert-command", "(env; cat) > seen; rpatrig job list > /dev/null; echo $? > status")
        cli("trigger", "add", "t", "--at", "now", "--", "false")
        cli("tick")
        assert eventually(lambda: cli.lines("status")) == ["0"]
        assert [line for line in cli.lines("seen") if MARK in line] == []
    finally:
        cli.close()


@pytest.mark.parametrize("form", FORMS)
def test_an_error_names_the_database_and_not_the_password(guarded, form):
    with pytest.raises(RpatrigError, match='database "missing" does not exist') as refusal:
        open_engine(address(form, guarded, "missing"), create=True)
    assert MARK not in str(refusal.value)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://guarded:wrong-s3cret@/postgres?host={host}",
        "postgresql://guarded:s3cret%zz@/postgres?host={host}",
        "postgresql://guarded:s3cret@/postgres?host={host}&nonsense=1",
        "postgresql://guarded:a/s3cret@/postgres?host={host}",
        "postgresql:///postgres&password=s3cret?host={host}",
        "postgresql:/guarded:s3cret@/postgres?host={host}",
        "postgresql+psycopg://guarded:s3cret@/postgres?host={host}",
        "host={host} password=two s3cret",
        "host={host} password='s3cret",
        "host={host};user=guarded;password=s3cret",
        "Host={host};Password=s3cret",
    ],
)
def test_a_mistyped_address_puts_its_password_in_no_error_and_no_file_name(guarded, tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RpatrigError) as refusal:
        open_engine(address(form, guarded, "unused"), create=True)
    assert MARK not in str(refusal.value)
    assert os.listdir(tmp_path) == []


def test_keywords_are_an_address_whichever_of_them_comes_first(needs_postgres):
    from psycopg.pq import Conninfo

    from rpatrig.model import locations

    keywords = [each.keyword.decode() for each in Conninfo.get_defaults()]
    assert [word for word in keywords if not locations.is_postgres(f"{word}=1 dbname=rpatrig")] == []


@pytest.mark.parametrize("command", ["backup", "restore --yes", "tick"])
def test_an_address_given_where_none_belongs_is_refused_without_its_password(cli, command):
    cli("queue", "create", "q")
    result = cli(*command.split(), f"dbname=rpatrig password={MARK}", status=None)
    assert names_with_password(cli.directory) == []
    assert MARK not in result.stdout + result.stderr
    assert result.returncode != 0


def test_a_move_leaves_no_password_in_the_original_or_in_what_is_said(cli, guarded):
    cli("queue", "create", "q")
    cli("pause")
    moved = cli("copy-to", address("keywords", guarded))
    assert MARK not in moved.stdout + moved.stderr + cli.refused("queue", "add", "q", "{}")
    assert MARK.encode() not in b"".join(path.read_bytes() for path in cli.directory.rglob("*") if path.is_file())


@pytest.mark.parametrize(("kind", "form"), [("cron", "keywords"), ("systemd", "query")])
def test_a_service_gets_libpqs_other_variables_and_no_password(cli, guarded, kind, form):
    certificate = cli.write("root.crt", "")
    variables = {"PGPASSWORD": PASSWORD, "PGSSLMODE": "verify-full", "PGSSLROOTCERT": "root.crt"}
    result = cli("service", kind, env=variables | {"RPATRIG_DB": address(form, guarded, "payments")})
    assert MARK not in result.stdout + result.stderr
    assert "The password is left out" in result.stderr
    for expected in ("postgresql://guarded@/payments", "PGSSLMODE=verify-full", f"PGSSLROOTCERT={certificate}"):
        assert expected in result.stdout
