"""A machine that has read less of a note than the others must not settle by a guess what they could not."""

import pytest

from resolver.account import Account
from resolver.conflict_names import copy_path
from resolver.lineage import Lineage, Seen
from resolver.lines import LineSets, mark
from resolver.receipts import Certainty, receipts
from resolver.records import Origin, Outcome, Resolution, Sighting, State, version_of
from sim import faults
from sim.machine import HUMAN
from sim.scenarios import BACKUP, LOGS, NOTE, NOTES, PORT, RELEASE, RETRIES
from sim.world import World
from tests.sim.test_account import BASE, assert_whole, items
from tests.sim.test_repairs import FILLER, hand_over
from tests.sim.test_second_thoughts import rewrites
from tests.sim.test_unseen_versions import adding, on_top


def test_a_copy_brings_back_no_line_from_a_version_that_only_its_writer_was_sent():
    world = World(NOTES, daemons=2)
    desk, laptop, server = world.machines
    with faults.asleep(laptop):
        server.save(server.open(NOTE), on_top(BACKUP), by=HUMAN)
        hand_over(world, server, desk)
        world.wait(5)
        server.change(NOTE, BACKUP, None, by=HUMAN)
        server.append(NOTE, LOGS, by=HUMAN)
        server.disk.flush()
        desk.append(NOTE, RELEASE)
        desk.disk.flush()
        world.wait(20)
    world.settle()
    assert BACKUP not in items(world)
    assert RELEASE in "".join(desk.text(path) for path in [NOTE, *world.copies()])


def test_a_drop_after_an_unrecorded_deletion_is_no_reason_to_bring_the_line_back():
    world = World(NOTES)
    desk, laptop, server = world.machines
    with faults.daemon_down(laptop):
        laptop.save(laptop.open(NOTE), on_top(BACKUP), by=HUMAN)
        world.wait(60)
        laptop.change(NOTE, BACKUP, None, by=HUMAN)
        laptop.append(NOTE, LOGS, by=HUMAN)
        laptop.disk.flush()
        server.append(NOTE, RELEASE)
        server.disk.flush()
        world.wait(40)
        laptop.append(NOTE, FILLER[0], by=HUMAN)
        world.wait(1)
        desk.append(NOTE, FILLER[1])
        world.wait(0.5)
        hand_over(world, laptop, desk)
        world.wait(900)
    world.settle()
    assert BACKUP not in items(world)
    assert RELEASE in "".join(desk.text(path) for path in [NOTE, *world.copies()])


def test_a_version_is_not_taken_for_an_edit_of_one_that_was_saved_after_it():
    world = World(NOTES, daemons=2)
    desk, laptop, server = world.machines
    laptop.save(laptop.open(NOTE), on_top(BACKUP))
    world.wait(60)
    desk.append(NOTE, LOGS)
    world.wait(1)
    server.change(NOTE, BACKUP, "- Backups run at 03:00", by=HUMAN)
    world.wait(0.5)
    hand_over(world, desk, server)
    desk.append(NOTE, RELEASE)
    desk.disk.online = False
    world.wait(10)
    world.install(server)
    world.wait(10)
    desk.disk.online = True
    for machine in (desk, laptop):
        machine.disk.open_for_writing.add(NOTE)
    world.wait(60)
    world.approve(server)
    world.wait(900)
    assert "- Backups run at 03:00" in server.text(NOTE) and BACKUP not in server.text(NOTE)


def test_a_renamed_note_that_is_found_beside_the_edited_one_undoes_none_of_its_deletions():
    world = World(NOTES)
    desk, laptop, server = world.machines
    with faults.daemon_down(desk):
        laptop.append(NOTE, LOGS)
        laptop.disk.flush()
        desk.append(NOTE, RELEASE, hooked=False)
        world.wait(10)
        desk.save(desk.open(NOTE), adding(*FILLER), hooked=False)
        world.wait(50)
        desk.change(NOTE, RETRIES, None, hooked=False)
        desk.disk.flush()
        server.rename(NOTE, "claude/renamed.md")
        world.wait(5)
        desk.append(NOTE, BACKUP, hooked=False)
        world.wait(60)
    world.settle()
    assert set(rewrites(world)) == {f"syncd writes {NOTE}: +[{RELEASE[2:]}]"}


@pytest.mark.parametrize("restarted", [False, True])
def test_a_repair_that_waits_for_its_turn_is_still_made_after_many_records(restarted):
    world = World(NOTES)
    desk, laptop, _ = world.machines
    laptop.append(NOTE, BACKUP)
    laptop.disk.flush()
    desk.change(NOTE, PORT, None)
    while not rewrites(world):
        world.wait(0.5)
    laptop.append(NOTE, RELEASE)
    world.wait(0.5)
    hand_over(world, desk, laptop)
    world.wait(10)
    steps = [f"- Step {number} is done" for number in range(35)]
    for line in steps:
        laptop.append(NOTE, line)
        world.wait(0.2)
    if restarted:
        while steps[-1] not in desk.text(NOTE):
            world.wait(1)
        world.wait(3)
        with faults.daemon_down(desk):
            world.wait(1)
    assert_whole(world, [*BASE[1:], BACKUP, RELEASE, *steps])


def test_a_copy_that_syncd_wrote_adds_no_line_anew_on_a_machine_that_never_had_its_version():
    lines = {
        "first": [PORT, BACKUP],
        "dropped": [PORT, BACKUP, *FILLER, LOGS],
        "deleted": [PORT],
        "partly repaired": [PORT, *FILLER],
        "later": [PORT, *FILLER, RELEASE],
        "repaired": [PORT, *FILLER, RELEASE, LOGS],
    }
    texts = [("\n".join(held) + "\n").encode() for held in lines.values()]
    first, dropped, deleted, partly, later, repaired = (
        State(version_of(text), at) for at, text in enumerate(texts)
    )
    copy, unread = copy_path(NOTE, dropped.version), State(version_of(b"unread"), 1)

    def write(machine, state, parent, counted, merged=()):
        sighting = Sighting(
            NOTE, state.mtime, state, Origin.HERE, parent, True, merged=merged, receipts=counted
        )
        return Seen(machine, sighting, machine == "desk")

    seen = [
        Seen("desk", Sighting(NOTE, 0, first), True),
        write("laptop", unread, first, receipts([*FILLER, LOGS])),
        write("server", dropped, first, receipts(), (unread,)),
        write("desk", deleted, first, receipts(sure=[BACKUP])),
        write("server", partly, deleted, receipts()),
        Seen("desk", Sighting(NOTE, 60, partly, Origin.ARRIVED, deleted), True),
        write("desk", later, partly, receipts([RELEASE])),
        Seen("desk", Sighting(NOTE, 90, State(dropped.version, 80), copy=copy), True),
        write("server", repaired, later, receipts(), (dropped,)),
    ]
    flagged = Resolution(
        NOTE, 80, "id", Outcome.FLAGGED, copy, dropped, later.version, later.version, receipts=receipts()
    )
    known = LineSets({version_of(text): text for text in texts}.get)
    account = Account(Lineage(seen, [flagged]), [("server", flagged)], known)
    assert account.removal(mark(BACKUP)).certainty is Certainty.SURE
