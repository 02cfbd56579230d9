"""After a drop SeaDrive shows the winning note with the dropped version's size and mtime."""

import itertools

import pytest

from resolver.torn import mended
from sim import faults
from sim.machine import HUMAN, Style
from sim.oracle import judge
from sim.scenarios import BACKUP, NOTE, NOTES, PORT, RELEASE, RETRIES, WORKERS
from sim.world import World
from syncd.actions import remedies
from tests.sim.test_scenarios import alarms

BASE = [PORT, RETRIES, WORKERS]
MINE = "- Typed on the cut note"


def drop(world, theirs, ours, gap=3.0, style=Style.REPLACE):
    """The laptop's save, `gap` seconds after the desk's, is pulled under."""
    desk, laptop, _ = world.machines
    buffer = laptop.open(NOTE)
    with faults.delayed(laptop, NOTE):
        desk.save(desk.open(NOTE), theirs, hooked=False)
        desk.disk.flush()
        world.wait(gap)
        laptop.save(buffer, lambda lines: [*lines, ours], hooked=False, style=style)
        world.wait(0.5)
    laptop.disk.pull()


def adding(line):
    return lambda lines: [*lines, line]


def items(world):
    return sorted(world.machines[0].text(NOTE).splitlines()[2:])


@pytest.mark.parametrize("gap", [0, 3, 40])
@pytest.mark.parametrize("style", Style)
@pytest.mark.parametrize(("theirs", "ours"), [(BACKUP, RELEASE), (RELEASE, BACKUP)], ids=["cut", "padded"])
def test_it_is_cured_within_a_moment_whatever_the_gap_between_the_saves(theirs, ours, style, gap):
    world = World(NOTES)
    laptop = world.machines[1]
    drop(world, adding(theirs), ours, gap, style)
    assert laptop.disk.stat(NOTE).size != len(laptop.text(NOTE))
    world.wait(0.25)
    assert laptop.disk.read(NOTE).decode().endswith(f"{WORKERS}\n{ours}\n")
    assert laptop.disk.stat(NOTE).size == len(laptop.text(NOTE))
    world.settle()
    assert (items(world), alarms(world), judge(world).failures) == (sorted([*BASE, theirs, ours]), [], [])


def test_it_is_cured_by_a_daemon_that_never_saw_the_save():
    world = World(NOTES)
    laptop = world.machines[1]
    with faults.daemon_down(laptop):
        drop(world, adding(BACKUP), RELEASE)
        world.wait(100)
    world.wait(2)
    assert laptop.disk.read(NOTE).decode().endswith(f"{RELEASE}\n")


def test_a_size_of_zero_is_cured_from_the_history():
    world = World(NOTES)
    laptop = world.machines[1]
    drop(world, lambda _: [], RELEASE)
    assert laptop.disk.read(NOTE) == b""
    world.wait(15)
    assert laptop.disk.read(NOTE).decode().endswith(f"{WORKERS}\n{RELEASE}\n")


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("style", Style)
@pytest.mark.parametrize("theirs", [BACKUP, "- Short", f"{RELEASE} or so"])
def test_accepting_the_alerts_in_any_order_removes_no_good_line(theirs, style, order):
    world = World(NOTES)
    laptop = world.machines[1]
    drop(world, adding(theirs), RELEASE)
    laptop.save(laptop.open(NOTE), adding(MINE), by=HUMAN, style=style)
    world.settle()
    good = {*BASE, theirs, RELEASE, MINE}
    for _, machine in itertools.product(range(2), [world.machines[at] for at in order]):
        engine = machine.keeper.engine
        for alert in [alert for alert in engine.alerts.open() if alert.kind == "overwritten"]:
            held = good.intersection(items(world))
            remedies.accept(engine, alert)
            engine.patient = True
            machine.keeper.wake()
            world.settle()
            assert held <= set(items(world))
    texts = "".join(world.machines[0].text(path) for path in [NOTE, *world.copies()])
    assert [line for line in good if line not in texts] == []


@pytest.mark.parametrize("style", Style)
def test_two_saves_of_one_size_in_one_second_both_end_in_the_note(style):
    world, ours = World(NOTES), RELEASE[: len(BACKUP)]
    drop(world, adding(BACKUP), ours, 0, style)
    world.settle()
    for machine in world.machines:
        assert sorted(machine.text(NOTE).splitlines()[2:]) == sorted([*BASE, BACKUP, ours])
    assert alarms(world) == []


def test_a_torn_read_under_a_stale_size_is_not_written_back_as_the_cure():
    world = World(NOTES)
    laptop = world.machines[1]
    drop(world, adding(BACKUP), RELEASE)
    torn = laptop.text(NOTE).encode()[:-9] + bytes(9)
    laptop.files.torn[NOTE] = (world.timeline.now + 0.11, torn)
    world.settle()
    assert items(world) == sorted([*BASE, BACKUP, RELEASE])
    assert alarms(world) == []


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("place", range(4))
def test_an_append_to_a_version_that_no_daemon_had_read_there_is_mended(first, place):
    """For a second after a pull, the kernel appends at the size of the version before."""
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.save(desk.open(NOTE), adding(BACKUP), hooked=False)
    world.settle()
    size, buffers = len(desk.text(NOTE)), [machine.open(NOTE) for machine in (desk, laptop)]
    pulled = desk.text(NOTE).splitlines()
    pulled.insert(2 + place, RELEASE)
    torn = ("\n".join(pulled)[:size] + MINE).splitlines()
    saves = [(desk, buffers[0], torn), (laptop, buffers[1], pulled)]
    for machine, buffer, lines in saves[::-1] if first else saves:
        machine.save(buffer, lambda _, lines=lines: lines, hooked=False)
        world.wait(4)
    world.settle()
    assert (items(world), world.copies()) == (sorted([*BASE, BACKUP, RELEASE, MINE]), [])
    assert torn[-1].encode() in desk.keeper.listed()  # That it was a stump is only a guess.


