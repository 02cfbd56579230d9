"""Repairs where the records are incomplete, or where a dropped edit meets a later one."""

import errno

import pytest

from resolver.decision import Conflict
from resolver.lines import lines_of
from resolver.merging import Choice, merge
from resolver.plans import Plan
from resolver.review import review, verdict
from resolver.separate_lines import with_separate_lines
from resolver.sides import Merger, Side
from resolver.tree_files import SET_ASIDE
from sim import faults
from sim.drives.disk import System
from sim.machine import HUMAN
from sim.oracle import Finding, judge
from sim.scenarios import BACKUP, LOGS, NOTE, NOTES, OTHER, PORT, RELEASE, RETRIES, WORKERS
from sim.world import World
from tests.sim.test_account import BASE, assert_whole, items
from tests.sim.test_scenarios import alarms

FILLER = ["- Invoices go out quarterly", "- Passwords rotate each spring"]


def without_receipts(machine):
    machine.keeper.stop()
    machine.keeper.gives_receipts = False
    machine.keeper.start()


def hand_over(world, sender, *receivers):
    sender.disk.flush()
    for receiver in receivers:
        receiver.disk.pull()
    world.wait(1.1)


def test_a_revert_of_a_version_that_no_daemon_saw_arrive_loses_no_line():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.change(NOTE, PORT, None)
    world.wait(1.1)
    desk.append(NOTE, BACKUP)
    desk.disk.flush()
    world.wait(1.1)
    laptop.disk.pull()
    laptop.save(laptop.open(NOTE), lambda _: NOTES[NOTE].splitlines(), hooked=False)
    world.settle()
    # It differs from the save below only in that no size shows a drop.
    assert (items(world), alarms(world), desk.keeper.listed()) == (BASE, ["overwritten"], [BACKUP.encode()])


@pytest.mark.parametrize("system", list(System))
def test_an_edit_that_is_dropped_under_an_unchanged_save_comes_back(system):
    world = World(NOTES, systems=[system])
    desk, laptop, _ = world.machines
    desk.change(NOTE, RETRIES, BACKUP)
    world.wait(1)
    laptop.disk.write(NOTE, laptop.open(NOTE).data)
    world.wait(0.5)
    hand_over(world, desk, laptop)
    world.settle()
    assert (items(world), alarms(world)) == ([PORT, BACKUP, WORKERS], [])


def test_a_drop_that_the_drive_showed_is_repaired_though_a_daemon_missed_a_save():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    with faults.offline(laptop):
        world.wait(1)
        laptop.append("projects/plan.md", "- Hire a designer")
        world.wait(10)
        with faults.daemon_down(laptop):
            laptop.append(NOTE, "- The cache is emptied on Mondays", hooked=False)
            world.wait(5)
        world.wait(10)
        desk.save(desk.open(NOTE), lambda lines: [*lines[:2], BACKUP, RELEASE, LOGS, *FILLER, *lines[2:]])
        world.wait(60)
    assert_whole(world, [*BASE, BACKUP, RELEASE, LOGS, *FILLER, "- The cache is emptied on Mondays"])


def test_two_who_each_add_a_rule_have_not_seen_each_others_note():
    world = World(NOTES, systems=[System.WINDOWS])
    desk, laptop, _ = world.machines
    with faults.offline(laptop):
        desk.save(desk.open(NOTE), lambda lines: [*lines[:2], BACKUP, "***", *lines[2:]])
        laptop.append("projects/plan.md", "- Hire a designer")
        world.wait(10)
        laptop.append(NOTE, LOGS)
        world.wait(10)
        laptop.append(NOTE, "***", by=HUMAN)
        world.wait(10)
        laptop.append(NOTE, RELEASE, by=HUMAN)
        world.wait(10)
    world.settle()
    assert {BACKUP, LOGS, RELEASE} <= set(items(world))
    assert "overwritten" not in alarms(world)


def test_keeping_both_keeps_the_line_that_version_1_left_in_a_copy():
    world = World(NOTES)
    desk, laptop, server = world.machines
    without_receipts(laptop)
    with faults.offline(laptop), faults.offline(server):
        desk.save(desk.open(NOTE), lambda lines: [*lines[:2], "- The port is 81", *lines[3:]], by=HUMAN)
        laptop.change(NOTE, PORT, "- The port is 82")
        world.wait(60)
    world.settle()
    assert items(world) == ["- The port is 82", RETRIES, WORKERS]
    world.resolve(server, "both")
    world.settle()
    assert sorted(items(world)) == ["- The port is 81", "- The port is 82", RETRIES, WORKERS]


