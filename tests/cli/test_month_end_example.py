"""The month-end example, with real files and scripts."""

import subprocess

from tests.support.shell import ROOT

EXAMPLE = ROOT / "examples/month-end"


def test_the_close_passes_its_own_checks_and_leaves_nothing_behind(cli):
    before, env = set(EXAMPLE.iterdir()), cli.env | {"TMPDIR": str(cli.directory)}
    result = subprocess.run([EXAMPLE / "run.sh"], cwd=cli.directory, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    assert "2027-01: paid 931.75" in result.stdout
    assert (set(EXAMPLE.iterdir()), list(cli.directory.iterdir())) == (before, [])
