"""What is in the tree. Each path is found, gone or unknown, and unknown is never taken for gone."""

import errno
import math
from collections.abc import Callable, Iterable, KeysView
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from resolver.conflict_names import note_key, original_name
from resolver.copy_tags import may_be_tagged
from resolver.records import version_of
from resolver.tree_files import NOTE_LIMIT, UNFOLLOWED_FOLDERS, is_encodable, is_temporary
from syncd.clock import Clock
from syncd.data.tree.files import Files, Kind, Stat
from syncd.data.tree.paths import join, name_fault, split
from syncd.data.tree.spelling import Listings

# Two looks this far apart must agree: a read that races a write can be empty, cut short or full of NULs.
SETTLE = 0.15
# Editors and sync clients take a name away while they save.
ABSENCE = 2.5
_ABSENCE_BESIDE_TEMP = 30.0
_FRESH = 3.0
_LATE = 5.0
_RETRY, _RETRY_HUNG, _LONGEST_RETRY = 1.0, 0.5, 300.0
# How much one pass reads, so that commands get the lock and memory stays small during a first scan.
_BATCH_FILES, _BATCH_BYTES = 1000, 8 * 1024 * 1024


class Found(NamedTuple):
    path: str
    stat: Stat
    data: (
        bytes | None
    )  # None for a folder that is a conflict copy, or a file that is too large or cannot be read.
    version: str
    blind: bool  # The watcher may have missed how it came about.
    racy: bool
    late: bool = False  # Reads failed for a while, so other versions may have come and gone.


class Gone(NamedTuple):
    path: str
    blind: bool
    unwanted: bool = False  # It is still there, but is no longer a file to follow.
    late: bool = False


class Trouble(NamedTuple):
    cause: str
    since: float
    lasting: bool = False  # Trying again will not help.


@dataclass(slots=True)
class _Doubt:
    """A path that may have changed."""

    blind: bool
    due: float
    stat: Stat | None = None  # From the listing that raised the doubt.
    listed: Stat | None = None  # From the last listing.
    first_look: tuple[Stat, str] | None = None
    missing_since: float | None = None
    failures: int = 0
    failed_since: float = math.inf
    looks: int = 0
    careful: bool = False  # An event named it, so it takes two looks however old its mtime.


