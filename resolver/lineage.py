"""Which version of a note came from which, as far as the sightings of all machines tell."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

from resolver.conflict_names import made_by_syncd, note_key
from resolver.records import Drop, Evidence, Origin, Outcome, Record, Resolution, Sighting, Signed, State

SAME_LOOK = 1.0
_PULL, _CROSSING, _NEWLY = 10.0, 2.0, 600.0
_COPYING = (Outcome.FLAGGED, Outcome.BY_SIGNATURE)
_STRENGTH = {Evidence.NONE: 0, Evidence.TAG: 1, Evidence.INFERRED: 2, Evidence.SIGNED: 3}


class Seen(NamedTuple):
    machine: str
    sighting: Sighting
    local: bool  # Sighted by this machine.


def was_read(sighting: Sighting) -> bool:
    """Whether its text stood in the note or a copy. A purge, for one, lists versions that never did."""
    return bool(sighting.state.version) and (not sighting.copy or note_key(sighting.copy) == sighting.path)


def has_crossed(ours: Sighting, other: Sighting) -> bool:
    """Whether a hooked write may have come between syncd's last look at a note and its own write."""
    if not (ours.by_syncd and other.exact and ours.replaced and other.replaced) or other.by_syncd:
        return False
    return ours.replaced.version == other.replaced.version and abs(ours.time - other.time) < _CROSSING


def is_straight(records: Sequence[Signed[Record]]) -> bool:
    """Whether they are one run of edits, each made from the last and with its receipts. Older ones add nothing."""
    seen = [(signed.local, signed.record) for signed in records if isinstance(signed.record, Sighting)]
    if len(seen) < len(records) or not all(_is_plain(sighting) for _, sighting in seen):
        return False
    run = _run({(write.replaced, write.state) for _, write in seen if write.origin is Origin.HERE})
    # The first versions that were read here may be older than the run.
    places = [run.get(sighting.state, -1) for local, sighting in seen if local]
    return bool(places) and places == sorted(places) and places[-1] >= 0


def _is_plain(sighting: Sighting) -> bool:
    if sighting.copy or sighting.moved or sighting.contested or sighting.merged:
        return False
    return sighting.origin is not Origin.HERE or (
        sighting.receipts is not None and (sighting.exact or not sighting.gap)
    )


def _run(edits: set[tuple[State | None, State]]) -> dict[State | None, int]:
    """Each state's place, if the edits lead from one to the next. Empty if they fork or have a hole."""
    after = dict(edits)
    run = list(after.keys() - after.values())[:1]
    while run and run[-1] in after:
        run.append(after.pop(run[-1]))
    return {state: at for at, state in enumerate(run)} if len(set(run)) == len(edits) + 1 else {}


def _uncontested(seen: Seen, pulled_under: Collection[State]) -> Seen:
    """What the drive pulled under a save came after it, so the save was not made from that."""
    save = seen.sighting
    is_plain = save.contested and save.origin is Origin.HERE and save.state in pulled_under
    return seen._replace(sighting=replace(save, contested=False)) if is_plain else seen


