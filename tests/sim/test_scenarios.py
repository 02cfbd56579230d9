"""What each named scenario must end in."""

from contextlib import ExitStack

import pytest

from sim import faults
from sim.ledger import is_copy, is_text
from sim.oracle import Finding, judge
from sim.scenarios import BACKUP, LOGS, NOTE, NOTES, OTHER, PORT, RELEASE, RETRIES, SCENARIOS, WORKERS, play
from sim.world import Mode, World
from syncd.data.tree.files import Drive

BASE = {PORT, RETRIES, WORKERS}
MERGED = {PORT, WORKERS, BACKUP}
# On SeaDrive: the notes' lines, how many copies stay open, and the alerts that would interrupt a person.
ENDINGS = {
    "separate-edits": (MERGED, 0, []),
    "three-writers": (BASE | {BACKUP, RELEASE, LOGS}, 0, []),
    "overlap": ({"- The port is 81", RETRIES, WORKERS}, 1, ["conflict"]),
    "trespass": (BASE | {BACKUP}, 0, ["trespass"]),
    "dropped-edit": (BASE | {BACKUP, RELEASE}, 0, []),
    "unsigned-drop": (BASE | {BACKUP, RELEASE}, 0, []),
    "traceless-drop": (BASE | {BACKUP, RELEASE[: len(BACKUP)]}, 0, []),
    "stale-editor": (BASE | {RELEASE}, 0, ["overwritten"]),
    "stale-editor-and-conflict": ({PORT, WORKERS, RELEASE}, 0, ["overwritten"]),
    "deliberate-revert": (BASE, 0, []),
    "delete-against-edit": (BASE | {BACKUP}, 0, []),
    "rename-against-edit": (BASE | {BACKUP}, 0, []),
    "case-rename-against-edit": (BASE | {BACKUP}, 0, []),
    "empty-mount": (MERGED, 0, []),
    "sleeping-loser": (MERGED, 0, []),
    "crash-while-merging": (MERGED, 0, []),
    "crash-after-removing": (MERGED, 0, []),
    "crash-while-publishing": (BASE | {BACKUP}, 0, []),
    "edit-while-merging": (MERGED | {RELEASE}, 0, []),
    "added-then-deleted": (BASE | {BACKUP}, 0, []),
    "saved-cut-short": ({PORT, BACKUP}, 0, ["overwritten"]),
    "drop-before-journals": ({PORT, RETRIES, BACKUP, LOGS, RELEASE}, 0, []),
    "winner-edited-at-once": (MERGED | {RELEASE}, 0, []),
    "edits-beside-a-copy": ({PORT, BACKUP, RELEASE}, 0, []),
    "crossed-merges": ({PORT, WORKERS, "- Backups run at 03:00", RELEASE}, 0, []),
    "copies-of-one-name": (BASE | {BACKUP, RELEASE, LOGS}, 0, []),
    "same-size-and-second": ({"- The port is 81", RETRIES, "- Worker count: 5"}, 0, []),
    "overlooked-change": ({"- The port is 81", RETRIES, "- Worker count: 5"}, 0, []),
    "copy-older-than-history": (BASE | {BACKUP, RELEASE, "- The proxy is 80"}, 1, ["conflict"]),
    "write-before-the-replace": ({PORT, BACKUP, RELEASE}, 0, []),
    "copy-left-by-a-rename": (MERGED, 0, []),
    "drop-then-rename": (BASE | {BACKUP, RELEASE}, 0, []),
    "stale-editor-after-deletion": (BASE | {RELEASE}, 0, ["overwritten"]),
    "undo-while-reads-hang": (BASE, 0, []),
    "sleep-before-the-winner": (BASE | {BACKUP, RELEASE}, 0, []),
    "emptied": (set(), 0, ["overwritten"]),
}


def alarms(world):
    kinds = {
        alert.kind
        for machine in world.machines
        if machine.keeper.installed
        for alert in machine.keeper.alerts()
    }
    return sorted(kinds - {"unsigned-write"})


@pytest.mark.parametrize("name", SCENARIOS)
def test_on_seadrive_it_ends_as_it_should(name):
    world = play(name)
    files = world.machines[0].disk.files
    notes = [path for path in files if is_text(path) and not is_copy(path) and path != OTHER]
    lines = [line for path in notes for line in files[path].data.decode().splitlines() if line[:1] == "-"]
    expected, copies, alerts = ENDINGS[name]
    assert (sorted(lines), len(world.copies()), alarms(world)) == (sorted(expected), copies, alerts)
    assert judge(world).failures == []


