"""One machine renames a note while another edits it."""

import pytest

from sim import faults
from sim.machine import HUMAN
from sim.oracle import judge
from sim.scenarios import BACKUP, NOTE, NOTES, OTHER, PORT, RELEASE, RETRIES, WORKERS
from sim.world import World
from tests.sim.test_account import BASE, assert_whole
from tests.sim.test_deleted_notes import texts
from tests.sim.test_repairs import hand_over
from tests.sim.test_scenarios import alarms

RENAMED = "claude/shipping.md"


def drop_under_a_rename(world, *, hooked=True):
    desk, laptop, _ = world.machines
    desk.append(NOTE, BACKUP, hooked=hooked)
    world.wait(1)
    laptop.rename(NOTE, RENAMED, by=HUMAN)
    world.wait(0.5)
    hand_over(world, desk, laptop)


@pytest.mark.parametrize("hooked", [True, False])
def test_an_edit_that_the_drive_drops_under_a_rename_comes_back_under_the_new_name(hooked):
    world = World(NOTES)
    drop_under_a_rename(world, hooked=hooked)
    assert_whole(world, [*BASE, BACKUP], RENAMED)
    assert set(texts(world)) == {RENAMED, OTHER}


def test_with_no_record_of_that_rename_the_edit_is_alerted():
    world = World(NOTES)
    with faults.daemon_down(world.machines[1]):
        drop_under_a_rename(world)
        world.settle()
        assert (BACKUP in "".join(texts(world).values()), alarms(world)) == (False, ["overwritten"])
        assert BACKUP.encode() in world.machines[0].keeper.listed()


def test_a_laptop_that_renames_a_note_offline_gets_what_the_others_wrote_meanwhile():
    world = World(NOTES)
    desk, laptop, server = world.machines
    with faults.offline(laptop):
        laptop.append(OTHER, "- Hire a designer")
        world.wait(20)
        laptop.rename(NOTE, RENAMED, by=HUMAN)
        desk.append(NOTE, BACKUP)
        world.wait(1800)
        server.change(NOTE, PORT, RELEASE)
        world.wait(1800)
    assert_whole(world, [RELEASE, RETRIES, WORKERS, BACKUP], RENAMED)
    assert set(texts(world)) == {RENAMED, OTHER}


def old_name_comes_back_at_once(world):
    """The desk's edit takes the old name on the laptop a second after the rename, before that name is missed."""
    desk, laptop, _ = world.machines
    desk.append(NOTE, BACKUP)
    desk.disk.flush()
    laptop.rename(NOTE, RENAMED, by=HUMAN)
    world.wait(1)
    laptop.disk.flush()
    world.wait(1)


def test_a_rename_is_followed_although_the_old_name_comes_back_at_once():
    world = World(NOTES)
    old_name_comes_back_at_once(world)
    assert_whole(world, [*BASE, BACKUP], RENAMED)
    assert set(texts(world)) == {RENAMED, OTHER}


def test_a_line_that_is_then_deleted_under_the_new_name_stays_deleted():
    world = World(NOTES)
    laptop = world.machines[1]
    laptop.append(NOTE, RELEASE)
    world.wait(0.5)
    old_name_comes_back_at_once(world)
    laptop.change(RENAMED, RELEASE, None)
    world.settle()
    assert RELEASE not in "".join(texts(world).values())
    assert (alarms(world), judge(world).failures) == ([], [])
