"""The writes and decisions that made a note, and which came from which."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from resolver.lineage import Lineage
from resolver.lines import Marks
from resolver.receipts import Certainty
from resolver.records import State

_NOTHING: tuple[tuple[State, ...], frozenset[State]] = (), frozenset()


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
    trespass: bool = False
    by_lane: bool = False  # A decision that set a trespass aside.


class Steps:
    """The lineage, with the step that made each version where that is recorded or has been guessed."""

    def __init__(self, lineage: Lineage, writes: Iterable[Step]) -> None:
        self._lineage = lineage
        self.by_state = {step.state: step for step in writes if step.state and (step.parents or step.placed)}
        self._pasts: dict[State, frozenset[State]] = {}
        self._joint = _NOTHING

    def add_guess(self, state: State, step: Step) -> None:
        self.by_state.setdefault(state, step)
        self._pasts, self._joint = {}, _NOTHING

    def of(self, states: Iterable[State]) -> Iterator[Step]:
        return filter(None, map(self.by_state.get, states))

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
        step = self.by_state.get(state)
        return step.parents if step else self._lineage.parents(state) or ()
