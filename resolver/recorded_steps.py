"""The steps that the machines' journals give."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from resolver.lineage import Lineage, Seen
from resolver.lines import LineSets, Marks, distance, is_commonplace, marks_of
from resolver.receipts import Certainty, additions_in, removals_in
from resolver.records import Origin, Outcome, Resolution, Sighting, State
from resolver.steps import Step

_DISCARDING = (Outcome.RESOLVED, Outcome.BY_LANE)
_LEAVING_OPEN = (Outcome.FLAGGED, Outcome.UNDONE, Outcome.BY_SIGNATURE)


class RecordedSteps:
    first: dict[bytes, Step]  # The step that wrote each line that has never been removed.

    def __init__(self, lineage: Lineage, lines: LineSets, torn: Collection[State]) -> None:
        """`torn` are the writes that have turned out to be appends at a stale size."""
        self._lineage, self._lines, self._torn = lineage, lines, torn
        self._appearances: dict[str, list[State]] = defaultdict(list)
        for _, sighting, _ in lineage.seen:
            if sighting.state.version and not sighting.copy:
                self._appearances[sighting.state.version].append(sighting.state)
        self.writes = self._writes()

    def decided(self, decisions: Sequence[tuple[str, Resolution]]) -> Iterator[Step]:
        for machine, decision in decisions:
            yield (step := self._decision(machine, decision))
            if gone := self._taken_out_on_a_guess(decision):
                removed = dict.fromkeys(gone, Certainty.GUESSED)
                yield Step(step.state, step.parents, removed=removed, dark=True, time=step.time)

    def _writes(self) -> list[Step]:
        writes = [step for seen in self._lineage.seen if (step := self._write(seen))]
        first, removers = _first_additions(writes), _removers(writes)
        self.first = {mark: step for mark, step in first.items() if mark not in removers}
        return [_displaced(step) if self._has_inherited(step, first, removers) else step for step in writes]

    def _write(self, seen: Seen) -> Step | None:
        machine, write, _ = seen
        lineage, best = self._lineage, self._lineage.writes.get(write.state)
        if write.origin is not Origin.HERE or write.moved or (best and best.sighting.exact > write.exact):
            return None
        counted = self._counted(write)
        added, removed = counted or (frozenset(), {})
        if write.state in self._torn:
            # Its writer only appended, and perhaps to a version that had dropped these lines.
            removed = dict.fromkeys(removed, Certainty.SUSPECT)
        replaced = frozenset(map(lineage.same, filter(None, [write.replaced])))
        step = Step(
            None,
            replaced,
            added,
            removed,
            not counted,
            True,
            write.exact,
            machine,
            write.author,
            write.time,
            write.trespass,
        )
        if write.state.version:
            parents = lineage.parents(write.state)
            step = replace(step, state=lineage.same(write.state), parents=frozenset(parents or ()))
            if parents is None or (write.contested and write.reverses and not write.exact):
                return _displaced(step)
        if write.gap and not write.exact:
            # What it replaced may have come and gone unseen.
            removed = {mark: min(certainty, Certainty.GUESSED) for mark, certainty in removed.items()}
            return replace(step, removed=removed, dark=True, placed=False)
        return step

    def _has_inherited(self, save: Step, first: dict[bytes, Step], removers: dict[bytes, list[Step]]) -> bool:
        """A save that "adds" a line which another machine had just written was made from that machine's version."""
        lines = self._lines
        foreign = (mark for mark in (() if save.exact else save.added) if first[mark].machine != save.machine)
        # A line that had been removed by then may have been written again.
        standing = (
            mark for mark in foreign if all(self._follows(step, save) for step in removers.get(mark, ()))
        )
        for other in {first[mark] for mark in standing}:
            if not save.parents:
                # Two new notes may well share a title, or a template.
                if other.added <= save.added:
                    return True
            elif other.state:
                states = [save.state, other.state, *save.parents]
                texts = [lines[state.version] for state in states if state and lines.known(state.version)]
                # Or the texts show that the two only wrote alike, as two who each add a code block do.
                if len(texts) == 3:
                    if distance(texts[1], texts[0]) <= distance(texts[2], texts[0]):
                        return True
                elif (save.added & other.added) - marks_of(filter(is_commonplace, chain(*texts))):
                    return True
        return False

    def _follows(self, step: Step, earlier: Step) -> bool:
        return any(earlier.state in self._lineage.ancestors(parent) for parent in step.parents)

    def _counted(self, write: Sighting) -> tuple[Marks, dict[bytes, Certainty]] | None:
        if write.receipts is not None:
            return additions_in(write.receipts), removals_in(write.receipts)
        if write.merged:
            return frozenset(), {}  # Its decision has the receipts.
        lines, before = self._lines, write.replaced.version if write.replaced else ""
        if not (lines.known(before) and lines.known(write.state.version)):
            return None
        old, new = lines[before], lines[write.state.version]
        return marks_of(new - old), dict.fromkeys(marks_of(old - new), Certainty.PLAIN)

    def _decision(self, machine: str, decision: Resolution) -> Step:
        lineage, lines = self._lineage, self._lines
        result = decision.into or self._state_then(decision.after, decision.time)
        sides = (self._state_before(decision, result), decision.other)
        parents = frozenset(map(lineage.same, filter(None, sides)))
        author = "human" if decision.outcome is Outcome.RESOLVED else "syncd"
        step = Step(result and lineage.same(result), parents, exact=True, machine=machine, author=author)
        if decision.receipts is not None:
            added, removed = additions_in(decision.receipts), removals_in(decision.receipts)
        elif decision.outcome in _LEAVING_OPEN:
            added, removed = frozenset(), {}
        else:
            ours, theirs, after = lines[decision.before], lines[decision.other.version], lines[decision.after]
            sure = decision.outcome in _DISCARDING and lines.known(decision.after)
            gone = (ours | theirs) - after - (lines[decision.base] if not sure else frozenset())
            is_read = lines.known(decision.before) and lines.known(decision.other.version)
            added = marks_of(after - (ours & theirs)) if sure and is_read else frozenset()
            removed = dict.fromkeys(marks_of(gone), Certainty.SURE if sure else Certainty.GUESSED)
        return replace(
            step,
            added=added,
            removed=removed,
            time=decision.time,
            by_lane=decision.outcome is Outcome.BY_LANE,
        )

    def _taken_out_on_a_guess(self, merge: Resolution) -> Marks:
        """What a merge took out for a side with no record. Its machine may have read more of the note's past."""
        lines, is_guess = (
            self._lines,
            merge.outcome is Outcome.MERGED and not self._lineage.write_of(merge.other),
        )
        if not (is_guess and merge.after in self._appearances and lines.known(merge.after)):
            return frozenset()
        return marks_of(lines[merge.before] - lines[merge.after])

    def _state_before(self, decision: Resolution, result: State | None) -> State | None:
        """What the decision's own write replaced. An undo soon brings the same bytes back."""
        write = self._lineage.write_of(result) if result and decision.after != decision.before else None
        replaced = write.sighting.replaced if write else None
        if replaced and replaced.version == decision.before:
            return replaced
        return self._state_then(decision.before, decision.time)

    def _state_then(self, version: str, time: float) -> State | None:
        """A decision names the note by its bytes alone, and bytes recur."""
        return min(
            self._appearances.get(version, ()), key=lambda state: abs(state.mtime - time), default=None
        )


def _displaced(step: Step) -> Step:
    """A save that may have been made from a version which arrived, and was edited, between two looks."""
    sure = {
        mark: Certainty.GUESSED for mark, certainty in step.removed.items() if certainty is Certainty.SURE
    }
    return replace(step, parents=frozenset(), added=frozenset(), removed=sure, dark=True, placed=False)


def _first_additions(steps: list[Step]) -> dict[bytes, Step]:
    latest_first = sorted(steps, key=lambda step: step.state.mtime if step.state else 0)[::-1]
    return {mark: step for step in latest_first for mark in step.added}


def _removers(steps: list[Step]) -> dict[bytes, list[Step]]:
    removers = defaultdict(list)
    for step in steps:
        for mark in step.removed:
            removers[mark].append(step)
    return removers
