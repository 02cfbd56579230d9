"""A line that is written, dropped or deleted more than once. Only the last word on it counts."""

import pytest

from resolver.account import Account
from resolver.lineage import Lineage, Seen
from resolver.lines import LineSets, mark
from resolver.receipts import Certainty, for_edit, receipts
from resolver.records import Origin, Sighting, State, version_of
from sim import faults
from sim.machine import HUMAN
from sim.oracle import Finding, judge
from sim.scenarios import BACKUP, LOGS, NOTE, NOTES, PORT, RELEASE, RETRIES, WORKERS
from sim.world import World
from syncd.data.tree.files import Drive
from tests.machines import copy_name
from tests.sim.test_account import BASE, assert_whole, items
from tests.sim.test_repairs import FILLER, hand_over, without_receipts
from tests.sim.test_scenarios import alarms


def rewrites(world):
    return [what for _, _, what in world.timeline.story if what.startswith(f"syncd writes {NOTE}")]


@pytest.mark.parametrize("instead", [None, "- The port is 81", "- The port is still 80"])
def test_an_edit_that_was_undone_is_not_made_again_by_a_machine_that_missed_the_undo(instead):
    world = World(NOTES)
    desk, laptop, server = world.machines
    with faults.offline(laptop):
        server.change(NOTE, PORT, instead)
        world.wait(60)
        with faults.asleep(server):
            desk.undo(NOTE)
            world.wait(60)
    with faults.asleep(server):
        laptop.append(NOTE, BACKUP)  # Its copy of the note never changed.
        world.wait(60)
    assert_whole(world, [*BASE, BACKUP])
    assert rewrites(world) == []


def test_a_dropped_line_that_was_put_back_by_hand_and_then_deleted_stays_deleted():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    buffer, looked = desk.open(NOTE), desk.snapshot(NOTE)
    desk.append(NOTE, BACKUP)
    world.wait(1)
    desk.save(buffer, lambda lines: [*lines, RELEASE], looked=looked)
    world.wait(1)
    desk.undo(NOTE)
    world.wait(60)
    laptop.change(NOTE, BACKUP, None)
    world.settle()
    assert items(world) == BASE


def test_a_stale_save_deletes_what_it_deleted_from_its_own_buffer():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.save(desk.open(NOTE), lambda lines: [*lines, BACKUP, *FILLER])
    buffer = desk.open(NOTE)
    world.wait(1)
    laptop.save(laptop.open(NOTE), lambda lines: [*lines[:2], RELEASE, LOGS, *lines[2:]])
    world.wait(0.5)
    hand_over(world, desk, laptop)
    desk.disk.open_for_writing.add(NOTE)
    while RELEASE not in desk.text(NOTE):
        world.wait(1)
    world.wait(1)
    desk.save(buffer, lambda lines: [line for line in lines if line != BACKUP], by=HUMAN)
    desk.disk.open_for_writing.clear()
    world.settle()
    assert BACKUP not in items(world) and set(FILLER) <= set(items(world))
    assert BACKUP.encode() in desk.keeper.listed()


def test_setting_a_trespass_aside_does_not_overrule_a_deletion_by_someone_else():
    world = World(NOTES)
    desk, laptop, server = world.machines
    desk.disk.open_for_writing.add(NOTE)
    with faults.offline(server):
        server.append(NOTE, LOGS, by="hermes")
        desk.append(NOTE, BACKUP)
        world.wait(60)
        with faults.offline(laptop):
            laptop.change(NOTE, BACKUP, None)
            desk.append(NOTE, RELEASE)
            world.wait(60)
        laptop.disk.open_for_writing.add(NOTE)
        world.wait(20)
    server.disk.open_for_writing.add(NOTE)
    world.wait(100)  # No merge can be written yet, so the trespass is settled first.
    for machine in world.machines:
        machine.disk.open_for_writing.clear()
    world.settle()
    assert items(world) == [*BASE, RELEASE]


