"""Edits that have lines in common, as real notes do: fences, table heads, tasks that recur."""

from random import Random

import pytest

from resolver.account import Account
from resolver.bases import bases_of
from resolver.lineage import Lineage, Seen
from resolver.lines import LineSets
from resolver.receipts import for_edit, receipts
from resolver.records import Origin, Sighting, State, version_of
from resolver.sides import Merger
from sim import faults
from sim.ledger import is_text
from sim.world import World
from syncd.actions import remedies
from syncd.actions.removed import removed_blocks
from syncd.data.tree.files import Drive

NOTE = "projects/week.md"
WEEK = "# Week\n\n## Mon\n- [ ] run\n- Paid the rent\n\n## Tue\n- [ ] run\n- Met the vet\n"
ON_MONDAY = "- Paid the rent\n"


def world_with(text, drive=Drive.SEADRIVE):
    world = World({"projects/other.md": "# Other"}, machines=2, drive=drive)
    save(world.machines[0], text)
    world.wait(200)
    return world


def save(machine, text):
    machine.disk.write(NOTE, text.encode())


def in_a_copy(world, first, second):
    with faults.offline(world.machines[1]):
        save(world.machines[0], first)
        world.wait(3)
        save(world.machines[1], second)
        world.wait(60)
    world.settle()


def dropped(world, first, second):
    desk, laptop = world.machines
    with faults.delayed(laptop, NOTE):
        save(desk, first)
        desk.disk.flush()
        world.wait(3)
        save(laptop, second)
        world.wait(0.5)
    laptop.disk.pull()
    world.settle()


def saved_over_and_accepted(world, first, second):
    save(world.machines[0], first)
    world.wait(120)
    save(world.machines[1], second)
    world.settle()
    keeper = world.machines[0].keeper
    (alert,) = keeper.engine.alerts.open()
    remedies.accept(keeper.engine, alert)
    keeper.wake()
    world.settle()


def outcome(world):
    files = world.machines[0].disk.files
    texts = [file.data.decode() for path, file in files.items() if is_text(path) and "week" in path]
    return texts, [alert.kind for machine in world.machines for alert in machine.keeper.alerts()]


def on_monday(block, text=WEEK):
    return text.replace(ON_MONDAY, ON_MONDAY + block)


def two_blocks(first, second):
    return WEEK, on_monday(first), WEEK + second, on_monday(first) + second


BOTH_ADD = {
    "code blocks": two_blocks("```sh\nmake build\n```\n", "```sh\nrm -r cache dir\n```\n"),
    "tables": two_blocks("\n| k | v |\n|---|---|\n| a | 1 |\n", "\n| k | v |\n|---|---|\n| zed | 22 |\n"),
    "a day with its task": (
        WEEK,
        WEEK.replace("## Mon", "## Sun\n- [ ] run\n\n## Mon"),
        WEEK + "- Booked the flight\n",
        WEEK.replace("## Mon", "## Sun\n- [ ] run\n\n## Mon") + "- Booked the flight\n",
    ),
    "numbered steps": (
        "1. Boil water\n2. Add tea\n",
        "1. Find a pot\n2. Boil water\n3. Add tea\n",
        "1. Boil water\n2. Add tea\n3. Serve with milk\n",
        "1. Find a pot\n2. Boil water\n3. Add tea\n4. Serve with milk\n",
    ),
    "a line that starts like another": two_blocks("- Buy pens\n", "- Buy pen\n"),
}


@pytest.mark.parametrize("how", [in_a_copy, dropped, saved_over_and_accepted])
@pytest.mark.parametrize("case", BOTH_ADD)
def test_each_edit_ends_whole_and_in_its_own_place(case, how):
    base, first, second, both = BOTH_ADD[case]
    world = world_with(base)
    how(world, first, second)
    assert outcome(world) == ([both], [])


TICKED = WEEK.replace("[ ] run\n- Paid", "[x] run\n- Paid")
NO_LINE_IS_LOST = {
    "one line in two places": two_blocks("- Pills\n", "- Pills\n")[1:],
    "two ticks": (TICKED, WEEK.replace("[ ] run\n- Met", "[x] run\n- Met"), WEEK.replace("[ ]", "[x]")),
    "a move": (
        WEEK.replace(ON_MONDAY, "") + ON_MONDAY,
        WEEK.replace("# Week\n", "# Week\nIn Lisbon.\n"),
        WEEK.replace(ON_MONDAY, "").replace("# Week\n", "# Week\nIn Lisbon.\n") + ON_MONDAY,
    ),
}


