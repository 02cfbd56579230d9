"""The files that an agent had before it was connected, and the rollbacks that have taken their text from the tree.

To the tree, bringing a file was a change like any other, so a rollback takes it back. But the agent had it all along.
A rollback's record and its notes arrive in either order, so each is looked for after the other.
"""

import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

from resolver.budgets import HERMES_DELIMITER
from resolver.conflict_names import note_key
from resolver.encoding import decode
from resolver.timeline import TAKING_BACK, Change, changes_of
from syncd.engine.core import Engine


class Taking(NamedTuple):
    rollback: Change
    lines: set[str]  # Of the file's first text.


class Brought:
    """Those of one twin, or one of Hermes's files."""

    def __init__(self, source: str, target: str) -> None:
        self._fact, self._answered_fact = (
            f"{kind} {json.dumps([source, target])}" for kind in ("brought", "answered")
        )
        self.versions: dict[str, str] = {}  # By the file's name. "" until it has been shared.
        self._answered: list[str] = []  # The rollbacks' changes that need nothing more.
        self._clear_at: dict[str, int] = {}  # The journal's serial when a note last had no other.

    def load(self, engine: Engine, names: Iterable[str], path_of: Callable[[str], str]) -> None:
        """`names` are the files that are there now."""
        if not engine.db.fact(self._fact):
            engine.db.set_fact(self._fact, json.dumps(dict.fromkeys(names, "")))
        self.versions = json.loads(engine.db.fact(self._fact) or "{}")
        self._answered = json.loads(engine.db.fact(self._answered_fact) or "[]")
        if not engine.db.fact(self._answered_fact):
            earlier = (change for name in self.versions for change in _changes(engine, path_of(name)))
            self.answer(engine, filter(_is_rollback, earlier))

    def shared(self, engine: Engine, name: str, version: str) -> None:
        if version and self.versions.get(name) == "":
            self.versions[name] = version
            engine.db.set_fact(self._fact, json.dumps(self.versions))

    def forget(self, engine: Engine, name: str) -> None:
        if self.versions.pop(name, None) is not None:
            engine.db.set_fact(self._fact, json.dumps(self.versions))

    def rollbacks(self, engine: Engine, name: str, path: str) -> list[Taking]:
        """Those that took some of the file's first text, have reached the note here, and are not yet answered."""
        serial, clear_at = engine.journal.serial(), self._clear_at.get(name)
        if not self.versions[name] or clear_at == serial:
            return []
        is_quiet = clear_at is not None and not engine.journal.about_after(note_key(path), clear_at)
        changes = [] if is_quiet else _changes(engine, path)
        taking = {
            index: Taking(change, lines)
            for index, change in enumerate(changes)
            if _is_rollback(change) and change.id not in self._answered
            if (lines := _taken(engine, self.versions[name], change, changes[:index]))
        }
        if not taking:
            self._clear_at[name] = serial
            return []
        entry = engine.history.entry(path)
        version = entry.version if entry else ""
        return [taking[index] for index in taking if _has_arrived(version, changes, index)]

    def answer(self, engine: Engine, rollbacks: Iterable[Change]) -> None:
        self._answered += [change.id for change in rollbacks]
        engine.db.set_fact(self._answered_fact, json.dumps(self._answered))


def holds(data: bytes, part: bytes) -> bool:
    return _lines(part) <= _lines(data)


def _changes(engine: Engine, path: str) -> list[Change]:
    return changes_of(engine.journal.about(note_key(path), -1), with_first=True)


def _is_rollback(change: Change) -> bool:
    return change.sighting.subagent == TAKING_BACK


def _taken(engine: Engine, first: str, rollback: Change, earlier: list[Change]) -> set[str]:
    """All, if it deleted the note or went back to before they came. Otherwise those that had stood ever since."""
    versions = [change.after for change in earlier]
    texts = [_lines(engine.history.text(version)) for version in versions]
    brought, before, after = (
        _lines(engine.history.text(version)) for version in (first, rollback.before, rollback.after)
    )
    came = next((at for at, lines in enumerate(texts) if brought <= lines), None)
    if not rollback.after or rollback.after in versions[: came or 0]:
        return brought or {""}  # An empty file is brought again too.
    # Neither a version that this machine never read, nor an earlier rollback's, shows a line let go.
    later = [] if came is None else zip(earlier[came:], texts[came:], strict=True)
    since = (lines for change, lines in later if lines and not _is_rollback(change))
    return brought.intersection(before, *since) - after


def _has_arrived(version: str, changes: list[Change], index: int) -> bool:
    older = {changes[index].before, *(change.after for change in changes[:index])}
    return version not in older or any(change.after == version for change in changes[index:])


def _lines(data: bytes | None) -> set[str]:
    return {line.strip() for line in (decode(data or b"") or "").splitlines()} - {
        "",
        HERMES_DELIMITER.strip(),
    }
