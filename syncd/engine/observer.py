"""Turns what the scanner believes into history and sightings."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from resolver.conflict_names import in_conflict_copy, note_key, original_path
from resolver.copy_tags import may_be_tagged
from resolver.lineage import has_crossed
from resolver.records import GONE, Origin, Sighting, State
from resolver.structured import is_app_state, is_settings
from resolver.tree_files import is_encodable, is_followed
from syncd.clock import Clock
from syncd.data.drives.client import Client
from syncd.data.journal.records import Journal
from syncd.data.store.books import BookTable
from syncd.data.store.database import Database
from syncd.data.store.history import Entry, History, Role
from syncd.data.tree.files import Files, Kind, Stat
from syncd.data.tree.paths import split
from syncd.data.tree.scanner import Found, Gone, Scanner
from syncd.data.tree.spelling import Listings
from syncd.engine.activity import Activity
from syncd.engine.agenda import Agenda
from syncd.engine.indexing import Indexer
from syncd.engine.intents import Intents
from syncd.engine.inventory import Inventory
from syncd.engine.moves import Moves
from syncd.engine.origins import Origins
from syncd.engine.rotation import Rotation
from syncd.engine.rules import Rules
from syncd.engine.saves import Saves
from syncd.engine.scan_alerts import ScanAlerts

# With no look for this long, the machine has slept or the drive was away.
_GAP = 60.0
_CATCHING_UP = 5.0
_SOONEST_COMMIT, _LATEST_COMMIT = 2.0, 6.0


@dataclass
class Observer:
    files: Files
    clock: Clock
    db: Database
    history: History
    inventory: Inventory
    journal: Journal
    client: Client
    rules: Rules
    indexer: Indexer
    agenda: Agenda
    activity: Activity
    intents: Intents
    saves: Saves
    alerts: ScanAlerts

    def __post_init__(self) -> None:
        self._rotation, self.origins = Rotation(self.history, self.client), Origins(self.client)
        self.scanner = self._new_scanner()
        self.next_scan = self._last_scan = -math.inf
        self._watching, self._gap_until = False, math.inf
        self._missed: set[str] = set()  # The paths that changed while nobody looked.
        self._serial = -1  # Of the last file that the scanner has been told of.
        self._contract, self._first_scan = self.rules.contract, not self.db.fact("scanned")

    def _new_scanner(self) -> Scanner:
        return Scanner(
            self.files,
            self.clock,
            self._wanted,
            self.client.can_reach,
            self._corrected,
            self._respelled,
            self._is_current,
        )

    def _wanted(self, path: str) -> bool:
        return (
            self._contract.keeps(path)
            or original_path(path) is not None
            or note_key(path) in self.inventory.copies
        )

    def _corrected(self, path: str, stat: Stat, data: bytes) -> tuple[Stat, bytes]:
        return self.client.corrected(path, stat, data, self.origins.hearing(path, self.scanner.blind))

    def _is_current(self, path: str, version: str) -> bool:
        return (entry := self.history.entry(path)) is not None and entry.version == version

    def _respelled(self, given: str, listed: str) -> None:
        """An event names a file as its writer spelled it."""
        if self.origins.pass_on(given, listed):
            self.scanner.doubt(listed, careful=True)

    def reload(self) -> None:
        """Take in the files that another process has recorded."""
        self.inventory.reload()
        if self._serial >= 0:
            for entry in self.history.entries(self._serial):
                self._remember(entry)
                self.client.written(entry)
                self.activity.last_write = self.clock.now()
            self._serial = self.history.serial()

    def _remember(self, entry: Entry) -> None:
        self.scanner.remember(entry.path, entry.stat)
        if entry.racy:
            self.scanner.doubt(entry.path, delay=min(1.0, entry.state.mtime + 1 - self.clock.now()))

    def watch(self, live: bool) -> None:
        self._watching = live
        self.restart()

    def restart(self) -> None:
        """Changes may have gone unheard, so scan now, and claim no origin for what that finds."""
        self.scanner.blind = True
        self.scanner.hasten()
        self._gap_until = min(self._gap_until, self.clock.now() + _CATCHING_UP)
        self.next_scan = -math.inf

    def hear(self, path: str, origin: Origin, at: float) -> None:
        if origin is not Origin.ARRIVED:
            self.activity.last_write = at
        if not path:
            self.next_scan = -math.inf
        elif (
            is_followed(path)
            and not is_app_state(path)
            and is_encodable(path)
            and not in_conflict_copy(split(path).folder)
        ):
            self.origins.hear(path, origin, at)
            self.scanner.doubt(path, careful=True, delay=0.02)

    def scan(self, began: float, *, everywhere: bool) -> None:
        """Find the paths that may have changed. The pass `began` with the journals, which count towards its cost."""
        if self._contract != self.rules.contract:
            self._contract, self._serial, self.scanner = self.rules.contract, -1, self._new_scanner()
            everywhere = True
        if everywhere:
            self._walk(began)
        for path, stat in self.client.glance(self.scanner.believed):
            self.scanner.doubt(path, stat=stat)

    def _walk(self, began: float) -> None:
        if self._serial < 0:
            for entry in self.history.entries():
                self._remember(entry)
                recast = entry.role is not Role.COPY and self._contract.includes(entry.path) != (
                    entry.role is Role.NOTE
                )
                # An earlier release may not have known this name for a copy's.
                recast = recast or (entry.role is not Role.COPY and original_path(entry.path) is not None)
                if recast or (not entry.version and entry.stat.kind is Kind.FILE):
                    self.scanner.doubt(entry.path)
            self._serial, began = self.history.serial(), self.clock.now()
        started = self.clock.now()
        if after_gap := started - max(self.next_scan, self._last_scan) > _GAP:
            self._gap_until = started + _CATCHING_UP
            self.activity.woke = started if self._last_scan > 0 else self.activity.woke
        self.scanner.walk()
        self._missed = set(self.scanner.doubted()) if after_gap else self._missed
        now = self.clock.now()
        if self._last_scan > 0:
            self._rotation.turn(self.scanner, now - self._last_scan)
        self.scanner.blind = not self._watching
        rest = self.client.timing.rest_after(now - began, watched=self._watching)
        self._last_scan, self.next_scan = now, now + rest

    def record(self, still_online: Callable[[], bool], *, patient: bool) -> None:
        """Look into the paths in doubt, and record what is now believed."""
        results = self.scanner.settle()
        # The drive may have gone while we looked, and then an absence means nothing.
        if (results or self._first_scan) and not still_online():
            for result in results:
                self.scanner.doubt(result.path)
                if entry := self.history.entry(result.path):
                    self.scanner.remember(entry.path, entry.stat)
            return
        if self._first_scan:
            results = self._adopt(results)
        moves = Moves(self.db, self.history, self.scanner.missing)
        # Copies first: a note that changes beside a new copy has been displaced, not edited.
        for result in sorted(
            results, key=lambda result: (original_path(result.path) is None, isinstance(result, Gone))
        ):
            if isinstance(result, Found):
                self._found(result, moves)
            else:
                self._gone(result, moves)
            self.origins.explain(result.path)
        if self._serial >= 0:
            self._serial = self.history.serial() if results or self._first_scan else self._serial
            if self._first_scan and not self.scanner.backlog():
                self._first_scan = False
                self.db.set_fact("scanned", 1)
            self.alerts.troubles(self.scanner.troubles, patient=patient)

    def _adopt(self, results: list[Found | Gone]) -> list[Found | Gone]:
        """Record in bulk the notes that the first scan finds with nothing about them. Returns the rest."""
        now, paths = self.clock.now(), [result.path for result in results]
        odd = {note_key(path) for path in paths if may_be_tagged(path) or not path.isascii()}
        odd |= self.history.known(paths) | self.inventory.copies.keys() | self.origins.heard()
        entries, texts, rest = [], {}, list[Found | Gone]()
        for result in results:
            if isinstance(result, Gone) or result.data is None or result.racy or note_key(result.path) in odd:
                rest.append(result)
            else:
                entries.append(Entry(result.path, self.role(result.path), result.version, result.stat, now))
                texts[result.version] = result.data
                self.indexer.changed(entries[-1], result.data)
        self.history.adopt(entries, texts)
        self.journal.add_private([Sighting(entry.path, now, entry.state) for entry in entries])
        return rest

    def role(self, path: str) -> Role:
        key = note_key(path)
        if key != path and (original_path(path) or self.history.entry(key)):
            return Role.COPY
        return Role.NOTE if self._contract.includes(path) else Role.OTHER

    def _found(self, found: Found, moves: Moves) -> None:
        path, now, key = found.path, self.clock.now(), note_key(found.path)
        before, role = self._still_there(found, moves), self.role(path)
        if before and found.data is None and (before.stat, before.role) == (found.stat, role):
            return  # The history may have supplied what cannot be read.
        entry = Entry(path, role, found.version, found.stat, now, found.racy)
        if before and before.state == entry.state and before.role is role:
            if (before.stat, before.racy) != (entry.stat, entry.racy):
                self.enter(entry._replace(seen=before.seen))
            return
        if path not in self.origins.heard():
            self.activity.last_arrival = now
        if found.data is not None:
            self.history.keep(found.data, found.version)
        self.enter(entry, found.data)
        if role is Role.COPY:
            self._copy_found(key, entry, before, found)
        elif found.data is None or self.intents.recover(key, entry.state):
            pass
        elif (
            self._first_scan and before is None and not self.origins.hearing(path, True).explains(entry.stat)
        ):
            self.journal.add(Sighting(key, now, entry.state), private=True)
            if key not in self.inventory.copies and path.isascii():
                return
        else:
            self._sighted(key, entry, before, found, moves)
        if before is None and (twin := self.inventory.twin(path)):
            self.scanner.doubt(twin.path)  # It has become a copy.
        self.agenda.touch(key)

    def _still_there(self, found: Found, moves: Moves) -> Entry | None:
        """What the path held, unless that was renamed. Another's edit can take its place before it is missed."""
        before = self.history.entry(found.path)
        if before is None or not moves.has_moved(before):
            return before
        if before.version == found.version:
            moves.take_target(before)
            return before
        self._gone(Gone(found.path, found.blind), moves)
        return None

    def _copy_found(self, key: str, entry: Entry, before: Entry | None, found: Found) -> None:
        self.doubt_note(key)
        if before and before.version != entry.version:
            self._copy_went(before, found.blind, replaced=True)
        if found.data is not None:
            sighting = Sighting(key, entry.seen, entry.state, gap=self._first_scan, copy=entry.path)
            self.journal.add(sighting, private=True)

    def doubt_note(self, key: str) -> None:
        """Stat can stay the same when a note loses a conflict."""
        self.scanner.doubt(key)
        if twin := self.inventory.twin(key):
            self.scanner.doubt(twin.path)

    def _sighted(self, key: str, entry: Entry, before: Entry | None, found: Found, moves: Moves) -> None:
        if before and self._is_own_write(key, entry.state, before):
            self.journal.add(
                Sighting(key, entry.seen, entry.state, replaced=before.state, reverses=True), private=True
            )
            return
        missed = entry.path in self._missed or entry.path not in self.origins.heard()
        sighting = self.origins.sighting(
            key,
            entry,
            before,
            self.inventory.copies.get(key, {}).values(),
            copy_expected=self.scanner.expects_copy_of(key),
            blind=found.blind,
            gap=found.late or (missed and entry.seen < self._gap_until),
        )
        if sighting.replaced is None:
            born = not (sighting.gap or found.blind)
            sighting = replace(sighting, moved=moves.source_of(entry), born=born)
        else:
            sighting = replace(sighting, reverses=self.saves.reverses(key, entry.state, sighting.replaced))
        if sighting.origin is Origin.HERE and not sighting.moved:
            # Unsigned writers on one machine count as one person, who may take back what they have just typed.
            receipts = self.saves.receipts(key, sighting.replaced, found.data, None if sighting.gap else "")
            sighting = replace(sighting, receipts=receipts)
            self.note_write(entry, before)
        # What came with a copy has most likely arrived. After a gap it may as well have been saved here.
        private = sighting.origin is Origin.ARRIVED or (
            sighting.origin is Origin.UNKNOWN and sighting.contested and not sighting.gap
        )
        self.journal.add(sighting, private=private)

    def _is_own_write(self, key: str, state: State, before: Entry) -> bool:
        """Whether syncd wrote this, over a write that a hook reported only afterwards. It is then no new save."""
        log = self.journal.sighted(key, 10)
        ours, theirs = (
            [sighting for sighting in log if sighting.state == one] for one in (state, before.state)
        )
        return any(has_crossed(write, other) for write in ours for other in theirs)

    def note_write(self, entry: Entry, before: Entry | None) -> None:
        """Tell the client of a write made here.

        Two of those within a second are committed as one, unless an earlier one has set off a commit between them.
        """
        is_same_second = before is not None and before.state.mtime == entry.state.mtime
        log = self.journal.sighted(note_key(entry.path), 10) if is_same_second else []
        ages = {seen.state: entry.seen - seen.time for seen in log if seen.origin is Origin.HERE}
        is_due = any(_SOONEST_COMMIT < age < _LATEST_COMMIT for age in ages.values())
        is_pair = before is not None and before.state in ages and not is_due
        self.client.written(entry, None if is_pair else before)

    def _gone(self, gone: Gone, moves: Moves, at: float = math.inf) -> None:
        path, now, key = gone.path, min(self.clock.now(), at), note_key(gone.path)
        before = self.history.entry(path)
        if before is None:
            return
        self.leave(path)
        moved = moves.take_target(before)
        if before.role is Role.COPY:
            self._copy_went(before, gone.blind, replaced=False)
        elif twin := self.inventory.twin(path):
            self.scanner.doubt(twin.path)  # The note lives on under that spelling.
        elif self._contract.keeps(path) and not is_settings(path) and before.version and not gone.unwanted:
            origin = self.origins.of(path, gone.blind, None)
            counted = (
                self.saves.receipts(key, before.state, None, "")
                if origin is Origin.HERE and not moved
                else None
            )
            sighting = Sighting(
                key,
                now,
                GONE,
                origin,
                before.state,
                gap=gone.blind or gone.late or self.origins.is_overdue(path, now),
                moved=moved,
                receipts=counted,
            )
            self.journal.add(sighting, private=origin is Origin.ARRIVED)
        else:
            BookTable(self.db).close(key, self.journal.serial())
        self.agenda.touch(key)

    def find_gone(self, path: str, at: float) -> None:
        """A hook has found nothing there. The last event is its agent's, and says nothing of how the file went."""
        self.origins.explain(path)
        self._gone(Gone(path, blind=True), Moves(self.db, self.history, self.scanner.missing), at)

    def _copy_went(self, copy: Entry, blind: bool, *, replaced: bool) -> None:
        """Two machines can give their copies one name, and then the drive puts one in the other's place."""
        if copy.version:
            key, origin = note_key(copy.path), self.origins.of(copy.path, blind, None)
            displaced = replaced and origin is Origin.ARRIVED
            went = Sighting(
                key, self.clock.now(), GONE, origin, copy.state, contested=displaced, copy=copy.path
            )
            self.journal.add(went, private=True)

    def enter(self, entry: Entry, data: bytes | None = None) -> None:
        """Believe that this is what the path holds."""
        self.inventory.put(entry)
        self._remember(entry)
        self.indexer.changed(entry, data)

    def leave(self, path: str) -> None:
        self.inventory.drop(path)
        self.scanner.forget(path)
        self.indexer.removed(path)

    def recall(self, path: str, version: str) -> None:
        """The history shows what this copy holds, which cannot be read."""
        if entry := self.history.entry(path):
            self.enter(entry := entry._replace(version=version))
            self.journal.add(Sighting(note_key(path), self.clock.now(), entry.state, copy=path), private=True)

    def pass_over(self, path: str) -> None:
        """Forget a file that cannot be deleted, for as long as it stays as it is."""
        if entry := self.history.entry(path):
            self.leave(path)
            self.scanner.remember(path, entry.stat)

    def wrote(self, path: str, data: bytes, stat: Stat, sighting: Sighting | None) -> None:
        """Record a write that this process has just made. `sighting` lacks only its state."""
        self.activity.last_write = now = self.clock.now()
        if not self.history.entry(path):
            with suppress(OSError):  # The drive may store a new name in its own way.
                path = Listings(self.files.names, self.files.stat).spelled(path)
        entry = Entry(path, self.role(path), self.history.keep(data), stat, now)
        self.enter(entry, data)
        self.client.written(entry)
        if entry.role is Role.COPY:
            self.journal.add(Sighting(note_key(path), now, entry.state, copy=path), private=True)
        elif sighting:
            self.journal.add(replace(sighting, state=entry.state))
        self.agenda.touch(note_key(path))

    def removed(self, path: str) -> None:
        """Record a removal that this process has just made."""
        self.leave(path)
        self.activity.last_write = self.clock.now()
        self.agenda.touch(note_key(path))
