"""Real daemons on the real SeaDrive. Each test takes minutes, nearly all of them spent waiting for the client."""

import os
import shutil
import time
import unicodedata
from contextlib import ExitStack

import pytest

from tests.real_drive import workloads
from tests.real_drive.fleet import add_line, is_copy, read, running_fleet, save
from tests.support import wait_for

pytestmark = pytest.mark.timeout(1200)

NOTE = "projects/plan.md"
BASE = ["# Plan", "", "- The port is 80", "- We retry up to 3"]
TEXT = "".join(f"{line}\n" for line in BASE)
BACKUP, RELEASE = "- Backups run at 02:00", "- The next release will be called 1.4"


@pytest.fixture
def start(start_drive, tmp_path):
    with ExitStack() as held:
        yield lambda files, count=2: held.enter_context(running_fleet(start_drive(count, files), tmp_path))


def meanwhile(fleet, on_desk, on_laptop):
    """Both act while the laptop is cut off, so that its one commit reaches the server second."""
    desk, laptop = fleet.machines
    fleet.wait_until_still(12)
    fleet.clients[1].cut()
    on_laptop(laptop)
    on_desk(desk)
    fleet.nudge(fleet.clients[0])
    fleet.clients[1].reconnect()


def force_drop(fleet, on_desk, on_laptop, gap):
    """The laptop's one offline commit is used up, so its edit is pulled under when it comes back."""
    desk, laptop = fleet.machines
    fleet.wait_until_still(12)
    fleet.clients[1].cut()
    (laptop.tree / "first").write_text("x")
    wait_for(lambda: os.getxattr(laptop.tree / "first", "user.seafile-size") == b"1\0", "the one commit")
    on_desk(desk)
    time.sleep(gap)
    on_laptop(laptop)
    fleet.nudge(fleet.clients[0])
    fleet.clients[1].reconnect()


def kinds(fleet):
    return sorted(alert["kind"] for _, alert in fleet.alarms().values())


def test_notes_with_accents_survive_edits_and_conflicts(start):
    names = ["café.md", "Übung/a.md", "мой.md", "ガイド.md", "한국어.md"]
    fleet = start({})
    for name in names:
        save(fleet.machines[0], name, TEXT)
    fleet.wait_for_notes(dict.fromkeys(names, BASE))
    fleet.carry()
    for name in names:
        wait_for(lambda name=name: read(fleet.machines[1], name), f"{name} to arrive")
    meanwhile(
        fleet,
        lambda desk: [add_line(desk, unicodedata.normalize("NFD", name), BACKUP) for name in names],
        lambda laptop: [add_line(laptop, name, RELEASE) for name in names],
    )
    fleet.wait_for_notes(dict.fromkeys(names, (*BASE, BACKUP, RELEASE)))
    fleet.wait_until_still(40)
    fleet.wait_for_notes(dict.fromkeys(names, (*BASE, BACKUP, RELEASE)))
    assert kinds(fleet) == []


@pytest.mark.parametrize("gap", [0, 3, 20])
def test_every_stale_size_is_cured_and_the_dropped_line_comes_back(start, gap):
    pairs = {
        "shorter": (BACKUP, RELEASE),
        "longer": (RELEASE, BACKUP),
        "as-long": (BACKUP, RELEASE[: len(BACKUP)]),
    }
    cases = {
        f"projects/{size}-{writer.__name__}.md": (writer, *pair)
        for size, pair in pairs.items()
        for writer in workloads.PLAIN_WRITERS
    }
    fleet = start(dict.fromkeys(cases, TEXT))
    force_drop(
        fleet,
        lambda desk: [add_line(desk, path, theirs) for path, (_, theirs, _) in cases.items()],
        lambda laptop: [writer(laptop, path, ours) for path, (writer, _, ours) in cases.items()],
        gap,
    )
    fleet.wait_for_notes({path: [*BASE, theirs, ours] for path, (_, theirs, ours) in cases.items()}, 400)
    laptop = fleet.machines[1]
    assert laptop.output.count("the size of another version") >= 6
    fleet.carry()
    wait_for(lambda: all(read(laptop, path) == fleet.notes()[path] for path in cases), "whole reads")
    assert kinds(fleet) == []


