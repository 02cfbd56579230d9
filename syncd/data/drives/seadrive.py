"""SeaDrive on Linux.

When it pulls under an uncommitted edit, the file keeps the size and mtime of the version that it dropped. Other
programs then read it cut short, and append in the wrong place, until the whole file is written again. syncd's own
reads go past the size (`syncd.data.tree.direct_read`), so a read that disagrees with stat shows the fault.
"""

import errno
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from resolver.conflict_names import is_too_long
from resolver.records import version_of
from syncd.clock import Clock
from syncd.data.drives.client import Hearing, Rewrite, StaleSize
from syncd.data.drives.seafile import COMMIT, SeafileClient, stamp
from syncd.data.drives.timing import Timing
from syncd.data.store.database import Database
from syncd.data.store.history import Entry, History
from syncd.data.tree.files import Files, Stat

# Scans of a large tree are far apart, so the few files that are at risk are looked at between them.
_GLANCE, _MOST_GLANCED = 0.1, 10
_SEGMENT = "segment on its way"
_STALE = "SeaDrive gave it the size of another version"


class SeaDriveClient(SeafileClient):
    def __init__(self, timing: Timing, files: Files, clock: Clock, db: Database, history: History) -> None:
        super().__init__(timing, files, clock, db, history)
        self.traits = replace(self.traits, shows_drops=True)
        self._unsent: dict[str, None] = {}  # Notes that were written here, and are not yet uploaded.
        self._glanced = -math.inf
        self._stale: dict[str, tuple[Stat, str]] = {}  # What stat shows, and the version that it hides.
        self._empty_since: dict[str, float] = {}

    def can_reach(self, path: str) -> bool:
        return not is_too_long(path)

    # Uploads.

    def written(self, entry: Entry, over: Entry | None = None) -> None:
        self._unsent[entry.path] = None
        super().written(entry, over)

    def published(self, path: str) -> None:
        self._db.set_fact(_SEGMENT, path)

    def is_sending(self) -> bool:
        return bool(self._unsent)

    def is_cut_off(self) -> bool:
        """It makes no commit while one waits for the network, and pulls before it makes the next."""
        segment = self._db.fact(_SEGMENT)
        try:
            cache = self._files.cache(segment) if segment else None
        except OSError:
            cache = None
        is_waiting = cache is not None and not cache.uploaded
        if segment and not is_waiting:
            self._db.take_fact(_SEGMENT)
        return is_waiting

    # Stale sizes.

    def next_glance(self) -> float:
        return min(self._glanced, self._clock.now()) + _GLANCE if self._unsent else math.inf

    def glance(self, believed: Callable[[str], Stat | None]) -> list[tuple[str, Stat]]:
        self._glanced, changed = self._clock.now(), []
        for path in list(islice(self._unsent, _MOST_GLANCED)):
            del self._unsent[path]
            try:
                stat, cache = self._files.stat(path), self._files.cache(path)
            except OSError:
                continue
            if stat != believed(path):
                changed.append((path, stat))
            elif (
                cache is None
                or (cache.uploaded and stamp(stat) == cache[:2])
                or not self._is_as_read(path, stat)
            ):
                continue
            self._unsent[path] = None
        return changed

    def _is_as_read(self, path: str, stat: Stat) -> bool:
        entry = self._history.entry(path)
        return entry is not None and entry.stat == stat

    def corrected(self, path: str, stat: Stat, data: bytes, hearing: Hearing) -> tuple[Stat, bytes]:
        if len(data) == stat.size and data and path not in self._unsent:
            return stat, data
        entry, true = self._history.entry(path), stat
        if not stat.size and hearing.at is None:
            data = self._behind_size_zero(path, stat, entry, hearing)
        same = entry if entry and entry.version == version_of(data) else None
        if len(data) != stat.size:
            true = (
                same.stat
                if same
                else stat._replace(size=len(data), mtime_ns=self._saved(path, stat, data, hearing))
            )
        elif same and path in self._unsent and hearing.at is None and not hearing.blind:
            true = same.stat  # The two versions have one size, so only the mtime is the other's.
        if true != stat:
            self._stale[path] = (stat, version_of(data))
        return true, data

    def _saved(self, path: str, stat: Stat, data: bytes, hearing: Hearing) -> int:
        """The mtime of a save that was pulled under before the first look at it."""
        cache = self._files.cache(path)
        # A file that was saved by rename has the size 0 there until its commit.
        if cache and (cache.size == 0 or (cache.size == len(data) and hearing.at is None)):
            return cache.mtime * 10**9
        return stat.mtime_ns if hearing.at is None else int(hearing.at) * 10**9

    def _behind_size_zero(self, path: str, stat: Stat, entry: Entry | None, hearing: Hearing) -> bytes:
        """No read gets past that size. If the note was really emptied, its cache attributes soon say so."""
        now, cache = self._clock.now(), self._files.cache(path)
        emptied_here = hearing.blind and cache and cache.mtime <= stamp(stat)[1]
        if not cache or cache[:2] == stamp(stat) or emptied_here or (entry and entry.stat == stat):
            self._empty_since.pop(path, None)
            return b""
        if abs(now - self._empty_since.setdefault(path, now)) < COMMIT:
            raise BlockingIOError(errno.EAGAIN, "it may only look empty")
        ours = entry is not None and (path in self._unsent or stamp(entry.stat) == cache[:2])
        data = self._history.text(entry.version) if entry and ours else None
        if data is None:
            raise OSError(errno.EIO, "SeaDrive shows it as empty, which restarting SeaDrive cures")
        del self._empty_since[path]
        return data

    def take_stale_sizes(self) -> list[StaleSize]:
        found, stale, self._stale = [], self._stale, {}
        for path, (shown, version) in stale.items():
            if (entry := self._history.entry(path)) and entry.version == version:
                found.append(StaleSize(entry, shown.size))
                if shown.size != entry.stat.size:
                    # At once, and not when the library is quiet: a program that reads it now would save it cut short.
                    self._rewrites[path] = (self._clock.now(), Rewrite(entry, shown, _STALE))
        return found
