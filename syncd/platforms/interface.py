"""What syncd asks of an operating system, with the answers of a plain Unix."""

import os
import sys
import time

from resolver.light import Callable, Sequence, suppress
from syncd.platforms.mounts import Mount, MountChanges

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO, TypeVar

    _Result = TypeVar("_Result")
# Opening must not follow a link out of the tree, wait on a pipe, or translate line ends.
READ_FLAGS = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
# Virus scanners, indexers and sync clients open a file for a moment after each change.
RESTS = (0.002, 0.01, 0.03, 0.06, 0.1, 0.2, 0.4, 0.4, 0.4, 0.4)


class System:
    service_manager = "systemd"
    has_placeholders = False  # Cloud folders are real folders, whose files download when they are read.
    has_modes = True  # A file's mode says who may read it.
    forbids_names = False  # Some names cannot be used, or open another file. See `name_fault`.
    watches_each_folder = True  # A watcher hears nothing from a folder that it has not been told of.
    tells_touch_from_write = True  # A change of only a file's times or mode makes no event of a write.
    connect_seconds = 2.0  # Enough for a host on this network to accept a connection, or to refuse it.
    end_of_input = "Ctrl-D"
    # Where the person lets a program into folders and onto the local network, if the system asks.
    folder_consent = ""
    network_consent = ""

    # Drives.

    def mount_of(self, path: str) -> Mount:
        """It does not touch the mount."""
        return Mount("", "unknown")

    def mount_changes(self, path: str) -> MountChanges:
        return MountChanges()

    def seadrive_roots(self) -> list[str]:
        """The folders that SeaDrive serves on this computer."""
        return []

    def seadrive_root(self, path: str) -> str | None:
        """The one of those that holds this real path, which need not exist."""
        return root_of(path, self.seadrive_roots())

    def allow_downloads(self) -> None:
        """From now on, a placeholder that this process reads is fetched."""

    def is_placeholder(self, path: str) -> bool:
        """Whether reading it would download it, from any cloud service. Asking does not."""
        return False

    def attribute(self, path: str, name: str) -> bytes | None:
        """An extended attribute."""
        return None

    # Names and files.

    def name_fault(self, name: str) -> str:
        """Why a file or folder of this name cannot be used here, or ""."""
        return ""

    def is_short_name(self, folder: str, name: str) -> bool:
        """Whether it is a second name, made by the system, of something that the folder lists otherwise."""
        return False

    def is_junction(self, found: os.stat_result) -> bool:
        """Whether what `lstat` calls a folder leads elsewhere."""
        return False

    def change_time(self, found: os.stat_result) -> int:
        """In nanoseconds. 0 unless every write moves it, and no download does."""
        return found.st_ctime_ns

    def open_to_read(self, path: str) -> int:
        return os.open(path, READ_FLAGS)

    def flush(self, handle: int) -> None:
        """What was written will outlast a power cut."""
        os.fsync(handle)

    def copy_access(self, model: os.stat_result, made: os.stat_result, path: str) -> None:
        """Give a new file the owner and mode of the one that it will replace, as far as the drive allows."""
        if sys.platform != "win32" and (made.st_uid, made.st_gid) != (model.st_uid, model.st_gid):
            with suppress(OSError):
                os.chown(path, model.st_uid, model.st_gid)
        if made.st_mode != model.st_mode:
            with suppress(OSError):
                os.chmod(path, model.st_mode & 0o7777)

    def is_open_for_writing(self, path: str) -> bool:
        """By any program. False where the system cannot tell."""
        return False

    def is_held(self, error: OSError) -> bool:
        """Whether a call failed only because another program has the file open."""
        return False

    def patiently(self, act: "Callable[[], _Result]") -> "_Result":
        """Try for two seconds while the file is held. Not for a note, which its holder may be changing."""
        for rest in RESTS:
            try:
                return act()
            except OSError as error:
                if not self.is_held(error):
                    raise
            time.sleep(rest)
        return act()

    def require_movable(self, path: str) -> None:
        """Raises what a rename would, if the file is there and is held."""

    # The person's session.

    def release_memory(self) -> None:
        """Hand freed memory back to the system, where its allocator would keep it."""

    def user_id(self) -> int:
        if sys.platform != "win32":
            return os.getuid()
        return 0

    def is_terminal(self, stream: "TextIO") -> bool:
        """Whether a person can be at its other end."""
        return stream.isatty()

    def is_broken_pipe(self, error: OSError) -> bool:
        return isinstance(error, BrokenPipeError)

    def refuses_local_network(self, addresses: Sequence[str]) -> bool:
        """Whether the system keeps this process off the networks where it has these addresses."""
        return False

    def has_desktop(self) -> bool:
        import shutil

        session = any(map(os.environ.get, ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY")))
        return session and shutil.which("notify-send") is not None

    def notification(self, title: str, body: str) -> list[str]:
        """The command that shows one. It is run with both texts in SYNCD_TITLE and SYNCD_BODY too."""
        import html

        # notify-send reads C escapes in the body, and the desktop then reads markup.
        escaped = html.escape(body, quote=False).replace("\\", "\\\\")
        return ["notify-send", "--app-name=syncd", "--", title, escaped]


def root_of(path: str, roots: Sequence[str]) -> str | None:
    """The innermost of the folders that holds the path, or is it."""
    place = os.path.normcase(os.path.join(path, ""))
    above = [root for root in roots if place.startswith(os.path.normcase(os.path.join(root, "")))]
    return max(above, key=len, default=None)
