"""Works out what is behind a tree's path, and so how to reach it."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from resolver.tree_files import MARKER
from syncd import platforms
from syncd.data.tree.files import Drive, Files, Medium
from syncd.data.tree.local import LocalFiles
from syncd.data.tree.time_limit import LimitedFiles, Workers
from syncd.home.config import DriveSettings


class Access(NamedTuple):
    root: str
    drive: Drive
    medium: Medium

    @property
    def on_disk(self) -> bool:
        return self.medium is Medium.DISK

    def open(self, workers: Workers) -> Files:
        files = LocalFiles(self.root, self.drive)
        return files if self.on_disk else LimitedFiles(files, workers)


def access_to(root: str, settings: DriveSettings, workers: Workers) -> Access:
    """The answer can change once the drive is mounted."""
    system = platforms.system
    system.allow_downloads()
    mount = system.mount_of(root)
    # Where the tree is not there, a drive may yet be mounted over the disk.
    on_disk = mount.is_disk and os.path.exists(os.path.join(root, MARKER))
    medium = Medium.DISK if on_disk else Medium.MOUNT if mount.point and not mount.is_disk else Medium.UNKNOWN
    seadrive = Drive.PLACEHOLDERS if system.has_placeholders else Drive.SEADRIVE
    if settings.client != "auto":
        return Access(root, seadrive if settings.client == "seadrive" else Drive(settings.client), medium)
    with suppress(TimeoutError):
        # With no table of mounts, it is the folder that is asked, and that may hang.
        ask = partial(system.seadrive_root, root)
        if ask() if mount.point else workers.call(access_to, ask):
            return Access(root, seadrive, medium)
        if _under_syncthing(root) if on_disk else workers.call("", lambda: _under_syncthing(root)):
            return Access(root, Drive.SYNCTHING, medium)
    return Access(root, Drive.OTHER, medium)


def _under_syncthing(root: str) -> bool:
    return any(os.path.exists(folder / ".stfolder") for folder in (Path(root), *Path(root).parents))