def test_with_the_daemon_down_no_signed_or_hooked_write_builds_on_a_cut_read(start):
    paths = ["projects/signed.md", "projects/hooked.md", "projects/emptied.md"]
    fleet = start(dict.fromkeys(paths, TEXT))
    laptop = fleet.machines[1]
    laptop.stop()
    force_drop(
        fleet,
        lambda desk: [save(desk, path, "" if "emptied" in path else f"{TEXT}{BACKUP}\n") for path in paths],
        lambda laptop: [add_line(laptop, path, RELEASE) for path in paths],
        3,
    )
    fleet.machines[0].stop()
    fleet.wait_for_notes(dict.fromkeys(paths, (*BASE, RELEASE)))
    assert [read(laptop, path) for path in paths] == [f"{TEXT}{RELEASE[: len(BACKUP) + 1]}"] * 2 + [""]
    workloads.signed(laptop, paths[0], "- Signed")
    with pytest.raises(OSError, match="hook refused"):
        workloads.hooked(laptop, paths[1], "- Hooked")
    workloads.hooked(laptop, paths[1], "- Hooked")
    for writer in (workloads.signed, workloads.hooked):
        with pytest.raises(OSError, match="refused"):
            writer(laptop, paths[2], "- Lost")
    ends = [["- Signed"], ["- Hooked"], []]
    fleet.wait_for_notes({path: [*BASE, RELEASE, *end] for path, end in zip(paths, ends, strict=True)})


def test_a_laptop_that_works_offline_costs_no_line(start):
    first = workloads.first_notes(3)
    fleet = start(first, 3)
    lines = workloads.offline_spell(fleet, list(first))
    workloads.settle(fleet, lines)
    assert workloads.drops(fleet.stack)
    tally = workloads.tally(fleet, first, lines)
    assert (tally.in_notes, tally.mangled, tally.doubled, kinds(fleet)) == (set(lines), set(), set(), [])


def test_a_copy_whose_name_is_too_long_is_merged_from_the_history(start):
    path = f"projects/{'n' * 227}.md"
    fleet = start({path: TEXT})
    meanwhile(
        fleet, lambda desk: add_line(desk, path, BACKUP), lambda laptop: add_line(laptop, path, RELEASE)
    )
    wait_for(
        lambda: time.sleep(1) or {BACKUP, RELEASE} < set(fleet.notes()[path].splitlines()), "the merge", 240
    )
    fleet.wait_until_still(45)
    assert len([path for path in fleet.notes() if is_copy(path)]) == 1
    assert (kinds(fleet), [machine.json("conflicts") for machine in fleet.machines]) == ([], [[], []])


def test_hooks_sign_writes_and_block_a_trespass(start):
    path = "claude/café.md"
    fleet = start({path: TEXT, "codex/notes.md": TEXT})
    desk, laptop = fleet.machines
    with pytest.raises(OSError, match="hook refused"):
        workloads.hooked(desk, "codex/notes.md", BACKUP)
    meanwhile(
        fleet,
        lambda desk: workloads.hooked(desk, unicodedata.normalize("NFD", path), BACKUP),
        lambda laptop: workloads.hooked(laptop, path, RELEASE),
    )
    fleet.wait_for_notes({path: [*BASE, BACKUP, RELEASE], "codex/notes.md": BASE})
    authors = {(one["author"], one["machine"], one["evidence"]) for one in laptop.json("history", path)}
    assert authors >= {("claude", "desk", "signed"), ("claude", "laptop", "signed")}
    assert kinds(fleet) == []


def test_overlapping_edits_wait_for_a_person_whose_choice_reaches_everyone(start):
    fleet = start({NOTE: TEXT})
    desk, laptop = fleet.machines
    meanwhile(
        fleet,
        lambda desk: save(desk, NOTE, TEXT.replace("80", "8080")),
        lambda laptop: save(laptop, NOTE, TEXT.replace("80", "443")),
    )
    for machine in fleet.machines:
        wait_for(lambda machine=machine: time.sleep(2) or machine.alerts("conflict"), "the alert", 400)
    desk.run("resolve", NOTE, "--keep", "copy")
    fleet.wait_for_notes({NOTE: TEXT.replace("80", "443").splitlines()})
    fleet.wait_until_still(45)
    assert (kinds(fleet), read(laptop, NOTE)) == ([], TEXT.replace("80", "443"))


def test_an_edit_outlives_a_deletion_and_follows_a_rename(start):
    paths = ["projects/deleted.md", "projects/renamed.md", "old/moved.md"]
    fleet = start({path: TEXT.replace("Plan", path) for path in paths})

    def tidy(desk):
        (desk.tree / paths[0]).unlink()
        (desk.tree / paths[1]).rename(desk.tree / "projects/new-name.md")
        (desk.tree / "old").rename(desk.tree / "new")

    meanwhile(fleet, tidy, lambda laptop: [add_line(laptop, path, RELEASE) for path in paths])
    homes = ["projects/deleted.md", "projects/new-name.md", "new/moved.md"]
    wanted = {home: [f"# {path}", *BASE[1:], RELEASE] for path, home in zip(paths, homes, strict=True)}
    fleet.wait_for_notes(dict.fromkeys(paths) | wanted, 400)
    fleet.wait_until_still(45)
    assert kinds(fleet) == []


