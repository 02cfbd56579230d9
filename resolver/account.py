"""Who removed a line of a note, as far as the receipts of all machines tell.

A write with no receipts is *guessed*: it is taken for an edit of the nearest version read here before it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from resolver.lineage import Lineage, Seen
from resolver.lines import (
    Lines,
    LineSets,
    Marks,
    distance,
    is_commonplace,
    is_distinctive,
    likeliest_source,
    marks_of,
    reworded,
)
from resolver.receipts import Certainty, additions_in, removals_in
from resolver.records import Origin, Outcome, Resolution, Sighting, State

_MOST_GUESSED, _MOST_SOURCES = 24, 20
_MARGIN = 3  # Lines.
_NOTHING: tuple[tuple[State, ...], frozenset[State]] = (), frozenset()
_DISCARDING = (Outcome.RESOLVED, Outcome.BY_LANE)
_LEAVING_OPEN = (Outcome.FLAGGED, Outcome.UNDONE, Outcome.BY_SIGNATURE)


@dataclass(frozen=True, eq=False)
class Step:
    """A write, a deletion or a decision."""

    state: State | None  # What it left.
    parents: frozenset[State]
    added: Marks = frozenset()
    removed: dict[bytes, Certainty] = field(default_factory=dict)
    dark: bool = False  # Lines may have come and gone in it with no record.
    placed: bool = True  # Its parents are on record.
    exact: bool = False  # Its parent was read just before it.
    machine: str = ""
    author: str = ""
    time: float = 0.0


class Removal(NamedTuple):
    certainty: Certainty
    step: Step


class Account:
    def __init__(
        self, lineage: Lineage, decisions: Sequence[tuple[str, Resolution]], lines: LineSets
    ) -> None:
        self._lineage, self._lines = lineage, lines
        self._steps: dict[State, Step] = {}
        self._pasts: dict[State, frozenset[State]] = {}
        self._joint = _NOTHING
        # What has been read here, in order.
        self._sightings = {lineage.same(sighting.state): sighting for sighting in reversed(lineage.read)}
        self._held = list(dict.fromkeys(lineage.same(sighting.state) for sighting in lineage.read))
        self._appearances: dict[str, list[State]] = defaultdict(list)
        for _, sighting, _ in lineage.seen:
            if sighting.state.version and not sighting.copy:
                self._appearances[sighting.state.version].append(sighting.state)
        writes = self._recorded_writes()
        self._steps = {step.state: step for step in writes if step.state and (step.parents or step.placed)}
        steps = [*writes, *self._guesses(), *(self._decision(*decision) for decision in decisions)]
        self._additions: dict[bytes, list[Step]] = defaultdict(list)
        self._removals: dict[bytes, list[Step]] = defaultdict(list)
        self._unread: list[Step] = []
        self.deletions = [step for step in writes if step.state is None]
        self._counted_states = {state for state, step in self._steps.items() if not step.dark}
        self._index(steps)

    def _index(self, steps: Iterable[Step]) -> None:
        """File each step under the marks that it added and removed."""
        arrived = self.past(self._held)
        for step in steps:
            # A record can come before its note, and only lines that have been read here can be owed.
            if step.state is None or step.state in arrived:
                for mark in step.added:
                    self._additions[mark].append(step)
            else:
                self._unread.append(step)
            for mark in step.removed:
                self._removals[mark].append(step)

    # What the account says.

    def removal(self, mark: bytes, counts: Callable[[Step], bool] = lambda step: True) -> Removal | None:
        """None if the line stands. Adding wins: each adding of it needs a removal that came after it."""
        removals = [
            Removal(step.removed[mark], step) for step in self._removals.get(mark, ()) if counts(step)
        ]
        if not removals:
            return None
        weakest = _surest(removals)
        additions = self._additions.get(mark, [])
        for addition in additions:
            past = self.past(addition.parents)
            after = [removal for removal in removals if addition.state in self.past(removal.step.parents)]
            apart = [
                removal
                for removal in removals
                if removal.step.state not in past and removal.step is not addition
            ]
            again = len(apart) < len(removals)
            if after:
                found = _surest(after)
            elif (again or (addition.exact and additions[1:])) and not any(
                self.is_dark(removal.step.parents, past) or removal.step.dark for removal in apart
            ):
                return None
            else:
                # A removal that cannot be placed may or may not have come after it.
                found = _surest(apart or removals)
                found = found._replace(certainty=min(found.certainty, Certainty.GUESSED))
            weakest = min(weakest, found, key=lambda removal: removal.certainty)
        return weakest

    def leads_to(self, side: Sequence[State], rival: Sequence[State]) -> Callable[[Step], bool]:
        """A test for the steps that made this side of a conflict. Where its way is dark, any on record may have."""
        past = self.past(side)
        dark = self.is_dark(side, self.past(rival))
        return lambda step: step.state in past or (dark and not step.dark and step.state is not None)

    def stands_in(self, note: State) -> Callable[[Step], bool]:
        """A test that leaves out the deletions of the whole note which this version has outlived."""
        past = self.past([note])
        return lambda step: step not in self.deletions or past.isdisjoint(self.past(step.parents))

    def was_ever_removed(
        self, mark: bytes, counts: Callable[[Step], bool] = lambda step: not step.dark
    ) -> bool:
        return any(map(counts, self._removals.get(mark, ())))

    def was_taken_back(self, mark: bytes, removal: Removal) -> bool:
        """Whether a version that has not come here, and may never, has put the line back since."""
        later = (step for step in self._unread if mark in step.added)
        return any(removal.step.state in self.past(step.parents) for step in later)

    def was_added_in(self, mark: bytes, states: Collection[State]) -> bool:
        return any(step.state in states for step in self._additions.get(mark, ()))

    def adder(self, mark: bytes) -> str:
        """The machine that wrote the line, or "" if none has said so."""
        return next((step.machine for step in reversed(self._additions.get(mark, ())) if step.machine), "")

    def past(self, states: Iterable[State]) -> frozenset[State]:
        """These, and all that they were made from or are guessed to have been."""
        states = tuple(states)
        if len(states) == 1:
            return self._past(self._lineage.same(states[0]))
        # A note's many copies are folded in one after another, so each question starts with the last one's states.
        start, past = self._joint if states[: len(self._joint[0])] == self._joint[0] else _NOTHING
        past = past.union(*(self._past(self._lineage.same(state)) for state in states[len(start) :]))
        self._joint = states, past
        return past

    def is_dark(self, states: Iterable[State], known: Collection[State]) -> bool:
        """Whether a step that led to these, and that is not among the `known`, lacks its receipts."""
        return not self.past(states).difference(known) <= self._counted_states

    def may_have_reverted(self, state: State, known: Collection[State]) -> bool:
        """Whether a save on the way here seems to change nothing. It may have taken back what had just arrived."""
        unchanged = (self._steps.get(resave) for resave in self._lineage.resaves.difference(known))
        # The next save may give the parent of such a save as its own, since the two have the same bytes.
        forks = {parent for step in unchanged if step and not step.exact for parent in step.parents}
        steps = filter(None, map(self._steps.get, self.past([state]).difference(known))) if forks else ()
        return any(not step.exact and not forks.isdisjoint(step.parents) for step in steps)

    def never_reached(self, mark: bytes, state: State, known: Collection[State]) -> bool:
        """Whether the records show that no version on the way to `state` had the line, whatever else they did."""
        past, additions = self.past([state]), self._additions.get(mark, [])
        blind = (
            frozenset.intersection(*(self.read_before(step.state) for step in additions))
            if additions
            else frozenset()
        )
        steps = (self._steps.get(ancestor) for ancestor in past - blind if ancestor not in known)
        apart = bool(additions) and all(not step.dark and step.state not in past for step in additions)
        return apart and all(step is not None and step.placed for step in steps)

    def read_before(self, write: State | None) -> frozenset[State]:
        """What had been read here when this was written here, and so cannot have been made from it."""
        record = self._lineage.write_of(write) if write else None
        if write is None or record is None or not record.local or write not in self._held:
            return frozenset()
        return self.past(self._held[: self._held.index(write)])

    def common_ancestor(self, ours: Iterable[State], theirs: State) -> State | None:
        """The newest that both come from, of those whose text is here."""
        common = sorted(
            self.past(ours) & self.past([theirs]), key=lambda state: (-len(self._past(state)), state)
        )
        return next((state for state in common if self._lines.known(state.version)), None)

    def _past(self, start: State) -> frozenset[State]:
        if start not in self._pasts:
            found, waiting = set[State](), [start]
            while waiting:
                state = waiting.pop()
                if state in self._pasts:
                    found |= self._pasts[state]
                elif state not in found:
                    found.add(state)
                    waiting += self._parents(state)
            self._pasts[start] = frozenset(found)
        return self._pasts[start]

    def _parents(self, state: State) -> Collection[State]:
        return self._steps[state].parents if state in self._steps else self._lineage.parents(state) or ()

    # Steps that are on record.

    def _recorded_writes(self) -> list[Step]:
        writes = [step for seen in self._lineage.seen if (step := self._write(seen))]
        first, removers = _first_additions(writes), _removers(writes)
        # The step that wrote each line that has never been removed.
        self._first = {mark: step for mark, step in first.items() if mark not in removers}
        return [_displaced(step) if self._has_inherited(step, first, removers) else step for step in writes]

    def _write(self, seen: Seen) -> Step | None:
        machine, write, _ = seen
        lineage, best = self._lineage, self._lineage.writes.get(write.state)
        if write.origin is not Origin.HERE or write.moved or (best and best.sighting.exact > write.exact):
            return None
        counted = self._counted(write)
        added, removed = counted or (frozenset(), {})
        replaced = frozenset(map(lineage.same, filter(None, [write.replaced])))
        step = Step(
            None, replaced, added, removed, not counted, True, write.exact, machine, write.author, write.time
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
            if other.state:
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
        sides = (self._state_then(decision.before, decision.time), decision.other)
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
            added = marks_of(after - (ours & theirs)) if sure else frozenset()
            removed = dict.fromkeys(marks_of(gone), Certainty.SURE if sure else Certainty.GUESSED)
        return replace(step, added=added, removed=removed, time=decision.time)

    def _state_then(self, version: str, time: float) -> State | None:
        """A decision names the note by its bytes alone, and bytes recur."""
        return min(
            self._appearances.get(version, ()), key=lambda state: abs(state.mtime - time), default=None
        )

    # Steps that are guessed.

    def _guesses(self) -> Iterator[Step]:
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
                step = self._steps.get(ancestor)
                waiting += sorted(step.parents) if step else ()
                if step is None or (step.dark and step.placed):
                    holes.append((ancestor, at))
        guessed: dict[State, Step] = {}
        recent = set([hole for hole, _ in holes if not self._is_copy(hole)][-_MOST_GUESSED:])
        for hole, at in holes:
            if (hole in recent or self._is_copy(hole)) and (step := self._guess(hole, at, guessed)):
                guessed[hole] = step
                self._steps.setdefault(hole, step)
                self._pasts, self._joint = {}, _NOTHING
                yield step

    def _is_copy(self, state: State) -> bool:
        return state in self._sightings and bool(self._sightings[state].copy)

    def _guess(self, hole: State, at: int, guessed: dict[State, Step]) -> Step | None:
        """What `hole` did, going by the text of the version read `at` this place, which is or comes from it."""
        heir, lines = self._held[at], self._lines
        sources = self._sources(hole, at)
        if not sources or not lines.known(heir.version):
            return None
        new = lines[heir.version]
        presumed = [source for source in sources if self._lineage.descends(hole, source)]
        source, near = (presumed[-1], []) if presumed else self._likeliest(heir, sources)
        old = lines[source.version]
        # Its real source may be older than any that was read here. Clocks disagree, so that is only a doubt.
        arrived_whole = source == self._held[0] and self._sightings[source].origin is Origin.ARRIVED
        too_new = not presumed and (source.mtime > heir.mtime or arrived_whole)
        edited = reworded(old - new, new - old) if source.mtime <= heir.mtime else ()
        removed = dict.fromkeys(marks_of(frozenset().union(*near) - new), Certainty.SUSPECT)
        removed |= dict.fromkeys(marks_of(old - new), Certainty.SUSPECT if too_new else Certainty.GUESSED)
        removed |= dict.fromkeys(marks_of(edited), Certainty.GUESSED)
        # What the other steps on the way have done is on record.
        others = [
            self._steps[between] for between in self._lineage.since(heir, [source]) if between in self._steps
        ]
        # A line can also come and go between the two texts.
        for step in filter(None, map(guessed.get, self._lineage.since(hole, [source]))):
            removed = dict.fromkeys(step.added - marks_of(new), Certainty.GUESSED) | removed
        seen = self._writers_of(new - old, hole)
        for step in filter(None, map(self._steps.get, self.past(seen) - self.past([source]))):
            removed = dict.fromkeys(step.added - marks_of(new), Certainty.GUESSED) | removed
            others.append(step)
        removed = {
            mark: how for mark, how in removed.items() if all(mark not in other.removed for other in others)
        }
        inherited = old.union(*(lines[state.version] for state in seen))
        added = marks_of(new - inherited).difference(*(other.added for other in others))
        return Step(hole, frozenset([source, *seen]), added, removed, dark=True, placed=False)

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
        return [state for state in states if hole not in self.past([state])]

    def _sources(self, hole: State, at: int) -> list[State]:
        """The versions that stood at the note's path before, oldest first."""
        earlier = [state for state in self._held[:at] if not self._is_copy(state)][-_MOST_SOURCES:]
        heir = self._held[at]
        if self._sightings[heir].replaced is None and not self._is_copy(heir):
            # It is a new file, and the other spelling of its name, which has become its copy, is another note.
            earlier = [state for state in earlier if not self._lineage.has_lost(state)]
        if self._sightings[heir].contested and not self._is_copy(heir):
            # What it has just beaten never got to its writer.
            beaten = self._sightings[heir].replaced
            earlier = [state for state in earlier if state != beaten or not self._lineage.has_lost(state)]
        if self._is_copy(heir):
            # It lost to the note as that then was, unless it only repeats it.
            winner = self._lineage.note_when(self._sightings[heir])
            earlier = [state for state in earlier if state != winner or state.version == heir.version]
        return [
            state
            for state in earlier
            if self._lines.known(state.version) and not self._lineage.descends(state, hole)
        ]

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


def _surest(removals: Iterable[Removal]) -> Removal:
    """A record outranks a guess, whatever either says."""
    return max(removals, key=lambda removal: (not removal.step.dark, removal.certainty))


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
