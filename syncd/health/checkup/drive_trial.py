"""`doctor --drive`: tries what syncd relies on, on the drive itself.

The report is for a bug tracker, so it holds no path, name or text of the person's, not even inside an error.
"""

import errno
import os
import platform
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from resolver.records import short_id
from resolver.tree_files import is_encodable, is_temporary
from syncd import __version__, platforms
from syncd.data.tree.access import Access, access_to
from syncd.data.tree.files import Drive, Files, Kind, Stat
from syncd.data.tree.marker import read_marker
from syncd.data.tree.paths import join, name_fault, split
from syncd.data.tree.safe_write import SafeWriter
from syncd.data.tree.time_limit import Workers
from syncd.data.tree.watcher import Watcher
from syncd.errors import SyncdError
from syncd.health.checkup.checks import Check, fault, note, ok, span
from syncd.health.checkup.scratch import Scratch
from syncd.home.config import config_in_force
from syncd.home.folder import Home
from syncd.home.locks import sole_trial

EVENT_SECONDS = 5.0
_DOWNLOAD_EVENT_SECONDS = 1.5
_MOST_LOOKED_AT, _MOST_DOWNLOADED, _SEARCH_SECONDS = 20_000, 1024 * 1024, 10.0
_MOST_SKEW = 5.0
# Of different sizes: SeaDrive never uploads a change that keeps both the size and the second.
_FIRST, _SECOND = b"A trial by syncd doctor.\r\n", b"A trial by syncd doctor,\nwritten again.\n"
_REPORT = "Please send this report to syncd's bug tracker."
_DRIVES = {
    Drive.SEADRIVE: "SeaDrive, as a mount",
    Drive.PLACEHOLDERS: "SeaDrive, as a folder of placeholders",
    Drive.SYNCTHING: "Syncthing",
    Drive.OTHER: "a client that is not recognised, or none",
}


def try_drives(home: Home, interrupted: Callable[[], bool]) -> list[Check]:
    """`interrupted` is asked between steps, so that none is cut short and the scratch folder can be removed."""
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    checks = [ok("system", f"syncd {__version__}, Python {platform.python_version()}, {system}")]
    try:
        return checks + _try_libraries(home, interrupted)
    except OSError as error:
        summary = f"syncd's own folder cannot be used: {_cause(error)}"
        return [*checks, fault("set-up", summary, "`syncd doctor` says more.")]


def _try_libraries(home: Home, interrupted: Callable[[], bool]) -> list[Check]:
    try:
        home.membership()
        libraries = home.libraries()
    except SyncdError:
        return [fault("set-up", "there is no library to try", "`syncd doctor` says why.")]
    checks: list[Check] = []
    with sole_trial(home):
        for number, library in enumerate(libraries, 1):
            label = f"library {number}: " if libraries[1:] else ""
            found = [] if interrupted() else _try_library(library, interrupted)
            checks += [replace(check, summary=label + check.summary) for check in found]
    return checks


def _try_library(home: Home, interrupted: Callable[[], bool]) -> list[Check]:
    try:
        membership, settings = home.membership(), config_in_force(home).drive
        workers = Workers(settings.io_timeout)
        access = access_to(membership.tree, settings, workers)
        files = access.open(workers)
        # Without the marker this may be a bare mount point, where a new folder would become a library.
        if read_marker(files).tree != membership.tree_id:
            return [fault("drive", "the folder holds another tree", "`syncd doctor` says more.")]
    except OSError as error:
        return [fault("drive", f"the tree is offline: {_cause(error)}", "`syncd doctor` says more.")]
    except SyncdError:
        return [fault("set-up", "the config or the tree's marker cannot be used", "`syncd doctor` says why.")]
    checks = [ok("drive", _DRIVES[access.drive] + ", by the config" * (settings.client != "auto"))]
    writer = SafeWriter(files, short_id(membership.machine))
    scratch = Scratch(files, short_id(membership.machine))
    trial = _Trial(access, files, workers, writer, scratch, interrupted)
    try:
        checks += trial.in_scratch_folder()
    finally:
        checks.append(_attempt("clean-up", lambda: _clean_up(scratch)))
    if not interrupted():
        checks.insert(-1, _attempt("placeholder", trial.placeholder))
    return checks


