"""Carries out plans. The order is what makes a crash at any step harmless.

Both sides are in the history before anything changes, a note that loses has its copy before it is replaced, and
a copy goes only once the note has been read back. Any other loser gets its file last, so a refused write leaves none.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from resolver.conflict_names import note_key, original_path
from resolver.facts import File
from resolver.plans import Plan
from resolver.receipts import receipts
from resolver.records import GONE, Origin, Outcome, Resolution, Sighting
from resolver.tree_files import STATE
from syncd.clock import Clock
from syncd.data.drives.client import Client, Rewrite
from syncd.data.journal.records import Journal
from syncd.data.store.database import Database
from syncd.data.store.history import History, Role
from syncd.data.tree.files import Files
from syncd.data.tree.safe_write import ChangedError, SafeWriter
from syncd.engine.intents import Intents
from syncd.engine.observer import Observer

log = logging.getLogger(__name__)


@dataclass
class Applier:
    files: Files
    writer: SafeWriter
    clock: Clock
    db: Database
    history: History
    journal: Journal
    intents: Intents
    observer: Observer
    client: Client

    def carry_out(self, plans: Sequence[Plan], *, patient: bool) -> list[OSError | None]:
        """For each plan, why it failed. A failure loses nothing."""
        for plan in plans:
            for text in (*plan.keep, *([] if plan.data is None else [plan.data])):
                self.history.keep(text)
            self.intents.announce(plan)
        self.db.commit()
        errors: list[OSError | None] = []
        for plan in plans:
            try:
                self._apply(plan, patient)
                errors.append(None)
            except OSError as error:
                errors.append(error)
        self.db.commit()
        return errors

    def _apply(self, plan: Plan, patient: bool) -> None:
        path = plan.note.path if plan.note else plan.path
        expected = self.history.text(plan.note.version) if plan.note else None
        try:
            if plan.note and plan.note.version and self.writer.read(path) != expected:
                raise ChangedError(path)
            for name, data in plan.create:
                if data == expected:
                    self.create(name, data)
            if plan.data is not None:
                self.write(path, expected, plan.data, plan.sighting, patient=patient)
            for name, data in plan.create:
                if data != expected:
                    self.create(name, data)
        except OSError as error:
            with suppress(OSError):
                if isinstance(error, ChangedError) or self.writer.read(path) == expected:
                    self.intents.withdraw(plan.path)
            raise
        self.intents.withdraw(plan.path)
        self._record(plan, path)
        for file in plan.remove:
            self.remove(file, path if plan.note or plan.data is not None else None)
            if original_path(file.path) is None and note_key(file.path) != plan.path:
                moved = Sighting(file.path, self.clock.now(), GONE, Origin.HERE, file.state, exact=True)
                self.journal.add(replace(moved, moved=plan.path, by_syncd=True))

    def _record(self, plan: Plan, path: str) -> None:
        known = {
            signed.record.id
            for signed in self.journal.about(plan.path)
            if isinstance(signed.record, Resolution)
        }
        note = self.history.entry(path)
        for decision in plan.decisions:
            if note and plan.data is not None and decision.outcome in (Outcome.MERGED, Outcome.RETIRED):
                # The one write took in more copies than its sighting can name, or some that changed nothing.
                decision = replace(decision, into=note.state if plan.decisions[1:] else None)
            if decision.id not in known:
                self.journal.add(decision)
            log.info("%s: %s. %s", plan.path, decision.outcome, decision.reason)

    def write(
        self, path: str, expected: bytes | None, data: bytes, sighting: Sighting, *, patient: bool
    ) -> None:
        """Replace a note whose text is in the history, and record that."""
        entry = self.history.entry(path)
        if wait := self.client.wait_before_writing(entry, len(data)) if entry else 0.0:
            if patient:
                raise ChangedError(path)
            self.clock.sleep(wait)
        self.observer.wrote(path, data, self.writer.write(path, expected, data), sighting)

    def create(self, path: str, data: bytes) -> None:
        """Write a file that is named by its content, unless another machine already has."""
        if not self.client.can_reach(path):
            self.observer.scanner.doubt(path)  # It was only passed over.
        elif self.writer.read(path) != data:
            stat = self.writer.write(path, None, data)
            if not path.startswith(f"{STATE}/"):
                self.observer.wrote(path, data, stat, None)

    def remove(self, file: File, replaced_by: str | None) -> None:
        if file.out_of_reach:
            self.observer.pass_over(file.path)
            return
        data = self.history.text(file.version)
        if data is None:
            raise ChangedError(file.path)
        with suppress(FileNotFoundError):
            self.writer.remove(file.path, data, replaced_by=replaced_by)
        self.observer.removed(file.path)

    def rewrite_for_the_drive(self) -> None:
        """Write again, as they are, the files that the drive shows wrongly or would not upload."""
        for rewrite in self.client.take_rewrites():
            entry = rewrite.entry
            current, data = self.history.entry(entry.path), self.history.text(entry.version)
            if current is None or current.state != entry.state or data is None:
                continue
            try:
                self._rewrite(rewrite, data)
            except OSError as error:
                log.warning("%s: it could not be written again (%s).", entry.path, error.strerror or error)
                self.client.rewrite_failed(rewrite)

    def _rewrite(self, rewrite: Rewrite, data: bytes) -> None:
        entry, shown, cause = rewrite
        if self.files.stat(entry.path) != shown:
            self.observer.scanner.doubt(entry.path)
            return
        key, state = note_key(entry.path), entry.state
        sighting = Sighting(
            key, self.clock.now(), state, Origin.HERE, state, exact=True, by_syncd=True, receipts=receipts()
        )
        if entry.role is not Role.COPY:
            self.intents.announce_rewrite(sighting)
            self.db.commit()
        try:
            stat = self.writer.write(entry.path, data if shown.size else b"", data)
        except OSError as error:
            if isinstance(error, ChangedError) or self.files.stat(entry.path) == shown:
                self.intents.withdraw(key)
            raise
        self.intents.withdraw(key)
        self.observer.wrote(entry.path, data, stat, None if stat == entry.stat else sighting)
        log.info("%s: written again, as %s.", entry.path, cause)