def test_a_line_that_version_1_wrote_and_deleted_does_not_come_back_with_a_dropped_edit():
    world = World(NOTES)
    desk, laptop, server = world.machines
    without_receipts(laptop)
    with faults.asleep(server):
        laptop.append(NOTE, BACKUP)
        world.wait(60)
    with faults.delayed(laptop, NOTE):
        desk.save(desk.open(NOTE), lambda lines: [*lines[:2], RELEASE, *lines[2:]])
        desk.disk.flush()
        server.disk.pull()
        world.wait(3)
        laptop.change(NOTE, BACKUP, None)
        world.wait(0.5)
    laptop.disk.pull()
    world.settle()
    assert items(world) == [RELEASE, PORT, RETRIES, WORKERS]


def test_two_writers_who_made_the_same_two_edits_have_not_seen_each_others():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    with faults.offline(laptop):
        for machine in (desk, laptop):
            machine.change(NOTE, PORT, None)
            world.wait(12)
            machine.append(NOTE, BACKUP)
            world.wait(12)
        desk.append(NOTE, RELEASE)
        world.wait(12)
        laptop.change(NOTE, BACKUP, None)
        world.wait(12)
    world.settle()
    assert items(world) == [RETRIES, WORKERS, BACKUP, RELEASE]


def test_doing_a_dropped_clean_up_again_does_not_delete_the_line_that_came_with_it():
    def tidied(lines):
        return [line for line in lines if line not in BASE]

    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.save(desk.open(NOTE), lambda lines: [*tidied(lines), BACKUP])
    world.wait(1)
    laptop.append(NOTE, RELEASE)
    world.wait(0.5)
    hand_over(world, desk, laptop)
    while RELEASE not in desk.text(NOTE):
        world.wait(0.5)
    world.wait(2)
    desk.save(desk.open(NOTE), tidied, by=HUMAN)
    world.settle()
    assert set(filter(None, items(world))) == {BACKUP, RELEASE}


def test_a_revert_that_the_next_writers_daemon_missed_too_loses_no_line():
    world = World(NOTES)
    desk, laptop, server = world.machines
    desk.change(NOTE, PORT, BACKUP)
    hand_over(world, desk)
    laptop.disk.pull()
    laptop.save(laptop.open(NOTE), lambda _: NOTES[NOTE].splitlines(), hooked=False)
    world.wait(1.1)
    laptop.disk.flush()
    server.disk.pull()
    server.append(NOTE, RELEASE, hooked=False)
    world.settle()
    assert PORT in items(world) or PORT.encode() in server.keeper.listed()
    assert Finding.LOST not in dict(judge(world).findings)


def test_a_deletion_stands_although_the_drive_drops_the_merge_that_brought_it():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.append(NOTE, BACKUP)
    desk.disk.flush()
    laptop.change(NOTE, PORT, None)
    while not any(what.startswith(f"syncd writes {NOTE}") for _, _, what in world.timeline.story):
        world.wait(0.5)
    desk.append(NOTE, RELEASE)
    world.wait(0.5)
    hand_over(world, laptop, desk)
    assert_whole(world, [RETRIES, WORKERS, BACKUP, RELEASE])


def test_a_machine_that_joined_late_takes_no_merged_in_line_for_one_written_again():
    lines = {
        "first": [PORT, RETRIES],
        "unrecorded": [PORT, RETRIES, LOGS],
        "deleted": [PORT, RETRIES, BACKUP],
        "added": [PORT, RETRIES, LOGS, RELEASE],
        "offline": [PORT],
        "repaired": [PORT, BACKUP],
        "merged": [PORT, LOGS, RELEASE],
    }
    data = {name: "\n".join(held).encode() for name, held in lines.items()}
    state = {name: State(version_of(text), at) for at, (name, text) in enumerate(data.items())}

    def written(new, old, **how):
        counted = receipts() if how else for_edit(data[old], data[new])
        write = Sighting(NOTE, 0, state[new], Origin.HERE, state[old], True, receipts=counted, **how)
        return Seen("desk", write, False)

    def read(name, copy=""):
        return Seen("tablet", Sighting(NOTE, 0, state[name], copy=copy), True)

    seen = [
        read("added", copy_name(NOTE)),
        read("deleted"),
        read("merged", copy_name(NOTE)),
        read("repaired"),
        written("deleted", "unrecorded"),
        written("added", "unrecorded"),
        written("offline", "first"),
        written("repaired", "offline", merged=(state["deleted"],), by_syncd=True),
        written("merged", "offline", merged=(state["added"],), by_syncd=True),
    ]
    texts = {state[name].version: data[name] for name in ("added", "deleted", "repaired", "merged")}
    assert Account(Lineage(seen), [], LineSets(texts.get)).removal(mark(LOGS)).certainty is Certainty.SURE