class Lineage:
    """A graph of states. An edge is *recorded* by the machine that wrote it, or else *presumed*.

    A machine that saw one version follow another, with no conflict copy beside it and with the last edit
    still in it, presumes descent.
    """

    def __init__(
        self,
        seen: Sequence[Seen],
        resolutions: Sequence[Resolution] = (),
        drops: Sequence[Drop] = (),
        *,
        mtimes_travel: bool = True,
    ) -> None:
        self.vanished_copies = [
            entry.sighting for entry in seen if entry.sighting.copy and not entry.sighting.state.version
        ]
        under = {drop.under for drop in drops}
        seen = [
            _uncontested(entry, under)
            for entry in seen
            if entry.sighting.state.version or not entry.sighting.copy
        ]
        self.seen, self._mtimes_travel = seen, mtimes_travel
        self.log = [entry.sighting for entry in seen if entry.local and not entry.sighting.copy]
        self.read = [entry.sighting for entry in seen if entry.local and was_read(entry.sighting)]
        self.writes: dict[State, Seen] = {}
        self._parents: dict[State, set[State]] = {}
        self._ancestors: dict[State, frozenset[State]] = {}
        self._same: dict[State, State] = {}
        self._losers = {entry.sighting.state for entry in seen if entry.sighting.copy}
        self._add_recorded()
        self._add_presumed()
        self._add_restored()
        self._add_absorbed(resolutions)
        self._match_by_bytes(resolutions, everywhere=not mtimes_travel)
        self._match_cures(drops)

    def _add_recorded(self) -> None:
        claims: dict[State, list[Seen]] = defaultdict(list)
        for entry in self.seen:
            sighting = entry.sighting
            if sighting.origin is Origin.HERE and sighting.state.version and not sighting.moved:
                claims[sighting.state].append(entry)
        twins: dict[tuple[str, frozenset[object]], State] = {}
        for state, records in claims.items():
            best = max(records, key=lambda claim: (claim.sighting.exact, _STRENGTH[claim.sighting.evidence]))
            self.writes[state] = best
            if self._may_have_skipped_a_version(best.sighting):
                continue
            parents = self._parents[state] = {
                parent
                for record in records
                if record.sighting.exact == best.sighting.exact
                for parent in (record.sighting.replaced, *record.sighting.merged)
                if parent and parent != state
            }
            # Two machines that make the same merge at once have made one version; the drive keeps either.
            if best.sighting.by_syncd:
                made_of = frozenset(
                    self.same(parent) if self._mtimes_travel else parent.version for parent in parents
                )
                twin = twins.setdefault((state.version, made_of), state)
                if twin != state:
                    self._same[state] = twin

    def _may_have_skipped_a_version(self, write: Sighting) -> bool:
        # The version that beat `replaced` may have arrived, and been edited, between two looks.
        if write.reverses and (write.contested or write.gap) and write.replaced in self._losers:
            return True
        # Likewise, the same bytes may take back a version that came and went unseen.
        is_same = write.replaced is not None and write.replaced.version == write.state.version
        return is_same and self._mtimes_travel and write.gap

    def _add_presumed(self) -> None:
        for _, sighting, _ in self.seen:
            state, replaced = sighting.state, sighting.replaced
            if not state.version or not replaced or replaced == state or sighting.copy:
                continue
            displaced = sighting.contested or sighting.reverses or replaced in self._losers
            if replaced.version == state.version:
                # Where mtimes travel, a new one means a write: perhaps a revert of one that we never saw.
                displaced = self._mtimes_travel
            if state not in self.writes and not displaced:
                self._parents.setdefault(state, set()).add(replaced)

    def _add_restored(self) -> None:
        """A write that brings back one of its machine's dropped versions, byte for byte, comes from that too."""
        latest: dict[tuple[str, str], State] = {}
        for state, (machine, write, _) in self.writes.items():
            earlier, parents = latest.get((machine, state.version)), self._parents.get(state)
            latest[machine, state.version] = state
            if earlier and parents and not write.by_syncd and not self._are_joined(state, self.same(earlier)):
                parents.add(earlier)

    def _are_joined(self, later: State, earlier: State) -> bool:
        between = self.since(later, [earlier])
        return any(earlier in (self.parents(state) or ()) for state in between) or later in self.since(
            earlier, ()
        )

    def _add_absorbed(self, resolutions: Sequence[Resolution]) -> None:
        """A merge that changed nothing wrote no new version, and yet the note now comes from both sides."""
        undone = {decision.undoes for decision in resolutions}
        for decision in resolutions:
            parents = self._parents.get(decision.into) if decision.into else None
            if (
                parents
                and decision.id not in undone
                and decision.into not in self.since(decision.other, parents)
            ):
                parents.add(decision.other)

    def _match_by_bytes(self, resolutions: Sequence[Resolution], *, everywhere: bool) -> None:
        """Some clients give a copy, or every file that they deliver, a new mtime."""
        at_path = [entry.sighting for entry in self.seen if not entry.sighting.copy]
        known = list(dict.fromkeys([*(placed.state for placed in at_path), *self._replaced()]))
        self._match_own_copies(resolutions, known)
        self._match_copies(at_path, known)
        if everywhere:
            self._match_deliveries(at_path, known)

    def _match_copies(self, at_path: list[Sighting], known: list[State]) -> None:
        succeeded = {parent for parents in self._parents.values() for parent in parents}
        for _, sighting, _ in self.seen:
            if sighting.copy and sighting.state not in known and sighting.state not in self._same:
                # A copy comes with the version that beat it, so one long gone is not what it holds.
                gone = succeeded | {
                    placed.replaced
                    for placed in at_path
                    if self._mtimes_travel and placed.time < sighting.time - _PULL
                }
                # Nor is one that was written long after it, or from it: the merge of the copy can have its bytes.
                late = max(sighting.time, sighting.state.mtime) + _PULL
                gone |= {other for other in known if self._mtimes_travel and other.mtime > late}
                gone |= {other for other, parents in self._parents.items() if sighting.state in parents}
                heads = [
                    other for other in known if other.version == sighting.state.version and other not in gone
                ]
                if heads:
                    self._join(sighting.state, max(heads, key=lambda head: head in self.writes))

    def _match_own_copies(self, resolutions: Sequence[Resolution], known: list[State]) -> None:
        """A copy that syncd wrote has an mtime of its own, and its decision says which write it holds."""
        made = {
            (decision.copy, decision.other.version): decision.other
            for decision in reversed(resolutions)
            if decision.outcome in _COPYING and made_by_syncd(decision.copy)
        }
        for _, sighting, _ in self.seen:
            held = made.get((sighting.copy, sighting.state.version))
            # One that somebody has moved over the note is that person's write.
            if held and sighting.state not in known:
                self._join(sighting.state, held)

    def _match_deliveries(self, at_path: list[Sighting], known: list[State]) -> None:
        for state in known:
            if state in self.writes or not state.version:
                continue
            came_after = [placed.replaced for placed in at_path if placed.state == state and placed.replaced]
            twins = [other for other in known if other.version == state.version and self.same(other) != state]
            for twin in sorted(twins, key=lambda twin: (twin in self.writes, twin.mtime), reverse=True):
                # The same bytes, seen after something that was made from them, are a revert.
                self._ancestors.clear()
                if not any(self.same(twin) in self.ancestors(earlier) for earlier in came_after) and (
                    twin in self.writes or not came_after
                ):
                    self._same[state] = self.same(twin)
                    break
        self._ancestors.clear()

    def _match_cures(self, drops: Sequence[Drop]) -> None:
        """A file with a stale size is written again as it is. A hook leaves no record of that, and nor does a crash."""
        states = {*self._replaced(), *(entry.sighting.state for entry in self.seen)} if drops else ()
        for drop, state in product(drops, states):
            is_cure = state.version == drop.under.version and -SAME_LOOK < state.mtime - drop.time < _PULL
            if is_cure and state not in self.writes:
                self._join(state, drop.under)

    def _join(self, appearance: State, write: State) -> None:
        if self.same(appearance) != self.same(write):
            self._same[self.same(appearance)] = self.same(write)

    def _replaced(self) -> Iterable[State]:
        return (entry.sighting.replaced for entry in self.seen if entry.sighting.replaced)

    def same(self, state: State) -> State:
        """The one state that stands for all appearances of this write."""
        while state in self._same:
            state = self._same[state]
        return state

    def parents(self, state: State) -> set[State] | None:
        """None if nobody knows what it was made from."""
        parents = self._parents.get(self.same(state))
        return None if parents is None else {self.same(parent) for parent in parents}

    def ancestors(self, state: State) -> frozenset[State]:
        """It counts itself among them."""
        start = self.same(state)
        if start not in self._ancestors:
            self._ancestors[start] = frozenset(self.since(start, ()))
        return self._ancestors[start]

    def since(self, state: State, stop: Collection[State]) -> list[State]:
        """`state` and its ancestors, going no further back than `stop`, which is left out."""
        found: dict[State, None] = {}
        waiting = [self.same(state)]
        while waiting:
            state = waiting.pop()
            if state not in found and state not in stop:
                found[state] = None
                waiting.extend(sorted(self.parents(state) or ()))
        return list(found)

    def descends(self, state: State, ancestor: State) -> bool:
        return self.same(ancestor) in self.ancestors(state)

    def were_made_apart(self, sides: Collection[State]) -> bool:
        """Whether these are the only versions of a note that this machine saw come into being.

        No writer can then have had another's text, and so none has deleted any of it.
        """
        first = self.log[0] if self.log else None
        if first is None or first.replaced or first.moved or not (first.born or first.exact):
            return False
        # What arrives long after it was written may have a past that the drive was offline for.
        is_new = first.origin is Origin.HERE or first.time - min(side.mtime for side in sides) < _NEWLY
        edited = any(write.sighting.replaced and write.sighting.exact for write in self.writes.values())
        versions = {
            state.version for _, seen, _ in self.seen for state in (seen.state, seen.replaced) if state
        }
        return is_new and not edited and versions == {side.version for side in sides}

    def names(self, state: State) -> bool:
        """Whether any sighting is of it."""
        return self.same(state) in self._best_told

    def has_lost(self, state: State) -> bool:
        """Whether it has turned up in a conflict copy."""
        return state in self._losers

    def note_when(self, copy: Sighting) -> State | None:
        """What stood at the note's path here when this copy came, or came with it."""
        states = [
            sighting.state
            for sighting in self.log
            if sighting.time <= copy.time + SAME_LOOK and sighting.path == copy.path
        ]
        return self.same(states[-1]) if states else None

    def write_of(self, state: State) -> Seen | None:
        return self.writes.get(self.same(state))

    def account_of(self, state: State) -> Seen | None:
        """The sighting that says most about who wrote this."""
        state = self.same(state)
        return self.writes.get(state) or self._best_told.get(state)

    @cached_property
    def delivered(self) -> set[State]:
        """The versions that have stood at the note's path on a machine other than their writer's."""
        found = {self.same(seen.state) for seen in self.log if seen.origin is Origin.ARRIVED}
        told = {(machine, self.same(sighting.state)) for machine, sighting, _ in self.seen}
        for machine, sighting, _ in self.seen:
            if not sighting.replaced or sighting.copy:
                continue
            replaced, write = self.same(sighting.replaced), self.write_of(sighting.replaced)
            # A machine tells of every version but those that only arrived.
            if write.machine != machine if write else (machine, replaced) not in told:
                found.add(replaced)
        return found

    @cached_property
    def resaves(self) -> set[State]:
        """The writes that changed no byte."""
        made_of = {state: {parent.version for parent in parents} for state, parents in self._parents.items()}
        return {state for state, versions in made_of.items() if versions == {state.version}}

    @cached_property
    def by_evidence(self) -> dict[tuple[Evidence, bool], set[State]]:
        """The writes of people and agents, by their evidence and whether they trespass."""
        found = defaultdict(set)
        for state, (_, write, _) in self.writes.items():
            if not write.by_syncd:
                found[write.evidence, write.trespass].add(state)
        return found

    @cached_property
    def _best_told(self) -> dict[State, Seen]:
        weakest_first = sorted(self.seen, key=lambda entry: _STRENGTH[entry.sighting.evidence], reverse=True)[
            ::-1
        ]
        return {self.same(entry.sighting.state): entry for entry in weakest_first}
