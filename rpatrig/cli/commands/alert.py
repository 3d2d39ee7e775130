"""`rpatrig alert`."""

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json
from rpatrig.engine.reports import shapes
from rpatrig.model.errors import UnsuitableError
from rpatrig.runner import alert_command

commands = Commands("Check that alerts reach you.", "rpatrig alert test")


@commands.add("test", "rpatrig alert test")
def test(as_json: Json = False) -> None:
    """Send a test alert through the alert command, and wait for it. Exits 1 if the command fails."""
    event, failure = alert_command.send_test(invocation.engine())
    if failure:
        cause = f"the alert command failed: {': '.join(failure.splitlines())}"
        raise UnsuitableError(cause, "See it with `rpatrig settings get alert-command`.")
    output.done(shapes.alert(event, invocation.zone()), "The alert command took the test alert.", as_json=as_json)
