"""One tree's loop, on one thread: observe, store, review, apply. It builds the parts, and passes each what it uses."""

import logging
import math
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from resolver.facts import NoteFacts
from resolver.plans import Plan
from resolver.records import Alert, Drop, Origin, Resolution, Sighting
from resolver.review import Verdict, attribute, review
from resolver.review.authors import LOOK_BACK
from resolver.tree_files import STATE
from resolver.turns import Pace
from syncd.clock import Clock
from syncd.data.drives import client_for
from syncd.data.journal.exchange import Exchange
from syncd.data.journal.keys import Identity
from syncd.data.journal.records import Journal
from syncd.data.journal.trust import Trust
from syncd.data.store.books import BookTable
from syncd.data.store.database import Database
from syncd.data.store.history import History
from syncd.data.store.intents import IntentTable
from syncd.data.tree.files import Files, Medium
from syncd.data.tree.safe_write import SafeWriter
from syncd.engine import stale_sizes
from syncd.engine.activity import Activity, pace_of
from syncd.engine.agenda import Agenda
from syncd.engine.alerts import Alerts
from syncd.engine.applying import Applier
from syncd.engine.failures import Failures
from syncd.engine.gathering import Gatherer
from syncd.engine.hook_reports import HookReports
from syncd.engine.indexing import Indexer
from syncd.engine.intents import Intents
from syncd.engine.inventory import Inventory
from syncd.engine.observer import Observer
from syncd.engine.presence import Presence
from syncd.engine.publishing import Publisher
from syncd.engine.rules import Rules
from syncd.engine.saves import Saves
from syncd.engine.scan_alerts import ScanAlerts
from syncd.engine.upkeep import Upkeep
from syncd.engine.verdicts import Recorder
from syncd.engine.wreck_watch import WreckWatch
from syncd.home.config import Config
from syncd.home.cut_reads import CutReads
from syncd.home.spool import WriteReport

if TYPE_CHECKING:
    from syncd.data.search.index import Index

log = logging.getLogger(__name__)

_OFFLINE_RETRY = 2.0
_AT_ONCE = 500
# Weighing more copies than this takes long enough that a command should not have to wait for it.
_MANY_COPIES = 20
_BURST, _LONGEST_PUT_OFF = 50, 5.0


class Due(NamedTuple):
    """When the next pass is needed."""

    work: float | None
    scan: float


