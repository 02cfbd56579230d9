"""Where no two edits meet, syncd changes nothing, however names and files are reused."""

import pytest

from sim import faults
from sim.machine import HUMAN
from sim.one_writer import Tidying, texts_on
from sim.world import World
from syncd.data.tree.files import Drive

ACME, BETA, GAMMA = (f"projects/{name}.md" for name in ("acme", "beta", "gamma"))
TEMPLATE = "# Client\n\n- Fill this in"
DEBT, CALL = "- Acme owes us 4000 pounds", "- Call them on Friday"
SHOPPING = "# Shopping\n\n- Milk and eggs"


def write(machine, path, text, by=HUMAN):
    machine.save(machine.open(path), lambda _: text.splitlines(), by=by)


def delete_one_and_rename_its_twin(world, desk, laptop, gap):
    laptop.delete(ACME, by=HUMAN)
    world.wait(gap)
    laptop.rename(BETA, GAMMA, by=HUMAN)


def move_twins_with_no_daemon(world, desk, laptop, gap):
    laptop.disk.make_folders("done")
    with faults.daemon_down(laptop):
        for path in (ACME, BETA):
            laptop.rename(path, path.replace("projects", "done"), by=HUMAN)
        world.wait(gap)


def swap_names(world, desk, laptop, gap):
    desk.append(BETA, CALL, by=HUMAN)
    world.wait(120)
    for old, new in [(ACME, GAMMA), (BETA, ACME)]:
        laptop.rename(old, new, by=HUMAN)
        world.wait(gap)
    laptop.rename(GAMMA, BETA, by=HUMAN)


def promote_a_draft(world, desk, laptop, gap):
    laptop.rename(BETA, GAMMA, by=HUMAN)
    world.wait(gap)
    laptop.rename(ACME, BETA, by=HUMAN)


def delete_a_note_and_give_its_name_to_another(world, desk, laptop, gap):
    laptop.delete(ACME, by="claude")
    world.wait(gap)
    laptop.rename(BETA, ACME, by=HUMAN)
    world.wait(gap)
    laptop.append(ACME, CALL, by=HUMAN)


def delete_the_new_note_that_took_an_old_name(world, desk, laptop, gap):
    laptop.rename(ACME, GAMMA, by=HUMAN)
    world.wait(gap)
    write(laptop, ACME, SHOPPING)
    world.wait(3600)
    desk.delete(ACME, by=HUMAN)


def edit_the_new_note_that_took_an_old_name_unseen(world, desk, laptop, gap):
    with faults.daemon_down(desk):
        desk.rename(BETA, GAMMA, by=HUMAN)
        world.wait(6 * gap)
        write(desk, BETA, SHOPPING)
        world.wait(60)
    world.wait(3600)
    laptop.append(BETA, CALL, by=HUMAN)


def delete_a_note_and_write_another(world, desk, laptop, gap):
    laptop.delete(ACME, by=HUMAN)
    world.wait(gap)
    write(laptop, ACME, SHOPPING, by="claude")


def restore_a_backup_after_a_rename_and_back(world, desk, laptop, gap):
    for old, new in [(BETA, GAMMA), (GAMMA, BETA)]:
        laptop.rename(old, new, by=HUMAN)
        world.wait(gap)
    backup = laptop.disk.files[BETA]
    world.wait(120)
    desk.append(BETA, CALL, by=HUMAN)
    world.wait(3600)
    laptop.disk.place(BETA, backup)


def restore_a_backup_and_edit_it(world, desk, laptop, gap):
    laptop.disk.place(ACME, laptop.disk.files[BETA])
    world.wait(gap)
    laptop.append(ACME, CALL, by=HUMAN)


def restore_a_backup_under_an_agents_hands(world, desk, laptop, gap):
    laptop.disk.place(ACME, laptop.disk.files[BETA])
    laptop.append(ACME, CALL, by="claude")


def make_a_note_anew_and_delete_a_line_that_the_old_one_had(world, desk, laptop, gap):
    laptop.append(ACME, CALL, by="claude")
    world.wait(900)
    with faults.daemon_down(laptop):
        laptop.delete(ACME, by=HUMAN)
        world.wait(gap)
    write(laptop, ACME, f"{SHOPPING}\n{CALL}", by="claude")
    world.wait(900)
    desk.change(ACME, CALL, None, by="claude")


def put_an_edited_copy_over_its_original(world, desk, laptop, gap):
    laptop.rename(ACME, GAMMA, by=HUMAN)
    world.wait(120)
    laptop.disk.place(ACME, laptop.disk.files[GAMMA])
    world.wait(120)
    laptop.append(GAMMA, CALL, by=HUMAN)
    laptop.change(ACME, DEBT, "- Acme has paid", by=HUMAN)
    world.wait(900)
    with faults.offline(desk):
        desk.disk.place(GAMMA, desk.disk.files[ACME])
        world.wait(gap)
        desk.append(GAMMA, "- Send a receipt", by=HUMAN)


def rotate_a_log_that_only_hooks_see(world, desk, laptop, gap):
    with faults.daemon_down(laptop):
        for turn in range(3):
            desk.append(ACME, f"- Entry number {turn}", by=HUMAN)
            world.wait(60)
            laptop.rename(ACME, f"projects/acme-{turn}.md", by=HUMAN)
            world.wait(gap)
            laptop.append(ACME, "# Log", by="claude")
            world.wait(60)


STORIES = [
    delete_one_and_rename_its_twin,
    move_twins_with_no_daemon,
    swap_names,
    promote_a_draft,
    delete_a_note_and_give_its_name_to_another,
    delete_the_new_note_that_took_an_old_name,
    edit_the_new_note_that_took_an_old_name_unseen,
    delete_a_note_and_write_another,
    restore_a_backup_after_a_rename_and_back,
    restore_a_backup_and_edit_it,
    restore_a_backup_under_an_agents_hands,
    rotate_a_log_that_only_hooks_see,
    make_a_note_anew_and_delete_a_line_that_the_old_one_had,
    put_an_edited_copy_over_its_original,
]


@pytest.mark.parametrize("gap", [1, 10])
@pytest.mark.parametrize("drive", [Drive.SEADRIVE, Drive.SYNCTHING, Drive.PLACEHOLDERS])
@pytest.mark.parametrize("story", STORIES)
def test_notes_from_one_template_stay_as_they_were_left(story, drive, gap):
    world = World({ACME: TEMPLATE, BETA: TEMPLATE}, drive=drive)
    desk, laptop, _ = world.machines
    desk.append(ACME, DEBT, by=HUMAN)
    world.wait(900)
    story(world, desk, laptop, gap)
    world.settle()
    assert [
        text for _, _, text in world.timeline.story if text.startswith(("syncd writes", "syncd removes"))
    ] == []
    assert texts_on(desk) == texts_on(laptop)


@pytest.mark.parametrize("seed", range(30))
def test_so_do_notes_that_one_person_tidies_at_random(seed):
    assert Tidying(seed).play() == []
