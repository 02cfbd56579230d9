"""The receipts for a whole save on this machine, by a writer who may have started from an earlier version."""

from resolver.facts import Traits
from resolver.lines import LineSets, keeps_step, lines_of
from resolver.receipts import for_save, receipts
from resolver.records import Drop, Origin, Receipts, Record, Sighting, State
from syncd.data.journal.records import Journal
from syncd.data.store.history import History

# How far back an editor's buffer is looked for.
_RECORDS, _VERSIONS = 60, 20


class Saves:
    def __init__(self, history: History, journal: Journal, traits: Traits) -> None:
        self._history, self._journal, self._traits = history, journal, traits

    def receipts(
        self, key: str, replaced: State | None, data: bytes | None, author: str | None
    ) -> Receipts | None:
        """`author` is "" for no signature. With None, no earlier line is taken for this writer's own."""
        before = self._history.text(replaced.version) if replaced else b""
        if before is None:
            return None
        if lines_of(before) <= lines_of(data) or replaced is None:
            return receipts(lines_of(data) - lines_of(before))
        records = self._journal.about(key, _RECORDS)
        local = [signed.record for signed in records if signed.local]
        log = _log_up_to(replaced.version, local)
        versions = list(dict.fromkeys(sighting.state.version for sighting in reversed(log)))[1:]
        lines = LineSets(self._history.text)
        drops = (record for record in local if isinstance(record, Drop))
        sizes = [drop.size for drop in drops if drop.under.version == replaced.version]
        # A note that was there before syncd has a past. It is overlooked only for a bare deletion.
        had_past = len(local) < len(records) or not lines_of(data) <= lines_of(before)
        is_cut = len(records) >= _RECORDS or len(versions) > _VERSIONS
        oldest = [replaced.version, *versions[:_VERSIONS]][-1]
        return for_save(
            before,
            data,
            [lines[version] for version in reversed(versions[:_VERSIONS]) if lines.known(version)],
            after_gaps=[
                lines[version] for version in _after_gaps(log, oldest, is_cut=is_cut, had_past=had_past)
            ],
            own=frozenset().union(*(_added(lines, sighting) for sighting in _saves_by(author, log))),
            hidden=lines[replaced.version] - lines_of(before[: min(sizes, default=len(before))]),
            may_be_cut=self._traits.cuts_reads,
        )

    def reverses(self, key: str, state: State, replaced: State) -> bool:
        """Whether it lacks some of the edit that made `replaced`. Then it may not come from that at all."""
        lines, first = LineSets(self._history.text), None
        for earlier in reversed(self._journal.sighted(key, _RECORDS)):
            if earlier.state.version == replaced.version:
                first = earlier
            elif first and earlier.state.version:
                return not keeps_step(*(lines[step.version] for step in (state, replaced, earlier.state)))
        # A note that arrived whole may be several edits old.
        arrived = first is not None and first.origin is Origin.ARRIVED
        return arrived and not keeps_step(lines[state.version], lines[replaced.version], frozenset())


def _log_up_to(version: str, records: list[Record]) -> list[Sighting]:
    log = [record for record in records if isinstance(record, Sighting)]
    log = [sighting for sighting in log if sighting.state.version and not sighting.copy]
    # A hook's report may follow the scanner's sighting of the same write.
    while log and log[-1].state.version != version:
        log.pop()
    return log


def _after_gaps(log: list[Sighting], oldest: str, *, is_cut: bool, had_past: bool) -> set[str]:
    """The versions that may have had others just before them, which a writer could have read and syncd has not."""
    gaps = {sighting.state.version for sighting in log if sighting.gap and not sighting.exact}
    # A note that arrives may have had an earlier version here between two looks.
    was_born = any(first.exact or (first.born and first.origin is Origin.HERE) for first in log[:1])
    return gaps | {oldest} if is_cut or (had_past and not was_born) else gaps


def _saves_by(author: str | None, log: list[Sighting]) -> list[Sighting]:
    """The recent saves on this machine that nobody else has signed."""
    signed = {sighting.state for sighting in log if sighting.author != author or sighting.by_syncd}
    recent = log[-_VERSIONS:]
    return [
        sighting for sighting in recent if sighting.origin is Origin.HERE and sighting.state not in signed
    ]


def _added(lines: LineSets, write: Sighting) -> frozenset[str]:
    return lines[write.state.version] - lines[write.replaced.version if write.replaced else ""]
