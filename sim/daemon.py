"""The real engine on a simulated machine, with the loop, the watcher and the hook spool around it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from resolver import tree_files
from resolver.conflict_kinds import Keep
from resolver.lines import rows_of
from resolver.records import Origin, Resolution, Sighting
from sim.drives.disk import Disk
from sim.files import Crash, ModelClock, ModelFiles
from sim.keepers import Keeper, Notice
from syncd.actions import acts, governance, resolving, rollback
from syncd.actions.activity import Filter
from syncd.actions.conflicts import open_conflicts
from syncd.actions.founding import found, join
from syncd.actions.removed import removed_blocks
from syncd.data.journal import codec
from syncd.data.journal.keys import Identity
from syncd.data.store.database import Database
from syncd.data.store.records import RecordTable, Row
from syncd.data.tree import paths
from syncd.data.tree.files import Drive
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.home.spool import WriteReport

_REACTION = 0.05
_RESTART = 5.0
# A poll that finds the view unchanged does nothing, so all but one in this time are skipped.
_IDLE = 600.0


class _WithoutReceipts(RecordTable):
    """Publishes what version 1 would."""

    def unpublished(self, limit: int) -> list[Row]:
        rows = []
        for row in super().unpublished(limit):
            record = codec.decode(row.body)
            if isinstance(record, Sighting | Resolution):
                row = row._replace(body=codec.encode(replace(record, receipts=None)))
            rows.append(row)
        return rows


class ModelDaemon(Keeper):
    engine: Engine
    gives_receipts = True

    def __init__(self, disk: Disk, files: ModelFiles) -> None:
        super().__init__(disk, files)
        self._timeline = disk.timeline
        self._clock = ModelClock(disk)
        self._spool: list[WriteReport] = []
        self._heard: list[tuple[str, Origin, float]] = []
        self._due: float | None = None
        self._polled, self._interval = 0.0, 0.5
        self._slept = False
        self._unseen = False  # Something has arrived that only a scan will find.
        self._passing = False
        self._stopped = False

    def install(self, seed: bytes, *, founder: bool) -> None:
        self._db = Database(":memory:")
        self._identity = Identity.from_seed(self.disk.name, seed)
        if founder:
            found(self.files, self._clock, self._db, self._identity)
            return None
        while True:  # A person runs `join` until it works.
            with suppress(Crash):
                return join(self.files, self._db, self._identity, self._clock)
            self._db.rollback()

    def start(self) -> None:
        self._stopped = False
        self._launch()

    def stop(self) -> None:
        self._stopped = True
        super().stop()

    def changed(self, path: str, local: bool) -> None:
        if not self.up:
            return
        alike = self.disk.drive is Drive.PLACEHOLDERS  # Its events do not say whose they are.
        if not local and (
            self.disk.drive is Drive.SEADRIVE or (alike and not self.disk.quirks.download_events)
        ):
            now, self._unseen = self._timeline.now, True
            self._pass_in(self._interval - (now - self._polled) % self._interval)
        elif not tree_files.is_temporary(paths.split(path).name):
            origin = Origin.UNKNOWN if alike else Origin.HERE if local else Origin.ARRIVED
            if (
                self.disk.drive is Drive.SYNCTHING
                and path not in self.disk.files
                and path != self.disk.renaming
            ):
                origin = Origin.UNKNOWN  # Its deletions look like anyone's.
            # An event names the file as its writer spelled it.
            path = self.disk.typed.pop(path, path) if local else path
            self._heard.append((path, origin, self._clock.now()))
            self.wake()

    def report(self, report: WriteReport) -> None:
        self._spool.append(report)
        self.wake()

    def wake(self) -> None:
        self._slept |= not self.disk.awake
        self._pass_in(_REACTION)

    def approve(self, machine: str) -> None:
        self._command(lambda: governance.approve(self.engine, machine))

    def resolve(self, conflict: str, keep: str) -> None:
        self._command(lambda: resolving.resolve(self.engine, conflict, Keep(keep)))

    def roll_back(self, agent: str, since: float) -> set[str]:
        """Returns the notes that were left alone."""
        skipped: set[str] = set()

        def act() -> None:
            wanted = Filter(since=since, agent=agent)
            plan = rollback.plan(self.engine, wanted)
            begun = acts.begin(self.engine, "a rollback", plan.steps)
            while acts.is_unfinished(self.engine):
                acts.go_on(self.engine)
            done, left_alone, _ = rollback.outcome(self.engine, begun, plan)
            rollback.close_alerts(self.engine, wanted, done, left_alone)
            skipped.update(left_alone)

        self._command(act)
        return skipped

    def _command(self, action: Callable[[], object]) -> None:
        """A person's command, which holds the work lock as a pass does."""
        if self._passing:
            raise SyncdError("the daemon is busy")
        self._passing = True
        try:
            self._take_in()
            self.engine.catch_up()
            action()
        except Crash as crash:
            self.crashed(crash)
        finally:
            self.engine.patient, self._passing = True, False
            self.wake()

    def alerts(self) -> list[Notice]:
        """A quiet one is no alarm, and no way to get an edit back either."""
        alerts = [alert for alert in self.engine.alerts.open() if not alert.quiet]
        return [Notice(a.id, a.kind, a.path, a.agent, a.version, a.before, a.message) for a in alerts]

    def conflicts(self) -> dict[str, tuple[str, ...]]:
        return {conflict.id: tuple(conflict.copies) for conflict in open_conflicts(self.engine)}

    def deletions(self) -> set[str]:
        sightings = [signed.record for signed in self.engine.journal.of(Sighting) if signed.local]
        return {sighting.path for sighting in sightings if not (sighting.state.version or sighting.copy)}

    def listed(self) -> list[bytes]:
        lines = []
        for block in removed_blocks(self.engine):
            rows = rows_of(self.recall(block.loss.holder.version))
            lines += [row.text.rstrip().encode() for row in rows if row.line in block.lines]
        return lines

    def recall(self, version: str) -> bytes:
        return self.engine.history.text(version) or b""

    def _launch(self) -> None:
        if self._passing and not self.up:
            # The last daemon is stuck in a read, and still has the lock.
            self._timeline.after(1.0, self._launch)
        elif self.installed and not self._stopped and not self.up:
            self.engine = Engine(self.files, self._clock, self._db, self._identity)
            self.engine.observer.watch(True)
            if not self.gives_receipts:
                self.engine.journal.table = _WithoutReceipts(self._db)
            self._heard.clear()
            self.up = True
            self.on_state()
            self.wake()

    def _pass_in(self, delay: float) -> None:
        due = self._timeline.now + delay
        if self.up and (self._due is None or due < self._due):
            self._due = due
            self._timeline.after(delay, lambda: self._tick(due))

    def _tick(self, due: float) -> None:
        if due != self._due:
            return
        self._due = None
        if self._passing:
            self._pass_in(0.25)
        elif self.up and self.disk.awake:
            self._passing = True
            try:
                self._pass()
            except Crash as crash:
                self.crashed(crash)
            finally:
                self._passing = False

    def crashed(self, crash: Crash) -> None:
        self._timeline.tell(self.disk.name, f"the daemon crashes {crash}")
        self._db.rollback()
        self.up = False
        self.on_state()
        self._timeline.after(_RESTART, self._launch)

    def _take_in(self) -> None:
        self.files.writing = False
        heard, self._heard = self._heard, []
        for path, origin, at in heard:
            self.engine.hear(path, origin, at)
        while self._spool:
            self.engine.report(self._spool[0])
            del self._spool[0]

    def _pass(self) -> None:
        self._take_in()
        observer = self.engine.observer
        if not self._slept and 0 < observer.next_scan < self._clock.now():
            observer.next_scan = self._clock.now()  # Or the engine would take the skipped polls for a sleep.
        self._slept = False
        self._unseen &= observer.next_scan > self._clock.now()
        due = self.engine.run_pass()
        now = self._clock.now()
        self._polled, self._interval = self._timeline.now, max(due.scan - now, 0.1)
        self._pass_in(self._interval if self._unseen or not self.engine.online else _IDLE)
        if due.work is not None:
            self._pass_in(max(due.work - now, 0.01) + 1e-4)
