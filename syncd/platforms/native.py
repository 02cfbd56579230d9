"""Paths, pipes and locks as agents use them on this system. Every hook loads this, so it imports next to nothing."""

import os
import stat
import sys

WINDOWS = sys.platform == "win32"
_JUNCTION = 0xA0000003  # The tag of its reparse point. A cloud placeholder has another.


def is_link(path: str) -> bool:
    """A junction is one too, although Python calls it a folder. It is the link that needs no Developer Mode."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def may_stick() -> bool:
    """Whether a path may lead to a FUSE daemon. Not even a killed process ends while a thread waits for one."""
    try:
        with open("/proc/self/mounts", "rb") as file:
            kinds = {line.split(b" ")[2].partition(b".")[0] for line in file}
    except (OSError, IndexError):
        return True
    return not kinds.isdisjoint((b"fuse", b"fuseblk", b"virtiofs", b"9p"))


def path_of(path: str) -> str:
    """A path that an agent or its shell gave, in this system's terms and with forward slashes."""
    if not WINDOWS:
        return path
    from syncd.platforms.windows_paths import plain

    return plain(path)


def opened(path: str) -> str:
    """The file that an absolute path opens, as far as its spelling tells."""
    if not WINDOWS:
        return path
    from syncd.platforms.windows_paths import without_aliases

    return without_aliases(path)


def piped_text(data: bytes) -> str:
    """Hermes 0.19 writes to a hook in the system's code page, which on Windows is seldom UTF-8."""
    try:
        return data.decode().removeprefix("\ufeff")
    except UnicodeError:
        import locale

        text = data.decode(locale.getencoding() if WINDOWS else "utf-8", "replace")
        return text.removeprefix("\ufeff")


def try_lock(descriptor: int) -> bool:
    """Takes the kind of lock that Hermes takes."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
