"""The files that somebody put in a note's place: a backup, another note, or a new one after a deletion."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from resolver.account import Account
from resolver.lineage import Lineage, Seen
from resolver.records import Origin, Sighting, State

_OVERTAKING = 60.0


class Cover(NamedTuple):
    covered: frozenset[State]  # What its machine had had under that name, with all that led to it.
    had_gone: bool  # The name was seen to be free in between.


def covers(lineage: Lineage, account: Account) -> Iterator[Cover]:
    """The drive never brings a machine a file that it has had, and never makes or renames one there."""
    names: dict[str, dict[State, str]] = defaultdict(dict)  # Where each machine last had each version.
    stood: dict[tuple[str, str], list[State]] = defaultdict(list)
    free: set[tuple[str, str]] = set()
    for machine, sighting, _ in _in_order(lineage.seen):
        if sighting.copy:
            continue
        state, place = sighting.state, (machine, sighting.path)
        earlier = stood[place]
        if place in free and sighting.replaced in account.past(earlier[-1:]) - {*earlier[-1:]}:
            yield Cover(account.past(earlier), True)  # An older file has come, of which there is no record.
        free = free - {place} if state.version else free | {place}
        earlier += [sighting.replaced] if sighting.replaced else []
        if state.version and earlier and _is_placed(lineage, account, sighting, earlier[-1], names[machine]):
            yield Cover(account.past(earlier), not sighting.replaced)
            earlier.clear()
        names[machine] |= dict.fromkeys(filter(None, (sighting.replaced, state)), sighting.path)


def _in_order(seen: Sequence[Seen]) -> list[Seen]:
    """Another machine's records can overtake one another by moments. A longer step back is its clock's."""
    last: dict[str, tuple[int, float]] = {}
    keys = []
    for at, (machine, sighting, local) in enumerate(seen):
        jumps, time = last.get(machine, (0, sighting.time))
        last[machine] = jumps + (sighting.time < time - _OVERTAKING), sighting.time
        keys.append((0, float(at)) if local else last[machine])
    return [seen[at] for at in sorted(range(len(seen)), key=keys.__getitem__)]


def _is_placed(
    lineage: Lineage, account: Account, sighting: Sighting, covered: State, names: dict[State, str]
) -> bool:
    state, write = sighting.state, lineage.write_of(sighting.state)
    if sighting.contested or lineage.has_lost(covered):
        return False  # A conflict may bring any file back.
    if state.version == covered.version and (sighting.replaced or sighting.origin is not Origin.HERE):
        return False
    if write and write.sighting.by_syncd and not sighting.moved:
        return False  # It comes again if it landed on a hooked write.
    if not sighting.replaced and lineage.descends(state, covered):
        return False  # The note itself is back.
    if sighting.origin is Origin.HERE:
        return not sighting.replaced or names.get(state, sighting.path) != sighting.path
    is_moved = sighting.moved or (write and write.sighting.path != sighting.path)
    return bool(is_moved) or state in names or lineage.same(state) in account.past([covered])