@pytest.mark.parametrize("name", SCENARIOS)
def test_on_syncthing_it_keeps_every_promise(name):
    verdict = judge(play(name, Drive.SYNCTHING))
    assert (verdict.failures, verdict.counts[Finding.FALSE_ALERT]) == ([], 0)


@pytest.mark.parametrize(
    ("name", "mode"),
    [("dropped-edit", Mode.OFF), ("dropped-edit", Mode.NEWEST_WINS), ("three-writers", Mode.NEWEST_WINS)],
)
def test_without_syncd_an_edit_is_lost(name, mode):
    assert judge(play(name, mode=mode)).counts[Finding.LOST]


def test_a_lone_daemon_merges_a_copy_from_a_machine_that_has_none():
    world = World(NOTES, daemons=1)
    desk, laptop, _ = world.machines
    laptop.open(NOTE)
    with faults.offline(laptop):
        desk.change(NOTE, RETRIES, None)
        laptop.append(NOTE, BACKUP)
        world.wait(60)
    world.settle()
    assert (laptop.text(NOTE).splitlines()[2:], world.copies()) == ([PORT, WORKERS, BACKUP], [])


def test_a_lone_daemon_reports_a_drop_from_the_stale_size_alone():
    world = World(NOTES, daemons=1)
    desk, laptop, _ = world.machines
    laptop.append(NOTE, BACKUP)
    desk.append(NOTE, RELEASE)
    world.wait(0.5)
    laptop.disk.flush()
    desk.disk.pull()
    world.settle()
    assert ["Seafile server" in alert.message for alert in desk.keeper.alerts()] == [True]
    assert desk.open(NOTE).data.decode().endswith(f"{RELEASE}\n")


def test_typing_and_taking_it_back_raises_no_alarm():
    world = World(NOTES)
    desk = world.machines[0]
    for old, new in [
        (WORKERS, f"{WORKERS}\n- Buy milk"),
        ("- Buy milk", "- Buy mi"),
        ("- Buy mi", "- Call Jo"),
    ]:
        desk.change(NOTE, old, new, hooked=False)
        world.wait(20)
    world.settle()
    assert alarms(world) == []


def test_many_notes_that_vanish_at_once_raise_one_alert_and_stay_deleted():
    notes = {f"projects/{number}.md": f"- Item {number}" for number in range(12)}
    world = World(notes)
    for path in notes:
        world.machines[0].delete(path, hooked=False)
    world.settle()
    for machine in world.machines:
        assert ["on desk deleted 12 notes" in alert.message for alert in machine.keeper.alerts()] == [True]
        assert not any(map(is_text, machine.disk.files))


def test_a_journal_that_cannot_go_out_is_reported_until_it_does():
    world = World(NOTES)
    desk = world.machines[0]
    with faults.full_disk(desk):
        desk.append(NOTE, BACKUP)
        world.wait(300)
        assert alarms(world) == []
        world.wait(400)
        assert alarms(world) == ["sync-stalled"]
    world.wait(60)
    assert alarms(world) == []


@pytest.mark.parametrize("fault", [faults.daemon_down, faults.full_disk])
def test_an_overlooked_change_is_still_sent_after_a_fault(fault):
    world = World(NOTES)
    SCENARIOS["overlooked-change"](world)
    world.wait(0.1)
    with fault(world.machines[1]):
        world.wait(5)
    world.settle()
    assert "- Worker count: 5" in world.machines[0].text(NOTE)


def test_a_daemon_that_is_restarted_while_a_read_hangs_lists_the_conflict_that_it_was_reading():
    world = World(NOTES)
    desk, laptop, server = world.machines
    with faults.asleep(server):
        with faults.offline(laptop):
            desk.change(NOTE, PORT, "- The port is 81")
            laptop.change(NOTE, PORT, "- The port is 99")
            world.wait(60)
        world.wait(60)
        hang = ExitStack()
        hang.enter_context(faults.hung_reads(server))
        for delay, event in ((47, server.keeper.stop), (48, server.keeper.start), (49, hang.close)):
            world.timeline.after(delay, event)
    world.settle()
    assert server.keeper.conflicts() == desk.keeper.conflicts() != {}
