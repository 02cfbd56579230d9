"""Keeps the search index, and the alerts that follow from a note's text, in step with the history."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from resolver import secrets
from resolver.budgets import over_budget
from resolver.conflict_names import note_key
from resolver.encoding import decode
from resolver.records import Alert, AlertKind, short_id
from syncd.clock import Clock
from syncd.data.search.app_folders import is_apps_own
from syncd.data.search.projects import refresh_projects
from syncd.data.store.database import Database
from syncd.data.store.history import Entry, History, Role
from syncd.data.tree.paths import split
from syncd.engine.alerts import Alerts
from syncd.engine.inventory import Inventory
from syncd.engine.rules import Rules

if TYPE_CHECKING:
    from syncd.data.search.helper import Helper
    from syncd.data.search.index import Index

_BATCH, _BATCH_BYTES = 1000, 3 * 1024 * 1024
_WORTH_HELP = 1500  # Notes.
_COPIES = "copies "


class _Change(NamedTuple):
    """What is None is taken from the history."""

    version: str
    data: bytes | None = None
    mtime_ns: int | None = None


@dataclass
class Indexer:
    index: Index | None
    clock: Clock
    db: Database
    history: History
    inventory: Inventory
    rules: Rules
    alerts: Alerts

    def __post_init__(self) -> None:
        self._changed: dict[str, _Change | None] = {}
        self._compared = 0  # The index's generation then.
        self._helper: Helper | None = None
        self._bulk: ExitStack | None = None
        self._allowed, self._budgets = self.rules.allowed, self.rules.budgets

    def changed(self, entry: Entry, data: bytes | None) -> None:
        if entry.role is not Role.NOTE or not entry.version:
            self.removed(entry.path)
        elif data is not None:
            self._changed[entry.path] = _Change(entry.version, data, entry.stat.mtime_ns)

    def removed(self, path: str) -> None:
        self._changed[path] = None

    def compare(self) -> None:
        """Find what a crash, or the loss of the index, has left out of it."""
        if self.index is None or self._compared == self.index.generation:
            return
        indexed = self.index.versions()
        self._compared = self.index.generation
        for path, version in self.history.current().items():
            if indexed.pop(self._shown(path), None) != version:
                self._changed.setdefault(path, _Change(version))
        self._changed |= {path: None for path in indexed if path not in self._changed}
        holders = self.alerts.holders(_COPIES)
        self._hold_for_copies([*self.inventory.copies, *(holder.removeprefix(_COPIES) for holder in holders)])

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        """A long scan then gets a helper, and commits seldom. The caller keeps the work lock, and writes no note."""
        try:
            with ExitStack() as self._bulk:
                yield
        finally:
            if has_failed := self._helper and not self._helper.has_succeeded:
                self._compared = 0
            self._bulk = self._helper = None
        if has_failed:
            self.compare()

    def expect(self, count: int) -> None:
        """This many files are still to be read."""
        if self.index and self._bulk and count >= _WORTH_HELP and not self._helper:
            from syncd.data.search.helper import Helper

            with suppress(OSError):
                self._helper = self._bulk.enter_context(closing(Helper(self.index)))
                self._bulk.enter_context(self.db.committing_seldom())

    def read_projects(self, tree: str, folders: Sequence[str]) -> None:
        """Index the handoffs in the configured folders outside the tree."""
        if self.index:
            rules = self.rules
            refresh_projects(self.index, folders, rules.contract, tree=tree, allowed=rules.allowed)

    def update(self, online: bool) -> None:
        if self._allowed != self.rules.allowed:
            self._allowed = self.rules.allowed
            for alert in self.alerts.open():
                if alert.kind == AlertKind.SECRET and (entry := self.history.entry(alert.path)):
                    self._changed.setdefault(entry.path, _Change(entry.version))
            self._hold_for_copies(self.inventory.copies)
            if self._compared:
                self._compared = 0  # A name may now be shown otherwise.
                self.compare()
        if self._budgets != self.rules.budgets:
            self._budgets = self.rules.budgets
            for entry in filter(None, map(self.history.entry, self._budgets)):
                self._changed.setdefault(entry.path, _Change(entry.version))
        while self._changed:
            batch = dict(self._next_batch())
            notes = list(self._read(batch))
            self._hold_for_copies(batch)
            self.db.commit()
            if self.index:
                kept = {path for path, _, _, _ in notes}
                gone = {name for path in batch if path not in kept for name in (path, self._shown(path))}
                writer = self._helper or self.index
                writer.update(notes, sorted(gone - kept), self.rules.contract)
            for path in batch:
                del self._changed[path]
        if self.index and not self._helper:
            self.index.classify(self.rules.contract)
            self.index.mark(online)
            if 0 < self._compared != self.index.generation:
                self.compare()
                self.update(online)

    def _next_batch(self) -> Iterator[tuple[str, _Change | None]]:
        size = 0
        for path, change in islice(self._changed.items(), _BATCH):
            yield path, change
            if change and (size := size + len(change.data or b"")) > _BATCH_BYTES:
                return

    def _read(self, batch: dict[str, _Change | None]) -> Iterator[tuple[str, str, str, float]]:
        holders = self.alerts.holders("text ")
        for path, change in batch.items():
            alerts: list[Alert] = []
            if change:
                version, data, mtime_ns = change
                if mtime_ns is None:
                    mtime_ns = entry.stat.mtime_ns if (entry := self.history.entry(path)) else 0
                text = decode((self.history.text(version) or b"") if data is None else data)
                findings = secrets.find(text, self._allowed) if text else []
                alerts, shown = self._alerts_for(path, version, text, findings), self._shown(path)
                alerts += self._alerts_for_name(path, version) if shown != path else []
                masked = secrets.mask(text, findings) if text and findings else text or ""
                yield shown, version, masked, mtime_ns / 1e9
            if alerts or f"text {path}" in holders:
                self.alerts.hold(f"text {path}", alerts)

    def _shown(self, path: str) -> str:
        """The name that the index knows a note by."""
        return secrets.mask_path(path, self._allowed)

    def _alerts_for_name(self, path: str, version: str) -> Iterator[Alert]:
        for finding in secrets.find_in_path(path, self._allowed):
            id = short_id("secret", path, finding.id)
            message = (
                f"Its name holds what looks like a secret ({finding.kind}). Rename it, and revoke the secret. "
                f"If it is none, run `syncd secrets allow {id}`."
            )
            yield Alert(path, self.clock.now(), id, AlertKind.SECRET, message, version=version)

    def _hold_for_copies(self, paths: Iterable[str]) -> None:
        """Secrets that only a note's copies hold. The id is the note's, so a merge raises no second alert."""
        holders = self.alerts.holders(_COPIES)
        for key in set(map(note_key, paths)) if holders or self.inventory.copies else ():
            found = [
                (copy, finding) for copy in self.inventory.copies_of(key) for finding in self._findings(copy)
            ]
            note = self.inventory.note(key) if found else None
            known = {finding.id for finding in self._findings(note)} if note else set()
            alerts = [
                self._secret(
                    note.path if note else key, copy.version, finding, f" of {split(copy.path).name}"
                )
                for copy, finding in found
                if finding.id not in known
            ]
            if alerts or _COPIES + key in holders:
                self.alerts.hold(_COPIES + key, alerts[:20])

    def _findings(self, entry: Entry) -> list[secrets.Finding]:
        return secrets.find(decode(self.history.text(entry.version) or b"") or "", self._allowed)

    def _secret(self, path: str, version: str, finding: secrets.Finding, where: str = "") -> Alert:
        id = short_id("secret", path, finding.id)
        message = (
            f"Line {finding.line}{where} holds what looks like a secret ({finding.kind}). Take it out and revoke "
            f"it, then run `syncd secrets purge PATH`. If it is none, run `syncd secrets allow {id}`."
        )
        return Alert(path, self.clock.now(), id, AlertKind.SECRET, message, version=version)

    def _alerts_for(
        self, path: str, version: str, text: str | None, findings: list[secrets.Finding]
    ) -> list[Alert]:
        now = self.clock.now()
        if text is None:
            return [
                Alert(
                    path,
                    now,
                    short_id("binary", path),
                    AlertKind.SKIPPED,
                    "It is not text, so it is not searched.",
                )
            ]
        alerts = [self._secret(path, version, finding) for finding in findings[:20]]
        excess = over_budget(path, text, self.rules.contract.format_of(path), self._budgets.get(path))
        if excess and not is_apps_own(path):
            alerts.append(Alert(path, now, short_id("over-budget", path), AlertKind.OVER_BUDGET, excess))
        return alerts