@dataclass
class Scanner:
    files: Files
    clock: Clock
    wanted: Callable[[str], bool]
    reachable: Callable[[str], bool]  # Whether the drive can read a file of this name.
    corrected: Callable[[str, Stat, bytes], tuple[Stat, bytes]]  # A drive's stat can be another version's.
    respelled: Callable[[str, str], None]  # Told of a name that only opens a file, and of the listed one.
    is_current: Callable[[str, str], bool]  # Whether the file is known to hold this version.
    blind: bool = True
    troubles: dict[str, Trouble] = field(default_factory=dict)
    temporaries: set[str] = field(default_factory=set)
    _known: dict[str, dict[str, Stat]] = field(default_factory=dict)
    _doubts: dict[str, _Doubt] = field(default_factory=dict)
    _missing_paths: set[str] = field(default_factory=set)
    _copies_to_come: set[str] = field(default_factory=set)  # By note.

    def remember(self, path: str, stat: Stat) -> None:
        """Take `stat` as believed, so that only a change from it is looked into."""
        folder, name = split(path)
        self._folder(folder)[name] = stat

    def _folder(self, folder: str) -> dict[str, Stat]:
        if folder not in self._known:
            self._known[folder] = {}
            if folder:
                parent, name = split(folder)
                self._folder(parent).setdefault(name, Stat(Kind.FOLDER, 0, 0, 0))
        return self._known[folder]

    def forget(self, path: str) -> None:
        folder, name = split(path)
        self._known.get(folder, {}).pop(name, None)
        self.troubles.pop(path, None)
        self._missing_paths.discard(path)

    def believed(self, path: str) -> Stat | None:
        folder, name = split(path)
        return self._known.get(folder, {}).get(name)

    def siblings(self, path: str) -> Iterable[str]:
        return self._known.get(split(path).folder, {})

    def doubt(
        self, path: str, *, careful: bool = False, delay: float = 0.0, stat: Stat | None = None
    ) -> None:
        """Read this path again, whatever stat says."""
        due = self.clock.now() + delay
        doubt = self._doubts.get(path)
        if doubt is None:
            self._doubts[path] = _Doubt(self.blind, due, stat, stat, careful=careful)
        else:
            doubt.careful |= careful
            doubt.blind |= self.blind
            # A new version may be readable where the last was not, and may not stay for long.
            news = careful or (stat is not None and stat != doubt.listed)
            doubt.listed = stat or doubt.listed
            if doubt.first_look is None and (news or not (doubt.failures or doubt.missing_since)):
                doubt.due, doubt.stat = min(doubt.due, due), stat

    def missing(self) -> list[str]:
        """The paths that may turn out to be gone."""
        return sorted(self._missing_paths)

    def expects_copy_of(self, note: str) -> bool:
        """As of the last `settle`."""
        return note in self._copies_to_come

    def folders(self) -> KeysView[str]:
        return self._known.keys()

    def size(self) -> int:
        return sum(map(len, self._known.values()))

    def in_doubt(self, path: str) -> bool:
        return path in self._doubts

    def doubted(self) -> KeysView[str]:
        return self._doubts.keys()

    def next_look(self, paths: Iterable[str]) -> float | None:
        """When the first of these that is in doubt will be looked at."""
        return min((self._doubts[path].due for path in paths if path in self._doubts), default=None)

    def backlog(self) -> int:
        return sum(not doubt.failures for doubt in self._doubts.values())

    def due(self, tries: float = math.inf) -> float | None:
        """When `settle` next has work, leaving out the paths that have already taken so many tries."""
        return min(
            (doubt.due for doubt in self._doubts.values() if doubt.failures + doubt.looks / 20 < tries),
            default=None,
        )

    def hasten(self) -> None:
        """The clock has jumped back, or the drive has returned."""
        now = self.clock.now()
        for doubt in self._doubts.values():
            doubt.due, doubt.stat = min(doubt.due, now), None
            doubt.missing_since = None

    def walk(self, top: str = "") -> None:
        """List the folders under `top`, and doubt whatever differs from what is believed."""
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            try:
                listing = self.files.entries(folder)
            except (FileNotFoundError, NotADirectoryError):
                listing = {}
            except OSError as error:
                self._trouble(folder, error)
                if isinstance(error, TimeoutError) or error.errno == errno.ENOTCONN:
                    return
                continue
            if self.troubles:
                self.troubles.pop(folder, None)
            known = self._folder(folder)
            if listing != known:
                self._compare(folder, known, listing)
            waiting += [
                join(folder, name)
                for name, stat in listing.items()
                if stat[0] == 1
                and name not in UNFOLLOWED_FOLDERS
                and is_encodable(name)
                and not name_fault(name)
                and not original_name(name)
            ]

    def _compare(self, folder: str, known: dict[str, Stat], listing: dict[str, Stat]) -> None:
        for name in sorted(known.keys() - listing.keys()):
            self._vanished(join(folder, name), known[name])
        for name, stat in listing.items():
            before = known.get(name)
            if before == stat:
                continue
            path = join(folder, name)
            if before and before.kind is not stat.kind:
                self._vanished(path, before)
            if self._worth_reading(path, name, stat):
                self.doubt(path, stat=stat)
            elif (
                before
                and before.kind is stat.kind is Kind.FILE
                and not (is_temporary(name) or name_fault(name))
            ):
                self.doubt(path, stat=stat)  # It may have been wanted once.
            else:
                known[name] = stat

    def _worth_reading(self, path: str, name: str, stat: Stat) -> bool:
        if not is_encodable(name):
            self._lasting(path, "its name is not valid UTF-8, so drives do not sync it; rename it")
        elif fault := name_fault(name):
            self._lasting(path, f"{fault}; rename it on another system")
        elif stat.kind is Kind.FOLDER:
            return original_name(name) is not None
        elif is_temporary(name):
            self.temporaries.add(path)
        elif stat.kind is Kind.SPECIAL:
            self._lasting(
                path, "it is a symbolic link, a junction or a special file, which syncd does not follow"
            )
        else:
            return self.wanted(path)
        return False

    def _vanished(self, path: str, stat: Stat) -> None:
        name = split(path).name
        if stat.kind is Kind.FOLDER and not original_name(name):
            inside = self._known.get(path, {})
            for child in sorted(inside):
                self._vanished(join(path, child), inside[child])
            if not inside:
                self._known.pop(path, None)
                self.forget(path)
        elif is_temporary(name) or not is_encodable(name):
            self.temporaries.discard(path)
            self.forget(path)
        else:
            self.doubt(path)

    def settle(self) -> list[Found | Gone]:
        """Look into the doubts that are due, and return what is now believed."""
        now = self.clock.now()
        results: list[Found | Gone] = []
        reading: dict[str, Stat] = {}
        size, listings = 0, Listings(self.files.names, self.files.stat)
        for path in list(
            islice((path for path, item in self._doubts.items() if item.due <= now), _BATCH_FILES)
        ):
            doubt = self._doubts[path]
            if name_fault(path):
                # An event or another machine's record named it. Only a listing can say whether it is there.
                del self._doubts[path]
                self.forget(path)
                results.append(Gone(path, doubt.blind, unwanted=True))
                continue
            try:
                stat, doubt.stat = doubt.stat or self._stat_if_listed(path, listings), None
            except (FileNotFoundError, NotADirectoryError):
                results += self._missing(path, doubt, now)
                continue
            except OSError as error:
                self._failed(path, doubt, error)
                continue
            doubt.missing_since = None
            self._missing_paths.discard(path)
            if not self._worth_reading(path, split(path).name, stat):
                del self._doubts[path]
                self.remember(path, stat)
                if stat.kind is Kind.FOLDER:
                    self.walk(path)
                results.append(Gone(path, doubt.blind, unwanted=stat.kind is Kind.FILE))
            elif stat.kind is Kind.FOLDER or stat.size > NOTE_LIMIT or not self.reachable(path):
                results.append(self._believe(path, stat, None, ""))
                if stat.size > NOTE_LIMIT:
                    self._lasting(
                        path, f"it is over {NOTE_LIMIT >> 20} MiB, so it is not kept, merged or indexed"
                    )
            else:
                reading[path] = stat
                if (size := size + stat.size) > _BATCH_BYTES:
                    break
        for (path, stat), data in zip(reading.items(), self.files.read_many(list(reading)), strict=True):
            results += self._read(path, stat, data)
        tagged = filter(may_be_tagged, self._doubts)
        self._copies_to_come = {key for path in tagged if (key := note_key(path)) != path}
        return results

    def _stat_if_listed(self, path: str, listings: Listings) -> Stat:
        stat = self.files.stat(path)
        if listings.has(path):
            return stat
        if (listed := listings.spelled(path)) != path:
            self.respelled(path, listed)
        raise FileNotFoundError(errno.ENOENT, "its folder does not list it", path)

    def _read(self, path: str, stat: Stat, data: bytes | OSError) -> list[Found]:
        doubt, now, true = self._doubts[path], self.clock.now(), stat
        try:
            if isinstance(data, OSError):
                raise data
            steady = self.files.stat(path) == stat
            if steady:
                true, data = self.corrected(path, stat, data)
        except FileNotFoundError:
            steady, data = False, b""
        except OSError as error:
            self._failed(path, doubt, error)
            return []
        look = (stat, version_of(data))
        fresh = doubt.careful or abs(now - stat.mtime_ns / 1e9) < _FRESH
        if true != stat:
            fresh = not self.is_current(path, look[1])  # Its stat cannot vouch for a text that is new.
        if steady and (look == doubt.first_look or not fresh):
            return [self._believe(path, stat, data, look[1])._replace(stat=true)]
        doubt.first_look, doubt.due = look if steady else None, now + SETTLE
        doubt.looks += 1
        return []

    def _believe(self, path: str, stat: Stat, data: bytes | None, version: str) -> Found:
        doubt = self._doubts.pop(path)
        self.remember(path, stat)
        self.troubles.pop(path, None)
        # A whole-second mtime cannot show a second write of the same size in the same second.
        racy = (
            data is not None and not stat.mtime_ns % 10**9 and 0 <= self.clock.now() - stat.mtime_ns / 1e9 < 1
        )
        return Found(
            path, stat, data, version, doubt.blind, racy, doubt.failed_since < self.clock.now() - _LATE
        )

    def _missing(self, path: str, doubt: _Doubt, now: float) -> list[Gone]:
        folder, name = split(path)
        before = self.believed(path)
        if before and before.kind is Kind.FOLDER and not original_name(name):
            del self._doubts[path]
            self._vanished(path, before)
            return []
        if doubt.missing_since is None:
            doubt.missing_since, doubt.first_look = now, None
            self._missing_paths.add(path)
        saving = any(split(other).folder == folder and name in other for other in self.temporaries)
        patience = SETTLE if original_name(name) else _ABSENCE_BESIDE_TEMP if saving else ABSENCE
        if before and now < doubt.missing_since + patience:
            doubt.due = min(doubt.missing_since + patience, now + ABSENCE / 4)
            return []
        del self._doubts[path]
        self.forget(path)
        return [Gone(path, doubt.blind, late=doubt.failed_since < now - _LATE)]

    def _failed(self, path: str, doubt: _Doubt, error: OSError) -> None:
        # While a call hangs, another fails at once, so asking often costs nothing.
        brief = isinstance(error, TimeoutError | BlockingIOError)
        rest = _RETRY_HUNG if brief else _RETRY * 2 ** min(doubt.failures, 10)
        doubt.due = self.clock.now() + min(rest, _LONGEST_RETRY)
        doubt.failures += 1
        doubt.failed_since = min(doubt.failed_since, self.clock.now())
        doubt.first_look = None
        self._trouble(path, error)

    def _trouble(self, path: str, error: OSError) -> None:
        since = self.troubles[path].since if path in self.troubles else self.clock.now()
        cause = f"it cannot be read ({error.strerror or error}); syncd keeps trying"
        self.troubles[path] = Trouble(cause, since, lasting=isinstance(error, PermissionError))

    def _lasting(self, path: str, cause: str) -> None:
        self.troubles.setdefault(path, Trouble(cause, self.clock.now(), lasting=True))
