"""A short run of the crash harness, and proof that it can fail."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.shell import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the crash harness needs Linux")


@pytest.fixture
def soak(tmp_path):
    pytest.importorskip("psycopg")

    def run(*arguments):
        command = [sys.executable, "-m", "tests.crash.soak", "--kills", "60", *arguments]
        variables = os.environ | {"TMPDIR": str(tmp_path)}
        return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_nothing_is_lost_or_doubled_by_kills_and_32_writers(soak, database, request):
    if database == "postgres":
        request.getfixturevalue("needs_postgres")
    result = soak("--only", database, "--writers", "32")
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.search(r"kills: (\d+)", result.stdout)[1]) >= 60


@pytest.mark.parametrize(
    "findings",
    [{"firing-constraint": "fired twice", "approvals": "ran unapproved"}, {"launch-mark": "started twice"}],
    ids="+".join,
)
def test_the_harness_catches_a_build_without(soak, findings):
    result = soak("--only", "sqlite", "--writers", "0", "--without", *findings)
    assert result.returncode == 1
    for finding in findings.values():
        assert f"BROKEN {finding}" in result.stdout, result.stdout + result.stderr