@pytest.mark.parametrize("how", [in_a_copy, dropped])
@pytest.mark.parametrize("case", NO_LINE_IS_LOST)
def test_an_edit_comes_back_though_the_count_of_lines_does_not_show_its_loss(case, how):
    first, second, both = NO_LINE_IS_LOST[case]
    world = world_with(WEEK)
    how(world, first, second)
    assert outcome(world) == ([both], [])


def test_an_edit_of_a_last_line_with_no_line_end_is_not_taken_for_a_torn_write():
    world = world_with(WEEK.rstrip())
    dropped(world, WEEK + "- Booked the flight to Lisbon", WEEK.rstrip() + " at noon")
    assert outcome(world) == ([WEEK.rstrip() + " at noon\n- Booked the flight to Lisbon"], [])


def test_a_short_line_in_common_is_no_proof_that_a_writer_saw_the_other_edit():
    world = world_with(WEEK)
    save(world.machines[0], WEEK + "- Renewed the passport\n- Done\n")
    world.wait(120)
    save(world.machines[1], WEEK + "- Watered the garden\n- Done\n")
    world.settle()
    listed = [block.text for block in removed_blocks(world.machines[0].keeper.engine)]
    assert listed == ["- Renewed the passport\n"]


@pytest.mark.parametrize("drive", [Drive.SEADRIVE, Drive.SYNCTHING])
def test_moving_a_copy_over_its_note_is_a_persons_choice(drive):
    world = world_with(WEEK, drive)
    in_a_copy(world, WEEK.replace("vet", "dentist"), WEEK.replace("vet", "notary"))
    (copy,) = world.copies()
    chosen = world.machines[0].text(copy)
    world.machines[0].disk.rename(copy, NOTE)
    world.settle()
    assert outcome(world) == ([chosen], [])


_POOL = ["- milk", "- eggs and ham", "- [ ] call", "- [x] call", "status: open", "status: done", "```", "---"]


@pytest.mark.parametrize("seed", range(30))
def test_edits_that_are_made_one_after_another_are_never_changed(seed):
    random, lines = Random(seed), ["# List", "- bread"]
    world = world_with("# List\n- bread\n", random.choice([Drive.SEADRIVE, Drive.SYNCTHING]))
    for _ in range(7):
        for _ in range(random.choice([1, 1, 2])):
            if lines[2:] and random.random() < 0.45:
                del lines[random.randrange(2, len(lines))]
            else:
                lines.insert(random.randint(2, len(lines)), random.choice(_POOL))
        text = "".join(f"{line}\n" for line in lines)
        save(random.choice(world.machines), text)
        world.wait(700)
        assert outcome(world)[0] == [text]


def test_a_recurring_line_that_two_repairs_have_each_put_back_stands_once_more_and_not_twice():
    base, note = WEEK, WEEK + "- Booked the flight\n"
    here, there = on_monday("- [ ] run\n", note), note + "- [ ] run\n"
    states = [State(version_of(text.encode()), at) for at, text in enumerate((base, note, here, there))]
    texts = {
        state.version: text.encode() for state, text in zip(states, (base, note, here, there), strict=True)
    }

    def merged(**how):
        """`how` says who made the two sides."""
        steps = [(states[0], states[1], {}), (states[1], states[2], how), (states[1], states[3], how)]
        seen = [Seen("desk", Sighting(NOTE, 0, states[0]), True)]
        for old, new, by in steps:
            counted = receipts() if by.get("by_syncd") else for_edit(texts[old.version], texts[new.version])
            seen.append(
                Seen("desk", Sighting(NOTE, 0, new, Origin.HERE, old, True, receipts=counted, **by), True)
            )
        account, sides = Account(Lineage(seen), [], LineSets(texts.get)), (here.encode(), there.encode())
        (start,) = bases_of(account, [states[2]], states[3], sides, texts.get)
        return Merger(NOTE).clean(start, *sides).decode()

    assert merged(by_syncd=True) == there
    assert merged(author="codex") == on_monday("- [ ] run\n", there)


@pytest.mark.parametrize("added_later", [False, True])
@pytest.mark.parametrize("last", ["```\nmake clean\n```\n", "- Pay the cleaner\n- [ ] run\n"])
def test_deleting_one_of_two_like_blocks_lists_no_part_of_it_alone(last, added_later):
    first = last.replace("clean", "build")
    world = world_with(on_monday(first) + last * (not added_later or "```" not in last))
    for text in (on_monday(first) + last, WEEK + last):
        save(world.machines[0], text)
        world.wait(800)
    assert outcome(world) == ([WEEK + last], [])
    assert list(removed_blocks(world.machines[0].keeper.engine)) == []
