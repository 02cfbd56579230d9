"""What happened to a note, change by change, from the sightings of all machines."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from resolver.records import Evidence, Origin, Record, Sighting, Signed, State, short_id

_STRENGTH = {Evidence.NONE: 0, Evidence.TAG: 1, Evidence.INFERRED: 2, Evidence.SIGNED: 3}
# It stands where an agent's record names its subagent.
TAKING_BACK = "rollback"


class ChangeKind(StrEnum):
    CREATED = "created"
    EDITED = "edited"
    DELETED = "deleted"
    RENAMED = "renamed"
    MERGED = "merged"


class Change(NamedTuple):
    time: float
    kind: ChangeKind
    machine: str  # "" if none has said that it made it.
    sighting: Sighting
    previous: float  # When the version that it replaced came about; 0 if that is not known.

    @property
    def id(self) -> str:
        return short_id("change", self.path, self.sighting.state, self.sighting.replaced)

    @property
    def path(self) -> str:
        return self.sighting.path

    @property
    def before(self) -> str:
        if self.kind is ChangeKind.RENAMED:
            return self.after
        return self.sighting.replaced.version if self.sighting.replaced else ""

    @property
    def after(self) -> str:
        return self.sighting.state.version


def changes_of(records: Iterable[Signed[Record]], *, with_first: bool = False) -> list[Change]:
    """Those of one path, oldest first. Many machines see a change, and the one that knows most tells it."""
    best = _best_sightings(records)
    writes = [sighting for _, sighting in best if sighting.origin is Origin.HERE]
    exact = {write.state for write in writes if write.exact}
    written, deletions = {write.state for write in writes}, [w.time for w in writes if not w.state.version]
    found, times = [], dict[State | None, float]()
    for machine, sighting in sorted(best, key=lambda pair: pair[1].time):
        is_own, state = sighting.origin is Origin.HERE, sighting.state
        previous = times.get(sighting.replaced, 0.0)
        time = _when(sighting, previous)
        times.setdefault(state, time)
        if is_own:
            is_told = bool(state.version) and state in exact and not sighting.exact
        else:
            is_told = state in written if state.version else any(previous < at for at in deletions)
        if not is_told and (kind := _kind(sighting)) and (with_first or not _was_there(sighting)):
            found.append(Change(time, kind, machine if is_own else "", sighting, previous))
    return sorted(found, key=lambda change: change.time)


def _best_sightings(records: Iterable[Signed[Record]]) -> list[tuple[str, Sighting]]:
    """For each change, the machine that knows most about it and what that machine saw."""
    best: dict[tuple[State, State | None, float], tuple[str, Sighting]] = {}
    for signed in records:
        if not isinstance(sighting := signed.record, Sighting) or sighting.copy:
            continue
        # A deletion leaves no state to be known by, and bytes can come back within a second.
        is_own = sighting.origin is Origin.HERE
        key = (sighting.state, sighting.replaced if is_own or not sighting.state.version else None, 0.0)
        if sighting.exact and key in best and best[key][0] == signed.machine and best[key][1].exact:
            key = (*key[:2], sighting.time)  # Each write has one exact record, so it was made again.
        if key not in best or _knowledge(sighting) > _knowledge(best[key][1]):
            best[key] = signed.machine, sighting
    return list(best.values())


def _was_there(sighting: Sighting) -> bool:
    """Whether the note stood there before syncd first looked."""
    return sighting.origin is Origin.UNKNOWN and not (sighting.gap or sighting.born or sighting.replaced)


def _knowledge(sighting: Sighting) -> tuple[bool, bool, int, bool, float]:
    is_own, is_whole = sighting.origin is Origin.HERE, bool(sighting.moved or sighting.replaced)
    return is_own, sighting.exact, _STRENGTH[sighting.evidence], is_whole, -sighting.time


def _when(sighting: Sighting, previous: float) -> float:
    """A change may be seen long after it was made. Its mtime tells, unless a move or a backup kept an old one."""
    if sighting.origin is Origin.HERE or not sighting.state.version:
        return sighting.time
    written = sighting.state.mtime + 0.999
    return written if sighting.replaced and previous < written < sighting.time else sighting.time


def _kind(sighting: Sighting) -> ChangeKind | None:
    before, after = sighting.replaced.version if sighting.replaced else "", sighting.state.version
    if sighting.moved:
        return ChangeKind.RENAMED if after else None
    if before == after:
        return None
    if not after:
        return ChangeKind.DELETED
    if sighting.by_syncd and sighting.merged:
        return ChangeKind.MERGED
    return ChangeKind.EDITED if before else ChangeKind.CREATED


def runs_of(changes: Sequence[Change]) -> Iterator[list[Change]]:
    """Changes that each start from what the last one left, newest first."""
    run: list[Change] = []
    for change in reversed(changes):
        if run and change.after != run[-1].before:
            yield run
            run = []
        run.append(change)
    if run:
        yield run
