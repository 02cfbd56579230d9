"""Bounds the history's growth, and clears away what a crash left in the tree."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from resolver.records import Acceptance, Alert, Drop, Outcome, Resolution, Sighting
from resolver.tree_files import SET_ASIDE
from syncd.clock import Clock
from syncd.data.journal import codec
from syncd.data.journal.exchange import RECORD_LIFE
from syncd.data.journal.records import Journal
from syncd.data.journal.trust import Trust
from syncd.data.store.books import BookTable
from syncd.data.store.database import Database
from syncd.data.store.history import History
from syncd.data.tree.files import Files
from syncd.data.tree.paths import join, split
from syncd.engine.alerts import Alerts
from syncd.engine.inventory import Inventory
from syncd.home.config import HistorySettings

_EVERY, _DAY = 3600.0, 86400.0
_PRUNINGS = 20  # In the time for which a version is kept.


@dataclass
class Upkeep:
    clock: Clock
    db: Database
    history: History
    inventory: Inventory
    journal: Journal
    books: BookTable
    trust: Trust
    alerts: Alerts
    settings: HistorySettings
    _tidied: float = 0.0

    def tidy_if_due(self, files: Files, temporaries: Iterable[str], our_prefix: str) -> None:
        now = self.clock.now()
        if abs(now - self._tidied) <= _EVERY:
            return
        self._tidied, last = now, float(self.db.fact("pruned") or 0)
        set_aside = []
        with suppress(OSError):  # The scanner does not look there.
            set_aside = [join(SET_ASIDE, name) for name in files.names(SET_ASIDE)]
        for path in sorted([*temporaries, *set_aside]):
            if split(path).name.startswith(our_prefix):
                with suppress(OSError):
                    files.remove(path)
        if abs(now - last) > _DAY:
            self.db.set_fact("pruned", now)
            # A clock that has leapt ahead must not age the whole history at once.
            # Pruning reads every record, so it waits until a share of them has expired.
            is_due = abs(now - float(self.db.fact("records read") or 0)) >= self._kept_for / _PRUNINGS
            if last and now - last < 30 * _DAY and is_due:
                self.db.set_fact("records read", now)
                self.prune()

    @property
    def _kept_for(self) -> float:
        return max(self.settings.keep_days * _DAY, RECORD_LIFE)

    def prune(self) -> int:
        """Forget old versions that nothing can need. Returns how many."""
        positions = self.journal.positions()
        # A machine that has been asleep may come back with an edit of what it last saw.
        asleep = [positions[peer.id].time - _DAY for peer in self.trust.peers() if peer.id in positions]
        horizon = min([self.clock.now() - self._kept_for, *asleep])
        if not self.journal.table.has_sighting_before(horizon):
            return 0
        open_alerts = self.alerts.open()
        needed = {entry.version for entry in self.history.entries()}.union(self.books.listed_versions())
        needed |= {signed.record.version for signed in self.journal.of(Acceptance)}
        needed |= {version for alert in open_alerts for version in (alert.version, alert.before)}
        guarded = set(self.inventory.copies) | {alert.path for alert in open_alerts if alert.version}
        needed |= self._prune_records(horizon, guarded)
        self.books.forget_before(horizon, int(horizon // _DAY))
        forgotten = self.history.forget_unless(needed, horizon)
        self.db.shrink()
        return forgotten

    def _prune_records(self, horizon: float, guarded: set[str]) -> set[str]:
        """Returns the versions that the remaining records name."""
        needed, older, doomed = set[str](), defaultdict[str, int](int), []
        for serial, _, segment, local, body in self.journal.table.newest_first():
            record = codec.decode(body)
            if isinstance(record, Sighting):
                versions, spare = [record.state.version], record.trespass
                if record.time < horizon and local:
                    older[record.path] += 1
                    spare |= older[record.path] <= max(self.settings.keep_versions, 1)
            elif isinstance(record, Resolution):
                versions = [record.other.version, record.before, record.after, record.base]
                spare = record.outcome is Outcome.BY_LANE
            elif isinstance(record, Alert | Drop):
                versions, spare = [], False
            else:
                continue
            if spare or record.time >= horizon or record.path in guarded or not segment:
                needed.update(versions)
            else:
                doomed.append(serial)
        self.journal.table.forget(doomed)
        return needed