class Engine:
    def __init__(
        self,
        files: Files,
        clock: Clock,
        db: Database,
        identity: Identity,
        *,
        config: Config | None = None,
        index: "Index | None" = None,
        dry_run: bool = False,
        medium: Medium = Medium.UNKNOWN,
        cut_reads: CutReads | None = None,
    ) -> None:
        self.files, self.clock, self.db, self.identity, self.cut_reads = files, clock, db, identity, cut_reads
        self.config, self.dry_run, self.tree_id = config or Config(), dry_run, db.fact("tree")
        # False while a person waits for the result, so that nothing is put off for other machines.
        self.patient = True
        self.progress: Callable[[int], None] | None = None  # Told how many files are still to be read.
        self.unlocked: Callable[[], AbstractContextManager[None]] = nullcontext  # Lets commands in meanwhile.
        self.planned: dict[str, Resolution] = {}  # What a dry run would have decided.
        self.writer = writer = SafeWriter(files, identity.id)
        self.history = history = History(db, clock)
        self.books = books = BookTable(db)
        self.inventory = inventory = Inventory(history)
        self.client = client = client_for(files, clock, db, history, self.config.drive, medium)
        self.trust = trust = Trust(db, identity)
        self.journal = journal = Journal(db, identity, trust)
        self.exchange = Exchange(files, writer, clock, db, identity, journal)
        self.alerts = alerts = Alerts(db, clock, journal)
        self.agenda, self.activity = agenda, activity = Agenda(), Activity(clock.now())
        self.presence = Presence(files, clock, alerts, identity, self.tree_id)
        self.rules = rules = Rules(files, clock, history, journal, alerts)
        self.indexer = Indexer(index, clock, db, history, inventory, rules, alerts)
        self.saves = saves = Saves(history, journal, client.traits)
        intents, scan_alerts = Intents(IntentTable(db), journal), ScanAlerts(clock, alerts, identity)
        self.observer = observer = Observer(
            *(files, clock, db, history, inventory, journal, client, rules, self.indexer),
            *(agenda, activity, intents, saves, scan_alerts),
        )
        self.applier = Applier(files, writer, clock, db, history, journal, intents, observer, client)
        self.publisher = Publisher(clock, self.exchange, journal, trust, alerts, client, activity, identity)
        self.upkeep = Upkeep(
            clock, db, history, inventory, journal, books, trust, alerts, self.config.history
        )
        start = int(db.fact("accounted from") or 0)
        self._gatherer = Gatherer(history, inventory, journal, books, alerts, rules, trust, client, start)
        self._reports = HookReports(clock, history, journal, rules, observer, agenda, intents, saves)
        self._recorder = Recorder(history, journal, books, alerts, agenda, observer)
        self._wrecks = WreckWatch(db, history, journal, trust, alerts, identity.id)
        self._failures = Failures(alerts, identity)
        self._thorough: set[str] = set()
        self._put_off: dict[str, float] = {}  # Since when.
        self._state_changed, self._resumed = True, False
        self._last_pass, self._recorded = -math.inf, journal.serial()

    # The loop.

    def run_pass(self) -> Due:
        now, self.patient = self.clock.now(), True
        self.reload()
        if now < self._last_pass:
            self._rewind(now)
        self._last_pass, due = now, self._due()
        now = self.clock.now()  # Work that is overdue is dated by the clock, which has moved meanwhile.
        if now < due.scan and (due.work is None or now < due.work):
            return due
        if self.look(everywhere=not self.online or now >= self.observer.next_scan):
            self.act()
        self._recorded = self.journal.serial()
        return self._due()

    def look(self, *, everywhere: bool) -> bool:
        """Observe, store and index. Returns whether the tree is online."""
        was_online, was_away, began = self.online, self.presence.checked and not self.online, self.clock.now()
        if self._is_online():
            if not was_online:
                self.observer.restart()
            if was_away:
                self.activity.woke = began
            if everywhere or self._state_changed:
                self._collect()
            self.observer.scan(began, everywhere=everywhere)
            self.indexer.expect(len(self.observer.scanner.doubted()))
            self._tell_progress()
            self.observer.record(self._is_online, patient=self.patient)
            self._record_stale_sizes()
        self.db.commit()
        if everywhere:
            self.indexer.compare()
        self.indexer.update(self.online)
        self._tell_progress()
        return self.online

    def act(self) -> bool:
        """Review the notes that are due, and apply the verdicts. Returns whether a note or a copy changed."""
        if not self.dry_run:
            self.applier.rewrite_for_the_drive()
        plans = self._review_what_is_due()
        changed = self._apply(plans) if plans else False
        self._wrecks.look(self.clock.now(), self.client.timing.records_wait if self.patient else 0.0)
        self.db.commit()
        self.indexer.update(self.online)
        if not self.dry_run:
            if self.patient:
                self.publisher.publish_if_due()
            self.upkeep.tidy_if_due(self.files, self.observer.scanner.temporaries, self.writer.temp_prefix)
            self.db.commit()
        return changed

    def _review_what_is_due(self) -> dict[str, Plan]:
        if not self._resumed:
            self._resume()
        plans, room = dict[str, Plan](), self.client.timing.burst
        keys = self.agenda.due(self.clock.now())
        pace = self._pace() if keys else Pace()
        for key in keys[:_AT_ONCE] if self.patient else keys:
            if room <= 0 and not self.dry_run:
                break
            if self.patient and len(keys) > _BURST and self._puts_off(key):
                continue
            self._put_off.pop(key, None)
            facts = self._facts_to_review(key, pace)
            if (verdict := self._review(facts)) is None:
                continue
            self._store(facts, verdict)
            if plan := verdict.finding.plan:
                plans[key], room = plan, room - max(len(plan.remove), 1)
            elif verdict.finding.wake_at is None:
                self._failures.clear(key)
        if keys:
            self._recorder.group_unsigned(self.clock.now())
            if not (plans or self.planned or self.agenda.next() is not None):
                self.db.set_fact("reviewed", self.journal.serial())
                self.db.set_fact("absences reviewed", 1)
        return plans

    def _store(self, facts: NoteFacts, verdict: Verdict) -> None:
        self._recorder.store(facts, verdict)
        if verdict.finding.repair_waits or verdict.finding.plan:
            self._thorough.add(facts.key)  # What it mends may be many edits back when its turn comes.
        elif facts.pace.in_doubt_until is None:
            self._thorough.discard(facts.key)
        if stale_sizes.is_rivalled(facts, self.history) and (entry := self.history.entry(facts.key)):
            self.client.rivalled(entry)

    def _puts_off(self, key: str) -> bool:
        """A note in doubt is reviewed again once it is believed. When many are due, the first review is spared."""
        now, look = self.clock.now(), self.observer.scanner.next_look([key])
        if look is None or abs(now - self._put_off.setdefault(key, now)) > _LONGEST_PUT_OFF:
            return False
        self.agenda.take(key)
        self.agenda.touch(key, min(look, now + 1.0) + 0.05)
        return True

    def _review(self, facts: NoteFacts) -> Verdict | None:
        """None if a command has overtaken it."""
        if len(facts.copies) <= _MANY_COPIES:
            return review(facts, self.clock.now())
        self.db.commit()
        serial = self.journal.serial()
        with self.unlocked():
            verdict = review(facts, self.clock.now())
        self.reload()
        return None if self.journal.about_after(facts.key, serial) else verdict

    def _apply(self, plans: dict[str, Plan]) -> bool:
        if self.dry_run:
            for decision in (decision for plan in plans.values() for decision in plan.decisions):
                if self.planned.setdefault(decision.id, decision) is decision:
                    subject = decision.copy or decision.path
                    log.info("Would %s %s. %s", decision.outcome.verb, subject, decision.reason)
            return False
        errors = self.applier.carry_out(list(plans.values()), patient=self.patient)
        for (key, plan), error in zip(plans.items(), errors, strict=True):
            if error is None:
                self._failures.clear(key)
            else:
                self._failures.add(key, plan, error, self.clock.now(), patient=self.patient)
                self.observer.doubt_note(plan.path)
                for file in plan.remove:
                    self.observer.scanner.doubt(file.path)
            self.agenda.touch_all([key, plan.path])
        return None in errors

    # Between the steps.

    def _is_online(self) -> bool:
        return self.presence.check(patient=self.patient)

    def _tell_progress(self) -> None:
        if self.progress:
            self.progress(self.observer.scanner.backlog())

    def _collect(self) -> None:
        """Take in the other machines' journals, and the contract."""
        self._state_changed = False
        arrived = self.exchange.collect()
        if arrived is not None:
            self.activity.last_arrival = self.clock.now()
            trust_changed = self.trust.reload()
            self.rules.reload()
            if trust_changed:
                self.reconsider_recent()
            self.agenda.touch_all(
                record.path for record in arrived if isinstance(record, Sighting | Resolution | Drop)
            )
            if trust_changed or any(isinstance(record, Alert) for record in arrived):
                self.alerts.add_others()
        self.rules.look()
        self.publisher.report_faults(changed=arrived is not None)

    def _record_stale_sizes(self) -> None:
        for stale in self.client.take_stale_sizes():
            stale_sizes.record(stale, self.clock.now(), self.history, self.journal, self.cut_reads)
            if not self.trust.peers():
                stale_sizes.report(stale, self.clock.now(), self.alerts, self.identity.name)

    def _pace(self) -> Pace:
        return pace_of(
            self.activity, self.client, self.trust, self.identity.id, self.clock.now(), patient=self.patient
        )

    def _facts_to_review(self, key: str, pace: Pace) -> NoteFacts:
        self.agenda.take(key)
        facts = self._gatherer.facts(key, pace, thorough=key in self._thorough)
        files = (facts.note, *facts.copies, *(file for files in facts.relatives.values() for file in files))
        doubted = self.observer.scanner.next_look([key, *(file.path for file in files if file)])
        not_before = max(pace.not_before, self._failures.retry_at(key))
        until = None if doubted is None else max(doubted, self.clock.now() + 0.05)
        pace = replace(pace, not_before=not_before, in_doubt_until=until)
        return replace(facts, pace=pace, texts=lru_cache(maxsize=16)(facts.texts))

    def _resume(self) -> None:
        """Work out the agenda again. However long ago version 1 deleted a note, the first start after it looks."""
        self._resumed, since = True, self.clock.now() - LOOK_BACK
        self._thorough.update(self.journal.table.paths_since(since, int(self.db.fact("reviewed") or 0)))
        self.agenda.touch_all(
            [*self._thorough, *self.inventory.copies, *self.books.paths_with_open_losses(since)]
        )
        self.agenda.touch_all(holder.removeprefix("conflict ") for holder in self.alerts.holders("conflict "))
        if not self.db.fact("absences reviewed"):
            self.agenda.touch_all(self.journal.table.absent_paths())

    def _rewind(self, now: float) -> None:
        """The clock has jumped back. Whatever waits starts its wait again, or it would last as long as the jump."""
        self.observer.restart()
        self.agenda.hasten()
        self._failures.hasten()
        for part in (self.presence, self.activity, self.publisher):
            part.rewind(now)

    def _due(self) -> Due:
        now = self.clock.now()
        if self.presence.checked and not self.online:
            return Due(None, self.presence.checked + _OFFLINE_RETRY)
        times = [self.observer.scanner.due(), self.agenda.next(), now if self._state_changed else None]
        times += [] if self.dry_run else [self.publisher.due(), self.client.next_rewrite()]
        work = min((max(time, now) for time in times if time is not None), default=None)
        return Due(work, min(self.observer.next_scan, self.client.next_glance()))

    # What the daemon and the commands ask of it.

    @property
    def online(self) -> bool:
        return self.presence.online

    def hear(self, path: str, origin: Origin, at: float | None = None) -> None:
        """A watcher's event. It only makes the next look sooner, and tells where the change came from."""
        if path == STATE or path.startswith(f"{STATE}/"):
            self._state_changed = True
        else:
            self.observer.hear(path, origin, self.clock.now() if at is None else at)

    def report(self, report: WriteReport, *, commit: bool = True) -> None:
        """Record a write that a hook witnessed. It needs no drive."""
        self._reports.record(report)
        if commit:
            self.db.commit()

    def reload(self) -> None:
        """Take in what a command has recorded meanwhile."""
        if self.db.changed_elsewhere():
            trust_changed = self.trust.reload()
            self.rules.reload()
            self.observer.reload()
            if trust_changed:
                self.reconsider_recent()
            self.agenda.touch_all(self.journal.table.paths_after(self._recorded))
            self._state_changed = True

    def reconsider_recent(self) -> None:
        """Whose records count has changed, or what they may do. It is stored, so that a restart carries on."""
        self.db.set_fact("reviewed", 0)
        self._thorough.update(self.journal.table.paths_since(self.clock.now() - LOOK_BACK))
        self.agenda.touch_all([*self._thorough, *self.inventory.copies])

    def catch_up(self, paths: Iterable[str] | None = None) -> None:
        """Observe these paths, or the whole tree, until each is believed or has failed. Nothing is written."""
        self.reload()
        self._state_changed = True
        for path in paths or ():
            self.observer.scanner.doubt(path)
        with self.indexer.in_bulk():
            online = self.look(everywhere=paths is None)
            while online and (due := self.observer.scanner.due(tries=2)) is not None:
                self.clock.sleep(max(0.0, due - self.clock.now()))
                online = self.look(everywhere=False)
        self.indexer.update(online)

    def run_once(self) -> None:
        """A whole pass that waits for no other machine."""
        self.patient = False
        self.catch_up()
        while self.online and (self.act() or self.agenda.due(self.clock.now())) and not self.dry_run:
            self.catch_up(paths=())
        if self.online and not self.dry_run:
            self.publisher.publish_now()
        self.db.commit()

    def survey(self) -> None:
        """Look at the whole tree and bring the alerts up to date, without changing a file."""
        self.catch_up()
        if self.online and not self.dry_run:
            self.dry_run = True
            try:
                self.act()
            finally:
                self.dry_run = False

    def facts(self, key: str, *, thorough: bool = True) -> NoteFacts:
        return self._gatherer.facts(key, self._pace(), thorough=thorough)

    def attribute(self, key: str) -> None:
        """Raise the alerts for a write that a command has just made, since no daemon may be there to."""
        facts = self.facts(key, thorough=False)
        self._recorder.store(facts, attribute(facts, self.clock.now()))

    def keep_books(self, key: str) -> None:
        """Review one note now, and leave any write to the daemon."""
        facts = self.facts(key)
        self._recorder.store(facts, review(facts, self.clock.now()))
