"""A rollback on any machine leaves an agent what it had before `connect`, in whatever order the drive delivers."""

import shutil

import pytest

from tests.ferry import Ferry
from tests.machines import snapshot
from tests.syncd.agents.hosts import User, put
from tests.syncd.agents.test_kept_memory import INDEX, TWIN, clone, memory_of

PORT, OTHER = "Port 81.\n\nAsk Ops first.\n", "- [Tax](tax.md) — prices include it\n"


@pytest.fixture
def far(desk, tmp_path):
    """An approved machine with a folder of its own."""
    far = User(tmp_path / "far", shutil.copytree(desk.tree, tmp_path / "far-tree"))
    far.ferry = Ferry([desk.tree, far.tree])
    far.ferry.carry()
    far.join()
    far.ferry.carry()
    desk.run("machine", "approve", "far", "--yes")
    far.ferry.carry()
    return far


def connected(user, notes):
    memory = memory_of(user, clone(user.own("shop")))
    for name, text in notes.items():
        put(memory / name, text)
    user.connect("claude")
    return memory


def passes(ferry, *machines):
    for machine in machines:
        ferry.carry()
        machine.once()


@pytest.mark.parametrize("late", ["records", "notes"])
@pytest.mark.parametrize("notes", [{"port.md": PORT}, {"port.md": PORT, "MEMORY.md": INDEX}], ids=["1", "2"])
def test_notes_outlast_another_machines_rollback_whichever_part_of_it_arrives_first(desk, far, late, notes):
    memory = connected(desk, notes)
    passes(far.ferry, far)
    far.run("rollback", "--since", "1h", "--yes")
    assert not (far.tree / TWIN / "port.md").exists()
    records = {path for path in snapshot(far.tree, state=True) if path.startswith(".syncd/")}
    far.ferry.ignored = records if late == "records" else {f"{TWIN}/{name}" for name in notes}
    passes(far.ferry, desk)
    far.ferry.ignored = set()
    passes(far.ferry, desk)
    assert {file.name: file.read_text("utf-8") for file in memory.iterdir()} == notes
    assert snapshot(memory) == snapshot(desk.tree / TWIN)
    assert "memory-folder" not in [alert["kind"] for alert in desk.json("alerts")]


@pytest.mark.parametrize("reach", ["both", "second"])
def test_lines_that_a_second_machine_brought_to_one_note_outlast_a_rollback(desk, laptop, reach):
    first = connected(desk, {"MEMORY.md": INDEX})
    second = connected(laptop, {"MEMORY.md": OTHER})
    put(second / "MEMORY.md", (second / "MEMORY.md").read_text("utf-8") + "- A mistake\n")
    laptop.once()
    desk.run("rollback", "--since", "1h", "--yes", *["--machine", "laptop"] * (reach == "second"))
    for machine in (desk, laptop, desk):
        machine.once()
    for memory in (first, second):
        assert sorted((memory / "MEMORY.md").read_text("utf-8").splitlines(True)) == [INDEX, OTHER]


def test_what_was_removed_on_purpose_stays_removed_through_a_later_rollback(desk, laptop):
    memory = connected(desk, {"port.md": PORT, "MEMORY.md": INDEX, "old.md": "Old.\n"})
    laptop.once()
    (laptop.tree / TWIN / "old.md").unlink()
    laptop.write(f"{TWIN}/port.md", "Port 81.\n", "claude")
    laptop.once()
    desk.once()
    laptop.run("write", f"{TWIN}/port.md", "--agent", "human", "--append", input="A mistake.\n")
    desk.once()
    laptop.run("rollback", "--since", "1h", "--agent", "human", "--yes")
    desk.once()
    assert (memory / "port.md").read_text() == "Port 81.\n" and not (memory / "old.md").exists()


@pytest.mark.parametrize(("earlier", "where"), [(None, "desk"), ("Deploys on Fridays", "laptop")])
def test_what_hermes_had_before_connect_outlasts_a_rollback(desk, laptop, earlier, where):
    if earlier:
        laptop.write("hermes/MEMORY.md", earlier, "hermes")
    memory = put(desk.own(".hermes/memories/MEMORY.md"), "Tea is green\n§\nThe port is 80")
    desk.connect("hermes")
    desk.write("hermes/MEMORY.md", memory.read_text("utf-8") + "\n§\nA mistake", "hermes")
    for machine in (desk, laptop):
        machine.once()
    assert "A mistake" in memory.read_text("utf-8")
    {"desk": desk, "laptop": laptop}[where].run("rollback", "--since", "1h", "--machine", "desk", "--yes")
    for machine in (desk, laptop, desk):
        machine.once()
    kept = sorted(filter(None, [earlier, "Tea is green", "The port is 80"]))
    assert sorted(memory.read_text("utf-8").split("\n§\n")) == kept
    assert desk.text("hermes/MEMORY.md") == memory.read_text("utf-8")


@pytest.mark.parametrize("mistake", ["Tea is green", "Coffee is black"])
def test_rolling_back_a_later_entry_brings_back_none_that_a_person_deleted(desk, mistake):
    memory = put(desk.own(".hermes/memories/MEMORY.md"), "Tea is green\n§\nThe port is 80")
    desk.connect("hermes")
    for text, author in (("The port is 81", "human"), (f"The port is 81\n§\n{mistake}", "hermes")):
        desk.write("hermes/MEMORY.md", text, author, "--force")
        desk.once()
    desk.run("rollback", "--since", "1h", "--agent", "hermes", "--yes")
    desk.once()
    assert memory.read_text("utf-8") == "The port is 81"
