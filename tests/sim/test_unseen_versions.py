"""Versions that a writer had and a daemon never read: before it was installed, while it was away, between two looks."""

import pytest

from resolver.account import Account
from resolver.lineage import Lineage, Seen
from resolver.lines import LineSets, mark
from resolver.receipts import Certainty, receipts
from resolver.records import Origin, Outcome, Resolution, Sighting, State, version_of
from sim import faults
from sim.machine import HUMAN
from sim.oracle import Finding, judge
from sim.scenarios import BACKUP, LOGS, NOTE, NOTES, OTHER, PORT, RELEASE, RETRIES, WORKERS
from sim.world import World
from tests.sim.test_account import BASE, assert_whole, items
from tests.sim.test_repairs import FILLER, hand_over, without_receipts
from tests.sim.test_second_thoughts import rewrites


def adding(*new):
    return lambda lines: [*lines, *new]


def on_top(new):
    """Lines at a note's end may have been cut from a read, and so never go for sure."""
    return lambda lines: [*lines[:2], new, *lines[2:]]


def test_a_buffer_from_before_syncd_was_installed_removes_no_line_for_sure():
    world = World(NOTES, daemons=0)
    desk, laptop, _ = world.machines
    buffer = desk.open(NOTE)
    laptop.save(laptop.open(NOTE), on_top(BACKUP), by=HUMAN)
    world.wait(60)
    world.install(desk)
    world.wait(10)
    desk.save(buffer, adding(RELEASE), by=HUMAN)
    world.settle()
    assert desk.keeper.listed() == [BACKUP.encode()]


def test_nor_does_one_that_was_opened_while_the_daemon_was_away():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    with faults.daemon_down(desk):
        laptop.save(laptop.open(NOTE), adding(LOGS, *FILLER))
        world.wait(60)
        buffer = desk.open(NOTE)
        laptop.save(laptop.open(NOTE), on_top(BACKUP))
        world.wait(60)
    world.wait(10)
    desk.save(buffer, adding(RELEASE), by=HUMAN)
    world.settle()
    assert desk.keeper.listed() == [BACKUP.encode()]


def test_an_undo_on_a_machine_with_no_daemon_is_not_thrown_away_as_an_old_copy():
    world = World(NOTES, daemons=2)
    desk, _, server = world.machines
    desk.append(NOTE, BACKUP)
    world.wait(60)
    desk.append(NOTE, RELEASE)
    desk.disk.flush()
    server.undo(NOTE, by=HUMAN)
    server.disk.flush()
    world.settle()
    assert (items(world), len(world.copies())) == ([*BASE, BACKUP, RELEASE], 1)


def test_an_offline_machines_first_save_brings_back_no_line_that_its_last_one_deleted():
    world = World(NOTES, daemons=2)
    desk, _, server = world.machines
    server.open(NOTE)
    with faults.offline(server):
        server.save(server.open(NOTE), adding(BACKUP, FILLER[0]), by=HUMAN)
        desk.append(NOTE, RELEASE)
        world.wait(60)
        server.change(NOTE, BACKUP, None, by=HUMAN)
        world.wait(60)
    world.settle()
    assert BACKUP not in items(world) and FILLER[0] in items(world)


@pytest.mark.parametrize("deleted", ["- The cache is flushed on the hour", "- Cache flush: hourly"])
def test_a_copy_of_a_version_that_never_came_does_not_undo_the_edit_after_it(deleted):
    world = World(NOTES, daemons=2)
    desk, laptop, server = world.machines
    with faults.asleep(desk):
        laptop.save(laptop.open(NOTE), adding(*FILLER, deleted))
        hand_over(world, laptop, server)
        server.open(NOTE)
        with faults.delayed(server, NOTE):
            laptop.change(NOTE, deleted, LOGS)
            world.wait(60)
            server.disk.online = False
    with faults.asleep(laptop):
        world.wait(60)
        desk.append(NOTE, BACKUP)
        server.save(server.open(NOTE), on_top(RELEASE), by=HUMAN)
        world.wait(20)
        server.disk.online = True
        world.wait(900)
    assert_whole(world, [RELEASE, *BASE, *FILLER, LOGS, BACKUP])


def test_a_winner_that_is_edited_before_the_daemon_sees_it_does_not_overrule_the_losers_deletion():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    laptop.save(laptop.open(NOTE), adding(BACKUP, *FILLER))
    laptop.disk.flush()
    desk.change(NOTE, PORT, None)
    world.wait(1.3)
    with faults.delayed(desk, "claude/working-memory (SFConflict"):
        desk.disk.flush()
        desk.append(NOTE, RELEASE, hooked=False)
        world.wait(1)
    assert_whole(world, [RETRIES, WORKERS, BACKUP, *FILLER, RELEASE])


def test_a_save_that_seems_to_change_nothing_is_no_reason_to_delete_a_line_again():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.change(NOTE, PORT, None)
    world.wait(1.1)
    desk.disk.flush()
    laptop.disk.pull()
    laptop.undo(NOTE, by=HUMAN)
    assert_whole(world, BASE)


