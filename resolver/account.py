"""Who removed a line of a note, as far as the receipts of all machines tell, and by guesses where they do not."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, KeysView, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from resolver.guessed_steps import Guesser
from resolver.lineage import Lineage
from resolver.lines import LineSets
from resolver.receipts import Certainty
from resolver.recorded_steps import RecordedSteps
from resolver.records import Resolution, Rule, State
from resolver.steps import Step, Steps


class Removal(NamedTuple):
    certainty: Certainty
    step: Step


class Account:
    def __init__(
        self, lineage: Lineage, decisions: Sequence[tuple[str, Resolution]], lines: LineSets
    ) -> None:
        self._lineage, self._lines = lineage, lines
        # What has been read here, in order.
        self._held = list(dict.fromkeys(lineage.same(sighting.state) for sighting in lineage.read))
        torn = {decision.other for _, decision in decisions if decision.rule == Rule.TORN_WRITE}
        recorded = RecordedSteps(lineage, lines, torn)
        self._steps = Steps(lineage, recorded.writes)
        self.past = self._steps.past
        guesses = Guesser(lineage, lines, self._steps, self._held, recorded.first).guesses()
        steps = [*recorded.writes, *guesses, *recorded.decided(decisions)]
        self._additions: dict[bytes, list[Step]] = defaultdict(list)
        self._removals: dict[bytes, list[Step]] = defaultdict(list)
        self._unread: list[Step] = []
        self.deletions = [step for step in recorded.writes if step.state is None]
        self._counted_states = {state for state, step in self._steps.by_state.items() if not step.dark}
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

    def removal(self, mark: bytes, counts: Callable[[Step], bool] = lambda step: True) -> Removal | None:
        """None if the line stands. Adding wins: each adding of it needs a removal that came after it."""
        additions, steps = self._less_set_aside(mark)
        removals = [Removal(step.removed[mark], step) for step in steps if counts(step)]
        if not removals:
            return None
        weakest = _surest(removals)
        additions = self._of_last_life(additions)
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

    def _of_last_life(self, additions: list[Step]) -> list[Step]:
        """Without the additions to an earlier note of this name, which the last one was not made from."""
        pasts = {step: self.past([step.state]) for step in additions if step.state} if additions[1:] else {}
        if all(not one.isdisjoint(other) for one, other in pairwise(pasts.values())):
            return additions
        last = pasts[max(pasts, key=lambda step: self._arrivals.get(step.state, -1))]
        return [step for step in additions if step not in pasts or not pasts[step].isdisjoint(last)]

    @cached_property
    def _arrivals(self) -> dict[State | None, int]:
        """When each version came here, itself or in a later one."""
        return {
            state: at for at, held in reversed(list(enumerate(self._held))) for state in self.past([held])
        }

    def standing_removal(self, mark: bytes, besides: Collection[State] = ()) -> Removal | None:
        """The line's removal by a rightful edit, if that is on record, beyond suspicion and not taken back."""

        def counts(step: Step) -> bool:
            return not (step.dark or step.trespass or step.state is None or step.state in besides)

        removal = self.removal(mark, counts)
        return removal if removal and self.is_beyond_doubt(mark, removal) else None

    def is_beyond_doubt(self, mark: bytes, removal: Removal) -> bool:
        """False too if a version that has not come here, and may never, has put the line back since."""
        later = (step for step in self._unread if mark in step.added)
        taken_back = any(removal.step.state in self.past(step.parents) for step in later)
        return removal.certainty >= Certainty.PLAIN and not taken_back

    def _less_set_aside(self, mark: bytes) -> tuple[list[Step], list[Step]]:
        """The steps that added and removed a line. A lane that puts it back cancels only the trespass."""
        additions, removals = self._additions.get(mark, []), self._removals.get(mark, [])
        for lane in [step for step in additions if step.by_lane] if removals else ():
            weighed = self.past(lane.parents)
            additions = [step for step in additions if step is not lane]
            removals = [
                step for step in removals if not (step.state in weighed and (step.trespass or step.dark))
            ]
        return additions, removals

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

    def removed_marks(self) -> KeysView[bytes]:
        return self._removals.keys()

    def was_added_in(self, mark: bytes, states: Collection[State]) -> bool:
        return any(step.state in states for step in self._additions.get(mark, ()))

    def is_trespass(self, mark: bytes) -> bool:
        """Whether it was written outside its writer's lane."""
        return any(step.trespass for step in self._additions.get(mark, ()))

    def adder(self, mark: bytes) -> str:
        """The machine that wrote the line, or "" if none has said so."""
        return next((step.machine for step in reversed(self._additions.get(mark, ())) if step.machine), "")

    def is_dark(self, states: Iterable[State], known: Collection[State]) -> bool:
        """Whether a step that led to these, and that is not among the `known`, lacks its receipts."""
        return not self.past(states).difference(known) <= self._counted_states

    def is_in_doubt(self, states: Collection[State], known: Collection[State]) -> bool:
        """Whether lines may have come or gone with no record, on the way from the `known` versions to these."""
        return self.is_dark(states, known) or any(self.may_have_reverted(state, known) for state in states)

    def may_have_reverted(self, state: State, known: Collection[State]) -> bool:
        """Whether a save on the way here seems to change nothing. It may have taken back what had just arrived."""
        unchanged = (self._steps.by_state.get(resave) for resave in self._lineage.resaves.difference(known))
        # The next save may give the parent of such a save as its own, since the two have the same bytes.
        forks = {parent for step in unchanged if step and not step.exact for parent in step.parents}
        steps = (
            filter(None, map(self._steps.by_state.get, self.past([state]).difference(known))) if forks else ()
        )
        return any(not step.exact and not forks.isdisjoint(step.parents) for step in steps)

    def passed_round(self, state: State) -> frozenset[State]:
        """The versions before it that a second machine has had at the note's path, and all before those."""
        return self.past(sorted(self._lineage.delivered & self.past([state]) - {self._lineage.same(state)}))

    def never_reached(self, mark: bytes, state: State, known: Collection[State]) -> bool:
        """Whether the records show that no version on the way to `state` had the line, whatever else they did."""
        past, additions = self.past([state]), self._additions.get(mark, [])
        blind = (
            frozenset.intersection(*(self.read_before(step.state) for step in additions))
            if additions
            else frozenset()
        )
        steps = (self._steps.by_state.get(ancestor) for ancestor in past - blind if ancestor not in known)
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
            self.past(ours) & self.past([theirs]), key=lambda state: (-len(self.past([state])), state)
        )
        return next((state for state in common if self._lines.known(state.version)), None)


def _surest(removals: Iterable[Removal]) -> Removal:
    """A record outranks a guess, whatever either says."""
    return max(removals, key=lambda removal: (not removal.step.dark, removal.certainty))
