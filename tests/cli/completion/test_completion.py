import json
import os
import pty
import select
import shutil
import subprocess
from contextlib import suppress

import pytest

from tests.support.shell import ROOT, eventually

FILES = {"bash": "rpatrig.bash", "zsh": "_rpatrig", "fish": "rpatrig.fish"}
STARTS = {
    "bash": (["--norc", "--noprofile", "-i"], "source <(rpatrig completion bash)"),
    "zsh": (["-f", "-i"], f"fpath=('{ROOT}/completions' $fpath); autoload -U compinit; compinit -u -D"),
    "fish": (["--no-config", "-i"], "rpatrig completion fish | source"),
}
AWKWARD = ["a $(touch pwned) `touch pwned`", 'b it\'s "quoted"', "c:d=e *\\!", "m; touch pwned", "发票 [bold]"]


def offered(cli, line, **options):
    result = cli("completion", "fish", f"--line=rpatrig {line}", **options)
    assert result.stderr == ""
    kind, *words = result.stdout.splitlines()
    return [word.partition("\t")[0] for word in words] if kind == "words" else kind


class Terminal:
    """An interactive shell on a pseudo-terminal."""

    def __init__(self, cli, shell):
        self.cli, self.screen = cli, b""
        self.keyboard, line = pty.openpty()
        arguments, set_up = STARTS[shell]
        env = cli.env | {"TERM": "dumb", "LANG": "C.UTF-8"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), line)
        command = [shutil.which(shell), *arguments]
        self.process = subprocess.Popen(command, cwd=cli.directory, env=env, preexec_fn=self._log_in, **streams)
        os.close(line)
        self.enter(f"{set_up}; true")

    @staticmethod
    def _log_in():
        os.login_tty(os.dup(0))

    def enter(self, keys):
        """Type a command, and return what it printed."""
        done = self.cli.directory / "done"
        os.write(self.keyboard, f"{keys} > printed; echo > done\r".encode())

        def finished():
            while select.select([self.keyboard], [], [], 0)[0]:
                self.screen += os.read(self.keyboard, 65536)
            return done.exists()

        try:
            eventually(finished)
        except AssertionError:
            pytest.fail(self.screen.decode(errors="replace"))
        done.unlink()
        return (self.cli.directory / "printed").read_text()

    def close(self):
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            os.close(self.keyboard)


@pytest.fixture(params=FILES)
def terminal(request, cli):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    opened = Terminal(cli, request.param)
    yield opened
    opened.close()


@pytest.mark.parametrize("shell", FILES)
def test_the_shipped_scripts_are_not_stale(cli, shell):
    shipped = (ROOT / "completions" / FILES[shell]).read_text()
    assert shipped == cli("completion", shell).stdout, f"rpatrig completion {shell} > completions/{FILES[shell]}"


def test_a_real_shell_completes_commands_files_and_awkward_names_as_text(cli, terminal):
    for name in AWKWARD:
        cli("queue", "create", name)
    starts = ["a", "b", "c:d=", "m", "发"]
    typed = [*zip(starts, AWKWARD, strict=True), *zip(["'a ", '"a ', "'b", '"b'], sorted(AWKWARD[:2] * 2), strict=True)]
    for start, name in typed:
        assert json.loads(terminal.enter(f"rpatrig queue show {start}\t --json"))["name"] == name
    assert terminal.enter("rpatrig sett\tge\tmisf\t") == "15m\n"
    assert terminal.enter("rpatrig events --level=warn\t --js\t") == "[]\n"
    cli("queue", "create", "elsewhere", "--db", "other file.db")
    (cli.directory / "other file.db").rename(cli.directory / "second file.db")
    assert json.loads(terminal.enter("rpatrig --db sec\t queue show els\t --json"))["name"] == "elsewhere"
    assert not (cli.directory / "pwned").exists()


def test_each_kind_of_name_comes_from_the_database(shared_cli):
    shared_cli("trigger", "add", "pay", "--queue", "invoices", "--", "true")
    shared_cli("queue", "create", "line\nbreak")
    assert offered(shared_cli, "trigger why ") == ["pay"]
    assert offered(shared_cli, "trigger enable pay p") == ["pay"]
    assert offered(shared_cli, "item claim ") == ["invoices"]
    assert offered(shared_cli, "job list --process=") == ["pay"]
    assert offered(shared_cli, "trigger add x --jobs 2 --calendar B") == ["BankHoliday"]
    assert offered(shared_cli, "tick --host l") == ["local"]
    assert offered(shared_cli, "folder assign default --account ") == ["default"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--version tri", ["trigger"]),
        ("trigger wh", ["why"]),
        ("status --w", ["--watch"]),
        ("trigger add x --no-rea", ["--no-reassess"]),
        ("trigger add x --on-holiday ", ["skip", "next", "previous"]),
        ("trigger add x --timezone Europe/Ber", ["Europe/Berlin"]),
        ("trigger edit x --unset max", ["max-log", "max-running", "max-jobs", "max-wait"]),
        ("settings set pending-jobs-strategy ", ["true", "false"]),
        ("item list q --state f", ["failed"]),
        ("job list --state f", ["faulted"]),
        ("calendar import holidays ", "files"),
        ("trigger add x -- ./", "files"),
        ("process add x --cwd ", "directories"),
        ("trigger show ", []),
        ("nonsense ", []),
    ],
)
def test_completion_needs_no_state_file_and_creates_none(cli, line, expected):
    assert offered(cli, line) == expected
    assert list(cli.directory.iterdir()) == []


def test_a_file_that_is_not_ours_offers_nothing_and_is_left_alone(cli):
    notes = cli.write("notes.txt", "not a database\n")
    assert offered(cli, "trigger --db notes.txt show ") == []
    assert notes.read_text() == "not a database\n"
