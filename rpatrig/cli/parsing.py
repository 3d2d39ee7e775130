"""Declaring commands, with their arguments and options.

A parameter named `given`, `unset` or `listing` stands for a group of options.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from rpatrig.cli import invocation
from rpatrig.cli.output import Listing
from rpatrig.model import options, values
from rpatrig.model.errors import UsageError
from rpatrig.model.options import Option

F = TypeVar("F", bound=Callable[..., None])
NOTHING_TO_DO = 3
LARGEST_ID = 2**63 - 1

DbOption = Annotated[
    str | None,
    typer.Option("--db", metavar="PATH|URL", help="The database. Default: RPATRIG_DB, or the one in your home."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Answer yes to any question.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The file's encoding, if it is not UTF-8.")]
DateOrder = Annotated[str | None, typer.Option(metavar="dmy|mdy", help="How to read a date such as 03/04/2027.")]
SkipRows = Annotated[int, typer.Option(metavar="N", min=0, help="Lines above the header.", show_default=False)]


def text_option(metavar: str, help_text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_text, show_default=False)


def argument(metavar: str, help_text: str | None = None) -> Any:
    return typer.Argument(metavar=metavar, help=help_text, show_default=False)


def id_argument(metavar: str = "ID") -> Any:
    return typer.Argument(metavar=metavar, min=0, max=LARGEST_ID, show_default=False)


AsHost = Annotated[str | None, text_option("HOST", "The host name to run under.")]
OneHost = Annotated[str | None, text_option("HOST", "Only this host.")]
OneFolder = Annotated[str | None, text_option("FOLDER", "Only the jobs of this folder.")]
NoStart = Annotated[bool, typer.Option("--no-start", help="Fire triggers, but start no job.")]
Live = Annotated[bool, typer.Option("--live", help="On a terminal, play it as an animation first.")]


def _parameter(name: str, annotation: Any, default: object = None) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _from_table(option: Option) -> inspect.Parameter:
    flag = f"--{option.name}"
    help_text = f"({option.only[0]}) {option.help}" if len(option.only) == 1 else option.help
    if option.type is values.SWITCH:
        declared = typer.Option(f"{flag}/--no-{option.name}", help=help_text, show_default=False)
        return _parameter(option.column, Annotated[bool | None, declared])
    metavar = option.name.upper() if option.type in (values.NAME, values.NAMES) else option.type.metavar
    kind = list[str] | None if option.type.repeats else str | None
    return _parameter(option.column, Annotated[kind, text_option(metavar, help_text, flag)])


def _listing_parameters() -> list[inspect.Parameter]:
    limit = typer.Option(metavar="N", min=0, max=LARGEST_ID, help="Show at most this many.")
    return [
        _parameter("as_json", Json, False),
        _parameter("csv", Annotated[bool, typer.Option("--csv", help="Print CSV.")], False),
        _parameter("limit", Annotated[int | None, limit]),
    ]


def _refuse_contradictions(command: TyperCommand | TyperGroup, context: Any, arguments: list[str]) -> None:
    """Refuse an option that takes one value and was given two. The parser would silently keep the last."""
    singles = [each for each in command.params if isinstance(each, TyperOption) and not each.multiple]
    for option in singles:
        option.multiple = True
    parser = command.make_parser(context)
    for option in singles:
        option.multiple = False
    given = parser.parse_args(list(arguments))[0]
    for option in singles:
        if len(set(given.get(option.name or "") or ())) > 1:
            if option.secondary_opts:
                raise UsageError(f"{option.opts[0]} and {option.secondary_opts[0]} contradict each other.")
            raise UsageError(f"{option.opts[0]} is given twice, with different values.", "It takes only one.")


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_contradictions(self, ctx, args)
        return super().parse_args(ctx, args)


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_contradictions(self, ctx, args)
        return super().parse_args(ctx, args)


def filter_option(metavar: str, help_text: str) -> Any:
    """Declare an option that narrows a list, and may be repeated."""
    return text_option(metavar, f"{help_text} Repeat for several.")


def choices(given: list[str] | None, words: tuple[str, ...]) -> list[str]:
    """Read the values of a filter, which may be repeated or have commas between them."""
    return list(dict.fromkeys(values.one_of(word, words) for each in given or [] for word in each.split(",")))


class _Declared(NamedTuple):
    function: Callable[..., None]
    example: str
    table: Mapping[str, Option]


class Commands:
    """A noun's verbs or, with no `help_text`, commands that stand alone."""

    def __init__(self, help_text: str = "", example: str = "") -> None:
        self.help = _with_example(help_text, example) if help_text else ""
        self.by_name: dict[str, _Declared] = {}

    def add(self, name: str, example: str, table: Mapping[str, Option] | None = None) -> Callable[[F], F]:
        """Declare the decorated function as a command. `table` has the options that `given` stands for."""

        def declare(function: F) -> F:
            self.by_name[name] = _Declared(function, example, table or {})
            return function

        return declare

    def register(self, app: typer.Typer, name: str) -> None:
        """Add one declared command to the parser, with its groups of options spelled out."""
        function, example, table = self.by_name[name]
        own = inspect.signature(function).parameters
        typed = [option for option in table.values() if option.type is not values.COMMAND]
        parameters: list[inspect.Parameter] = []
        for parameter in own.values():
            if parameter.name == "given":
                parameters += map(_from_table, typed)
            elif parameter.name == "listing":
                parameters += _listing_parameters()
            elif parameter.name == "unset":
                cleared = text_option("OPTION", "Put an option back to its default. Repeat for several.")
                parameters.append(_parameter("unset", Annotated[list[str] | None, cleared]))
            else:
                parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))
        parameters.append(_parameter("db", DbOption))

        def call(db: str | None, **passed: Any) -> None:
            invocation.use_database(db)
            if "given" in own:
                given = {option.name: passed.pop(option.column) for option in typed}
                given["command"] = invocation.command or None
                passed["given"] = {name: raw for name, raw in given.items() if raw not in (None, [])}
            if "unset" in own:
                passed["unset"] = [_unsettable(table, name) for name in passed["unset"] or []]
            if "listing" in own:
                if passed["as_json"] and passed["csv"]:
                    raise UsageError("--json and --csv cannot be combined.")
                passed["listing"] = Listing(passed.pop("as_json"), passed.pop("csv"), passed.pop("limit"))
            function(**passed)

        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name, cls=_Command, help=_with_example(inspect.getdoc(function) or "", example))(call)


def _with_example(help_text: str, example: str) -> str:
    return f"{help_text}\n\n\b\nExample:\n" + "\n".join(f"  {line}" for line in example.splitlines())


def _unsettable(table: Mapping[str, Option], text: str) -> str:
    name, dot, key = text.removeprefix("--").partition(".")
    option = options.lookup(table, name.lower().replace("_", "-"))
    if dot and option.type not in (values.INPUTS, values.VARIABLES):
        raise UsageError(f"--unset {text}: only input and env have keys.")
    return option.name + dot + key
