"""A note's changes, from the sightings of it."""

from resolver.records import GONE, Origin, Sighting, Signed, State
from resolver.timeline import ChangeKind, changes_of


def test_a_note_that_is_made_again_within_the_second_is_made_twice():
    state = State("a" * 64, 100)

    def written(time, new, old, exact=True):
        return Signed("desk", True, Sighting("note.md", time, new, Origin.HERE, old, exact))

    scanned = written(100.2, state, None, exact=False)
    records = [written(100.1, state, None), scanned, written(100.5, GONE, state), written(100.9, state, None)]
    kinds = [change.kind for change in changes_of(records)]
    assert kinds == [ChangeKind.CREATED, ChangeKind.DELETED, ChangeKind.CREATED]