def test_the_copy_of_a_dropped_edit_goes_once_nothing_in_it_is_disputed():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.change(NOTE, PORT, "- The port is 81")
    world.wait(1)
    laptop.change(NOTE, PORT, "- The port is 8080")
    world.wait(0.5)
    hand_over(world, desk, laptop)
    world.settle()
    assert (len(world.copies()), alarms(world)) == (1, ["conflict"])
    laptop.append(NOTE, BACKUP)
    laptop.change(NOTE, "- The port is 8080", "- The port is 81")
    assert_whole(world, ["- The port is 81", RETRIES, WORKERS, BACKUP])


def test_a_dropped_line_that_was_then_reworded_comes_back_in_its_new_words():
    world = World(NOTES)
    desk, laptop, server = world.machines
    buffer, looked = laptop.open(NOTE), laptop.snapshot(NOTE)
    server.save(server.open(NOTE), lambda lines: [*lines, BACKUP, LOGS])
    world.wait(60)
    laptop.change(NOTE, BACKUP, "- Backups still run at 02:00")
    world.wait(0.5)
    laptop.disk.open_for_writing.add(NOTE)  # So the server repairs first, and knows only the old words.
    laptop.save(buffer, lambda lines: [*lines[:2], RELEASE, *lines[2:]], looked=looked)
    world.wait(120)
    laptop.disk.open_for_writing.clear()
    assert_whole(world, [RELEASE, *BASE, "- Backups still run at 02:00", LOGS])
    assert Finding.NEEDLESS_FLAG not in dict(judge(world).findings)
    assert desk.text(NOTE) == laptop.text(NOTE)


def test_a_new_note_under_the_name_of_a_renamed_one_gets_none_of_its_lines():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    today, monday = "claude/today.md", "claude/monday.md"
    laptop.save(laptop.open(today), lambda _: ["# Today", "", BACKUP])
    world.wait(60)
    with faults.asleep(laptop):
        desk.rename(today, monday)
        world.wait(10)
        desk.save(desk.open(today), lambda _: ["# Today", "", RELEASE])
        world.wait(60)
    assert_whole(world, [RELEASE], today)
    assert items(world, monday) == [BACKUP]


def test_a_machine_that_gets_syncd_late_does_not_bring_back_what_it_deleted_before():
    world = World(NOTES, daemons=2)
    desk, laptop, server = world.machines
    with faults.offline(desk):
        server.change(NOTE, PORT, None, hooked=False)
        world.wait(1)
        server.append(NOTE, RELEASE, hooked=False)
        world.wait(60)
        world.install(server)
        laptop.append(NOTE, LOGS)
        world.wait(60)
        desk.append(NOTE, BACKUP)
        world.wait(60)
    world.settle()
    assert sorted(items(world)) == sorted([RETRIES, WORKERS, RELEASE, LOGS, BACKUP])


NIGHTLY = "- Backups run at two each night"
PLAN = f"# Plan\n\n{PORT}\n{RETRIES}\n{WORKERS}\n{NIGHTLY}\n{RELEASE}\n"


def disputed_drop(base, dropped, kept):
    """The drive drops the desk's version under the laptop's, and the two give the port different values."""
    world = World({NOTE: base})
    desk, laptop, _ = world.machines
    desk.save(desk.open(NOTE), lambda _: dropped.replace("is 80", "is 81").splitlines())
    world.wait(1)
    laptop.save(laptop.open(NOTE), lambda _: kept.replace("is 80", "is 8080").splitlines())
    world.wait(0.5)
    hand_over(world, desk, laptop)
    world.settle()
    assert len(world.copies()) == 1
    return world, laptop


def test_what_a_person_takes_back_of_a_repair_stays_so_when_the_overlap_ends():
    world, laptop = disputed_drop(PLAN, f"{PLAN.replace('at two', 'at three')}{LOGS}\n", PLAN)
    for old, new in [
        (LOGS, None),
        ("- Backups run at three each night", NIGHTLY),
        ("- The port is 8080", "- The port is 81"),
    ]:
        laptop.change(NOTE, old, new, by=HUMAN)
        world.settle()
    assert laptop.text(NOTE) == PLAN.replace("is 80", "is 81")


