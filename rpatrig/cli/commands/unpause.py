"""`rpatrig unpause`."""

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json, OneFolder, OneHost, Yes
from rpatrig.engine.reports import shapes
from rpatrig.engine.scheduler.pause import set_paused

commands = Commands()


@commands.add("unpause", "rpatrig unpause")
def unpause(host: OneHost = None, folder: OneFolder = None, yes: Yes = False, as_json: Json = False) -> None:
    """End a pause."""
    invocation.confirming(
        lambda confirmed: invocation.write(
            lambda tx: set_paused(tx, host, paused=False, folder=folder, confirmed=confirmed)
        ),
        yes=yes,
    )
    output.done(shapes.pause(host, folder, paused=False), "Unpaused.", as_json=as_json)
    invocation.explain_how_jobs_start()
