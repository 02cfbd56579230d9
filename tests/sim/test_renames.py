"""One machine renames a note while another edits it."""

from random import Random

import pytest

from sim import faults
from sim.machine import HUMAN
from sim.oracle import judge
from sim.scenarios import BACKUP, NOTE, NOTES, OTHER, PORT, RELEASE, RETRIES, WORKERS
from sim.world import World
from syncd.data.tree.files import Drive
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


def drop_while_offline(tidy, drive=Drive.SEADRIVE, seed=0):
    """The laptop tidies the note without the desk's line. This returns as the laptop comes back."""
    world = World(NOTES, drive=drive, seed=seed)
    desk, laptop, _ = world.machines
    with faults.offline(laptop):
        laptop.append(OTHER, "- Hire a designer")
        world.wait(20)
        desk.append(NOTE, BACKUP)
        world.wait(1800)
        tidy(world, laptop)
        world.wait(30)
    return world, desk


def wait_until_it_goes(world, machine):
    for _ in range(1000):
        if NOTE not in machine.disk.files:
            return
        world.wait(0.2)
    pytest.fail("The note never went.")


def assert_back_or_alerted(world):
    world.settle()
    assert BACKUP in "".join(texts(world).values()) or "overwritten" in alarms(world)


@pytest.mark.parametrize("drive", [Drive.SEADRIVE, Drive.PLACEHOLDERS])
def test_a_line_comes_back_into_a_note_that_was_renamed_and_edited_offline(drive):
    def tidy(world, laptop):
        laptop.rename(NOTE, RENAMED, by=HUMAN)
        world.wait(10)
        laptop.append(RENAMED, RELEASE)

    assert_whole(drop_while_offline(tidy, drive)[0], [*BASE, BACKUP, RELEASE], RENAMED)


@pytest.mark.parametrize("drive", [Drive.SEADRIVE, Drive.PLACEHOLDERS])
def test_renaming_the_note_back_does_not_hide_that_a_line_was_dropped(drive):
    world, desk = drop_while_offline(lambda _, laptop: laptop.rename(NOTE, RENAMED, by=HUMAN), drive)
    wait_until_it_goes(world, desk)
    world.wait(10)
    desk.rename(RENAMED, NOTE, by=HUMAN)
    assert_back_or_alerted(world)


def test_an_agent_that_writes_just_after_a_deletion_arrives_is_not_taken_for_the_deleter():
    world, desk = drop_while_offline(lambda _, laptop: laptop.delete(NOTE, by=HUMAN))
    wait_until_it_goes(world, desk)
    world.wait(1)
    desk.append(NOTE, RELEASE)
    assert_back_or_alerted(world)


@pytest.mark.parametrize("drive", [Drive.SEADRIVE, Drive.SYNCTHING])
def test_an_edit_follows_a_rename_although_the_note_had_been_renamed_and_back_before(drive):
    world = World(NOTES, drive=drive)
    desk, laptop, _ = world.machines
    for old, new in [(NOTE, "claude/aside.md"), ("claude/aside.md", NOTE)]:
        laptop.rename(old, new, by=HUMAN)
        world.wait(120)
    with faults.offline(laptop):
        desk.rename(NOTE, RENAMED, by=HUMAN)
        laptop.append(NOTE, BACKUP)
        world.wait(60)
    assert_whole(world, [*BASE, BACKUP], RENAMED)
    assert set(texts(world)) == {RENAMED, OTHER}


@pytest.mark.parametrize("seed", range(30))
def test_however_a_note_is_tidied_meanwhile_a_dropped_line_is_back_or_alerted(seed):
    random, names = Random(seed), [NOTE, RENAMED, "claude/aside.md"]

    def tidy(world, machine):
        for _ in range(random.randint(1, 3)):
            path, target = random.choices(names, [3, 1, 1], k=2)
            by = random.choice([HUMAN, "claude"])
            if path not in machine.disk.files:
                machine.append(NOTE, f"- Idea number {random.randrange(10**6)}", by=by)
            elif BACKUP in machine.text(path):
                continue
            elif target in machine.disk.files:
                machine.delete(path, by=by)
            else:
                machine.rename(path, target, by=HUMAN)
            world.wait(random.choice([1.1, 10, 60]))

    world, _ = drop_while_offline(tidy, random.choice([Drive.SEADRIVE, Drive.PLACEHOLDERS]), seed)
    world.wait(random.choice([35, 50, 90]))
    tidy(world, random.choice(world.machines))
    assert_back_or_alerted(world)


def test_a_line_that_is_owed_when_its_note_is_renamed_comes_back_under_the_new_name():
    world, desk = drop_while_offline(lambda _, laptop: laptop.append(NOTE, RELEASE))
    with faults.late_journals(desk):
        world.wait(45)
        assert BACKUP not in desk.text(NOTE)
        desk.rename(NOTE, RENAMED, by=HUMAN)
        world.wait(10)
    assert_whole(world, [*BASE, BACKUP, RELEASE], RENAMED)
