"""The tree on a real file system."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from resolver.tree_files import FILE_LIMIT
from syncd import platforms
from syncd.data.tree.direct_read import read_directly
from syncd.data.tree.files import Cache, Drive, HeldError, Kind, Stat
from syncd.data.tree.paths import name_fault

# A folder's times say nothing that its listing does not.
_FOLDER = Stat(Kind.FOLDER, 0, 0, 0)
_JUNCTION = Stat(Kind.SPECIAL, 0, 0, 0)


def _stat(found: os.stat_result) -> Stat:
    mode = found.st_mode
    if stat.S_ISDIR(mode):
        return _JUNCTION if platforms.system.is_junction(found) else _FOLDER
    kind = Kind.FILE if stat.S_ISREG(mode) else Kind.SPECIAL
    return Stat(kind, found.st_size, found.st_mtime_ns, platforms.system.change_time(found))


def _raise_if_held(error: OSError, path: str) -> None:
    if platforms.system.is_held(error):
        raise HeldError(path) from error


@contextmanager
def _naming(path: str) -> Iterator[None]:
    """A call on a descriptor names no file. On Windows a failed download would then pass for a closed pipe."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or path
        raise


class LocalFiles:
    def __init__(self, root: str, drive: Drive = Drive.OTHER) -> None:
        self.root, self.drive = root, drive
        self._prefix = os.path.join(root, "")

    def _full(self, path: str) -> str:
        """Never a name that would open something other than it says."""
        if fault := name_fault(path):
            raise OSError(errno.EINVAL, fault, path)
        if "~" in path:
            folder = self.root
            for name in path.split("/"):
                if platforms.system.is_short_name(folder, name):
                    raise OSError(errno.EINVAL, f"{name} is the short form of another name", path)
                folder = os.path.join(folder, name)
        return self._prefix + path

    def entries(self, folder: str) -> dict[str, Stat]:
        found = {}
        with os.scandir(self._full(folder)) as listing:
            for entry in listing:
                try:
                    found[entry.name] = _stat(entry.stat(follow_symlinks=False))
                except FileNotFoundError:
                    continue
                except OSError as error:
                    if error.errno == errno.ENOTCONN:
                        raise
                    # It is there. Reading it will say what is wrong, and its siblings need not wait.
                    is_folder = entry.is_dir(follow_symlinks=False)
                    found[entry.name] = _FOLDER if is_folder else Stat(Kind.FILE, 0, 0, 0)
        return found

    def names(self, folder: str) -> list[str]:
        return os.listdir(self._full(folder))

    def stat(self, path: str) -> Stat:
        return _stat(os.lstat(self._full(path)))

    def read(self, path: str) -> bytes:
        full = self._full(path)
        if self.drive is Drive.SEADRIVE and platforms.system.attribute(full, "user.seafile-mtime"):
            return read_directly(full)
        try:
            handle = platforms.system.open_to_read(full)
        except OSError as error:
            _raise_if_held(error, path)
            raise
        try:
            found = os.fstat(handle)
            if not stat.S_ISREG(found.st_mode):
                raise OSError(errno.EINVAL, "it is not an ordinary file", path)
            if found.st_size > FILE_LIMIT:
                raise OSError(errno.EFBIG, f"it is over {FILE_LIMIT >> 20} MiB", path)
            parts = []
            with _naming(path):
                while part := os.read(handle, max(found.st_size, 65536)):
                    parts.append(part)
            return b"".join(parts)
        finally:
            os.close(handle)

    def read_many(self, paths: Sequence[str]) -> list[bytes | OSError]:
        results: list[bytes | OSError] = []
        for path in paths:
            try:
                results.append(self.read(path))
            except OSError as error:
                results.append(error)
        return results

    def cache(self, path: str) -> Cache | None:
        if self.drive is not Drive.SEADRIVE:
            return None
        full = self._full(path)
        mtime = platforms.system.attribute(full, "user.seafile-mtime")
        size = mtime and platforms.system.attribute(full, "user.seafile-size")
        if not (mtime and size):
            return None
        uploaded = platforms.system.attribute(full, "user.uploaded") or b""
        try:
            return Cache(int(size.rstrip(b"\0")), int(mtime.rstrip(b"\0")), uploaded.startswith(b"true"))
        except ValueError:
            return None

    def is_downloaded(self, path: str) -> bool:
        if self.drive is Drive.SEADRIVE:
            return self.cache(path) is not None
        return not platforms.system.is_placeholder(self._full(path))

    def is_open_for_writing(self, path: str) -> bool:
        return platforms.system.is_open_for_writing(self._full(path))

    def create(self, path: str, data: bytes, like: str | None = None) -> None:
        system, full = platforms.system, self._full(path)
        # Without modes it has its folder's access. Made read-only, it could not be removed if the replace failed.
        model = os.stat(self._full(like)) if like is not None and system.has_modes else None
        mode = 0o666 if model is None else stat.S_IMODE(model.st_mode)
        with _naming(path), open(full, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            system.flush(file.fileno())
            made = os.fstat(file.fileno())
        if model is not None:
            system.copy_access(model, made, full)

    def replace(self, source: str, target: str) -> None:
        try:
            os.replace(self._full(source), self._full(target))
        except OSError as error:
            _raise_if_held(error, target)
            raise

    def remove(self, path: str) -> None:
        try:
            os.unlink(self._full(path))
        except OSError as error:
            _raise_if_held(error, path)
            raise

    def make_folder(self, path: str) -> None:
        try:
            os.mkdir(self._full(path))
        except FileExistsError:
            if not os.path.isdir(self._full(path)):
                raise

    def remove_folder(self, path: str) -> None:
        os.rmdir(self._full(path))
