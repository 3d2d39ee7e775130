"""`settings`."""

from typing import Annotated

from rpatrig.cli import invocation, output
from rpatrig.cli.declaring import Commands, Json, argument
from rpatrig.cli.output import Document, Listing
from rpatrig.engine.setup import settings
from rpatrig.engine.transaction import Txn
from rpatrig.model import json_output, options

commands = Commands("Read and change the installation's settings.", "rpatrig settings set timezone Europe/Berlin")
Key = Annotated[str, argument("KEY")]


def _documents(tx: Txn) -> dict[str, Document]:
    return {
        key: {
            "key": key,
            "value": value,
            "orchestrator": settings.ORCHESTRATOR_NAMES.get(key),
            "meaning": options.SETTINGS[key].help,
        }
        for key, value in options.written(tx.settings, tx.zone, defaults=True).items()
    }


def _as_typed(value: object) -> str:
    return json_output.to_json(value) if isinstance(value, bool) else output.cell(value)


@commands.add("list", "rpatrig settings list")
def list_settings(listing: Listing) -> None:
    """List the settings, with Orchestrator's name for each that it has."""
    rows = list(invocation.read(_documents, optional=True).values())
    if not listing.json:
        rows = [{**row, "value": _as_typed(row["value"])} for row in rows]
    output.show_list(rows, ("key", "value", "orchestrator"), listing, "")


@commands.add("get", "rpatrig settings get timezone")
def get(key: Key, as_json: Json = False) -> None:
    """Print one setting's value."""
    value = invocation.read(_documents, optional=True)[settings.key(key)]["value"]
    print(json_output.to_json(value) if as_json else _as_typed(value))


@commands.add("set", "rpatrig settings set misfire-grace 30m")
def set_value(key: Key, value: Annotated[str, argument("VALUE")], as_json: Json = False) -> None:
    """Change a setting. An empty value puts alert-command back to none."""
    name = settings.key(key)

    def change(tx: Txn) -> Document:
        settings.change(tx, {name: None if name == "alert-command" and not value else value})
        return _documents(tx)[name]

    changed = invocation.write(change, create=True)
    output.done(changed, f"Set {name} to {_as_typed(changed['value']) or 'none'}.", as_json=as_json)
