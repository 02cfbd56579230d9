"""When things last happened in the library, and so how long this machine should wait before it writes."""

import math
from dataclasses import dataclass

from resolver.turns import Pace
from syncd.data.drives.client import Client
from syncd.data.journal.trust import Trust

# A little over SeaDrive's time between pulls.
_CATCH_UP = 35.0
# A pull is applied in steps, and would drop the rest under our write.
_REST_OF_PULL = 1.0
_SENDING, _CUT_OFF = 2.0, 4.0
# A hook reports a moment after the write, or when the shell call that made it ends.
_HOOK_WAIT = 10.0


@dataclass
class Activity:
    steady_since: float  # The clock has not jumped back since.
    last_write: float = -math.inf  # The last local change in the library.
    last_arrival: float = -math.inf  # The last journal segment, or version that no local event explains.
    woke: float = -math.inf  # When the daemon last came back from a sleep, or the drive from an absence.

    def rewind(self, now: float) -> None:
        self.steady_since = now
        self.last_write, self.last_arrival = min(self.last_write, now), min(self.last_arrival, now)
        self.woke = min(self.woke, now)

    def quiet_at(self, quiet: float, now: float) -> float:
        """When the library will have had no local write for this long."""
        return min(self.last_write, now) + quiet


def pace_of(activity: Activity, client: Client, trust: Trust, me: str, now: float, *, patient: bool) -> Pace:
    """A machine with no peers waits for nobody, and neither does one that a person is waiting for."""
    timing, peers = client.timing, {machine.id for machine in trust.peers()}
    approved = me in trust.circle.members
    order = [
        machine.id for machine in trust.machines() if machine.id in peers or (machine.id == me and approved)
    ]
    order += [] if approved else [me]
    if not patient:
        return Pace(me, tuple(order), steady_since=activity.steady_since)
    quiet = [activity.quiet_at(timing.quiet, now), min(activity.last_arrival, now) + _REST_OF_PULL]
    quiet += [now + _SENDING] if client.is_sending() else []
    return Pace(
        me,
        tuple(order),
        timing.turn,
        timing.records_wait if peers else 0.0,
        timing.winner_wait,
        _HOOK_WAIT,
        activity.steady_since,
        # While this machine slept, another may have settled a conflict, and a person gone on from there.
        not_before=max(min(activity.woke, now) + _CATCH_UP, now + _CUT_OFF if client.is_cut_off() else 0.0)
        if peers
        else 0.0,
        quiet_at=max(quiet) if timing.quiet else 0.0,
        longest_wait=timing.stalled,
    )
