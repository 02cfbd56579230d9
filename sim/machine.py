"""One simulated computer, and the ways in which agents and people write on it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from sim.daemon import ModelDaemon
from sim.drives.disk import Disk, File
from sim.files import ModelFiles
from sim.keepers import Keeper
from sim.ledger import Ledger, Lines, Write, change, is_text, marks
from syncd.data.tree import paths
from syncd.data.tree.files import Drive
from syncd.home.spool import Snapshot, WriteReport

HUMAN = "human"
LANES = {"claude": "claude", "codex": "codex", "hermes": "hermes", "wiki": HUMAN}
SHARED_LANE = "ShadowMind Memory"

Revise = Callable[[list[str]], list[str]]


class Style(Enum):
    REPLACE = "replace"  # By temp file and rename.
    IN_PLACE = "in place"
    APPEND = "append"  # Where the edit only adds to the end; otherwise in place.


@dataclass(frozen=True)
class Buffer:
    """A note as a writer read it."""

    path: str
    data: bytes
    past: frozenset[int]
    cut: bool = False


def owner(path: str) -> str | None:
    return LANES.get(path.partition("/")[0])


class ModelMachine:
    """By default a write is by the lane's owner, and hooked unless that is the human."""

    def __init__(self, disk: Disk, ledger: Ledger, keeper: Callable[[Disk, ModelFiles], Keeper]) -> None:
        self.name = disk.name
        self.disk = disk
        self.files = ModelFiles(disk, ledger)
        self.keeper = keeper(disk, self.files)
        self.exposure: list[tuple[float, Lines]] = []  # From when its daemon could have read which lines.
        self.earlier: dict[str, bytes] = {}  # What each note held before its last change here.
        self.vanished: set[str] = set()  # The notes that have really been gone here.
        self._held: dict[str, bytes] = {}
        self._written: set[str] = set()  # The paths whose last change was made here.
        self._ledger = ledger
        disk.on_change = self._changed
        disk.on_touch = lambda path: self.keeper.changed(path, False)
        self.keeper.on_state = self.files.on_return = self.expose

    def text(self, path: str) -> str:
        return self.disk.files[path].data.decode()

    def open(self, path: str) -> Buffer:
        path = self.disk.listed(path)
        if path not in self.disk.files:
            self.disk.stat("")
            return Buffer(path, b"", frozenset())
        data = self.disk.read(path)
        return Buffer(path, data, self.disk.files[path].past, cut=data != self.disk.files[path].data)

    def append(self, path: str, line: str, *, by: str = "", hooked: bool = True) -> None:
        self.save(self.open(path), lambda lines: [*lines, line], by=by, hooked=hooked)

    def change(self, path: str, old: str, new: str | None, *, by: str = "", hooked: bool = True) -> None:
        """Replace the line `old`, or delete it if `new` is None."""

        def revise(lines: list[str]) -> list[str]:
            at = lines.index(old)
            return lines[:at] + ([] if new is None else [new]) + lines[at + 1 :]

        self.save(self.open(path), revise, by=by, hooked=hooked)

    def undo(self, path: str, *, by: str = "", hooked: bool = True) -> None:
        """Deliberately put back what the note held before its last change."""
        self.save(self.open(path), lambda _: self.earlier[path].decode().splitlines(), by=by, hooked=hooked)

    def save(
        self,
        buffer: Buffer,
        revise: Revise,
        *,
        by: str = "",
        hooked: bool = True,
        style: Style = Style.REPLACE,
        looked: Snapshot | None = None,
    ) -> None:
        """Write a revision of `buffer`, whatever has happened to the note since it was read.

        `looked` is what the hook saw, if it let the write pass a while ago and the agent then waited for permission.
        """
        path = buffer.path
        if hooked and not looked and (by or owner(path)) != HUMAN and self.keeper.installed:
            buffer = self._past_the_hook(buffer)
        lines = revise(buffer.data.decode().splitlines())
        data = "".join(f"{line}\n" for line in lines).encode()
        if data == buffer.data:
            return
        old, before = self.disk.files.get(path), looked or self.snapshot(path)
        synced = (len(old.data), int(old.mtime)) if old and path not in self._written else None
        self.disk.make_folders(paths.split(path).folder)
        if style is Style.APPEND and old and data.startswith(buffer.data):
            file = self.disk.append(path, data[len(buffer.data) :])
        else:
            file = self.disk.write(path, data, in_place=style is not Style.REPLACE)
        if buffer.cut or b"\0" in file.data or not file.data.strip():
            self._ledger.damaged.add(path)
        self._ledger.fragments |= marks(file.data) - marks(data) | marks(buffer.data)
        write = self._write(buffer, marks(data), by, hooked)
        self._tell(write, f"edits {path}: {change(write.added, write.removed)}")
        self._ledger.record(write, file, old)
        if self.files.drive is not Drive.SYNCTHING and synced == (len(file.data), int(file.mtime)):
            self._ledger.contested.add(path)  # SeaDrive overlooks it.
        self._report(write, path, before)

    def _past_the_hook(self, buffer: Buffer) -> Buffer:
        """A hook cures a stale size, and sends an agent that has not seen all of the note back to read it again."""
        path, disk = buffer.path, self.disk
        if isinstance(self.keeper, ModelDaemon) and path in disk.files:
            whole = disk.files[path]
            if disk.stat(path).size != len(whole.data):
                if not disk.stat(path).size:
                    raise OSError("the hook refuses")
                disk.write(path, whole.data).past = whole.past
            if buffer.data != whole.data:
                return self.open(path)
        return buffer

    def delete(self, path: str, *, by: str = "", hooked: bool = True) -> None:
        buffer, before = self.open(path), self.snapshot(path)
        whole = Buffer(path, self.disk.files[path].data, buffer.past)
        self.disk.remove(path)
        write = self._write(whole, frozenset(), by, hooked, unlinks=True)
        self._tell(write, f"deletes {path}")
        self._ledger.record(write, None, None)
        self._report(write, path, before)

    def rename(self, path: str, target: str, *, by: str = "") -> None:
        """With `mv` or a file manager, which no hook reads."""
        buffer = self.open(path)
        self.disk.rename(path, target)
        write = self._write(buffer, marks(buffer.data), by, hooked=False, unlinks=True)
        self._tell(write, f"renames {path} to {target}")
        self._ledger.record(write, None, None)
        self._ledger.renames.append((path, target))
        if buffer.cut or path in self._ledger.damaged:
            self._ledger.damaged.add(target)

    def expose(self) -> None:
        """Note what a daemon could read from now on."""
        lines: Lines = frozenset()
        if self._watched:
            lines = lines.union(*(marks(self.disk.visible(path)) for path in self._held))
        if not self.exposure or self.exposure[-1][1] != lines:
            self.exposure.append((self.disk.timeline.now, lines))

    def interrupt(self) -> None:
        """A call has failed, and the daemon tries again a second later."""
        self.exposure.append((self.disk.timeline.now, frozenset()))
        self.disk.timeline.after(1.0, self.expose)

    @property
    def _watched(self) -> bool:
        return self.keeper.up and self.disk.running and not (self.files.hung or self.files.in_hung_read)

    def _changed(self, path: str, local: bool) -> None:
        if is_text(path):
            (self._written.add if local else self._written.discard)(path)
            file: File | None = self.disk.files.get(path)
            old = self._held.pop(path, None)
            if file:
                self._held[path] = file.data
                if old is not None and old != file.data:
                    self.earlier[path] = old
                if self.disk.stat(path).size != len(file.data):
                    self._ledger.contested.add(path)
            else:
                self.earlier.pop(path, None)
                self.vanished.add(path)
            self.expose()
        self.keeper.changed(path, local)

    def _write(self, buffer: Buffer, after: Lines, by: str, hooked: bool, unlinks: bool = False) -> Write:
        agent = by or owner(buffer.path) or "claude"
        id, before = len(self._ledger.writes), marks(buffer.data)
        return Write(
            id,
            self.disk.timeline.now,
            self.name,
            agent,
            buffer.path,
            after - before,
            before - after,
            buffer.past | {id},
            hooked and agent != HUMAN and self.keeper.installed,
            agent != HUMAN and owner(buffer.path) not in (None, agent),
            unlinks,
        )

    def _tell(self, write: Write, what: str) -> None:
        notes = ["hooked"] * write.hooked + ["trespass"] * write.trespass
        who = f"{write.agent} ({', '.join(notes)})" if notes else write.agent
        self.disk.timeline.tell(self.name, f"{who} {what}")

    def snapshot(self, path: str) -> Snapshot | None:
        return (
            Snapshot(self.disk.read_whole(path), self.disk.stat(path).mtime_ns, self.disk.now())
            if path in self.disk.files
            else None
        )

    def _report(self, write: Write, path: str, before: Snapshot | None) -> None:
        if write.hooked:
            after, now = self.snapshot(path), self.disk.now()
            self.files.last_read |= {side.data: self.disk.timeline.now for side in (before, after) if side}
            self.keeper.report(WriteReport(path, write.agent, before, after, now, informed=True))
