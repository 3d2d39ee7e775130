"""The last release with format 1, taken from the repository's history and run beside today's code."""

import io
import subprocess
import sys
import tarfile

from tests.support.shell import ROOT, Shell

COMMIT = "08ea366"


def unpack(directory):
    """Put the released package and a `bin/rpatrig` that runs it in a directory. False if git cannot give it."""
    try:
        archive = subprocess.run(["git", "archive", COMMIT, "rpatrig"], cwd=ROOT, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return False
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)  # Early releases of Python 3.11 have none.
        files.extractall(directory)
    program = directory / "bin" / "rpatrig"
    program.parent.mkdir()
    program.write_text(
        f"#!{sys.executable}\n"
        f"import sys\nsys.path.insert(0, {str(directory)!r})\n"
        "from rpatrig.cli.main import main\nmain()\n"
    )
    program.chmod(0o755)
    return True


class Released(Shell):
    """A user's shell in which `rpatrig`, and `import rpatrig`, are the release that `unpack` put in `package`.

    It reads environment files only where python-dotenv is installed.
    """

    def __init__(self, directory, location, package):
        super().__init__(directory, location)
        self._program = package / "bin" / "rpatrig"
        self.env |= {"PATH": "/usr/bin:/bin", "PYTHONPATH": str(package)}

    def __call__(self, *arguments, **options):
        return super().__call__(*arguments, executable=self._program, **options)

    def start(self, *arguments, **options):
        return super().start(*arguments, executable=self._program, **options)
