"""The only way in which syncd changes a file in the tree.

It never writes in place (SeaDrive can deadlock, and readers see half a file), never renames a copy over a note
(SeaDrive keeps the old content), and never keeps an mtime (the change would not be uploaded).
"""

import errno
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from resolver.contract import fold
from resolver.records import short_id
from resolver.tree_files import MARKER, TEMP_PREFIX, TEMP_SUFFIX
from syncd.data.tree.files import Files, HeldError, Kind, Stat
from syncd.data.tree.paths import join, split
from syncd.data.tree.spelling import Listings

_Result = TypeVar("_Result")
# Virus scanners and sync clients let go at once. For an editor, the engine comes back later.
_RESTS = (0.01, 0.03, 0.06, 0.1, 0.3)


class ChangedError(OSError):
    """The file is not what the caller read, and was left alone."""

    def __init__(self, path: str) -> None:
        super().__init__(errno.EAGAIN, "it changed while syncd was working on it", path)


class OpenError(OSError):
    """Whatever its writer went on to write would go to a file that no longer has a name."""

    def __init__(self, path: str, cause: str = "another program has it open for writing") -> None:
        super().__init__(errno.EBUSY, cause, path)


def _unless_held(act: Callable[[], _Result]) -> _Result:
    """`act` must begin with its checks, since whoever held the file may have changed it."""
    for rest in _RESTS:
        with suppress(HeldError):
            return act()
        time.sleep(rest)
    try:
        return act()
    except HeldError as error:
        raise OpenError(error.filename, str(error.strerror)) from error


class SafeWriter:
    """The caller must have committed `expected` to the history."""

    def __init__(self, files: Files, machine: str) -> None:
        self._files = files
        self.temp_prefix = f"{TEMP_PREFIX}{machine[:8]}-"

    def write(self, path: str, expected: bytes | None, data: bytes) -> Stat:
        """Put `data` at `path` if that still holds `expected`, which is None for a new file."""
        self._require_tree()
        if expected is None:
            self.make_folders(split(path).folder)
        else:
            self._require_closed(path)  # Or each try would disturb the drive with a temp file.
        return self.put(path, expected, data)

    def put(self, path: str, expected: bytes | None, data: bytes) -> Stat:
        """`write` without its check of the marker, for founding a tree."""
        files = self._files
        temporary = join(split(path).folder, f"{self.temp_prefix}{short_id(path)}{TEMP_SUFFIX}")

        def replace() -> None:
            self._require(path, expected)
            files.replace(temporary, path)

        with suppress(FileNotFoundError):
            _unless_held(lambda: files.remove(temporary))
        try:
            files.create(temporary, data, None if expected is None else path)
            _unless_held(replace)
        except OSError:
            with suppress(OSError):
                _unless_held(lambda: files.remove(temporary))
            raise
        stat = files.stat(path)
        if _unless_held(lambda: files.read(path)) != data:
            raise OSError(errno.EAGAIN, "it changed just after syncd wrote it", path)
        return stat

    def remove(self, path: str, expected: bytes, *, replaced_by: str | None = None) -> None:
        """`replaced_by` is the note that makes this file needless. It must be another file, and must survive."""
        _unless_held(lambda: self._remove(path, expected, replaced_by))

    def _remove(self, path: str, expected: bytes, replaced_by: str | None) -> None:
        self._require_tree()
        if replaced_by is not None and (replaced_by == path or not self._exists(replaced_by, path)):
            raise ChangedError(replaced_by)
        found = self.read(path) if self._exists(path, replaced_by or path) else None
        if found is None:
            self._require_tree()
            return
        if found != expected:
            raise ChangedError(path)
        self._require_closed(path)
        self._files.remove(path)
        if replaced_by is not None and not self._exists(replaced_by, path):
            self.write(path, None, expected)
            raise ChangedError(replaced_by)

    def _exists(self, path: str, other: str) -> bool:
        """Where the two names could open one file, only a listing tells. Listing a folder for each copy is slow."""
        if fold(path) == fold(other):
            return self.listings().has(path)
        try:
            self._files.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def listings(self) -> Listings:
        return Listings(self._files.names, self._files.stat)

    def read(self, path: str) -> bytes | None:
        """None if there is no such file."""
        try:
            if self._files.stat(path).kind is not Kind.FILE:
                raise OSError(errno.EINVAL, "it is not an ordinary file", path)
            return _unless_held(lambda: self._files.read(path))
        except FileNotFoundError:
            self._require_tree()
            return None

    def make_folders(self, folder: str) -> None:
        made = ""
        for name in filter(None, folder.split("/")):
            made = join(made, name)
            try:
                if self._files.stat(made).kind is not Kind.FOLDER:
                    raise NotADirectoryError(errno.ENOTDIR, "it is a file or a link, not a folder", made)
            except FileNotFoundError:
                self._files.make_folder(made)

    def _require(self, path: str, expected: bytes | None) -> None:
        try:
            found = self._files.read(path)
        except FileNotFoundError:
            found = None
        if found != expected:
            raise ChangedError(path)
        if found is not None:
            self._require_closed(path)

    def _require_closed(self, path: str) -> None:
        if self._files.is_open_for_writing(path):
            raise OpenError(path)

    def _require_tree(self) -> None:
        try:
            self._files.stat(MARKER)
        except FileNotFoundError:
            raise OSError(errno.ENOTCONN, "the drive is offline", MARKER) from None