@pytest.mark.parametrize(
    "lines",
    [
        ("- Meeting at noon", "- Meeting", "- Meeting - cancelled"),
        ("- Retries: none", "- Retries:", "- Retries: > 3"),
        (
            "- Meeting with the auditors at noon",
            "- Lunch with the whole team",
            "- Meeting with the auditors - off",
        ),
    ],
)
def test_edits_that_follow_one_another_are_never_taken_for_a_torn_append(lines):
    world = World(NOTES)
    desk, laptop, _ = world.machines
    start = desk.text(NOTE).splitlines()
    for machine, line in zip((desk, laptop, laptop), lines, strict=True):
        machine.save(machine.open(NOTE), lambda _, line=line: [*start, line], hooked=False)
        world.wait(40)
    world.settle()
    assert (items(world), world.copies()) == (sorted([*BASE, lines[-1]]), [])


def test_two_endings_for_the_last_line_are_a_conflict_and_no_torn_append():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.save(desk.open(NOTE), adding("- Meeting"), hooked=False)
    world.settle()
    buffers, endings = [desk.open(NOTE), laptop.open(NOTE)], ["- Meeting at noon", "- Meeting - cancelled"]
    for machine, buffer, line in zip((desk, laptop), buffers, endings, strict=True):
        machine.save(buffer, lambda lines, line=line: [*lines[:-1], line], hooked=False)
        world.wait(4)
    world.settle()
    held = {line for path in (NOTE, *world.copies()) for line in desk.text(path).splitlines()[2:]}
    assert held == {*BASE, *endings}


def test_mending_an_append_doubles_none_of_the_text_that_it_left_standing():
    before = b"- Deploys need two approvals from the platform team\n- The cache is emptied on Mondays\n"
    appended, size = b"- Ship in May\n", 38
    saved = before[:size] + appended + before[size + len(appended) :]
    grown = before + b"- Backups run at two every night\n"
    assert mended(grown, size, saved) == grown + appended
    assert mended(grown.replace(b"team\n", b"team\n- Ask\n"), size, saved) is None


@pytest.mark.parametrize("marker", [b"-", b"- ", b"  - ", b"1.", b"- [ ] ", b"## "])
def test_two_new_lines_that_share_only_a_marker_are_no_torn_append(marker):
    start = b"# Plan\n\n- Ship in March\n" + marker
    space = b"" if marker.endswith(b" ") else b" "
    assert (
        mended(start + space + b"Measure the logs\n", len(start), start + space + b"Agree on a budget\n")
        is None
    )


def test_an_item_that_lands_just_after_a_marker_is_still_mended():
    whole = b"# Plan\n\n- Measure the logs\n"
    assert (
        mended(whole, 9, b"# Plan\n\n-- Agree on a budget by June\n")
        == whole + b"- Agree on a budget by June\n"
    )


def test_two_new_lines_that_part_at_an_earlier_versions_size_both_stay_whole():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    theirs, ours = "- Measured: the logs grow daily", "- Measured: nobody reads a weekly report"
    desk.save(desk.open(NOTE), adding("- Rehearse."), hooked=False)  # As long as the start that they share.
    world.settle()
    buffer = laptop.open(NOTE)
    with faults.delayed(laptop, NOTE):
        desk.save(desk.open(NOTE), lambda lines: [*lines[:-1], theirs], hooked=False)
        world.wait(70)
    laptop.disk.pull()
    laptop.save(buffer, lambda lines: [*lines[:-1], ours], hooked=False)
    world.settle()
    held = {line for path in (NOTE, *world.copies()) for line in desk.text(path).splitlines()[2:]}
    assert held == {*BASE, theirs, ours}


@pytest.mark.parametrize("pause", [2.2, 2.6, 3.0, 3.4, 3.8])
def test_a_commit_between_two_saves_of_one_size_and_second_leaves_neither_behind(pause):
    world = World(NOTES)
    desk = world.machines[0]
    world.wait(1 - (desk.disk.now() + pause) % 1)
    desk.append(NOTE, BACKUP)
    world.wait(pause)
    desk.change(NOTE, PORT, "- The port is 81")
    world.wait(0.9)
    desk.change(NOTE, "- The port is 81", "- The port is 82")
    world.settle()
    assert all("- The port is 82" in machine.text(NOTE) for machine in world.machines)


def test_a_torn_append_does_not_answer_for_a_line_that_the_version_under_it_had_dropped():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    with faults.delayed(desk, NOTE):
        drop(world, adding(BACKUP), RELEASE)
        world.wait(7)
        torn = (laptop.text(NOTE)[: len(desk.text(NOTE))] + MINE).splitlines()
    with faults.late_journals(desk):
        buffer = desk.open(NOTE)
        desk.disk.pull()
        desk.save(buffer, lambda _: torn, hooked=False)
        world.wait(4)
    world.settle()
    assert {*BASE, RELEASE, MINE} <= set(items(world))
    assert BACKUP in items(world) or alarms(world) == ["overwritten"]