def test_a_line_stays_deleted_although_a_save_that_only_inherited_it_seemed_to_add_it():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    laptop.append(NOTE, BACKUP)
    world.wait(1.5)
    laptop.disk.flush()
    desk.disk.pull()
    desk.append(NOTE, RELEASE, hooked=False)  # Before its daemon has seen the laptop's version.
    world.wait(60)
    laptop.change(NOTE, BACKUP, None)
    world.wait(60)
    desk.append(NOTE, LOGS)
    assert_whole(world, [*BASE, RELEASE, LOGS])


def test_a_line_that_was_put_back_from_a_dispute_and_then_deleted_is_not_put_back_again():
    world = World(NOTES)
    desk, laptop, server = world.machines
    desk.append(NOTE, BACKUP)
    desk.change(NOTE, PORT, "- The port is 81")
    world.wait(1)
    laptop.change(NOTE, PORT, "- The port is 99")
    world.wait(0.5)
    hand_over(world, desk, laptop, server)
    while not (world.copies() and BACKUP in desk.text(NOTE)):
        world.wait(1)
    world.wait(0.5)
    desk.change(NOTE, BACKUP, None)  # The drive sees no change, so the next version replaces this one.
    laptop.save(laptop.open(NOTE), lambda lines: [*lines[:2], LOGS, *lines[2:]])
    world.settle()
    assert items(world) == [LOGS, "- The port is 99", RETRIES, WORKERS]


def test_the_version_that_won_a_conflict_is_not_taken_for_an_edit_of_the_one_that_lost():
    world = World(NOTES)
    desk, laptop, server = world.machines
    with faults.daemon_down(desk), faults.asleep(server):
        desk.change(NOTE, PORT, None, hooked=False)
        desk.disk.flush()
        world.wait(2)
        laptop.save(laptop.open(NOTE), lambda lines: [line for line in lines if line not in (PORT, WORKERS)])
        world.wait(900)
    assert_whole(world, [RETRIES])


def test_a_dropped_deletion_is_made_again_although_the_writes_before_it_have_no_receipts():
    world = World(NOTES)
    desk, laptop, server = world.machines
    without_receipts(laptop)
    for line in FILLER:
        laptop.append(NOTE, line)
        world.wait(1.1)
    hand_over(world, laptop, server)
    desk.change(NOTE, PORT, None)
    with faults.delayed(server, NOTE):
        for _ in range(600):
            world.wait(0.5)
            if rewrites(world):
                break
        server.append(NOTE, RELEASE)
        world.wait(0.5)
    hand_over(world, desk, server)
    assert_whole(world, [RETRIES, WORKERS, *FILLER, RELEASE])


def test_an_undo_that_the_next_edit_replaced_with_no_conflict_holds_against_a_later_copy():
    world = World(NOTES)
    desk, laptop, server = world.machines
    with faults.delayed(server, NOTE):
        desk.append(NOTE, BACKUP)
        hand_over(world, desk, laptop)
        with faults.offline(laptop):
            world.wait(20)
            desk.undo(NOTE)
            world.wait(20)
            server.append(NOTE, RELEASE)  # Made from the same bytes as the undo left.
            world.wait(60)
            laptop.save(laptop.open(NOTE), lambda lines: [*lines[:2], LOGS, *lines[2:]])
            world.wait(20)
    assert_whole(world, [LOGS, *BASE, RELEASE])
    assert [what for what in rewrites(world) if BACKUP[2:] in what] == []


