"""Tells a renamed note from a new one and a deleted one. A file keeps its bytes and its mtime when it is renamed."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from resolver.conflict_names import note_key
from resolver.records import State
from syncd.data.store.database import Database
from syncd.data.store.history import Entry, History, Role
from syncd.data.tree.paths import split


class Moves:
    """For one look at the tree. What it finds is stored, since a name counts as gone only some looks later."""

    def __init__(self, db: Database, history: History, missing: Callable[[], Iterable[str]]) -> None:
        self._db, self._history, self._missing = db, history, missing

    @cached_property
    def _unclaimed(self) -> dict[tuple[State, str], dict[str, Entry]]:
        """The missing notes by path, under their state alone and with their file name."""
        found: dict[tuple[State, str], dict[str, Entry]] = defaultdict(dict)
        for old in filter(None, map(self._history.entry, self._missing())):
            if old.role is not Role.COPY and old.stat.size and not self.has_moved(old):
                for key in _keys(old):
                    found[key][old.path] = old
        return found

    def source_of(self, new: Entry) -> str:
        """The missing note that this new file is, or "". Of several that are alike, only its name can tell."""
        for alike in map(self._unclaimed.__getitem__, _keys(new)):
            if len(alike) == 1:
                (old,) = alike.values()
                for key in _keys(old):
                    del self._unclaimed[key][old.path]
                self._db.set_fact(_fact(old), note_key(new.path))
                return note_key(old.path)
        return ""

    def has_moved(self, old: Entry) -> bool:
        return bool(self._db.fact(_fact(old)))

    def take_target(self, old: Entry) -> str:
        """The name under which this file has turned up, or ""."""
        return self._db.take_fact(_fact(old))


def _keys(entry: Entry) -> list[tuple[State, str]]:
    return [(entry.state, split(entry.path).name), (entry.state, "")]


def _fact(old: Entry) -> str:
    return f"moved {old.path} {old.version}"