def _clean_up(scratch: Scratch) -> Check:
    try:
        scratch.remove()
    except OSError as error:
        remedy = f"Run this again once the drive answers, or delete {scratch.folder} in the tree."
        return fault("clean-up", f"the scratch folder cannot be removed: {_cause(error)}", remedy)
    return ok("clean-up", "nothing is left behind")


def _attempt(name: str, step: Callable[[], Check]) -> Check:
    try:
        return step()
    except OSError as error:
        return fault(name, f"it failed: {_cause(error)}", _REPORT)


def _cause(error: OSError) -> str:
    """By its number alone, since its own words may quote a path."""
    if not error.errno:
        return type(error).__name__
    code = f", Windows error {number}" if (number := getattr(error, "winerror", None)) else ""
    return f"{os.strerror(error.errno)} ({errno.errorcode.get(error.errno, error.errno)}{code})"


@dataclass
class _Trial:
    access: Access
    files: Files
    workers: Workers
    writer: SafeWriter
    scratch: Scratch
    interrupted: Callable[[], bool]
    _stats: list[Stat] = field(default_factory=list)

    def in_scratch_folder(self) -> Iterator[Check]:
        """The writes come in one short burst. SeaDrive commits nothing while they last, and may drop an edit."""
        try:
            self.scratch.make()
        except OSError as error:
            remedy = "Get write access to the library."
            yield fault("create", f"no folder can be made: {_cause(error)}", remedy)
            return
        with self._watching(self.scratch.folder) as watcher:
            steps = {
                "create": self._create,
                "replace": self._replace,
                "mtimes": self._mtimes,
                "open file": self._open_file,
                "letter case": self._letter_case,
                "accents": self._accents,
                "events": lambda: self._events(watcher),
            }
            for name, step in steps.items():
                if self.interrupted():
                    return
                yield _attempt(name, step)
                if not self._stats:
                    return  # The rest would fail for the same cause.

    @property
    def _file(self) -> str:
        return self.scratch.path("trial.txt")

    def _create(self) -> Check:
        self._stats.append(self.writer.write(self._file, None, _FIRST))
        return ok("create", "a new file reads back as it was written")

    def _replace(self) -> Check:
        self._stats.append(self.writer.write(self._file, _FIRST, _SECOND))
        listed = self.files.entries(self.scratch.folder).get(split(self._file).name)
        if listed is None or listed.size != len(_SECOND):
            return fault("replace", "the folder does not list the new file with its size", _REPORT)
        if listed != self.files.stat(self._file):
            return note("replace", "it works, but the folder and the file give different times", _REPORT)
        return ok("replace", "a file is replaced in one step")

    def _mtimes(self) -> Check:
        first, last = self._stats[0].mtime_ns, self._stats[-1].mtime_ns
        if last < first:
            return fault("mtimes", "a later write got an earlier time", _REPORT)
        if (skew := abs(time.time() - last / 1e9)) > _MOST_SKEW + self.workers.limit:
            return fault("mtimes", f"a new file's time is {span(skew)} off this machine's clock", _REPORT)
        return ok("mtimes", "finer than a second" if first % 10**9 or last % 10**9 else "in whole seconds")

    def _open_file(self) -> Check:
        def is_noticed() -> bool:
            # It has been read, and is not truncated: SeaDrive can deadlock otherwise.
            with open(os.path.join(self.access.root, self._file), "r+b"):
                return platforms.system.is_open_for_writing(os.path.join(self.access.root, self._file))

        if self.workers.call(self._file, is_noticed):
            return ok("open file", "a program that has a note open for writing is noticed")
        return note("open file", "a program that has a note open for writing is not noticed")

    def _letter_case(self) -> Check:
        """The two names never exist together, which a client on another system would report as an error."""
        upper, lower = self.scratch.path("Case.txt"), self.scratch.path("case.txt")
        self.writer.write(upper, None, _FIRST)
        folded = self._opens(lower)
        self.files.replace(upper, lower)
        listed = [name for name in self.files.names(self.scratch.folder) if name.lower() == "case.txt"]
        if len(listed) != 1 or self.files.read(self.scratch.path(listed[0])) != _FIRST:
            return fault(
                "letter case", "a rename that changes only the case loses or doubles the file", _REPORT
            )
        renamed = (
            "and a rename can change it" if listed == ["case.txt"] else "and a rename does not change it"
        )
        return ok("letter case", f"{'ignored' if folded else 'kept apart'}, {renamed}")

    def _accents(self) -> Check:
        name = "caf\N{LATIN SMALL LETTER E WITH ACUTE}.txt"
        self.writer.write(self.scratch.path(name), None, _FIRST)
        folded = self._opens(self.scratch.path(unicodedata.normalize("NFD", name)))
        listed = "as written" if name in self.files.names(self.scratch.folder) else "in another spelling"
        return ok(
            "accents", f"listed {listed}; the two spellings are {'one file' if folded else 'two files'}"
        )

    def _opens(self, path: str) -> bool:
        with suppress(FileNotFoundError):
            return self.files.stat(path).kind is Kind.FILE
        return False

    def _events(self, watcher: Watcher | None) -> Check:
        if watcher and self._hears(watcher, split(self._file).name, EVENT_SECONDS):
            return ok("events", "a write on this machine is announced")
        summary = "a write is not announced" if watcher else "the folder cannot be watched"
        return fault("events", f"{summary}, so only scans find changes", _REPORT)

    def placeholder(self) -> Check:
        """No program but the client can make one, so it reads a small file of the tree, and keeps nothing."""
        if not (platforms.system.has_placeholders or self.access.drive is Drive.SEADRIVE):
            return ok("placeholder", "this drive has none")
        path = next(self._placeholders(), None)
        if path is None:
            remedy = "Have the client free the space of a small file in the tree that is no note, and run this again."
            return note("placeholder", "not tried: no small file was found that is not downloaded", remedy)
        before = self.files.stat(path)
        with self._watching(split(path).folder) as watcher:
            began = time.monotonic()
            size = len(self.files.read(path))
            took = time.monotonic() - began
            heard = watcher and self._hears(watcher, split(path).name, _DOWNLOAD_EVENT_SECONDS)
        after = self.files.stat(path)
        if size != after.size:
            return fault("placeholder", f"a read gave {size:,} bytes of {after.size:,}", _REPORT)
        facts = (
            f"read in {took:.1f} s",
            "then counts as downloaded"
            if self.files.is_downloaded(path)
            else "still counts as not downloaded",
            "its size and times stay" if before == after else "its size or times change",
            "events are not known" if watcher is None else "with an event" if heard else "with no event",
        )
        return ok("placeholder", "; ".join(facts))

    def _placeholders(self) -> Iterator[str]:
        deadline = time.monotonic() + _SEARCH_SECONDS
        for path, stat in islice(self._walk(), _MOST_LOOKED_AT):
            if self.interrupted() or time.monotonic() > deadline:
                return
            with suppress(FileNotFoundError):
                is_small = stat.kind is Kind.FILE and 0 < stat.size <= _MOST_DOWNLOADED
                if is_small and not self.files.is_downloaded(path):
                    yield path

    def _walk(self) -> Iterator[tuple[str, Stat]]:
        folders = [""]
        for folder in folders:
            with suppress(FileNotFoundError, PermissionError):
                for name, stat in sorted(self.files.entries(folder).items()):
                    # SeaDrive lists a name of 256 bytes or more, and cannot read it.
                    is_usable = is_encodable(name) and len(name.encode()) < 256 and not name_fault(name)
                    if is_usable and not is_temporary(name):
                        folders += [join(folder, name)] * (stat.kind is Kind.FOLDER)
                        yield join(folder, name), stat

    @contextmanager
    def _watching(self, folder: str) -> Iterator[Watcher | None]:
        full = os.path.normpath(os.path.join(self.access.root, folder))
        try:
            watcher = self.workers.call(Watcher, lambda: Watcher(full, Drive.OTHER, lambda: None))
        except OSError:
            yield None
            return
        try:
            yield watcher
        finally:
            with suppress(OSError):
                self.workers.call(watcher, watcher.close)

    def _hears(self, watcher: Watcher, name: str, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while name not in watcher.take():
            if self.interrupted() or time.monotonic() > deadline:
                return False
            time.sleep(0.02)
        return True
