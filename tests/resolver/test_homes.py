"""Which edits under a renamed note's old name belong to it."""

import pytest

from resolver.homes import is_stray_edit
from resolver.lineage import Lineage, Seen
from resolver.records import GONE, Origin, Sighting, State, version_of

FIRST, LATER, EDIT = (State(version_of(text), at) for at, text in enumerate([b"a\n", b"a\nb\n", b"a\nc\n"]))
RENAME = Sighting("old.md", 10, GONE, Origin.HERE, FIRST, moved="new.md")
NEWCOMER = Sighting("old.md", 40, EDIT, Origin.ARRIVED)


@pytest.mark.parametrize(
    ("editors_records", "is_stray"),
    [
        ([Sighting("old.md", 30, EDIT, Origin.HERE, FIRST)], True),
        ([], False),
        ([Sighting("old.md", 30, EDIT, Origin.HERE)], False),
        ([Sighting("other.md", 30, EDIT, Origin.HERE, FIRST)], False),
        (
            [Sighting("old.md", 20, GONE, replaced=FIRST), Sighting("old.md", 30, EDIT, Origin.HERE, FIRST)],
            False,
        ),
        (
            [
                Sighting("new.md", 20, LATER, Origin.HERE, FIRST),
                Sighting("old.md", 30, EDIT, Origin.HERE, LATER),
            ],
            False,
        ),
    ],
    ids=["an edit", "no record", "a new note", "a twin", "after the rename", "a copy of the renamed note"],
)
def test_only_an_edit_that_the_rename_missed_is_a_stray(editors_records, is_stray):
    seen = [Seen("desk", RENAME, True), *(Seen("laptop", record, False) for record in editors_records)]
    assert is_stray_edit(Lineage([*seen, Seen("desk", NEWCOMER, True)]), NEWCOMER, RENAME) is is_stray
