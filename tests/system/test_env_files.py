"""Environment files: quoted values arrive as sh would give them, and the others as they are written."""

import ast
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rpatrig.model.errors import RpatrigError
from rpatrig.system import env_files
from tests.support.shell import ROOT

PLAIN = "ant #=é\t\n"
SINGLE = st.text(PLAIN + '\\"$`', max_size=8).map("'{}'".format)
IN_DOUBLE = st.sampled_from([*PLAIN, "'", *(f"\\{each}" for each in "\\\"$`nt' \n")])
DOUBLE = st.lists(IN_DOUBLE, max_size=8).map(lambda parts: '"' + "".join(parts) + '"')
BETWEEN = st.sampled_from(["\\'", "\\\\", "\\ ", "\\\n", "x", "#"])


def read(text):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(text.encode())
        return env_files.read(file.name)


@given(SINGLE | DOUBLE, st.lists(SINGLE | DOUBLE | BETWEEN, max_size=3), st.sampled_from(["", " ", " # it's a note"]))
@example(r"'\\files\share'", [], "")
@example(r'"C:\new\table"', [], "")
@example(r'"C:\\"', [], "")
def test_a_quoted_value_is_what_sh_makes_of_it(first, rest, ending):
    text = f"export A={first}{''.join(rest)}{ending}\n\nB='next'\n"
    of_sh = subprocess.run(["sh"], input=f'{text}printf %s "$A"'.encode(), capture_output=True, check=True).stdout
    assert read(text) == {"A": of_sh.decode(), "B": "next"}


@pytest.mark.parametrize(
    "value", ["left#right", r"C:\new\table", r"\\files\share", "${HOME}/x", "$(id)", "~/x", "a b", "it's", "a=b==", ""]
)
def test_an_unquoted_value_stays_as_it_is_written(value):
    assert read(f"A={value}\nB={value} # a note") == {"A": value, "B": value}


def test_nothing_is_expanded_in_double_quotes():
    assert read('A=1\nB="$A ${HOME} `id`"\n')["B"] == "$A ${HOME} `id`"


def test_a_file_from_windows_reads_the_same():
    assert read("\ufeffA=1\r\n# a note\r\n\r\nB='2'\r\nA=3") == {"A": "3", "B": "2"}


@pytest.mark.parametrize("value", ["/opt/x/bin:$PATH", "${PATH}:/opt/x/bin", '"/opt/x/bin:$PATH"', "'$PATH'"])
def test_a_path_that_holds_itself_is_refused_with_the_cause(value):
    with pytest.raises(
        RpatrigError, match=r"line 2 of the environment file .*PATH holds \$PATH, which is not expanded"
    ):
        read(f"A=1\nPATH={value}\n")


@pytest.mark.parametrize("line", ["s3cret", "A='s3cret", 'A="s3cret\\"', "A='s3cret' more", "=s3cret"])
def test_a_line_that_cannot_be_read_is_named_by_its_number_and_not_shown(line):
    with pytest.raises(RpatrigError, match="line 3 of the environment file") as refusal:
        read(f"B='two\nlines'\n{line}\n")
    assert "s3cret" not in str(refusal.value)


def test_a_job_gets_the_values_and_does_not_start_once_its_path_holds_itself(cli):
    lines = ["HASH=left #right", r'WIN="C:\new\table"', r"UNC='\\files\share'", "REF=${HOME}/x"]
    cli.write("job.env", "\n".join(lines))
    program = "import json, os; print(json.dumps(dict(os.environ)), file=open('seen', 'a'))"
    cli("trigger", "add", "t", "--at", "now", "--env-file", "job.env", "--", sys.executable, "-c", program)
    cli("tick", "--wait")
    cli.write("job.env", "PATH=/opt/x/bin:$PATH\n")
    cli("trigger", "start-now", "t")
    assert "PATH holds $PATH" in cli("tick", "--wait").stderr
    [seen] = map(json.loads, cli.lines("seen"))
    expected = {"HASH": "left", "WIN": r"C:\new\table", "UNC": r"\\files\share", "REF": "${HOME}/x"}
    assert {name: seen[name] for name in expected} == expected


def test_nothing_private_is_imported_from_a_library():
    imported = set()
    for path in (ROOT / "rpatrig").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names}
    assert "psycopg.pq.Conninfo" in imported
    assert {name for name in imported if "._" in name and not name.startswith("rpatrig.")} == set()
