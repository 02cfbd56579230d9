"""Keeps a folder of an agent's own in step with one in its lane, both ways and file by file.

The agent goes on reading real files, so it works with the drive away.
"""

import json
import os
import posixpath
import stat
from contextlib import suppress

from resolver import secrets
from resolver.conflict_names import in_conflict_copy, note_key
from resolver.encoding import decode
from resolver.records import Alert, AlertKind, version_of
from resolver.sides import Merger
from syncd.actions import human
from syncd.agents.memories import lane
from syncd.agents.memories.brought import Brought, holds
from syncd.agents.memories.mirror import SETTLE, notes_in
from syncd.agents.witness import look
from syncd.data.tree.paths import is_plain
from syncd.data.tree.safe_write import ChangedError
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.home.folder import write_private

WIPE = 2  # So many files, all gone at once, look like an accident.
_PAGE = 200

Listing = dict[str, os.stat_result]


class Twin:
    def __init__(self, source: str, target: str) -> None:
        self.source, self.target = source, target
        self._fact = f"twin {json.dumps([source, target])}"
        self.agreed: dict[str, str] = {}  # The version that each file and its note last had in common.
        # The files that need no new look until their stamp changes, each with what keeps it on this machine.
        self._settled: dict[str, tuple[object, list[Alert]]] = {}
        self._room = 0
        self._brought = Brought(source, target)

    def reconcile(self, engine: Engine) -> list[Alert]:
        """Returns what keeps the two apart."""
        self.agreed, self._room = json.loads(engine.db.fact(self._fact) or "{}"), engine.client.timing.burst
        try:
            files = self.files() if os.path.exists(self.source) else None
        except FileNotFoundError:
            return []  # Something went while it was being listed.
        except OSError as error:
            return [lane.failure(engine, self.target, error)]
        self._brought.load(engine, files or (), self.path_of)
        alerts, waiting = [], set()
        for name in self._brought.versions:
            try:
                self._bring_again(engine, name)
            except ChangedError:
                waiting.add(name)
            except (OSError, SyncdError) as error:
                waiting.add(name)
                alerts.append(lane.failure(engine, self.path_of(name), error))
        notes = self._notes(engine)
        for name in self.lost(files):
            del self.agreed[name]  # So it comes back, and is not taken for deleted.
            engine.db.set_fact(self._fact, json.dumps(self.agreed))
        files = files or {}
        if self.is_wiped(notes) and files.keys() & self.agreed.keys():
            message = (
                f"All the notes here are gone, and {self.source} has kept them. Put them back with "
                "`syncd rollback`, or delete them there too."
            )
            return [lane.trouble(engine, self.target, AlertKind.MEMORY_FOLDER, message)]
        for name in sorted({*files, *notes, *self.agreed} - waiting):
            alerts += self._tend(engine, name, files.get(name), notes.get(name, ""))
        return alerts

    # What differs between kinds of folder.

    def files(self) -> Listing:
        return notes_in(self.source)

    def is_wanted(self, name: str) -> bool:
        return name.lower().endswith(".md") and not any(part.startswith(".") for part in name.split("/"))

    def path_of(self, name: str) -> str:
        return f"{self.target}/{name}"

    def name_of(self, path: str) -> str:
        return path.removeprefix(f"{self.target}/")

    def file_of(self, name: str) -> str | None:
        """None if the way there is through a link, which may lead to a key."""
        file = os.path.join(os.path.realpath(self.source), *name.split("/"))
        return file if os.path.normcase(os.path.realpath(file)) == os.path.normcase(file) else None

    def lost(self, files: Listing | None) -> list[str]:
        """The files that went with a new installation, and not by anyone's wish."""
        return list(self.agreed) if files is None or (not files and len(self.agreed) >= WIPE) else []

    def is_wiped(self, notes: dict[str, str]) -> bool:
        return not notes and len(self.agreed) >= WIPE

    def objections(self, engine: Engine, name: str, base: str, version: str) -> list[Alert] | None:
        """None if the note's new version may reach the agent."""
        return None

    def sending(self, engine: Engine, name: str, version: str) -> None:
        """A version from the agent's own file is about to stand in the tree. "" is its deletion."""

    def replaced(self, engine: Engine, name: str, version: str) -> None:
        """The file and the note have both moved on from this version."""

    def mode_for(self, data: bytes) -> int:
        return 0o600

    # One file.

    def _tend(self, engine: Engine, name: str, status: os.stat_result | None, version: str) -> list[Alert]:
        stamp = (status and (status.st_size, status.st_mtime_ns), version, engine.rules.allowed)
        last, alerts = self._settled.get(name, (None, []))
        is_fresh = status and 0 <= engine.clock.now() - status.st_mtime < SETTLE
        if stamp == last or (engine.patient and is_fresh):
            return alerts
        self._settled.pop(name, None)
        try:
            alerts = self._reconcile(engine, name)
        except ChangedError:
            return []
        except (OSError, SyncdError) as error:
            return [lane.failure(engine, self.path_of(name), error)]
        stays = any(alert.kind in (AlertKind.SECRET, AlertKind.SKIPPED) for alert in alerts)
        if status and not is_fresh and (stays or self._is_in_step(name, version)):
            self._settled[name] = stamp, alerts
        return alerts

    def _reconcile(self, engine: Engine, name: str) -> list[Alert]:
        path, file = self.path_of(name), self.file_of(name)
        if file is None or not self.is_wanted(name) or not engine.rules.contract.includes(path):
            return []
        if (seen := look(file)) is None:
            raise SyncdError("it cannot be read whole", path=file)
        ours, theirs, base = seen.data, lane.believed(engine, path), self.agreed.get(name, "")
        if ours == theirs:
            if ours is not None and not base:
                self.sending(engine, name, _version(ours))
            self._agree(engine, name, ours)
            return []
        changed_here, changed_there = _version(ours) != base, _version(theirs) != base
        if (alerts := self._held_back(engine, name, file, ours, theirs, base)) is not None:
            return alerts
        if not (changed_here and changed_there):
            result = ours if changed_here else theirs
        elif ours is None or theirs is None:
            result = theirs if ours is None else ours  # An edit outlives a deletion.
        elif (result := self._merged(engine, name, base, ours, theirs)) is None:
            self.sending(engine, name, _version(ours))
            lane.open_conflict(engine, path, ours)
            self._agree(engine, name, ours)
            return []
        if result is None and changed_here:
            self._brought.forget(engine, name)  # The agent itself has let it go.
        if result != theirs:
            self._room -= 1
            self.sending(engine, name, _version(result))
            human.put(engine, path, theirs, result, "", by_syncd=True)
        # The note now holds all that the file did, even if the agent changes that before it can be replaced.
        self._agree(engine, name, ours)
        if result != ours:
            self._replace(file, ours, result)
            self._agree(engine, name, result)
        return []

    def _held_back(
        self, engine: Engine, name: str, file: str, ours: bytes | None, theirs: bytes | None, base: str
    ) -> list[Alert] | None:
        """None if the change may be carried now. Otherwise the alerts, if any, that say why not."""
        path, changed_here, changed_there = (
            self.path_of(name),
            _version(ours) != base,
            _version(theirs) != base,
        )
        if changed_here and (alerts := self._reasons_to_stay(engine, name, file, ours or b"")):
            return alerts
        if _is_unsettled(engine, path):
            return []
        if changed_there:
            if decode(theirs or b"") is None:
                raise SyncdError("it is not text", path=path, remedy="Put back an earlier version.")
            if (objections := self.objections(engine, name, base, _version(theirs))) is not None:
                return objections
        if changed_here and engine.patient and self._room <= 0:
            return []
        return None

    def _bring_again(self, engine: Engine, name: str) -> None:
        """Put back in the note what a rollback took of the file's text from before `connect`."""
        path = self.path_of(name)
        if not (rollbacks := [taking.rollback for taking in self._brought.rollbacks(engine, name, path)]):
            return
        if _is_unsettled(engine, path) or (engine.patient and self._room <= 0):
            raise ChangedError(path)
        note, base, file = lane.believed(engine, path), self.agreed.get(name, ""), self.file_of(name)
        seen, first = look(file) if file else None, engine.history.text(self._brought.versions[name])
        if note is None:
            # A change that the agent has made since outlives the deletion by itself.
            is_unchanged = seen is not None and _version(seen.data) == base
            result = (first or engine.history.text(rollbacks[-1].before)) if is_unchanged else None
        elif first is None or holds(note, first):
            result = None
        elif _version(note) != base and self.objections(engine, name, base, _version(note)) is not None:
            return  # The agent's file stays as it is, and a merge would vouch for the note.
        elif (result := self._merged(engine, name, "", first, note)) is None:
            lane.open_conflict(engine, path, first)
        if result is not None:
            self._room -= 1
            self.sending(engine, name, _version(result))
            human.put(engine, path, note, result, "", by_syncd=True)
        self._brought.answer(engine, rollbacks)
        engine.db.commit()

    def _is_in_step(self, name: str, version: str) -> bool:
        file = self.file_of(name)
        seen = look(file) if file and version and self.agreed.get(name) == version else None
        return seen is not None and _version(seen.data) == version

    def _reasons_to_stay(self, engine: Engine, name: str, file: str, data: bytes) -> list[Alert]:
        text, allowed = decode(data), engine.rules.allowed
        path = secrets.mask_path(self.path_of(name), allowed)
        if text is None:
            return [
                lane.trouble(engine, path, AlertKind.SKIPPED, f"{file} is not text, so it is not shared.")
            ]
        findings = secrets.find_in_path(name, allowed) or secrets.find(text, allowed)
        return lane.leaks(
            engine, path, secrets.mask_path(file, allowed), findings, "that file is not being shared"
        )

    def _merged(self, engine: Engine, name: str, base: str, ours: bytes, theirs: bytes) -> bytes | None:
        path = f"{self.target}/{name}"
        merger = Merger(path, engine.rules.contract.format_of(path), lambda target: True)
        # Two indexes that grew apart are two lists of additions.
        start = b"" if posixpath.basename(name) == "MEMORY.md" else None
        merged = merger.merge(engine.history.text(base) if base else start, theirs, ours)
        return merger.encode(merged.text, theirs, ours) if merged and merged.clean else None

    def _agree(self, engine: Engine, name: str, data: bytes | None) -> None:
        before, version = self.agreed.get(name, ""), "" if data is None else engine.history.keep(data)
        self._brought.shared(engine, name, version)
        if version != before:
            self.agreed = {key: agreed for key, agreed in {**self.agreed, name: version}.items() if agreed}
            self.replaced(engine, name, before)
            engine.db.set_fact(self._fact, json.dumps(self.agreed))
        engine.db.commit()

    def _replace(self, file: str, expected: bytes | None, data: bytes | None) -> None:
        if (seen := look(file)) is None or seen.data != expected:
            raise ChangedError(file)
        if data is not None:
            mode = self.mode_for(data) if expected is None else stat.S_IMODE(os.stat(file).st_mode)
            os.makedirs(os.path.dirname(file), exist_ok=True)
            write_private(file, data)
            os.chmod(file, mode)
            return
        os.unlink(file)
        top = os.path.join(os.path.realpath(self.source), "")
        with suppress(OSError):
            while (file := os.path.dirname(file)).startswith(top):
                os.rmdir(file)

    def _notes(self, engine: Engine) -> dict[str, str]:
        """The version of each note under the target, by its file's name."""
        found, prefix = {}, f"{self.target}/"
        page = [prefix]
        while page and page[-1].startswith(prefix):
            page = engine.history.paths_after(page[-1], _PAGE)
            for path in (path for path in page if path.startswith(prefix) and not in_conflict_copy(path)):
                name, entry = self.name_of(path), engine.history.entry(path)
                if entry and is_plain(name) and self.path_of(name) == path and self.is_wanted(name):
                    found[name] = entry.version
        return found


def _is_unsettled(engine: Engine, path: str) -> bool:
    """Until a conflict is settled the note lacks one side, which may be this agent's."""
    has_copies = bool(engine.inventory.copies.get(note_key(path)))
    return has_copies or (engine.patient and engine.observer.scanner.in_doubt(path))


def _version(data: bytes | None) -> str:
    return "" if data is None else version_of(data)
