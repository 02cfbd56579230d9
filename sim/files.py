"""The engine's file system and clock over a model client, with a place to inject a fault at each call."""

import errno
from collections.abc import Callable, Sequence
from typing import NamedTuple

from resolver.tree_files import JOURNALS
from sim.drives.disk import Disk, Mount, System, failure
from sim.ledger import Ledger, is_text
from syncd.data.tree.files import Cache, Drive, Stat

WRITES = ("create", "replace", "remove", "make_folder", "remove_folder")
IO_TIMEOUT = 20.0
_HOUR = 3599.0


class Crash(BaseException):
    """The daemon's process ends here, with no chance to tidy up."""


class Step(NamedTuple):
    call: str
    path: str
    done: bool  # A write is a step twice: before it takes effect, and after.


# Given each step until it returns True or raises.
Trap = Callable[[Step], bool]


class ModelClock:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk

    def now(self) -> float:
        return self._disk.now()

    def sleep(self, seconds: float) -> None:
        self._disk.timeline.advance(seconds)


class ModelFiles:
    def __init__(self, disk: Disk, ledger: Ledger) -> None:
        self.traps: list[Trap] = []
        self.full = False
        self.hung = False
        # One thread plays all machines, so a hung read can last until another machine's hang is over too.
        self.in_hung_read = False
        self.on_return: Callable[[], None] = lambda: None
        self.last_read: dict[bytes, float] = {}  # When a daemon or a hook last had these bytes.
        self.torn: dict[str, tuple[float, bytes | None]] = {}  # Until when a read gives what instead.
        self.last_write = 0.0  # But for a heartbeat.
        self._last_segment, self._is_heartbeat = 0.0, False
        self.writing = False
        self._disk = disk
        self._ledger = ledger

    @property
    def drive(self) -> Drive:
        return self._disk.drive

    def entries(self, folder: str) -> dict[str, Stat]:
        self._step("entries", folder)
        return self._disk.entries(folder)

    def names(self, folder: str) -> list[str]:
        self._step("names", folder)
        return list(self._disk.entries(folder))

    def stat(self, path: str) -> Stat:
        self._step("stat", path)
        return self._disk.stat(path)

    def read(self, path: str) -> bytes:
        self._step("read", path)
        if self.hung:
            self._hang(path)
        if path in self.torn and self._disk.timeline.now < self.torn[path][0]:
            if (data := self.torn[path][1]) is None:
                raise failure(errno.ENOENT, path)
            return data
        data = self._disk.read_whole(path)
        self.last_read[data] = self._disk.timeline.now
        return data

    def _hang(self, path: str) -> None:
        give_up, self.in_hung_read = self._disk.timeline.now + IO_TIMEOUT, True
        while self.hung and self._disk.timeline.now < give_up:
            self._disk.timeline.advance(0.25)
        self.in_hung_read = False
        self.on_return()
        if self.hung:
            raise TimeoutError(errno.ETIMEDOUT, "the drive did not answer", path)

    def read_many(self, paths: Sequence[str]) -> list[bytes | OSError]:
        results: list[bytes | OSError] = []
        for path in paths:
            try:
                # The reads run side by side, so they wait out one time limit together.
                hung = results and self.hung and isinstance(results[-1], TimeoutError)
                results.append(results[-1] if hung else self.read(path))
            except OSError as error:
                results.append(error)
        return results

    def cache(self, path: str) -> Cache | None:
        self._step("cache", path)
        return self._disk.cache(path)

    def is_downloaded(self, path: str) -> bool:
        self._step("cache", path)
        return self._disk.is_downloaded(path)

    def is_open_for_writing(self, path: str) -> bool:
        return (
            self._disk.system is not System.WINDOWS and self._disk.listed(path) in self._disk.open_for_writing
        )

    def create(self, path: str, data: bytes, like: str | None = None) -> None:
        path = self._disk.listed(path)

        def act() -> None:
            if path in self._disk.files and self._disk.mount is Mount.READY:
                raise failure(errno.EEXIST, path)
            self._disk.write(path, data[: len(data) // 2] if self.full else data)
            if is_text(path):
                self._ledger.rewrote(self._disk.name, path, None, self._disk.files)
            if self.full:
                raise failure(errno.ENOSPC, path)

        self._write("create", path, act)

    def replace(self, source: str, target: str) -> None:
        target = self._disk.listed(target)

        def act() -> None:
            old, unsent = self._disk.files.get(target), self._disk.uncommitted(target)
            self._disk.rename(source, target)
            if target in self._disk.open_for_writing:
                self._ledger.breaches.append(f"{self._disk.name} replaced {target} under its writer")
            if is_text(target) and self._disk.files[target] is not old:
                self._ledger.rewrote(self._disk.name, target, old, self._disk.files, unsent=unsent)

        self._write("replace", target, act)

    def remove(self, path: str) -> None:
        path = self._disk.listed(path)

        def act() -> None:
            old = self._disk.files.get(path)
            self._disk.remove(path)
            if old and is_text(path):
                self._ledger.retired(self._disk.name, path, old, self._disk.files)

        self._write("remove", path, act)

    def make_folder(self, path: str) -> None:
        self._write("make_folder", path, lambda: self._disk.make_folder(path))

    def remove_folder(self, path: str) -> None:
        self._write("remove_folder", path, lambda: self._disk.remove_folder(path))

    def _write(self, call: str, path: str, act: Callable[[], None]) -> None:
        self._step(call, path)
        now, is_segment = self._disk.timeline.now, path.startswith(JOURNALS)
        if is_segment and now != self._last_segment:
            self._last_segment, self._is_heartbeat = now, now - self._last_segment >= _HOUR
        if not (is_segment and self._is_heartbeat):
            self.last_write = now
        if self._disk.mount is not Mount.READY and not self.writing:
            self._ledger.breaches.append(f"{self._disk.name} tried to {call} {path} with the drive away")
        act()
        self.writing = True  # A mount that fails from here on fails under a write already begun.
        self._step(call, path, done=True)

    def _step(self, call: str, path: str, *, done: bool = False) -> None:
        for trap in self.traps[:]:
            self.traps.remove(trap)
            if not trap(Step(call, path, done)):
                self.traps.append(trap)