def test_a_person_who_writes_the_old_value_again_is_not_overruled_by_the_disputed_copy():
    world, laptop = disputed_drop(PLAN, PLAN, PLAN)
    laptop.change(NOTE, "- The port is 8080", PORT, by=HUMAN)
    world.settle()
    assert laptop.text(NOTE) == PLAN


def test_a_partial_repair_doubles_no_field_and_no_number():
    def note(day, *steps):
        numbered = "".join(f"{number}. {step}\n" for number, step in enumerate(steps, 1))
        return f"---\nupdated: 2026-01-0{day}\n---\n# Steps\n\n{numbered}\n{PORT}\n"

    stop, copy = "Stop the web service now", "Copy the data folder over"
    check, tell = "Check the free disk space", "Tell the team about it"
    _, laptop = disputed_drop(note(1, stop, copy), note(2, stop, check, copy), note(3, tell, stop, copy))
    assert laptop.text(NOTE) == note(3, tell, stop, check, copy).replace("is 80", "is 8080")


@pytest.mark.parametrize("system", list(System))
def test_a_save_that_the_drive_overlooked_while_the_daemon_was_down_is_not_left_stranded(system):
    world = World(NOTES, systems=[system])
    desk, laptop, _ = world.machines
    with faults.daemon_down(laptop):
        laptop.append(NOTE, "- Buy apples", hooked=False)
        laptop.disk.flush()
        laptop.change(NOTE, "- Buy apples", "- Walk a dog", hooked=False)
        world.wait(60)
    world.settle()
    assert desk.text(NOTE) == laptop.text(NOTE)
    assert judge(world).failures == []


def test_a_stale_save_that_rewords_a_line_lists_the_writers_earlier_rewording():
    world = World({NOTE: PLAN})
    desk, laptop, _ = world.machines
    buffer, earlier = laptop.open(NOTE), "- Backups run at two each weekday night"
    laptop.change(NOTE, NIGHTLY, earlier, by=HUMAN)
    world.wait(60)
    desk.save(desk.open(NOTE), lambda lines: [*lines, LOGS, *FILLER])
    world.wait(60)
    later = "- Backups run at two each single night"
    laptop.save(buffer, lambda lines: [later if line == NIGHTLY else line for line in lines], by=HUMAN)
    world.settle()
    assert earlier.encode() in laptop.keeper.listed()


def test_a_partial_repair_does_not_double_a_line_that_the_dropped_edit_moved():
    base = f"# Plan\n\n{RELEASE}\n{RETRIES}\n{WORKERS}\n{PORT}\n{NIGHTLY}\n"
    moved = f"# Plan\n\n{RETRIES}\n{WORKERS}\n{PORT}\n{NIGHTLY}\n{LOGS}\n{RELEASE}\n"
    merger = Merger(NOTE)
    ours, theirs = base.replace("is 80", "is 8080").encode(), moved.replace("is 80", "is 81").encode()
    conflict = Conflict(merger, Side(ours), Side(theirs), (base.encode(),))
    repaired = with_separate_lines(conflict, ours, lines_of(theirs))
    assert repaired == ours + f"{LOGS}\n".encode()


