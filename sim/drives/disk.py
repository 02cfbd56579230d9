"""One machine's view of the synced folder: what the models of all sync clients share."""

import errno
import itertools
import os
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from random import Random
from typing import Protocol

from resolver import tree_files
from sim.drives.quirks import Quirks
from sim.timeline import EPOCH, Timeline
from syncd.data.tree import paths
from syncd.data.tree.files import Cache, Drive, Kind, Stat

NAME_BYTES = 255


@dataclass(eq=False)
class File:
    """The result of one write. The same object travels to every machine."""

    data: bytes
    mtime: float
    past: frozenset[int] = frozenset()  # For the oracle alone: the writes that this one builds on.


class Witness(Protocol):
    """Told what the drive does with files, which no daemon could be."""

    def copied(self, path: str, copy: str, loser: File, winner: File) -> None: ...

    def superseded(self, path: str, old: File, new: File | None) -> None: ...

    def outlived(self, path: str, survivor: File) -> None: ...

    def overlooked(self, path: str) -> None: ...


class Mount(Enum):
    READY = "ready"
    GONE = "gone"  # The client is not running, and the tree's path does not exist.
    EMPTY = "empty"  # Mounted but not loaded: the tree lists as empty with no error.
    CRASHED = "crashed"


class System(Enum):
    LINUX = "Linux"
    MACOS = "macOS"
    WINDOWS = "Windows"


