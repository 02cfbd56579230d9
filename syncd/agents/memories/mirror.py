"""A one-way copy of a folder's notes into the tree. The folder is never written, and nobody is the author."""

import json
import os
import stat
from collections.abc import Callable, Iterator

from resolver import secrets
from resolver.conflict_names import in_conflict_copy
from resolver.encoding import decode, encode_like
from resolver.records import version_of
from resolver.sides import Merger
from resolver.tree_files import is_encodable, is_ignored
from syncd.actions import human
from syncd.agents.memories import lane
from syncd.agents.witness import look
from syncd.data.tree.safe_write import ChangedError
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.platforms import native

# Codex truncates a file and writes it in place, so a fresh one may be half there.
SETTLE = 2.0


def notes_in(folder: str, wanted: Callable[[str], bool] = lambda name: True) -> dict[str, os.stat_result]:
    """The markdown files under `folder`, by relative name. No link is followed: it may lead to a key."""
    return {name: status for name, status in _walk(folder, "") if wanted(name)}


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        name = prefix + entry.name
        if entry.name.startswith(".") or is_ignored(name) or in_conflict_copy(name) or not is_encodable(name):
            continue
        if entry.is_dir(follow_symlinks=False) and not native.is_link(entry.path):
            yield from _walk(entry.path, f"{name}/")
        elif name.lower().endswith(".md") and stat.S_ISREG(
            (status := entry.stat(follow_symlinks=False)).st_mode
        ):
            yield name, status


def _must_wait(engine: Engine, changes: int, status: os.stat_result | None) -> bool:
    """Whether this pass has carried enough, or the file may still be being written."""
    if changes >= engine.client.timing.burst:
        return True
    return status is not None and 0 <= engine.clock.now() - status.st_mtime < SETTLE


class Mirror:
    def __init__(self, source: str, target: str) -> None:
        self.source, self.target = source, target
        self._fact = f"mirror {json.dumps([source, target])}"
        self._done: dict[str, tuple[int, int]] = {}

    def copy(self, engine: Engine, notes: dict[str, os.stat_result], *, removing: bool) -> int:
        """Carry over what has changed in `notes` since it was last carried. Returns how many."""
        carried: dict[str, str] = json.loads(engine.db.fact(self._fact) or "{}")
        changes = 0
        for name in [*notes, *(sorted(carried.keys() - notes.keys()) if removing else ())]:
            status, path = notes.get(name), f"{self.target}/{name}"
            stamp = (status.st_size, status.st_mtime_ns) if status else (-1, 0)
            if self._done.get(name) == stamp or not engine.rules.contract.includes(path):
                continue
            if engine.patient and _must_wait(engine, changes, status):
                continue
            file, before, alerts = os.path.join(self.source, name), carried.get(name), []
            try:
                if status is None:
                    self._remove(engine, path, carried[name])
                    del carried[name]
                elif (seen := look(file)) is None:
                    raise SyncdError("it cannot be read whole", path=file)
                elif seen.data and (text := decode(seen.data)):
                    findings = secrets.find(text, engine.rules.allowed)
                    masked = secrets.mask(text, findings)
                    data = encode_like(masked, seen.data) or masked.encode()
                    alerts = lane.leaks(engine, path, file, findings, "it is masked in this copy")
                    if version_of(data) != before:
                        self._carry(engine, path, data, before)
                        carried[name] = engine.history.keep(data)
                # A file with a secret is read again, as the person may say that it is none.
                if not alerts:
                    self._done[name] = stamp
            except ChangedError:
                continue
            except (OSError, SyncdError) as error:
                alerts.append(lane.failure(engine, path, error))
            engine.alerts.hold(f"mirror {path}", alerts)
            if carried.get(name) != before:
                changes += 1
                engine.db.set_fact(self._fact, json.dumps(carried))
            engine.db.commit()
        return changes

    @staticmethod
    def _remove(engine: Engine, path: str, version: str) -> None:
        """A copy that someone has edited is theirs now."""
        current = lane.believed(engine, path)
        if current is not None and version_of(current) == version:
            human.put(engine, path, current, None, "", by_syncd=True)

    @staticmethod
    def _carry(engine: Engine, path: str, data: bytes, last: str | None) -> None:
        current = lane.believed(engine, path)
        if current is not None and version_of(current) not in (last, version_of(data)):
            merger = Merger(path, engine.rules.contract.format_of(path), lambda target: True)
            merged = merger.merge(engine.history.text(last) if last else None, current, data)
            joined = merger.encode(merged.text, current, data) if merged and merged.clean else None
            if joined is None:
                lane.open_conflict(engine, path, data)
                return
            data = joined
        human.put(engine, path, current, data, "", by_syncd=True)
