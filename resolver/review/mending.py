"""Mends a write that landed at a stale size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from resolver import torn
from resolver.cases import Case, case_of, draft_of
from resolver.decision import Decision
from resolver.facts import File, Loss, NoteFacts
from resolver.lines import lines_of
from resolver.plans import plan_for
from resolver.receipts import Certainty
from resolver.records import Origin, Outcome, Rule, Sighting, State
from resolver.review.debts import was_tried, when_ready, writer
from resolver.review.verdict import Finding

_LATELY = 60  # Records.
_A_PULL_AGO = 120.0


def mend(facts: NoteFacts, losses: Sequence[Loss], now: float) -> Finding:
    """Put right a write that landed at a stale size, where the bytes leave no doubt of it."""
    note = facts.note
    if not (facts.traits.cuts_reads and note and note.version):
        return Finding()
    current = facts.texts(note.version) or b""
    if b"\0" in current and (meant := torn.unpadded(current)):
        return _mend(facts, note, note.state, meant, writer(facts, note.state), now)
    for loss in losses:
        for saved, meant in _torn_by_taker(facts, loss):
            if lines_of(saved) - lines_of(meant) <= facts.lines[note.version]:
                return _mend(facts, note, loss.taker, meant, writer(facts, loss.holder), now)
    for whole_state, saved_state, meant in _torn_unseen(facts):
        broken = facts.lines[saved_state.version] - lines_of(meant)
        if broken and broken <= facts.lines[note.version]:
            return _mend(facts, note, saved_state, meant, writer(facts, whole_state), now)
    return Finding()


def _torn_by_taker(facts: NoteFacts, loss: Loss) -> Iterator[tuple[bytes, bytes]]:
    """The taker's bytes and what was meant, for each stale size that would explain the loss."""
    write = facts.lineage.write_of(loss.taker) if loss.certainty <= Certainty.SUSPECT else None
    whole, saved = (facts.texts(state.version) if write else None for state in (loss.holder, loss.taker))
    if write and write.sighting.replaced and whole and saved and not write.sighting.exact:
        replaced = write.sighting.replaced
        # For a second after a pull, the kernel still gives the size of the version before.
        shown = facts.texts(replaced.version) or b""
        sizes = [drop.size for drop in facts.drops if drop.under == replaced]
        # But text that is added to all of that version may as well have been added before the pull.
        may_be_earlier = whole.startswith(shown) and len(saved) != len(whole)
        sizes += [len(shown)] if torn.starts_a_block(saved, len(shown)) and not may_be_earlier else []
        for meant in filter(None, (torn.mended(whole, size, saved) for size in sizes)):
            yield saved, meant


def _recent_writes(facts: NoteFacts) -> list[tuple[str, Sighting]]:
    """Each with its machine, oldest first."""
    writes = [
        (signed.machine, signed.record)
        for signed in facts.records[-_LATELY:]
        if isinstance(signed.record, Sighting)
        and signed.record.origin is Origin.HERE
        and signed.record.state.version
    ]
    return sorted(writes, key=lambda pair: pair[1].time)


def _torn_unseen(facts: NoteFacts) -> Iterator[tuple[State, State, bytes]]:
    """Appends to a version that had only just been pulled, so that the records do not show one following the other.

    Each is that version, the save, and what was meant. The two must part mid-line, at another version's very size.
    """
    writes = _recent_writes(facts)  # In order, as later versions may part at the same byte.
    text = cache(facts.texts)
    for machine, save in writes:
        if save.exact or save.by_syncd or not save.replaced:
            continue
        for other, write in writes:
            if other == machine or write.state == save.replaced or abs(write.time - save.time) > _A_PULL_AGO:
                continue
            whole, saved, shown = (
                text(state.version) or b"" for state in (write.state, save.state, save.replaced)
            )
            sizes = {len(shown), *(drop.size for drop in facts.drops if drop.under == write.state)}
            for size in sorted(size for size in sizes if torn.parts_at(whole, size, saved, shown)):
                if _are_apart([write for _, write in writes], write.state, save.state) and (
                    meant := torn.mended(whole, size, saved)
                ):
                    yield write.state, save.state, meant


def _are_apart(writes: Sequence[Sighting], first: State, other: State) -> bool:
    """If saves lead from either to the other, the change is an edit. The account would join them by their lines."""
    replaced = {write.state.version: write.replaced.version for write in reversed(writes) if write.replaced}

    def past(version: str) -> set[str]:
        found = set()
        while version and version not in found:
            found.add(version)
            version = replaced.get(version, "")
        return found

    return first.version not in past(other.version) and other.version not in past(first.version)


def _mend(facts: NoteFacts, note: File, saved: State, meant: bytes, first: str, now: float) -> Finding:
    if was_tried(facts, note, saved):
        return Finding()
    case = case_of(facts, draft_of(facts, note), saved, None)
    base = case.conflict.copy.data
    data = (
        meant
        if base == case.conflict.note.data
        else case.conflict.merger.clean(base, case.conflict.note.data, meant)
    )
    if data is None:
        return Finding()
    ready = facts.pace.start_of_wait(note.seen, now) + facts.pace.before_my_turn(first)
    reason = "A write landed at the size that SeaDrive showed for another version, and is mended."
    decision = Decision(Outcome.REPAIRED, reason, data, rule=Rule.TORN_WRITE)
    # With no base, the stumps count as lines that the mending has rewritten.
    mending: Case = replace(case, conflict=replace(case.conflict, bases=(b"",), copy=case.conflict.note))
    return when_ready(facts, ready, now) or Finding(plan_for(mending, decision, now))