def failure(code: int, path: str) -> OSError:
    return OSError(code, os.strerror(code), path)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Disk(ABC):
    drive: Drive
    system = System.LINUX

    def __init__(self, name: str, timeline: Timeline, quirks: Quirks, random: Random) -> None:
        self.name = name
        self.timeline = timeline
        self.quirks = quirks
        self.random = random
        self.files: dict[str, File] = {}
        self.mount = Mount.READY
        self.online = True
        self.awake = True
        self.skew = 0.0
        self.withheld: tuple[str, ...] = ()  # Paths that start so do not arrive for now.
        self.renaming = ""  # While `on_change` is told of a path that is gone because it was renamed.
        self.typed: dict[str, str] = {}  # Another spelling that a caller has just used for a path.
        self.open_for_writing: set[str] = set()
        self.provoked: list[str] = []  # Faults of the client that a caller has triggered.
        self.on_change: Callable[[str, bool], None] = lambda path, local: None
        self.on_touch: Callable[[str], None] = lambda path: None  # The client has changed all but its text.
        self.clashing: set[str] = set()  # Names on the server that this file system has no room for.
        self._folders: dict[str, dict[str, Stat]] = {"": {}}
        self._changes = itertools.count(1)  # It stands in for the change time.

    def now(self) -> float:
        return EPOCH + self.timeline.now + self.skew

    @property
    def running(self) -> bool:
        return self.awake and self.mount is Mount.READY

    @property
    def connected(self) -> bool:
        return self.online and self.running

    def listed(self, path: str) -> str:
        """The name of what `path` opens, or of what writing there would make."""
        listed = self._stored(path)
        if self.quirks.folds_case and listed:
            folder, name = paths.split(listed)
            folder = self.listed(folder)
            alike = (other for other in self._folders.get(folder, ()) if _folded(other) == _folded(name))
            listed = paths.join(folder, next(alike, name))
        if listed != path:
            self.typed[listed] = path
        return listed

    def _stored(self, path: str) -> str:
        """How the client spells a new name."""
        return path

    def entries(self, folder: str) -> dict[str, Stat]:
        folder = self.listed(folder)
        if self.mount is Mount.EMPTY and not folder:
            return {}
        self._reach(folder)
        if folder not in self._folders:
            raise failure(errno.ENOTDIR if folder in self.files else errno.ENOENT, folder)
        return dict(self._folders[folder])

    def stat(self, path: str) -> Stat:
        if not path and self.mount in (Mount.READY, Mount.EMPTY):
            return Stat(Kind.FOLDER, 0, 0, 0)
        self._reach(path)
        folder, _, name = self.listed(path).rpartition("/")
        try:
            return self._folders[folder][name]
        except KeyError:
            raise failure(errno.ENOENT, path) from None

    def read(self, path: str) -> bytes:
        if self.stat(path).kind is Kind.FOLDER:
            raise failure(errno.EISDIR, path)
        return self.files[self.listed(path)].data

    def read_whole(self, path: str) -> bytes:
        """A read that goes past a wrong size, as syncd's own do."""
        return self.read(path)

    def visible(self, path: str) -> bytes:
        """What `read_whole` would give now, without fetching anything; empty if it would fail."""
        return self.files[path].data

    def uncommitted(self, path: str) -> bool:
        """Whether a pull could now drop a remote version under a local edit."""
        return False

    def is_downloaded(self, path: str) -> bool:
        return True

    def cache(self, path: str) -> Cache | None:
        self.stat(path)
        return None

    def write(self, path: str, data: bytes, *, in_place: bool = False) -> File:
        """Save a whole file, by truncating it or as if by temp file and rename."""
        path = self.listed(path)
        self._make_room(path)
        file = File(data, self.now())
        self._show(path, file)
        self._edited(path)
        return file

    def place(self, path: str, file: File) -> None:
        """Copy a file here with its mtime, as `cp -p` does, or a backup."""
        path = self.listed(path)
        self._make_room(path)
        self._show(path, File(file.data, file.mtime, file.past))
        self._edited(path)

    def append(self, path: str, data: bytes) -> File:
        return self.write(path, self.read(path) + data, in_place=True)

    def rename(self, source: str, target: str) -> None:
        self.stat(source)
        source, existing = self.listed(source), self.listed(target)
        target = self._stored(target) if existing == source else existing
        if target == source:
            return
        self._make_room(target)
        self._show(target, self.files[source])
        self._hide(source)
        self.renaming = source
        self._edited(source)
        self.renaming = ""
        self._edited(target)

    def remove(self, path: str) -> None:
        path = self.listed(path)
        if self.stat(path).kind is Kind.FOLDER:
            raise failure(errno.EISDIR, path)
        self._hide(path)
        self._edited(path)

    def make_folder(self, path: str) -> None:
        path = self.listed(path)
        if path not in self._folders or self.mount is not Mount.READY:
            self._make_room(path)
            self._show_folder(path)

    def make_folders(self, path: str) -> None:
        for folder in itertools.accumulate(path.split("/"), paths.join):
            self.make_folder(folder)

    def remove_folder(self, path: str) -> None:
        if self.entries(path):
            raise failure(errno.ENOTEMPTY, path)
        path = self.listed(path)
        folder, name = paths.split(path)
        del self._folders[path], self._folders[folder][name]

    def set_mount(self, mount: Mount) -> None:
        self.mount = mount
        self.resume()

    @abstractmethod
    def resume(self) -> None:
        """Catch up, now that the network, the mount or withheld files may be back."""

    @abstractmethod
    def pull(self) -> None:
        """Receive everything now."""

    @abstractmethod
    def flush(self) -> None:
        """Send and receive everything now."""

    @property
    @abstractmethod
    def idle(self) -> bool:
        """Whether nothing is left to send or to receive."""

    @abstractmethod
    def _changed(self, path: str) -> None:
        """The client learns of a local change."""

    def _edited(self, path: str) -> None:
        self._changed(path)
        self.on_change(path, True)

    def _arrive(self, path: str, file: File | None) -> None:
        if file is None:
            self._hide(path)
        else:
            self._show(path, file)
        if not path.startswith(tree_files.STATE):
            self.timeline.tell(self.name, f"drive {'brings' if file else 'removes'} {path}")
        self.on_change(path, False)

    def _reach(self, path: str) -> None:
        if self.mount is not Mount.READY:
            raise failure(errno.ENOTCONN if self.mount is Mount.CRASHED else errno.ENOENT, path)

    def _make_room(self, path: str) -> None:
        self._reach(path)
        folder, name = paths.split(path)
        if folder not in self._folders:
            raise failure(errno.ENOENT, path)
        if len(name.encode()) > NAME_BYTES:
            raise failure(errno.ENAMETOOLONG, path)
        if path in self._folders:
            raise failure(errno.EISDIR, path)

    def _stat_of(self, file: File) -> Stat:
        return Stat(Kind.FILE, len(file.data), int(file.mtime * 1000) * 1_000_000, next(self._changes))

    def _show(self, path: str, file: File) -> None:
        folder, name = paths.split(path)
        self._show_folder(folder)
        self._folders[folder][name] = self._stat_of(file)
        self.files[path] = file

    def _show_folder(self, path: str) -> None:
        if path not in self._folders:
            folder, name = paths.split(path)
            self._show_folder(folder)
            self._folders[path] = {}
            self._folders[folder][name] = Stat(Kind.FOLDER, 0, 0, 0)

    def _hide(self, path: str) -> None:
        if self.files.pop(path, None):
            folder, name = paths.split(path)
            del self._folders[folder][name]