def test_a_line_that_is_dropped_under_a_deletion_comes_back_and_a_dropped_deletion_is_made_again(start):
    deleted, shortened = "projects/deleted.md", "projects/shortened.md"
    fleet = start({deleted: TEXT, shortened: TEXT.replace("Plan", "Other")})

    def on_desk(desk):
        add_line(desk, deleted, BACKUP)
        save(desk, shortened, "# Other\n\n- We retry up to 3\n")

    def on_laptop(laptop):
        (laptop.tree / deleted).unlink()
        add_line(laptop, shortened, RELEASE)

    force_drop(fleet, on_desk, on_laptop, 3)
    fleet.wait_for_notes({deleted: ["# Plan", "", BACKUP], shortened: ["# Other", "", BASE[3], RELEASE]}, 500)
    fleet.wait_until_still(45)
    assert kinds(fleet) == []


def test_a_line_that_is_dropped_under_a_rename_comes_back_under_the_new_name(start):
    renamed = "projects/new-name.md"
    fleet = start({NOTE: TEXT})
    force_drop(
        fleet,
        lambda desk: add_line(desk, NOTE, BACKUP),
        lambda laptop: (laptop.tree / NOTE).rename(laptop.tree / renamed),
        3,
    )
    fleet.wait_for_notes({NOTE: None, renamed: [*BASE, BACKUP]}, 500)
    fleet.wait_until_still(45)
    assert (kinds(fleet), NOTE in fleet.notes()) == ([], False)


def test_notes_that_take_each_others_names_stay_as_they_were_left(start):
    plan, draft, old = (f"projects/{name}.md" for name in ("plan", "draft", "old"))
    fleet = start({plan: TEXT})
    desk, laptop = fleet.machines
    shutil.copy2(desk.tree / plan, desk.tree / draft)
    wait_for(lambda: time.sleep(1) or read(laptop, draft), "the draft to arrive", 120)
    add_line(laptop, draft, BACKUP)
    wait_for(lambda: time.sleep(1) or BACKUP in read(desk, draft), "the line to arrive", 120)
    (desk.tree / plan).rename(desk.tree / old)
    time.sleep(1)
    (desk.tree / draft).rename(desk.tree / plan)
    wanted = {plan: [*BASE, BACKUP], draft: None, old: BASE}
    fleet.wait_for_notes(wanted)
    fleet.wait_until_still(150)
    fleet.wait_for_notes(wanted)
    assert [machine.json("log") for machine in fleet.machines] == [[], []]


def test_an_undo_on_a_machine_with_no_daemon_is_left_to_a_person(start):
    fleet = start({NOTE: TEXT})
    desk, laptop = fleet.machines
    add_line(desk, NOTE, BACKUP)
    wait_for(lambda: time.sleep(1) or BACKUP in read(laptop, NOTE), "the line to arrive", 120)
    laptop.stop()
    meanwhile(fleet, lambda desk: add_line(desk, NOTE, RELEASE), lambda laptop: save(laptop, NOTE, TEXT))
    (alert,) = wait_for(lambda: time.sleep(2) or desk.alerts("conflict"), "the alert", 600)
    assert "in doubt" in alert["message"] and read(desk, NOTE).splitlines() == [*BASE, BACKUP, RELEASE]


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_client_that_is_restarted_in_the_middle_of_an_edit_loses_nothing(start, how):
    fleet = start({NOTE: TEXT})
    desk, laptop = fleet.machines
    add_line(desk, NOTE, BACKUP)
    workloads.signed(laptop, NOTE, RELEASE)
    getattr(fleet.clients[1], how)()
    wait_for(lambda: not laptop.pulse["online"], "the daemon to notice")
    fleet.nudge(fleet.clients[0])
    fleet.clients[1].start()
    fleet.wait_for_notes({NOTE: [*BASE, BACKUP, RELEASE]}, 400)
    fleet.wait_until_still(45)
    assert (kinds(fleet), read(laptop, NOTE)) == ([], fleet.notes()[NOTE])


def test_two_thousand_notes_that_are_not_downloaded_are_indexed_and_left_as_they_are(start):
    notes = {f"projects/{at % 40}/{at}.md": f"# Note {at}\n\n- Its word is w{at}x\n" for at in range(2000)}
    fleet = start(notes)
    for machine in fleet.machines:
        wait_for(
            lambda machine=machine: time.sleep(2) or machine.json("status")["notes"] >= 2000, "the index", 400
        )
        assert [hit["path"] for hit in machine.json("search", "w1999x")] == ["projects/39/1999.md"]
    assert notes.items() <= fleet.notes().items()
    path = "projects/7/7.md"
    meanwhile(
        fleet, lambda desk: add_line(desk, path, BACKUP), lambda laptop: add_line(laptop, path, RELEASE)
    )
    wait_for(
        lambda: time.sleep(3) or {BACKUP, RELEASE} < set(fleet.notes()[path].splitlines()), "the merge", 300
    )
    assert kinds(fleet) == []
