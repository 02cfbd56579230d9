"""A second process that writes the index during a long first scan, while the first reads the next notes.

Nothing depends on it: if it fails, the index is compared with the history, and filled the usual way.
"""

import gc
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from queue import Queue
from threading import Thread

from resolver.contract import Contract
from syncd.data.search.index import Index, Note

_MOST_WAITING = 4  # Batches, of a few megabytes each.


class Helper:
    def __init__(self, index: Index) -> None:
        command, nowhere = [sys.executable, "-P", "-m", __name__, index.path], subprocess.DEVNULL
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere)
        self._waiting = Queue[bytes](_MOST_WAITING)
        self._feeder = Thread(target=self._feed, daemon=True)
        self._feeder.start()

    def update(self, notes: Sequence[Note], removed: Sequence[str], contract: Contract) -> None:
        self._waiting.put(pickle.dumps((notes, removed, contract)))

    def close(self) -> None:
        """Returns once it has written all that it was given."""
        self._waiting.put(b"")
        self._feeder.join()
        self._process.communicate()

    @property
    def has_succeeded(self) -> bool:
        return self._process.returncode == 0

    def _feed(self) -> None:
        assert self._process.stdin
        while batch := self._waiting.get():
            with suppress(OSError):
                self._process.stdin.write(batch)
                self._process.stdin.flush()


def _serve(path: str) -> None:
    gc.set_threshold(20_000)
    with closing(Index(path)) as index, open(sys.stdin.fileno(), "rb") as batches:
        while batches.peek(1):
            index.update(*pickle.load(batches))
    # It has replaced a damaged index, and the earlier notes went with that.
    sys.exit(index.generation > 1)


if __name__ == "__main__":
    _serve(sys.argv[1])
