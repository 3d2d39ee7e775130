"""`rpatrig settings`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.output import Listing
from rpatrig.cli.parsing import Commands, Json, argument
from rpatrig.engine.reports import definition_shapes
from rpatrig.engine.setup import settings
from rpatrig.engine.transaction import Txn
from rpatrig.model import json_output
from rpatrig.model.json_output import Document

commands = Commands("Read and change the installation's settings.", "rpatrig settings set timezone Europe/Berlin")
Key = Annotated[str, argument("KEY")]


def _as_typed(value: object) -> str:
    return json_output.to_json(value) if isinstance(value, bool) else output.cell(value)


@commands.add("list", "rpatrig settings list")
def list_settings(listing: Listing) -> None:
    """List the settings, with Orchestrator's name for each that it has."""
    rows = list(invocation.read(definition_shapes.settings, optional=True).values())
    if not listing.json:
        rows = [{**row, "value": _as_typed(row["value"])} for row in rows]
    output.show_list(rows, ("key", "value", "orchestrator"), listing, "")


@commands.add("get", "rpatrig settings get timezone")
def get(key: Key, as_json: Json = False) -> None:
    """Print one setting's value."""
    value = invocation.read(definition_shapes.settings, optional=True)[settings.key(key)]["value"]
    print(json_output.to_json(value) if as_json else _as_typed(value))


@commands.add("set", "rpatrig settings set misfire-grace 30m")
def set_value(key: Key, value: Annotated[str, argument("VALUE")], as_json: Json = False) -> None:
    """Change a setting. An empty value puts alert-command back to none."""
    name = settings.key(key)

    def change(tx: Txn) -> Document:
        settings.change(tx, {name: None if name == "alert-command" and not value else value})
        return definition_shapes.settings(tx)[name]

    changed = invocation.write(change, create=True)
    output.done(changed, f"Set {name} to {_as_typed(changed['value']) or 'none'}.", as_json=as_json)
