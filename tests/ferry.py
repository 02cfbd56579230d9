"""The least drive that a test can stall at will. It carries changes, and knows no conflicts."""

import os
import threading
from contextlib import contextmanager, suppress

from resolver.tree_files import is_ignored


class Ferry:
    def __init__(self, trees):
        self.stalled = set()  # Trees that neither send nor receive.
        self.ignored = set()  # Paths that are not carried.
        self._trees, self._server, self._agreed = trees, {}, {tree: {} for tree in trees}
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def carry(self):
        with self._lock:
            for tree in self._trees * 2:
                # Asked tree by tree, so that a stall also holds for the round that is under way.
                if tree in self.stalled:
                    continue
                # A file may go while it is listed; the next round sees that.
                with suppress(FileNotFoundError):
                    self._exchange(tree)

    def paused(self):
        """Nothing is carried inside this."""
        return self._lock

    @contextmanager
    def unmounted(self, tree):
        with self._lock:
            self.stalled = {tree}
            away = tree.rename(tree.with_name("unmounted"))
        yield
        away.rename(tree)
        self.stalled = set()

    def _exchange(self, tree):
        agreed = self._agreed[tree]
        files = {file.relative_to(tree).as_posix(): file for file in tree.rglob("*") if file.is_file()}
        here = {
            path: (file.read_bytes(), file.stat().st_mtime_ns)
            for path, file in files.items()
            if not is_ignored(file.name) and file.suffix != ".tmp"
        }
        for path in (here.keys() | self._server.keys()) - self.ignored:
            if here.get(path) != agreed.get(path):
                self._server[path] = here.get(path)
            elif here.get(path) != self._server[path]:
                download(tree / path, self._server[path])
            agreed[path] = self._server[path]

    def _run(self):
        while not self._stop.wait(0.2):
            self.carry()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *raised):
        self._stop.set()
        self._thread.join()


def download(file, content):
    if content is None:
        file.unlink()
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    temporary = file.with_name(f".syncthing.{file.name}.tmp")
    temporary.write_bytes(content[0])
    os.utime(temporary, ns=(content[1], content[1]))
    temporary.replace(file)
