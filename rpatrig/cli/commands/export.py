"""`rpatrig export`."""

import sys

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json

commands = Commands()


@commands.add("export", "rpatrig export > setup.toml")
def export_setup(as_json: Json = False) -> None:
    """Print the set-up as a file for `apply`. It holds no jobs, items or values from environment files."""
    from rpatrig.engine.setup import export
    from rpatrig.formats.setup.setup_file import as_document, write_setup

    setup, notes = invocation.read(lambda tx: (export.export(tx), tx.notes))
    if as_json:
        output.emit(as_document(setup))
    else:
        sys.stdout.write(write_setup(setup))
    for note in notes:
        output.say(note)
