"""A step costs the same in a long chain, or a wide one, as in a short one."""

import pytest

from rpatrig.engine.setup import triggers
from tests.store.test_cost import steps
from tests.support.world import World

SHAPES = {
    "chain": lambda size: {f"s{n}": [f"s{n - 1}" if n else "root"] for n in range(size)},
    "fan-in": lambda size: {f"s{n}": ["root"] for n in range(size)} | {"last": [f"s{n}" for n in range(size)]},
}


def cost_per_step(upstreams):
    world = World(":memory:")
    world.add_trigger("root", manual=True)
    with world.engine.transaction("write") as tx, tx.deferring():
        for name, after in upstreams.items():
            triggers.add(tx, name, {"process": "root", "after": after})

    def work_off(world):
        world.start("root")
        for job_id in range(1, len(upstreams) + 2):
            world.end(job_id)

    cost = steps(world, work_off)
    assert world.states() == ["successful"] * (len(upstreams) + 1)
    return cost / (len(upstreams) + 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_thousand_steps_cost_no_more_each_than_ten(shape):
    few, many = (cost_per_step(SHAPES[shape](size)) for size in (10, 1000))
    assert many <= few * 1.25