@pytest.mark.parametrize(
    ("ours", "theirs", "repaired"),
    [
        pytest.param(
            [RETRIES, LOGS, WORKERS],
            [RETRIES, RELEASE, "- The port is 81", LOGS, WORKERS],
            [RETRIES, LOGS, WORKERS],
            id="a deleted line stays out",
        ),
        pytest.param(
            [RETRIES, LOGS, RELEASE, "- The port is 99", WORKERS],
            [BACKUP, LOGS, RELEASE, "- The port is 81", WORKERS, RETRIES],
            [BACKUP, RETRIES, LOGS, RELEASE, "- The port is 99", WORKERS],
            id="a line that both hold stays in",
        ),
        pytest.param(
            [RETRIES, LOGS, RELEASE, "- The port is 99", WORKERS],
            ["- The port is 81", RETRIES, LOGS, RELEASE, WORKERS, BACKUP],
            [RETRIES, LOGS, RELEASE, "- The port is 99", WORKERS, BACKUP],
            id="a disputed value waits",
        ),
        pytest.param(
            [RETRIES, LOGS, RELEASE, "- The port is 99", WORKERS],
            [RETRIES, LOGS, RELEASE, "- The port is 81", RETRIES, BACKUP, WORKERS],
            [RETRIES, LOGS, RELEASE, BACKUP, "- The port is 99", WORKERS],
            id="a repeat beside it waits too",
        ),
    ],
)
def test_a_partial_repair_of_an_edit_that_moved_lines(ours, theirs, repaired):
    base, ours, theirs, repaired = (
        "\n".join(["# Plan", "", *lines, ""]).encode()
        for lines in ([RETRIES, LOGS, RELEASE, PORT, WORKERS], ours, theirs, repaired)
    )
    conflict = Conflict(Merger(NOTE), Side(ours), Side(theirs), (base,))
    assert with_separate_lines(conflict, ours, lines_of(theirs)) == repaired


def test_a_new_note_that_is_dropped_under_another_with_its_title_comes_back():
    world, path = World(NOTES), "projects/ideas.md"
    desk, laptop, _ = world.machines
    desk.save(desk.open(path), lambda _: ["# Ideas", "", BACKUP], hooked=False)
    world.wait(1)
    laptop.save(laptop.open(path), lambda _: ["# Ideas", "", RELEASE, *FILLER], hooked=False)
    world.wait(0.5)
    hand_over(world, desk, laptop)
    assert_whole(world, [BACKUP, RELEASE, *FILLER], path)


def drop_with_an_overlap(world):
    desk, laptop, _ = world.machines
    desk.append(NOTE, BACKUP)
    desk.change(NOTE, PORT, "- The port is 81")
    world.wait(1)
    laptop.change(NOTE, PORT, "- The port is 99")
    world.wait(0.5)
    hand_over(world, desk, laptop)


def test_a_save_during_a_flagged_repair_leaves_no_copy_without_its_reason():
    world = World(NOTES)
    desk = world.machines[0]
    drop_with_an_overlap(world)
    faults.slow_save(desk, lambda _: desk.change(NOTE, WORKERS, RELEASE))
    world.settle()
    assert items(world) == ["- The port is 99", RETRIES, RELEASE, BACKUP]
    (alert,) = desk.keeper.alerts()
    assert alert.message.startswith("The drive dropped this version")


def test_a_dropped_line_does_not_wait_in_a_copy_for_the_trespass_beside_it():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.append(NOTE, BACKUP)
    desk.append(NOTE, LOGS, by="hermes")
    world.wait(1)
    laptop.save(laptop.open(NOTE), lambda lines: [*lines[:2], RELEASE, *lines[2:]])
    world.wait(0.5)
    with faults.delayed(desk, NOTE):
        hand_over(world, desk, laptop)
        world.wait(10)
        desk.append(NOTE, FILLER[0])
        world.wait(10)
    world.settle()
    assert (items(world), len(world.copies())) == ([RELEASE, *BASE, BACKUP], 1)


def about_to_drop():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.append(NOTE, BACKUP)
    world.wait(1)
    laptop.save(laptop.open(NOTE), lambda lines: [*lines, *FILLER])
    world.wait(1.5)
    return world, desk, laptop


def fail_with_eio(step):
    raise OSError(errno.EIO, "Input/output error", step.path)


def test_an_agents_write_survives_the_cure_of_a_stale_size_that_lands_on_it():
    world, desk, laptop = about_to_drop()
    faults.race(laptop, lambda _: laptop.change(NOTE, PORT, RELEASE))
    hand_over(world, desk, laptop)
    assert_whole(world, [RELEASE, RETRIES, WORKERS, BACKUP, *FILLER])


@pytest.mark.parametrize("fault", [faults.crash, fail_with_eio])
def test_it_does_so_although_syncd_cannot_record_that_cure(fault):
    world, desk, laptop = about_to_drop()
    faults.race(laptop, lambda _: laptop.change(NOTE, PORT, RELEASE))
    faults.at_step(laptop, lambda step: step[:3] == ("replace", NOTE, True), 0, fault)
    hand_over(world, desk, laptop)
    assert_whole(world, [RELEASE, RETRIES, WORKERS, BACKUP, *FILLER])


