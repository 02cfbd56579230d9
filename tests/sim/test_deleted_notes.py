"""The drive drops an edit under a deletion of its note."""

import errno

import pytest

from resolver.decision import Conflict, decide
from resolver.records import Evidence, Outcome
from resolver.sides import Merger, Side, Write
from sim import faults
from sim.drives.disk import failure
from sim.machine import HUMAN
from sim.oracle import judge
from sim.scenarios import BACKUP, LOGS, NOTE, NOTES, PORT, RELEASE
from sim.world import World
from tests.sim.test_account import BASE, assert_whole
from tests.sim.test_repairs import hand_over
from tests.sim.test_scenarios import alarms

SECTIONS = f"# Deploy\n\n## Settings\n\n{PORT}\n\n## Later\n\n{LOGS}\n"


def drop_under_a_deletion(world, edit, *, hooked=True):
    desk, laptop, _ = world.machines
    edit(desk)
    world.wait(1)
    laptop.delete(NOTE, hooked=hooked)
    world.wait(0.5)
    hand_over(world, desk, laptop)


def texts(world):
    return {
        path: file.data.decode()
        for path, file in world.machines[0].disk.files.items()
        if path.endswith(".md")
    }


@pytest.mark.parametrize("hooked", [True, False])
def test_a_new_line_comes_back_alone_under_its_headings(hooked):
    world = World({NOTE: SECTIONS})
    drop_under_a_deletion(world, lambda desk: desk.append(NOTE, BACKUP), hooked=hooked)
    world.settle()
    assert texts(world) == {NOTE: f"# Deploy\n\n## Later\n\n{BACKUP}\n"}
    assert (alarms(world), judge(world).failures) == ([], [])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"# Deploy\n\n{PORT}\n", "# Deploy\n\n- The port is 81\n"),
        (
            "# Deploy\n\nNever run:\n- make clean\n",
            "# Deploy\n\nNever run:\n- make clean\n- the database reset\n",
        ),
        (
            "# Deploy\n\n- Staging\n  - is small\n",
            "# Deploy\n\n- Staging\n  - is small\n  - restarts nightly\n",
        ),
        ("# Deploy\n\n```\nmake\n```\n", "# Deploy\n\n```\nmake\nrsync the site over\n```\n"),
        (
            "# Deploy\n\n| a | b |\n| - | - |\n| 1 | 2 |\n",
            "# Deploy\n\n| a | b |\n| - | - |\n| 1 | 2 |\n| x | y |\n",
        ),
        ("---\nname: deploy\n---\n# Deploy\n", "---\nname: deploy\ntype: project\n---\n# Deploy\n"),
        ("---\nname: deploy\n---\n# Deploy\n", f"---\nname: deploy\n---\n# Deploy\n\n{BACKUP}\n"),
        ("# Deploy\n\nDo not ever\n", "# Deploy\n\nDo not ever\nrestart the database by hand.\n"),
        (
            "# Deploy\n\nDo not ever\n\n- make clean\n",
            "# Deploy\n\nDo not ever\n\n- make clean\n- reset the database\n",
        ),
        ("# Deploy\n\n```\nmake\n```\n", "# Deploy\n\n```\nmake\n```\n\n```\n# wipe\n- rm -rf cache\n```\n"),
        ("# Deploy\n\n1. Stop the queue\n", "# Deploy\n\n1. Stop the queue\n2. Empty its spool\n"),
    ],
    ids=[
        *("a new value", "under a lead-in", "a child", "in code", "a row", "a field"),
        *("after frontmatter", "in a sentence", "under prose", "a second block", "a step"),
    ],
)
def test_a_line_that_may_lean_on_the_deleted_text_is_left_to_a_person(before, after):
    world = World({NOTE: before})
    drop_under_a_deletion(world, lambda desk: desk.save(desk.open(NOTE), lambda _: after.splitlines()))
    world.settle()
    assert (texts(world), alarms(world)) == ({}, ["overwritten"])


def test_an_item_comes_back_with_its_children_and_its_new_heading():
    world, new = World({NOTE: SECTIONS}), ["", "## Backups", "", BACKUP, "  - and are kept for a month"]
    drop_under_a_deletion(world, lambda desk: desk.save(desk.open(NOTE), lambda lines: [*lines, *new]))
    world.settle()
    assert (texts(world)[NOTE].splitlines(), alarms(world)) == (["# Deploy", *new], [])


def test_a_trespass_does_not_bring_the_note_back():
    world = World({NOTE: SECTIONS})
    drop_under_a_deletion(world, lambda desk: desk.append(NOTE, BACKUP, by="hermes"))
    world.settle()
    assert texts(world) == {}


