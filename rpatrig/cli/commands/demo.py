"""`rpatrig demo`."""

from typing import Annotated

from rpatrig.cli import output
from rpatrig.cli.parsing import Commands, Json, Live, argument
from rpatrig.model.errors import NotFoundError
from rpatrig.model.wording import did_you_mean, quoted

commands = Commands()


@commands.add("demo", "rpatrig demo\nrpatrig demo published-timeline --live")
def demo(
    name: Annotated[str | None, argument("[NAME]", "Default: a short tour, and the list of demos.")] = None,
    live: Live = False,
    as_json: Json = False,
) -> None:
    """Watch triggers decide, on pretend work.

    The real engine runs in memory with a virtual clock: no state file is needed, and none is touched.
    """
    from rpatrig.simulation import result_shapes
    from rpatrig.simulation.demos import DEMOS
    from rpatrig.simulation.simulator import simulate

    if name is None and as_json:
        output.emit_array({"name": each.name, "title": each.title} for each in DEMOS.values())
        return
    if not (chosen := next(iter(DEMOS.values())) if name is None else DEMOS.get(name.lower())):
        hint = f"{did_you_mean(name or '', DEMOS)} `rpatrig demo` lists them."
        raise NotFoundError(f"there is no demo {quoted(name)}.", hint.strip())
    runs = [simulate(scenario) for scenario in chosen.scenarios]
    if as_json:
        about = {"name": chosen.name, "title": chosen.title, "narration": chosen.narrate(runs)}
        output.emit({**about, "runs": [result_shapes.story(run) for run in runs]})
    else:
        from rpatrig.cli.screens.demo import present

        present(output.console(), chosen, runs, live=live, tour=name is None)
