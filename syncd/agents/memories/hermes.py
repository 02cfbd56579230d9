"""Keeps one of Hermes's two memory files in step with its note in the lane, both ways.

Hermes keeps its real folder: it takes a failed read for an empty memory, and saves that with its next entry.
"""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from resolver import secrets
from resolver.budgets import HERMES_DELIMITER
from resolver.conflict_names import made_by_syncd, note_key
from resolver.encoding import decode
from resolver.merging import Choice, merge
from resolver.records import Alert, Sighting, State, version_of
from syncd.actions import human
from syncd.agents import traces
from syncd.agents.memories import lane
from syncd.agents.memories.brought import Brought
from syncd.data.tree.safe_write import ChangedError
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.home.folder import Home, read_json, write_private
from syncd.platforms import native

_HOOK_WAIT = 3.0  # For the hook that follows a write.
_COPY_WAIT = 600.0  # For a conflict to be merged, during which the note lacks one side's entries.
_LOCK_WAIT = 0.5
_WIPE = 2  # So many entries, all gone at once, look like an accident.


class _Agreed(NamedTuple):
    """What the file and the note last had in common."""

    base: str = ""  # Its version, in Hermes's own form.
    file: str = ""  # The version of the file's very bytes.


class Pair:
    def __init__(self, home: Home, file: str, path: str) -> None:
        self._home, self.file, self.path = home, file, path
        self._fact = f"hermes {json.dumps([file, path])}"
        self._name, self._brought = os.path.basename(file), Brought(file, path)

    def reconcile(self, engine: Engine) -> list[Alert]:
        """Returns what keeps the two apart."""
        try:
            return self._reconcile(engine)
        except ChangedError:
            return []
        except (OSError, SyncdError) as error:
            return [lane.failure(engine, self.path, error)]

    def _reconcile(self, engine: Engine) -> list[Alert]:
        agreed = _Agreed(*engine.db.fact(self._fact).split())
        self._bring_again(engine, is_new=not agreed.file)
        stored, note = self._read(), lane.believed(engine, self.path)
        base = (engine.history.text(agreed.base) or b"").decode()
        ours = base if stored is None else _canonical(stored, self.file)
        if note is None and base and ours == base:
            return [lane.trouble(engine, self.path, "memory-folder", _GONE)]
        theirs = base if note is None else _canonical(note, self.path)
        version = version_of(stored or b"")
        if ours == theirs and (stored is not None or not ours):
            self._agree(engine, agreed, ours, version)
            return []
        known = {finding.id for finding in secrets.find(f"{base}\n{theirs}")}
        if findings := secrets.find(ours, engine.rules.allowed | known):
            return lane.leaks(engine, self.path, self.file, findings, "that file is not being shared")
        signer = self._signer(agreed.file, version)
        if self._should_wait(engine, unsigned=ours != base and signer is None):
            return []
        self._keep(engine, stored or b"")
        engine.db.commit()
        result = self._combined(engine, base, ours, theirs, version, signed=signer is not None)
        if result != theirs or (note is None and result):
            self._put(engine, note, result, signer, first=not agreed.file)
        # The note now holds all that the file did, even if Hermes changes that before it can be replaced.
        agreed = self._agree(engine, agreed, ours, version)
        if result.encode() != stored:
            self._replace(stored, result.encode())
            self._agree(engine, agreed, result, version_of(result.encode()))
        return []

    def _bring_again(self, engine: Engine, *, is_new: bool) -> None:
        """Put back in the note the entries from before `connect` that a rollback took."""
        self._brought.load(engine, [self._name] if is_new else [], lambda name: self.path)
        first = self._brought.versions.get(self._name)
        if not (first and (takings := self._brought.rollbacks(engine, self._name, self.path))):
            return
        if self._should_wait(engine, unsigned=False):
            raise ChangedError(self.path)
        note = lane.believed(engine, self.path)
        held = _canonical(note or b"", self.path)
        taken = set[str]().union(*(taking.lines for taking in takings))
        brought = entries((engine.history.text(first) or b"").decode())
        wanted = (entry for entry in brought if taken.intersection(map(str.strip, entry.splitlines())))
        whole = _join(HERMES_DELIMITER.join([held, *wanted]))
        if whole != held:
            self._put(engine, note, whole, None, first=True)
        self._brought.answer(engine, (taking.rollback for taking in takings))
        engine.db.commit()

    def _combined(
        self, engine: Engine, base: str, ours: str, theirs: str, version: str, *, signed: bool
    ) -> str:
        """What both the file, `ours` at this `version`, and the note are to hold."""
        old = entries(base)
        if not signed and len(old) >= _WIPE and set(old).isdisjoint(entries(ours)):
            result = _join(theirs + HERMES_DELIMITER + ours)
            engine.alerts.add(
                lane.trouble(engine, self.path, "memory-folder", self._wiped(len(old), version))
            )
            return result
        # At first the base is empty, so all that either side holds is an addition.
        merged = merge(base, theirs, ours, path=self.path, format="hermes")
        result = _join(merged.settle(Choice.OURS))
        if not merged.clean:
            lane.open_conflict(engine, self.path, _join(merged.settle(Choice.THEIRS)).encode())
        return result

    def _put(self, engine: Engine, note: bytes | None, text: str, signer: str | None, *, first: bool) -> None:
        author = "" if signer is None else "hermes"
        by_syncd = first and not author
        human.put(engine, self.path, note, text.encode(), author, subagent=signer or "", by_syncd=by_syncd)

    def _should_wait(self, engine: Engine, unsigned: bool) -> bool:
        if not engine.patient:
            return False
        now, copies = engine.clock.now(), engine.inventory.copies.get(note_key(self.path), {})
        return (
            not lane.may_write_now(engine)
            or engine.observer.scanner.in_doubt(self.path)
            or any(
                0 <= now - copy.seen < _COPY_WAIT and not made_by_syncd(copy.path) for copy in copies.values()
            )
            or (unsigned and 0 <= now - os.stat(self.file).st_mtime < _HOOK_WAIT)
        )

    def _signer(self, start: str, end: str) -> str | None:
        """The subagent, or "" for Hermes itself, if hooked calls made the whole change. Otherwise None."""
        at, subagents = start, set()
        for step in filter(None, map(read_json, traces.left(self._home, traces.STEPS))):
            if step["name"] == self._name and step["before"] == at:
                at = step["after"]
                subagents.add(step["subagent"])
        if at != end or not subagents:
            return None
        return subagents.pop() if len(subagents) == 1 else ""

    def _agree(self, engine: Engine, last: _Agreed, text: str, file: str) -> _Agreed:
        # Kept each time, since the history prunes a version that no note holds.
        agreed = _Agreed(self._keep(engine, text.encode()), file)
        if agreed != last:
            self._brought.shared(engine, self._name, agreed.base)
            engine.db.set_fact(self._fact, " ".join(agreed))
            engine.db.commit()
            for trace in traces.left(self._home, traces.STEPS):
                step = read_json(trace)
                if step and step["name"] == self._name and step["before"] != file:
                    os.unlink(trace)
        return agreed

    def _keep(self, engine: Engine, data: bytes) -> str:
        version = version_of(data)
        if not engine.history.has(version):
            engine.history.keep(data, version)
            # A purge finds a note's versions by their sightings.
            if secrets.find(decode(data) or ""):
                sighting = Sighting(
                    note_key(self.path), engine.clock.now(), State(version, 0), copy=self.file
                )
                engine.journal.add(sighting, private=True)
        return version

    def _read(self) -> bytes | None:
        """None if it is missing. Hermes never removes it, so that is a new installation and not an edit."""
        try:
            with open(self.file, "rb") as source:
                return source.read()
        except FileNotFoundError:
            return None

    def _replace(self, expected: bytes | None, data: bytes) -> None:
        # The lock is never held over the drive's I/O, which could hang, and Hermes with it.
        with suppress(FileExistsError):
            os.mkdir(os.path.dirname(self.file), 0o700)
        with _locked(self.file):
            if self._read() != expected:
                raise ChangedError(self.file)
            write_private(os.path.realpath(self.file), data)

    def _wiped(self, count: int, version: str) -> str:
        return (
            f"{self.file} lost all its {count} entries at once (version {version[:10]}) and no hook saw it, "
            "so they were put back. To clear Hermes's memory, empty this note instead."
        )


_GONE = (
    "This note is gone, and Hermes has kept its memory. Put the note back with `syncd restore`, "
    "or make an empty one to clear that memory."
)


def entries(text: str) -> list[str]:
    found = re.split(r"(?m)^[ \t]*§[ \t]*$", text.replace("\r\n", "\n"))
    return list(dict.fromkeys(filter(None, map(str.strip, found))))


def _join(text: str) -> str:
    """The only form that Hermes will edit: it refuses a file with blank lines around a delimiter."""
    return HERMES_DELIMITER.join(entries(text))


def _canonical(data: bytes, where: str) -> str:
    text = decode(data)
    if text is None:
        raise SyncdError("it is not text", path=where, remedy="Correct it, or put back an earlier version.")
    return _join(text)


@contextmanager
def _locked(file: str) -> Iterator[None]:
    """Hermes's own lock. `filelock` may remove the lock's file, which would let two writers in."""
    with open(f"{file}.lock", "a+b") as lock:
        deadline = time.monotonic() + _LOCK_WAIT
        while not native.try_lock(lock.fileno()):
            if time.monotonic() > deadline:
                raise ChangedError(file)
            time.sleep(0.02)
        yield