def test_the_new_note_stays_deleted_once_it_is_deleted_again_with_no_daemon():
    world = World(NOTES)
    server = world.machines[2]
    drop_under_a_deletion(world, lambda desk: desk.append(NOTE, BACKUP))
    world.wait(420)
    assert BACKUP in server.text(NOTE)
    with faults.daemon_down(server):
        server.delete(NOTE, by=HUMAN)
        world.wait(900)
    world.settle()
    assert NOTE not in texts(world)


def test_two_machines_that_are_each_owed_a_line_make_one_note():
    world = World(NOTES)
    desk, laptop, server = world.machines
    with faults.offline(laptop):
        laptop.append(NOTE, LOGS)
        world.wait(20)
        laptop.delete(NOTE)
        server.append(NOTE, RELEASE)
        world.wait(70)
        with faults.delayed(server, NOTE):
            desk.append(NOTE, BACKUP)
            world.wait(10)
            laptop.disk.online = True
            world.wait(60)
    world.settle()
    assert (texts(world)[NOTE].splitlines()[2:], world.copies(), alarms(world)) == ([RELEASE, BACKUP], [], [])


def test_a_line_that_stands_in_the_note_under_a_new_name_does_not_come_back():
    world = World(NOTES, daemons=2)
    desk, laptop, server = world.machines
    desk.append(NOTE, BACKUP)
    world.wait(1)
    hand_over(world, desk, server)
    laptop.delete(NOTE)
    server.rename(NOTE, "claude/shipping.md", by=HUMAN)
    server.append("claude/shipping.md", RELEASE, by=HUMAN)
    laptop.disk.pull()
    world.wait(30)
    world.settle()
    assert NOTE not in texts(world)


def test_a_daemon_that_was_held_up_does_not_vouch_for_what_the_deleter_had():
    world = World(NOTES)
    desk, laptop, _ = world.machines
    with faults.hung_reads(laptop):
        laptop.keeper.changed(".syncd/journals", True)
        desk.append(NOTE, BACKUP)
        world.wait(55)
        assert BACKUP in laptop.text(NOTE)
        laptop.delete(NOTE, by=HUMAN)
        world.wait(120)
    world.settle()
    assert NOTE not in texts(world)


def test_nor_does_one_that_could_not_read_the_note():
    world = World(NOTES)
    desk, laptop, _ = world.machines

    def unreadable(step):
        if step[:2] == ("read", NOTE):
            laptop.files.traps.append(unreadable)
            raise failure(errno.EIO, NOTE)

    laptop.files.traps.append(unreadable)
    desk.append(NOTE, BACKUP)
    world.wait(60)
    assert BACKUP in laptop.text(NOTE)
    laptop.delete(NOTE, by=HUMAN)
    world.wait(60)
    laptop.files.traps.clear()
    world.settle()
    assert NOTE not in texts(world)


def test_a_dropped_line_goes_into_the_note_that_another_edit_has_brought_back():
    world = World(NOTES)
    server = world.machines[2]
    with faults.offline(server):
        server.append(NOTE, RELEASE)
        drop_under_a_deletion(world, lambda desk: desk.append(NOTE, BACKUP))
        world.wait(50)
    assert_whole(world, [*BASE, BACKUP, RELEASE])


@pytest.mark.parametrize(("first", "last"), [(0, 2), (2, 0)])
def test_the_machine_that_wrote_last_makes_the_note_as_it_has_every_line(first, last):
    world = World(NOTES)
    first, laptop, last = world.machines[first], world.machines[1], world.machines[last]
    with faults.delayed(laptop, NOTE), faults.delayed(first, NOTE):
        first.append(NOTE, BACKUP)
        hand_over(world, first, last)
        last.append(NOTE, RELEASE)
        laptop.delete(NOTE)
        laptop.disk.withheld = ()
        hand_over(world, last, laptop)
        world.wait(10)
    world.settle()
    assert (texts(world)[NOTE].splitlines()[2:], alarms(world)) == ([BACKUP, RELEASE], [])


def test_a_signed_edit_does_not_undo_the_deletion_that_a_remade_note_carries():
    remade, edited = (
        b"# Deploy\n\n- Backups run at 02:00\n",
        b"# Deploy\n\n- The port is 81\n- We retry up to 3\n",
    )
    base = edited.replace(b"81", b"80")
    conflict = Conflict(Merger(NOTE), Side(remade, ()), Side(edited, (Write(Evidence.SIGNED),)), (base,))
    assert decide(conflict).outcome is Outcome.FLAGGED
