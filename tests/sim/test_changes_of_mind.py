"""A person settles a conflict, takes that back, and chooses again."""

import pytest

from sim import faults
from sim.scenarios import LOGS, NOTE, NOTES, PORT
from sim.world import World
from syncd.actions import undoing
from tests.sim.test_account import BASE, items
from tests.sim.test_repairs import hand_over

OURS, THEIRS = "- The port is 81", "- The port is 8080"


def dropped(world):
    desk, laptop, _ = world.machines
    desk.change(NOTE, PORT, OURS)
    world.wait(1)
    laptop.change(NOTE, PORT, THEIRS)
    laptop.append(NOTE, LOGS)
    world.wait(0.5)
    hand_over(world, desk, laptop)


def copied(world, hooked=True):
    desk, laptop, _ = world.machines
    with faults.offline(laptop):
        laptop.change(NOTE, PORT, THEIRS)
        laptop.append(NOTE, LOGS)
        world.wait(20)
        desk.change(NOTE, PORT, OURS, hooked=hooked)
        world.wait(60)


def signed(world):
    copied(world, hooked=False)


def in_conflict(story, **options):
    world = World(NOTES, **options)
    story(world)
    world.settle()
    assert len(world.copies()) == 1
    return world


@pytest.mark.parametrize("pause", [2, 60, 3600])
@pytest.mark.parametrize(("first", "second"), [("copy", "current"), ("current", "copy"), ("both", "copy")])
@pytest.mark.parametrize("story", [dropped, copied, signed])
def test_a_choice_that_was_undone_leaves_no_trace_on_the_next(story, first, second, pause):
    direct, world = in_conflict(story), in_conflict(story)
    direct.resolve(direct.machines[0], second)
    desk, before = world.machines[0], items(world)
    world.resolve(desk, first)
    world.wait(pause)
    desk.keeper._command(lambda: undoing.undo(desk.keeper.engine))
    world.settle()
    assert (items(world), len(world.copies())) == (before, 1)
    world.resolve(desk, second)
    world.settle()
    assert (items(world), world.copies()) == (items(direct), [])


def test_moving_syncds_copy_over_the_note_is_not_undone():
    world = in_conflict(dropped, daemons=2)
    server, (copy,) = world.machines[2], world.copies()
    server.open(copy)
    server.disk.rename(copy, NOTE)
    world.settle()
    assert (items(world), world.copies()) == ([OURS, *BASE[1:]], [])
