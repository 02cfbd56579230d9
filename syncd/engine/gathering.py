"""Gathers the facts about a note from the store."""

from collections.abc import Collection
from dataclasses import dataclass

from resolver.conflict_names import note_key
from resolver.facts import Books, File, NoteFacts
from resolver.lineage import is_straight
from resolver.lines import Lines, lines_of
from resolver.records import Record, Sighting, Signed
from resolver.review.books import is_owing
from resolver.review.verdict import Topic
from resolver.turns import Pace
from syncd.data.drives.client import Client
from syncd.data.journal.records import RECENT_RECORDS, Journal
from syncd.data.journal.trust import Trust
from syncd.data.store.books import BookTable
from syncd.data.store.history import Entry, History
from syncd.data.tree.files import Kind
from syncd.engine.alerts import Alerts
from syncd.engine.inventory import Inventory
from syncd.engine.rules import Rules

# An ordinary edit has its own receipts, and needs only this much of the note's past.
_FEW_RECORDS = 30
_MOST_NAMES = 6
_LATELY_CHANGED = 20


@dataclass
class Gatherer:
    history: History
    inventory: Inventory
    journal: Journal
    books: BookTable
    alerts: Alerts
    rules: Rules
    trust: Trust
    client: Client
    accounted_from: int

    def facts(self, key: str, pace: Pace, *, thorough: bool = False) -> NoteFacts:
        note, copies = self.inventory.note(key), self.inventory.copies_of(key)
        books = self.books.load(key) or self._first_books(key)
        since = min(books.serial, books.attributed)
        recent = self.journal.about_after(key, since)
        news = [signed for signed in recent if signed.serial > books.serial]
        ordinary = all(signed.local and getattr(signed.record, "receipts", None) for signed in news)
        thorough |= note is None or bool(copies) or is_owing(books.losses)
        records = [] if thorough else self.journal.about(key, _FEW_RECORDS, up_to=since) + recent
        thorough = thorough or not (ordinary or is_straight(records))
        if thorough:
            records = self.journal.about(key, RECENT_RECORDS, up_to=since) + recent
        records, names = self._with_other_names(key, records, RECENT_RECORDS if thorough else _FEW_RECORDS)
        return NoteFacts(
            key,
            self.rules.contract,
            self.history.text,
            note and self.file(note),
            tuple(map(self.file, copies)),
            records,
            {name: self._files(name) for name in names},
            books,
            self.books.unsigned(key),
            {topic: self.alerts.held(f"{topic} {key}") for topic in (Topic.CONFLICT, Topic.LOST, Topic.TAG)},
            self.rules.grants,
            self.client.traits,
            pace,
            {machine.id: machine.name for machine in self.trust.machines()},
            self.history.case_twin(key) or "",
            lambda path: self.history.entry(path) is not None,
            lambda version: bool(self.history.holders(version)),
            lambda lines: self._moved_elsewhere(key, lines),
            lambda lines: self._held_elsewhere(key, lines),
            self.alerts.acknowledged_at,
        )

    def file(self, entry: Entry) -> File:
        is_folder, out_of_reach = entry.stat.kind is Kind.FOLDER, not self.client.can_reach(entry.path)
        return File(entry.path, entry.state, entry.stat.size, entry.seen, is_folder, out_of_reach)

    def _files(self, key: str) -> tuple[File, ...]:
        entries = filter(None, (self.inventory.note(key), *self.inventory.copies_of(key)))
        return tuple(map(self.file, entries))

    def _first_books(self, key: str) -> Books:
        start = self.accounted_from
        earlier = (
            (signed.record for signed in self.journal.about(key, up_to=start) if signed.local)
            if start
            else ()
        )
        held = [record.state for record in earlier if isinstance(record, Sighting) and not record.copy][-1:]
        return Books(start, start, tuple(state for state in held if state.version))

    def _with_other_names(
        self, key: str, records: list[Signed[Record]], count: int
    ) -> tuple[list[Signed[Record]], list[str]]:
        names, waiting = [key], records
        while len(names) < _MOST_NAMES:
            moved = (
                signed.record.moved for signed in reversed(waiting) if isinstance(signed.record, Sighting)
            )
            if not (name := next((name for name in moved if name and name not in names), "")):
                break
            names.append(name)
            waiting = waiting + self.journal.about(name, count)
        return (sorted(waiting, key=lambda signed: signed.serial) if names[1:] else records), names[1:]

    def _moved_elsewhere(self, key: str, lines: Lines) -> Collection[str]:
        """Those that another note has just gained."""
        found: set[str] = set()
        for path in self.history.lately_changed(_LATELY_CHANGED):
            for last in self.journal.sighted(path, _FEW_RECORDS)[-1:] if path != key else ():
                if last.replaced or last.receipts or last.born:
                    before = self.history.text(last.replaced.version) if last.replaced else None
                    found |= lines & lines_of(self.history.text(last.state.version)) - lines_of(before)
        return found

    def _held_elsewhere(self, key: str, lines: Lines) -> Collection[str]:
        """Those that stand in another note which has changed lately."""
        others = (self.history.entry(path) for path in self.history.lately_changed(_LATELY_CHANGED))
        texts = (
            self.history.text(entry.version) for entry in others if entry and note_key(entry.path) != key
        )
        return lines & frozenset().union(*map(lines_of, texts))
