"""When this machine's journal goes out, and what is wrong with the journals that came in."""

import logging
import math
from dataclasses import dataclass

from resolver.records import Alert, AlertKind, short_id
from resolver.tree_files import JOURNALS
from syncd.clock import Clock
from syncd.data.drives.client import Client
from syncd.data.journal.exchange import Exchange
from syncd.data.journal.keys import Identity
from syncd.data.journal.records import Journal
from syncd.data.journal.trust import Standing, Trust
from syncd.engine.activity import Activity
from syncd.engine.alerts import Alerts

log = logging.getLogger(__name__)


@dataclass
class Publisher:
    clock: Clock
    exchange: Exchange
    journal: Journal
    trust: Trust
    alerts: Alerts
    client: Client
    activity: Activity
    identity: Identity
    _waiting_since: float | None = None
    _failing_since: float | None = None
    _faults: object = None

    def __post_init__(self) -> None:
        position = self.journal.positions().get(self.identity.id)
        self._last = position.time if position else -math.inf

    def due(self) -> float | None:
        timing = self.client.timing
        now = self.clock.now()
        last = self._last = min(self._last, now)
        if not self.journal.has_unpublished():
            self._waiting_since = None
            # Nobody reads the heartbeat of a machine that is alone.
            beats = len(self.trust.machines()) > 1
            return (
                max(last + timing.heartbeat, self.activity.quiet_at(timing.publish_quiet, now))
                if beats
                else None
            )
        if self._waiting_since is None:
            self._waiting_since = now
        quiet = min(self.activity.quiet_at(timing.publish_quiet, now), self._waiting_since + timing.stalled)
        return max(last + timing.publish_every, quiet)

    def rewind(self, now: float) -> None:
        self._waiting_since = None if self._waiting_since is None else min(self._waiting_since, now)

    def publish_if_due(self) -> None:
        due = self.due()
        now = self.clock.now()
        if due is None or now < due:
            return
        stalled = []
        if now < self.activity.quiet_at(self.client.timing.publish_quiet, now) and self.client.timing.quiet:
            name = self.identity.name
            message = (
                f"Something on {name} has been writing to the library without a pause for "
                f"{self.client.timing.stalled / 60:.0f} minutes. SeaDrive uploads nothing meanwhile, "
                "and can drop other machines' edits. Stop that writer, or move its files out of the library."
            )
            id = short_id("never-quiet", self.identity.id, now)
            stalled = self.alerts.held("never-quiet") or [
                Alert("", now, id, AlertKind.SYNC_STALLED, message, name)
            ]
        self.alerts.hold("never-quiet", stalled)
        self._publish(patient=True)

    def publish_now(self) -> None:
        while self.journal.has_unpublished() and self._publish(patient=False):
            pass

    def _publish(self, *, patient: bool) -> bool:
        self._last, self._waiting_since = self.clock.now(), None
        try:
            self.client.published(self.exchange.publish())
        except OSError as error:
            self._failed(str(error.strerror or error), patient)
            return False
        self._failing_since = None
        self.alerts.hold("unpublished", [])
        self.activity.last_write = self._last
        self.trust.reload()
        return True

    def _failed(self, cause: str, patient: bool) -> None:
        now = self.clock.now()
        log.warning("The journal could not be published (%s). It will be tried again.", cause)
        self._failing_since = min(self._failing_since or now, now)
        if not patient or now - self._failing_since >= self.client.timing.stalled:
            name = self.identity.name
            message = (
                f"The journal of {name} cannot be written to the tree ({cause}), so the other machines do not "
                "hear of its signatures and decisions. syncd keeps trying."
            )
            id = short_id("unpublished", self.identity.id)
            self.alerts.hold("unpublished", [Alert("", now, id, AlertKind.SYNC_STALLED, message, name)])

    def report_faults(self, *, changed: bool) -> None:
        if not changed and self._faults == self.exchange.faults:
            return
        self._faults = dict(self.exchange.faults)
        now, alerts = self.clock.now(), []
        for path, fault in sorted(self.exchange.faults.items())[:20]:
            kind, name = (
                AlertKind.NEWER_FORMAT if fault.newer else AlertKind.BAD_SIGNATURE,
                self.trust.name_of(fault.machine),
            )
            message = (
                f"A journal segment of {name} is ignored: {fault.cause.rstrip('.')}. No note is affected."
                + " It was damaged or tampered with; remove it to close this alert." * (not fault.newer)
            )
            alerts.append(
                Alert(path, now, short_id(kind, fault.machine if fault.newer else path), kind, message, name)
            )
        for machine, number in self.exchange.forks().items():
            if self.trust.standing(machine) is Standing.APPROVED:
                name = self.trust.name_of(machine)
                message = (
                    f"Two different journals are signed with the key of {name}: it was cloned, or restored from "
                    "a backup. On the clone run `syncd join TREE --machine NAME --new-key`, and approve it."
                )
                id = short_id("fork", machine, number)
                alerts.append(Alert(f"{JOURNALS}/{machine}", now, id, AlertKind.BAD_SIGNATURE, message, name))
        self.alerts.hold("journal", alerts)