def test_a_lane_that_puts_a_line_back_does_not_overrule_a_deletion_that_comes_later():
    world = World(NOTES)
    desk, laptop, server = world.machines
    with faults.offline(server):
        server.change(NOTE, PORT, None)
        world.wait(5)
        desk.append(NOTE, BACKUP)
        desk.disk.flush()
        laptop.change(NOTE, PORT, None, by="hermes")
        world.wait(600)
        assert (items(world), world.copies()) == ([*BASE, BACKUP], [])
    world.settle()
    assert items(world) == [RETRIES, WORKERS, BACKUP]


def test_a_lane_discards_no_rightful_line_along_with_the_trespass():
    world = World(NOTES)
    desk, laptop, server = world.machines
    desk.append(NOTE, "- The cache is flushed on the hour")
    world.wait(60)
    buffer = laptop.open(NOTE)
    desk.append(NOTE, BACKUP)
    world.wait(60)
    laptop.save(buffer, lambda lines: [*lines, RELEASE], by=HUMAN)
    laptop.disk.flush()
    server.append(NOTE, LOGS, by="hermes")
    world.settle()
    assert BACKUP not in items(world)
    assert sorted(alarms(world)) == ["overwritten", "trespass"]


@pytest.mark.parametrize("drive", [Drive.SEADRIVE, Drive.PLACEHOLDERS, Drive.SYNCTHING])
def test_a_copy_that_a_person_deletes_takes_its_deletions_with_it(drive):
    world = World(NOTES, drive=drive, daemons=2)
    desk, laptop, server = world.machines
    with faults.offline(desk):
        desk.save(desk.open(NOTE), lambda lines: [line for line in lines if line not in (PORT, WORKERS)])
        world.wait(20)
        laptop.change(NOTE, PORT, "- The port is 99")
        world.wait(60)
    world.settle()
    (copy,) = world.copies()
    server.disk.remove(copy)
    world.settle()
    assert items(world) == ["- The port is 99", RETRIES, WORKERS]


def test_a_note_that_takes_a_deleted_ones_name_does_not_take_its_deletions():
    draft = "claude/draft.md"
    world = World({NOTE: NOTES[NOTE], draft: f"# Draft\n\n{PORT}\n{BACKUP}"})
    desk = world.machines[0]
    desk.change(NOTE, PORT, None)
    world.wait(60)
    desk.delete(NOTE)
    world.wait(60)
    desk.rename(draft, NOTE, by=HUMAN)
    world.settle()
    assert items(world) == [PORT, BACKUP]


def test_a_backup_that_is_put_back_and_then_edited_keeps_the_line_that_had_been_deleted():
    world = World(NOTES)
    desk = world.machines[0]
    desk.append(NOTE, BACKUP)
    backup = desk.disk.files[NOTE]
    world.wait(60)
    desk.change(NOTE, PORT, None)
    world.wait(60)
    desk.disk.skew = backup.mtime - desk.disk.now()  # As `cp -p` leaves it.
    desk.undo(NOTE, by=HUMAN)
    desk.disk.skew = 0.0
    world.wait(60)
    desk.append(NOTE, RELEASE)
    world.settle()
    assert items(world) == [*BASE, BACKUP, RELEASE]


def test_an_agents_deletion_that_syncd_wrote_over_does_not_wait_for_a_conflict_about_another_line():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.change(NOTE, WORKERS, "- Worker count: 5")
    world.wait(1)
    laptop.change(NOTE, WORKERS, "- Worker count: 60")
    world.wait(1.5)
    faults.race(laptop, lambda _: laptop.change(NOTE, PORT, None))  # Just as its stale size is cured.
    hand_over(world, desk, laptop)
    world.settle()
    assert (items(world), len(world.copies())) == ([RETRIES, "- Worker count: 60"], 1)
