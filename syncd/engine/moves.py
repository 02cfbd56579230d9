"""Tells a renamed note from a new one and a deleted one. A file keeps its bytes and its mtime when it is renamed."""

from collections.abc import Collection, Iterable

from resolver.conflict_names import note_key
from resolver.records import Sighting, State
from syncd.data.journal.records import Journal
from syncd.data.store.database import Database
from syncd.data.store.history import Entry, History, Role

_RECORDS = 60


class Moves:
    def __init__(self, db: Database, history: History, journal: Journal) -> None:
        self._db, self._history, self._journal = db, history, journal

    def source_of(self, new: Entry, missing: Iterable[str], heard: Collection[str]) -> str:
        """The missing note that this new file is, or "". Those that were `heard` have changed on this machine."""
        for path in missing if new.stat.size else ():
            old = self._history.entry(path)
            if old is None or old.role is Role.COPY:
                continue
            if old.state == new.state or (path not in heard and self._has_been(path, new.state)):
                self._db.set_fact(_fact(old), note_key(new.path))
                return note_key(path)
        return ""

    def _has_been(self, path: str, state: State) -> bool:
        """Another machine may have renamed an earlier version, and the drive dropped the edits since."""
        records = (signed.record for signed in self._journal.about(note_key(path), _RECORDS))
        return any(isinstance(seen, Sighting) and not seen.copy and seen.state == state for seen in records)

    def has_moved(self, old: Entry) -> bool:
        return bool(self._db.fact(_fact(old)))

    def take_target(self, old: Entry) -> str:
        """The name under which this file has turned up, or ""."""
        return self._db.take_fact(_fact(old))


def _fact(old: Entry) -> str:
    return f"moved {old.path} {old.version}"
