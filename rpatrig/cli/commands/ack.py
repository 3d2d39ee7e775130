"""`rpatrig ack`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.parsing import Commands, Json, argument, text_option
from rpatrig.engine.reports.problems import problems
from rpatrig.engine.scheduler.acknowledge import acknowledge
from rpatrig.model.wording import counted, listed, quoted

commands = Commands()


@commands.add("ack", 'rpatrig ack backup --reason "the disk is ordered"\nrpatrig ack --queue invoices')
def ack(
    triggers: Annotated[list[str] | None, argument("[TRIGGER...]")] = None,
    queue: Annotated[list[str] | None, text_option("QUEUE", "This queue's failed, abandoned and late items.")] = None,
    reason: Annotated[str | None, text_option("TEXT", "A note for the audit.")] = None,
    as_json: Json = False,
) -> None:
    """Say that you have seen trouble, so that `status` drops it.

    With no trigger or queue, it takes every trigger's trouble, and no item. The next failure is reported again.
    """
    done = invocation.write(lambda tx: acknowledge(tx, triggers or [], queue or [], reason))
    parts = [f"the trouble of {listed(map(quoted, done.triggers))}"] * bool(done.triggers)
    parts += [counted(done.items, "item")] * bool(done.items)
    message = f"Acknowledged {', and '.join(parts)}." if parts else "There was nothing to acknowledge."
    if left := invocation.read(problems):
        message += f" `rpatrig status` still has {counted(len(left), 'problem')}."
    output.done(done._asdict(), message, as_json=as_json)