def test_a_crash_in_the_cure_of_a_stale_size_does_not_hide_the_drop():
    world, desk, laptop = about_to_drop()
    faults.at_step(laptop, lambda step: step[:3] == ("replace", NOTE, True), 0, faults.crash)
    hand_over(world, desk, laptop)
    assert_whole(world, [*BASE, BACKUP, *FILLER])


def test_a_choice_of_side_that_would_double_a_line_is_not_written():
    base, ours, theirs = (
        "".join(f"- The cache holds {number} pages\n" for number in numbers).encode()
        for numbers in ((40, 40), (40, 80), (80,))
    )
    conflict = Conflict(Merger(NOTE), Side(ours), Side(theirs), (base,))
    assert (conflict.part_merged(Choice.OURS) or ours).count(b"80") == 1


def test_a_line_that_both_sides_hold_twice_is_not_merged_into_three():
    def note(*names):
        return "".join(f"- {name.title()} needs a {name[::-1]} check\n" for name in names)

    result = merge(
        note("amber", "basil", "cedar"), note("twice", "twice", "cedar"), note("amber", "twice", "twice")
    )
    assert not result.clean or result.text.count("Twice") == 2


def test_a_note_that_looks_cut_short_still_gets_a_dropped_line_back():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    desk.save(desk.open(NOTE), lambda lines: [*lines[:2], BACKUP, *lines[2:]])
    world.wait(1)
    laptop.save(laptop.open(NOTE), lambda lines: [*lines[:2], "- The po"], hooked=False)
    world.wait(0.5)
    hand_over(world, desk, laptop)
    world.settle()
    assert items(world) == [BACKUP, "- The po"]


def test_a_plan_that_would_change_nothing_is_not_carried_out_for_ever(monkeypatch):
    world = World(NOTES)
    desk = world.machines[0]
    drop_with_an_overlap(world)
    world.settle()
    facts = desk.keeper.engine.facts(NOTE)
    done = Plan(NOTE, facts.note, None, facts.log[-1], (facts.resolutions[-1],))
    monkeypatch.setattr("resolver.review._RULES", [lambda *_: verdict.Finding(done)])
    assert review(facts, desk.disk.now()).finding.plan is None


def test_a_merge_that_a_journal_allows_waits_for_the_rest_of_that_pull():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    with faults.late_journals(desk):
        laptop.append(NOTE, BACKUP)
        desk.append(NOTE, RELEASE)
        laptop.disk.flush()
        world.wait(20)
        desk.disk.withheld += (NOTE,)
        laptop.append(NOTE, LOGS)
        world.wait(45)
        desk.disk.withheld = (NOTE,)
        desk.disk.pull()
        while all(signed.local for signed in desk.keeper.engine.journal.about(NOTE)):
            world.wait(0.05)
        world.wait(0.3)
        desk.disk.withheld = ()
        desk.disk.pull()
    assert_whole(world, [*BASE, BACKUP, RELEASE, LOGS])
    assert world.ledger.drops == []


def test_a_temp_file_that_a_crash_left_among_the_set_aside_versions_is_cleared_away():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    faults.at_step(desk, lambda step: step.call == "replace" and SET_ASIDE in step.path, 0, faults.crash)
    laptop.append(NOTE, BACKUP)
    desk.append(NOTE, RELEASE, by="hermes")
    laptop.disk.flush()
    while not [path for path in desk.disk.files if path.endswith("~") and SET_ASIDE in path]:
        world.wait(1)
    with faults.daemon_down(desk):
        world.wait(900)  # Another machine settles it.
    world.settle()
    assert [path for path in desk.disk.files if path.endswith("~")] == []


def test_a_clock_that_has_jumped_back_does_not_make_a_drop_look_like_a_backup():
    world = World(NOTES, machines=2)
    desk, laptop = world.machines
    laptop.change(NOTE, PORT, LOGS)
    world.wait(120)
    desk.disk.skew = -7200
    world.wait(120)
    with faults.offline(laptop):
        laptop.append(OTHER, "- Hire a designer")
        world.wait(20)
        desk.change(NOTE, LOGS, PORT)
        desk.append(NOTE, BACKUP)
        laptop.append(NOTE, RELEASE)
        world.wait(60)
    assert_whole(world, [*BASE, BACKUP, RELEASE])
