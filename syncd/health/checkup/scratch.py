"""A folder in the tree for trials. It lies in `.syncd/`, where no release's daemon looks for notes."""

import os
import time
from contextlib import suppress

from resolver.tree_files import STATE
from syncd.data.tree.files import Files
from syncd.data.tree.paths import join

# A sync client or a virus scanner may still have a file open, and FUSE hides one such under another name.
_RESTS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


class Scratch:
    def __init__(self, files: Files, machine: str) -> None:
        self._files, self._prefix = files, f"trial-{machine[:8]}-"
        self.folder = join(STATE, self._prefix + os.urandom(4).hex())

    def path(self, name: str) -> str:
        return join(self.folder, name)

    def make(self) -> None:
        self._files.make_folder(self.folder)

    def remove(self) -> None:
        """With any that a killed trial left. Another machine's may be in use."""
        for rest in _RESTS:
            try:
                return self._remove_all()
            except TimeoutError:
                raise
            except OSError:
                time.sleep(rest)
        return self._remove_all()

    def _remove_all(self) -> None:
        for folder in (
            join(STATE, name) for name in self._files.names(STATE) if name.startswith(self._prefix)
        ):
            for name in self._files.names(folder):
                with suppress(FileNotFoundError):
                    self._files.remove(join(folder, name))
            self._files.remove_folder(folder)
