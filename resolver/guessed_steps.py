"""A write with no receipts is *guessed*: it is taken for an edit of the nearest version read here before it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse

from resolver.lineage import SAME_LOOK, Lineage
from resolver.lines import (
    Lines,
    LineSets,
    distance,
    is_commonplace,
    is_distinctive,
    likeliest_source,
    marks_of,
    reworded,
)
from resolver.receipts import Certainty
from resolver.records import Origin, State
from resolver.steps import Step, Steps

_MOST_GUESSED, _MOST_SOURCES = 24, 20
_MARGIN = 3  # Lines.


class Guesser:
    def __init__(
        self,
        lineage: Lineage,
        lines: LineSets,
        steps: Steps,
        held: Sequence[State],
        first: Mapping[bytes, Step],
    ) -> None:
        """`held` is what has been read here, in order, and `first` the one writer of each line that has only one."""
        self._lineage, self._lines, self._steps, self._held, self._first = lineage, lines, steps, held, first
        self._sightings = {lineage.same(sighting.state): sighting for sighting in reversed(lineage.read)}

    def guesses(self) -> Iterator[Step]:
        """Where the records do not lead back to a version that was read here, the nearest text stands in."""
        place = {state: at for at, state in enumerate(self._held)}
        explained: set[State] = set()
        holes: list[tuple[State, int]] = []
        for at, state in enumerate(self._held):
            waiting = [state]
            while waiting:
                if (ancestor := waiting.pop()) in explained or place.get(ancestor, -1) > at:
                    continue
                explained.add(ancestor)
                step = self._steps.by_state.get(ancestor)
                waiting += sorted(step.parents) if step else ()
                if step is None or (step.dark and step.placed):
                    holes.append((ancestor, at))
        guessed: dict[State, Step] = {}
        recent = set([hole for hole, _ in holes if not self._is_copy(hole)][-_MOST_GUESSED:])
        for hole, at in holes:
            if (hole in recent or self._is_copy(hole)) and (step := self._guess(hole, at, guessed)):
                guessed[hole] = step
                self._steps.add_guess(hole, step)
                yield step

    def _is_copy(self, state: State) -> bool:
        return state in self._sightings and bool(self._sightings[state].copy)

    def _guess(self, hole: State, at: int, guessed: dict[State, Step]) -> Step | None:
        """What `hole` did, going by the text of the version read `at` this place, which is or comes from it."""
        heir, lines, steps = self._held[at], self._lines, self._steps
        sources = self._sources(hole, at)
        if not sources or not lines.known(heir.version):
            return None
        beaten = self._beaten(hole, heir)
        presumed = [source for source in sources if not beaten and self._lineage.descends(hole, source)]
        source, near = (presumed[-1], []) if presumed else self._likeliest(heir, sources)
        old, new = lines[source.version], lines[heir.version]
        near += self._own_copies(source, heir, at)
        removed = self._removed(source, heir, near, is_older=source.mtime <= hole.mtime, sure=bool(presumed))
        seen = self._writers_of(new - old, hole)
        beside = list(steps.of(steps.past(seen) - steps.past([source])))
        # A line can also come and go between the two texts.
        between = self._lineage.since(hole, [source])
        recorded = steps.of(set(between) - steps.past([source]))
        for step in [*filter(None, map(guessed.get, between)), *recorded, *beside]:
            removed = dict.fromkeys(step.added - marks_of(new), Certainty.GUESSED) | removed
        # What the other steps on the way have done is on record.
        others = [*steps.of(self._lineage.since(heir, [source])), *beside]
        inherited = old.union(*(lines[state.version] for state in seen))
        parents = frozenset([source]) if presumed else self._fork(source, heir)
        missed = list(steps.of(steps.past([source]) - steps.past(parents)))
        added = marks_of(new - inherited).difference(
            *(step.added for step in others), *(step.removed for step in missed)
        )
        spared = frozenset().union(*(step.removed for step in others), *(step.added for step in missed))
        removed = {mark: how for mark, how in removed.items() if mark not in spared}
        return Step(hole, parents.union(seen), added, removed, dark=True, placed=False)

    def _removed(
        self, source: State, heir: State, near: list[Lines], *, is_older: bool, sure: bool
    ) -> dict[bytes, Certainty]:
        """The lines of the source that `heir` lacks, and as a doubt those of what it is `near` to."""
        old, new = self._lines[source.version], self._lines[heir.version]
        # Its real source may be older than any that was read here. Clocks disagree, so that is only a doubt.
        arrived_whole = source == self._held[0] and self._sightings[source].origin is Origin.ARRIVED
        too_new = not sure and (arrived_whole or not is_older)
        edited = reworded(old - new, new - old) if is_older else ()
        removed = dict.fromkeys(marks_of(frozenset().union(*near) - new), Certainty.SUSPECT)
        removed |= dict.fromkeys(marks_of(old - new), Certainty.SUSPECT if too_new else Certainty.GUESSED)
        return removed | dict.fromkeys(marks_of(edited), Certainty.GUESSED)

    def _fork(self, source: State, heir: State) -> frozenset[State]:
        """The source, unless a copy lacks an edit before it whose parent never came here. Then that parent."""
        old, new = self._lines[source.version], self._lines[heir.version]
        kept = marks_of(filterfalse(is_commonplace, new - old)) if self._is_copy(heir) else frozenset()
        missed = [
            step
            for step in self._steps.of(self._steps.past([source]) if kept else ())
            if not (step.dark or kept.isdisjoint(step.removed) or step.added & marks_of(new))
            if step.parents and step.parents.isdisjoint(self._sightings)
        ]
        first = min(missed, key=lambda step: (len(self._steps.past(step.parents)), step.time), default=None)
        return first.parents if first else frozenset([source])

    def _own_copies(self, source: State, heir: State, at: int) -> list[Lines]:
        """The new lines of copies that may be its writer's earlier saves.

        A machine that has been offline sends its first save, which becomes a copy, and then its last over the note.
        """
        if self._is_copy(heir) or not self._sightings[heir].reverses:
            return []
        old, new = self._lines[source.version], self._lines[heir.version]
        copies = (
            state
            for state in self._held[max(at - _MOST_SOURCES, 0) : at + _MOST_SOURCES]
            if self._is_copy(state)
        )
        unsigned = (
            state for state in copies if not self._lineage.write_of(state) and state.mtime < heir.mtime
        )
        gained = (self._lines[state.version] - old for state in unsigned)
        return [lines for lines in gained if any(map(is_distinctive, lines & new))]

    def _likeliest(self, heir: State, sources: list[State]) -> tuple[State, list[Lines]]:
        """The source that `heir` seems to be made from, and the lines of those that are nearly as likely."""
        # What has lost a conflict did not get to the writer of the version that beat it.
        standing = [source for source in sources if not self._lineage.has_lost(source)] or sources
        if not self._is_copy(heir) and self._takes_back(standing, heir):
            return standing[-1], []
        versions = [self._lines[source.version] for source in sources]
        source = sources[likeliest_source(self._lines[heir.version], versions)]
        return source, self._nearly_as_likely(heir, source, sources)

    def _writers_of(self, lines: Lines, hole: State) -> list[State]:
        """The recorded writes that `hole` must come from, since it has a line that only they thought of."""
        writers = (self._first.get(mark) for mark in marks_of(filter(is_distinctive, lines)))
        states = {step.state for step in writers if step and step.state and not step.dark}
        return [state for state in states if hole not in self._steps.past([state])]

    def _sources(self, hole: State, at: int) -> list[State]:
        """The versions that stood at the note's path before, oldest first."""
        earlier = [state for state in self._held[:at] if not self._is_copy(state)][-_MOST_SOURCES:]
        heir = self._held[at]
        if self._sightings[heir].replaced is None and not self._is_copy(heir):
            # It is a new file, and the other spelling of its name, which has become its copy, is another note.
            earlier = [state for state in earlier if not self._lineage.has_lost(state)]
        beaten = self._beaten(hole, heir)
        earlier = [state for state in earlier if state != beaten and not self._came_beside(state, heir)]
        if self._is_copy(heir):
            # It lost to the note as that then was, unless it only repeats it.
            winner = self._lineage.note_when(self._sightings[heir])
            earlier = [state for state in earlier if state != winner or state.version == heir.version]
        return [
            state
            for state in earlier
            if self._lines.known(state.version) and not self._lineage.descends(state, hole)
        ]

    def _came_beside(self, one: State, other: State) -> bool:
        """Whether they were found under two names in one look, which says nothing of their order."""
        first, second = self._sightings[one], self._sightings[other]
        return first.path != second.path and abs(first.time - second.time) < SAME_LOOK

    def _beaten(self, hole: State, heir: State) -> State | None:
        """What stood here before, if it has lost a conflict to this version and so never got to its writer."""
        sighting = self._sightings[heir]
        write = self._lineage.writes.get(hole)
        is_displaced = write is not None and not write.sighting.gap and hole not in self._steps.by_state
        has_won = (sighting.contested or is_displaced) and not sighting.copy
        return (
            sighting.replaced
            if has_won and sighting.replaced and self._lineage.has_lost(sighting.replaced)
            else None
        )

    def _takes_back(self, sources: list[State], save: State) -> bool:
        """Whether the save comes from the last of the sources, however like an earlier one it is."""
        if [save.version] == [source.version for source in sources[-2:-1]]:
            return True  # Undoing what was just done, and nothing else, is deliberate.
        # Where a client's downloads look like saves, nothing says that two unexplained saves had two writers.
        return sources[-1] not in self._lineage.writes and all(
            sighting.origin is Origin.UNKNOWN and not (sighting.gap or sighting.contested)
            for sighting in (self._sightings[sources[-1]], self._sightings[save])
        )

    def _nearly_as_likely(self, heir: State, source: State, sources: list[State]) -> list[Lines]:
        """Later versions that the writer could have had, if it went on to delete a line of theirs."""
        lines, lineage = self._lines, self._lineage
        new, least = lines[heir.version], distance(lines[source.version], lines[heir.version])
        if not least and self._sightings[source].origin is not Origin.ARRIVED:
            return []  # It is a version that was written here, come back.
        return [
            lines[other.version] - reworded(lines[other.version] - new, new - lines[other.version])
            for other in sources[sources.index(source) + 1 :]
            if other.mtime < heir.mtime and not lineage.has_lost(other)
            if distance(lines[other.version], new) <= least + _MARGIN
        ]
