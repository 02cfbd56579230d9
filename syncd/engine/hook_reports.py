"""Turns a write that a hook witnessed into history and a sighting."""

from collections.abc import Sequence
from dataclasses import dataclass

from resolver.conflict_names import note_key
from resolver.contract import fold
from resolver.receipts import for_edit
from resolver.records import GONE, Evidence, Origin, Sighting, State, version_of
from resolver.tree_files import NOTE_LIMIT, is_encodable, is_ignored
from syncd.clock import Clock
from syncd.data.journal.records import Journal
from syncd.data.store.history import Entry, History, Role
from syncd.data.tree.files import Kind, Stat
from syncd.data.tree.paths import is_plain
from syncd.engine.agenda import Agenda
from syncd.engine.intents import Intents
from syncd.engine.observer import Observer
from syncd.engine.rules import Rules
from syncd.engine.saves import Saves
from syncd.home.spool import Snapshot, WriteReport

_RECORDS = 60
# On SeaDrive nothing arrives this soon after it was written.
_JUST_NOW = 1.5


@dataclass
class HookReports:
    clock: Clock
    history: History
    journal: Journal
    rules: Rules
    observer: Observer
    agenda: Agenda
    intents: Intents
    saves: Saves

    def record(self, report: WriteReport) -> None:
        path = report.path
        if not is_encodable(path) or not is_plain(path) or is_ignored(path):
            return
        if report.after is None and report.before:
            path = self._deleted_as(path, version_of(report.before.data))
        is_old = report.before is not None and self.history.has(version_of(report.before.data))
        before, after = (self._keep(side) for side in (report.before if report.exact else None, report.after))
        if before == after and report.exact:
            return
        self._record_change(path, report, before, after, is_old)

    def _record_change(
        self, path: str, report: WriteReport, before: State | None, after: State | None, is_old: bool
    ) -> None:
        key, entry = note_key(path), self.history.entry(path)
        current = entry.state if entry and entry.version else None
        log = self.journal.sighted(key, _RECORDS)
        # The report may have waited while syncd wrote.
        overtaken = bool(log) and log[-1].by_syncd and log[-1].time >= report.time
        if not (overtaken or self.observer.scanner.blind) and _is_restamped(before, current, after):
            before = current
        missed = _is_missing(before, log, report)
        last = _last_if_of(after or GONE, log)
        if last and _only_overlapped(report, last) and (after or not missed):
            return
        if before and missed and not self.intents.recover(key, before):
            self._record_missed(key, report, before, log[-1].replaced if overtaken else current, is_old)
        if _found_nothing(report, entry, after):
            self.observer.find_gone(path, report.time)  # It went too lately for the scanner to believe that.
            entry = None
        if not report.exact:
            before = _likely_before(current, after, last)
        if self.observer.role(path) is not Role.COPY:
            self.journal.add(self._sighting(key, report, before, after))
            self._enter(path, report, after, entry)
        self.observer.scanner.doubt(path)
        self.agenda.touch(key)

    def _record_missed(
        self, key: str, report: WriteReport, state: State, earlier: State | None, is_old: bool
    ) -> None:
        """The hook read a version that the scanner never saw. It `is_old` if its text has been here before."""
        watched = self.observer.client.hears_every_save and not self.observer.scanner.blind
        fresh = 0 <= report.time - state.mtime < _JUST_NOW and self.clock.now() - report.time < _JUST_NOW
        here = watched and fresh and earlier is not None and earlier.mtime != state.mtime
        sighting = Sighting(
            key,
            report.time,
            state,
            Origin.HERE if here else Origin.UNKNOWN,
            earlier,
            gap=not here,
            reverses=earlier is not None and self.saves.reverses(key, state, earlier),
            receipts=self.saves.receipts(key, earlier, self.history.text(state.version), "")
            if here
            else None,
        )
        # The others must know of a file that somebody has put back, or they would take it for a drop.
        self.journal.add(sighting, private=not (here or is_old))

    def _sighting(self, key: str, report: WriteReport, before: State | None, after: State | None) -> Sighting:
        old, new = (side and side.data for side in (report.before, report.after))
        informed = report.exact and report.informed
        return Sighting(
            key,
            report.time,
            after or GONE,
            Origin.HERE,
            before,
            exact=report.exact,
            author=report.agent,
            subagent=report.subagent,
            evidence=Evidence(report.evidence),
            trespass=bool(report.agent) and not self.rules.may_write(report.agent, key, report.time),
            receipts=for_edit(old, new) if informed else self.saves.receipts(key, before, new, report.agent),
        )

    def _enter(self, path: str, report: WriteReport, after: State | None, entry: Entry | None) -> None:
        if report.after is None or after is None:
            self.observer.leave(path)
        elif entry is None or after != entry.state:
            stat = Stat(Kind.FILE, len(report.after.data), report.after.mtime_ns, 0)
            written = Entry(
                path, self.observer.role(path), after.version, stat, min(self.clock.now(), report.time)
            )
            self.observer.enter(written, report.after.data)
            self.observer.note_write(written, entry)

    def _deleted_as(self, path: str, version: str) -> str:
        """The name that a deleted note was listed under. Its hook can tell only how the agent spelled it."""
        if self.history.entry(path):
            return path
        return next((listed for listed in self.history.holders(version) if fold(listed) == fold(path)), path)

    def _keep(self, side: Snapshot | None) -> State | None:
        if side is None or len(side.data) > NOTE_LIMIT:
            return None
        return State(self.history.keep(side.data), side.mtime_ns // 10**9)


def _is_restamped(before: State | None, current: State | None, after: State | None) -> bool:
    """SeaDrive can show a file with another version's mtime, which a hook cures by writing the same bytes."""
    return bool(before and current and before.version == current.version and after != current)


def _is_missing(state: State | None, log: Sequence[Sighting], report: WriteReport) -> bool:
    """Whether the scanner did not see it there when the hook did. A backup may have been seen long before."""
    looked = report.before.time if report.before else 0.0
    earlier = [at for at, sighting in enumerate(log) if sighting.time < looked - _JUST_NOW]
    return state is not None and all(sighting.state != state for sighting in log[max(earlier, default=0) :])


def _found_nothing(report: WriteReport, entry: Entry | None, after: State | None) -> bool:
    """Whether the write made a new file where the scanner still believes in an earlier one."""
    is_new = report.exact and report.before is None
    return is_new and entry is not None and entry.state != after and entry.seen < report.time


def _last_if_of(state: State, log: Sequence[Sighting]) -> Sighting | None:
    return log[-1] if log and log[-1].state == state else None


def _only_overlapped(report: WriteReport, write: Sighting) -> bool:
    """Whether the report is of a shell command that ran during a write whose author is known."""
    return bool(write.author or write.by_syncd) and report.evidence == Evidence.INFERRED


def _likely_before(current: State | None, after: State | None, last: Sighting | None) -> State | None:
    """What a write replaced, where its report does not say. The scanner may have seen it already, as `last`."""
    if current != after:
        return current
    return last.replaced if last else None
