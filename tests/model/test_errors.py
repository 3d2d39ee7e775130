"""A program can tell errors apart, and is told what to do in its own terms."""

import pytest

import rpatrig
from rpatrig.engine.setup import queues
from rpatrig.model import errors


def test_each_class_has_a_code_of_its_own():
    classes = [each for each in vars(errors).values() if isinstance(each, type) and hasattr(each, "code")]
    assert len({each.code for each in classes}) == len(classes) > 10


def test_a_hint_names_the_argument_in_python_and_the_option_in_a_shell(world, shared_cli):
    world.do(queues.create, "q", {"unique": True})
    with rpatrig.connect(world.location) as db, pytest.raises(rpatrig.InvalidError) as refusal:
        db.queue("q").add({})
    assert (refusal.value.code, "reference=" in refusal.value.hint, "--" in refusal.value.hint) == (
        "invalid",
        True,
        False,
    )
    assert "--reference" in shared_cli.refused("queue", "add", "q", "{}")
