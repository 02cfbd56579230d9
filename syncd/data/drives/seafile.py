"""What SeaDrive does on every system: it never uploads a change that keeps the synced version's size and second."""

import json

from resolver.facts import Traits
from resolver.records import State
from syncd.clock import Clock
from syncd.data.drives.client import Client, Rewrite
from syncd.data.drives.timing import Timing
from syncd.data.store.database import Database
from syncd.data.store.history import Entry, History
from syncd.data.tree.files import Files, Stat

# By this long after a save, SeaDrive has committed it, if it is online.
COMMIT = 5.0
_RETRY = 10.0
_OVERLOOKED = "SeaDrive would have overlooked the change"


class SeafileClient(Client):
    hears_every_save = True

    def __init__(self, timing: Timing, files: Files, clock: Clock, db: Database, history: History) -> None:
        # Only Linux cuts reads, but any machine may hold the text that mends one.
        super().__init__(timing, Traits(cuts_reads=True, copies_are_edits=True), files)
        self._clock, self._db, self._history = clock, db, history
        self._rewrites: dict[str, tuple[float, Rewrite]] = {}
        # No look would show these again, so they outlive the process.
        self._overlooked = {
            path: State(*state) for path, state in json.loads(db.fact("overlooked") or "{}").items()
        }
        for path, state in self._overlooked.items():
            if (entry := history.entry(path)) and entry.state == state:
                self._rewrites[path] = (clock.now() + 1, Rewrite(entry, entry.stat, _OVERLOOKED))

    def written(self, entry: Entry, over: Entry | None = None) -> None:
        synced = self._overlooked.pop(entry.path, None)
        same_stamp = (
            over is not None and over.version != entry.version and stamp(over.stat) == stamp(entry.stat)
        )
        if same_stamp or (synced and synced.mtime == entry.state.mtime):
            self._write_again(entry, 1.0)
        elif synced:
            self._db.set_fact("overlooked", json.dumps(self._overlooked))

    def rivalled(self, entry: Entry) -> None:
        """If the two have one size too, SeaDrive takes them for one, and leaves each machine with its own."""
        if self._overlooked.get(entry.path) != entry.state:
            self._write_again(entry, COMMIT)

    def _write_again(self, entry: Entry, delay: float) -> None:
        self._overlooked[entry.path] = entry.state
        self._rewrites[entry.path] = (self._clock.now() + delay, Rewrite(entry, entry.stat, _OVERLOOKED))
        self._db.set_fact("overlooked", json.dumps(self._overlooked))

    def wait_before_writing(self, note: Entry, size: int) -> float:
        wait = note.state.mtime + 1.05 - self._clock.now()
        return wait if note.stat.size == size and 0 < wait <= 1.25 else 0.0

    def next_rewrite(self) -> float | None:
        return min((min(due, self._clock.now() + _RETRY) for due, _ in self._rewrites.values()), default=None)

    def take_rewrites(self) -> list[Rewrite]:
        now = self._clock.now()
        ready = [path for path, (due, _) in self._rewrites.items() if not now < due <= now + _RETRY]
        return [self._rewrites.pop(path)[1] for path in ready]

    def rewrite_failed(self, rewrite: Rewrite) -> None:
        self._rewrites.setdefault(rewrite.entry.path, (self._clock.now() + _RETRY, rewrite))


def stamp(stat: Stat) -> tuple[int, int]:
    return stat.size, stat.mtime_ns // 10**9
