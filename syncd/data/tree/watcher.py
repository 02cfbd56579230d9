"""File system events. They are hints: they make a look sooner, and tell a local write from an arrival."""

import os
import re
import threading
import time
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer

from resolver.conflict_names import original_name
from resolver.records import Origin
from resolver.tree_files import TEMP_PREFIX
from syncd import platforms
from syncd.data.tree.files import Drive
from syncd.data.tree.paths import split

# Without a filter, each of our own reads would make two events.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
# Syncthing and Nextcloud download to such a name, then rename.
_DOWNLOAD = re.compile(r"(?s)(\.syncthing\.|~syncthing~).*\.tmp|\..*\.~[0-9a-f]+")
# Syncthing sets a download's time after the rename, within this many seconds.
_FINISHING = 1.0


def _is_download(path: str) -> bool:
    return _DOWNLOAD.fullmatch(split(path).name) is not None


def origins(drive: Drive, source: str, target: str, *, deleted: bool) -> dict[str, Origin]:
    """What one event says of each path in it. `target` is "" unless it is a move."""
    paths = [path for path in (source, target) if path]
    if drive is Drive.SEADRIVE or split(source).name.startswith(TEMP_PREFIX):
        return dict.fromkeys(paths, Origin.HERE)
    if any(map(_is_download, paths)):
        return dict.fromkeys(paths, Origin.ARRIVED)
    # Other clients' downloads look like local writes, and so do Syncthing's deletions and conflict copies.
    is_unclear = deleted or (target and original_name(split(target).name))
    if drive is not Drive.SYNCTHING or is_unclear:
        return dict.fromkeys(paths, Origin.UNKNOWN)
    return dict.fromkeys(paths, Origin.HERE)


class Watcher(events.FileSystemEventHandler):
    """Raises OSError if the system's watches have run out."""

    def __init__(self, root: str, drive: Drive, wake: Callable[[], None]) -> None:
        self._prefix, self._drive, self._wake = os.path.join(root, ""), drive, wake
        self._heard: dict[str, tuple[Origin, float]] = {}
        self._arrivals: dict[str, float] = {}
        self._lock = threading.Lock()
        self.deaf = False  # Events were lost, or the root has gone.
        self._observer = Observer()
        try:
            self._observer.schedule(self, root, recursive=True, event_filter=_WANTED)
            self._observer.start()
        except OSError:
            self._observer.stop()
            raise

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        source, target = self._relative(event.src_path), self._relative(event.dest_path)
        if isinstance(event, events.EventsLostEvent) or not (source or target):
            self.deaf = True
        else:
            now = time.time()
            heard = origins(self._drive, source, target, deleted=event.event_type == "deleted")
            if not platforms.system.tells_touch_from_write:
                self._doubt_writes_after_arrivals(heard, event, now)
            with self._lock:
                self._heard |= {path: (origin, now) for path, origin in heard.items()}
        self._wake()

    def _doubt_writes_after_arrivals(
        self, heard: dict[str, Origin], event: events.FileSystemEvent, now: float
    ) -> None:
        """Such an event may be the client finishing its download, or a program's save."""
        self._arrivals = {path: at for path, at in self._arrivals.items() if now - at < _FINISHING}
        for path, origin in heard.items():
            if origin is Origin.ARRIVED:
                self._arrivals[path] = now
            elif event.event_type == "modified" and path in self._arrivals:
                heard[path] = Origin.UNKNOWN

    def _relative(self, path: str | bytes) -> str:
        path = os.fsdecode(path)
        return path[len(self._prefix) :].replace(os.sep, "/") if path.startswith(self._prefix) else ""

    def take(self) -> dict[str, tuple[Origin, float]]:
        """The latest event for each path since the last call."""
        with self._lock:
            heard, self._heard = self._heard, {}
        return heard

    def close(self) -> None:
        self._observer.stop()
        self._observer.join(5)