def test_a_save_just_after_a_hooked_write_has_a_record_of_its_own():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.append(NOTE, BACKUP)
    world.wait(1)
    laptop.append(NOTE, RELEASE)
    laptop.append(NOTE, LOGS, hooked=False)  # As a formatter does.
    world.wait(1)
    hand_over(world, desk, laptop)
    assert_whole(world, [*BASE, BACKUP, RELEASE, LOGS])
    assert Finding.LISTED not in dict(judge(world).findings)


def account_after(outcome, counted):
    """Another machine has weighed a copy that never came here, and its result lacks the port."""
    before, after = (("\n".join(lines) + "\n").encode() for lines in (BASE, BASE[1:]))
    old, new, copy = (
        State(version_of(before), 1),
        State(version_of(after), 3),
        State(version_of(b"unread"), 2),
    )
    write = Sighting(NOTE, 3, new, Origin.HERE, old, True, merged=(copy,), by_syncd=True, receipts=counted)
    seen = [Seen("server", Sighting(NOTE, 0, state), True) for state in (old, new)] + [
        Seen("desk", write, False)
    ]
    decision = Resolution(NOTE, 3, "id", outcome, "", copy, old.version, new.version, receipts=counted)
    return Account(
        Lineage(seen), [("desk", decision)], LineSets({old.version: before, new.version: after}.get)
    )


def test_a_machine_that_joined_late_follows_the_guess_of_one_that_read_more():
    assert account_after(Outcome.MERGED, receipts()).removal(mark(PORT)).certainty is Certainty.GUESSED


def test_a_choice_with_no_receipts_is_not_taken_to_add_every_line_that_it_kept():
    assert account_after(Outcome.RESOLVED, None).adder(mark(RETRIES)) == ""


def test_one_failed_look_at_the_tree_does_not_keep_the_daemon_from_the_next_save():
    world = World(NOTES)
    desk = world.machines[0]
    faults.io_error(desk)
    desk.append(NOTE, BACKUP)
    world.wait(1)
    desk.append(NOTE, RELEASE, hooked=False)
    world.wait(2.5)
    assert desk.keeper.recall(version_of(desk.text(NOTE).encode()))


def test_a_copy_is_not_taken_for_its_own_merge_by_a_machine_whose_clock_is_ahead():
    world = World(NOTES, daemons=2)
    desk, laptop, server = world.machines
    laptop.disk.skew = 7200
    server.open(NOTE)
    with faults.offline(server):
        desk.change(NOTE, PORT, None)
        server.save(server.open(NOTE), lambda lines: [*lines[:2], WORKERS], by=HUMAN)
        world.wait(60)
    world.settle()
    assert (items(world), world.copies()) == ([WORKERS], [])


def test_a_line_that_came_and_went_on_version_1_is_not_owed():
    world = World(NOTES)
    desk, laptop, server = world.machines
    without_receipts(laptop)
    with faults.delayed(desk, NOTE):
        server.append(NOTE, BACKUP)
        world.wait(60)
        laptop.disk.online = False
        server.append(NOTE, RELEASE)
        world.wait(20)
    laptop.append(OTHER, "- Hire a designer")
    world.wait(20)
    laptop.append(NOTE, LOGS)
    world.wait(20)
    laptop.change(NOTE, BACKUP, None)
    world.wait(20)
    laptop.disk.online = True
    assert_whole(world, [*BASE, LOGS, RELEASE])
    assert rewrites(world) == [
        f"syncd writes {NOTE}: no line changes",
        f"syncd writes {NOTE}: +[{RELEASE[2:]}]",
    ]


def test_a_copy_does_not_undo_an_unrecorded_deletion_of_a_line_that_had_reached_the_server():
    world = World(NOTES, machines=4, daemons=3)
    desk, laptop, server, attic = world.machines
    with faults.asleep(server):
        desk.append(NOTE, BACKUP)
        world.wait(60)
        laptop.append(NOTE, RELEASE)
        attic.save(attic.open(NOTE), lambda lines: [*lines[:2], LOGS, *lines[2:-1]], by=HUMAN)
        attic.disk.flush()
        world.wait(60)
    with faults.asleep(desk), faults.asleep(laptop):
        world.wait(900)
        assert BACKUP not in server.text(NOTE)
    world.settle()
    assert BACKUP not in items(world)
    assert RELEASE in "".join(laptop.text(path) for path in [NOTE, *world.copies()])


def test_a_new_note_may_have_arrived_once_before_the_daemon_saw_it():
    world, new = World(NOTES), "projects/new.md"
    desk, laptop, _ = world.machines
    desk.save(desk.open(new), adding("# New", "", PORT, RETRIES), hooked=False)
    desk.disk.flush()
    laptop.disk.pull()
    buffer = laptop.open(new)
    desk.change(new, PORT, "- The port is probably 80", hooked=False)
    desk.disk.flush()
    laptop.disk.pull()
    world.wait(60)
    laptop.save(buffer, adding(LOGS), by=HUMAN)
    world.settle()
    assert b"- The port is probably 80" in laptop.keeper.listed()
