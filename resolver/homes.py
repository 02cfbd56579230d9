"""Where a renamed note has gone. A name is not a note: another can take it, so a rename is followed by its versions."""

from collections.abc import Iterator, Mapping

from resolver.lineage import Lineage, Seen
from resolver.records import Sighting, State


def _departures(lineage: Lineage, key: str) -> list[Sighting]:
    """The renames that took away the note which this machine last had under that name."""
    own = [sighting.state for sighting in lineage.log if sighting.path == key and sighting.state.version]
    past = lineage.ancestors(own[-1]) if own else frozenset()
    found: list[Sighting] = []
    for _, sighting, _ in lineage.seen:
        if sighting.path != key or sighting.copy:
            continue
        if sighting.state.version and not sighting.replaced:
            found = found if all(is_stray_edit(lineage, sighting, rename) for rename in found) else []
        elif sighting.moved and sighting.replaced and past & lineage.ancestors(sighting.replaced):
            found.append(sighting)
    return found


def is_stray_edit(lineage: Lineage, newcomer: Sighting, rename: Sighting) -> bool:
    """Whether what has taken the old name is on record as an edit, made there, that the rename had missed."""
    write = lineage.write_of(newcomer.state)
    if newcomer.moved or not (write and write.sighting.replaced and rename.replaced):
        return False
    past, edit = lineage.ancestors(rename.replaced), write.sighting
    apart = filter(None, map(lineage.write_of, lineage.since(edit.state, past)))
    if {write.sighting.path for write in apart} != {rename.path}:
        return False
    return not (_had_seen_it_go(lineage, write, past) or past.isdisjoint(lineage.ancestors(edit.state)))


def _had_seen_it_go(lineage: Lineage, write: Seen, renamed: frozenset[State]) -> bool:
    """Then the writer can have edited it under that name only because somebody put it back."""
    edit, had_gone = write.sighting, False
    for machine, sighting, local in lineage.seen:
        if sighting.path != edit.path or sighting.copy:
            continue
        if local and sighting.state.version and lineage.same(sighting.state) in renamed:
            had_gone = False  # It was back here before the rename.
        elif machine == write.machine and not sighting.state.version and sighting.time < edit.time:
            had_gone |= sighting.replaced == edit.replaced
    return had_gone


def new_name(lineage: Lineage, key: str, notes: Mapping[str, State]) -> str:
    """Which of these other `notes` it has become, or "" unless the machines that saw it go know of one place only."""
    renames, names = _departures(lineage, key), set()
    for rename in renames:
        if rename.moved in notes and _comes_from(lineage, notes[rename.moved], rename):
            names.add(rename.moved)
        else:
            renames += [later for later in _onward(lineage, rename) if later not in renames]
    return names.pop() if len(names) == 1 else ""


def _onward(lineage: Lineage, rename: Sighting) -> Iterator[Sighting]:
    for _, later, _ in lineage.seen:
        if later.path == rename.moved and later.moved and later.replaced:
            yield from [later] if _comes_from(lineage, later.replaced, rename) else []


def _comes_from(lineage: Lineage, state: State, rename: Sighting) -> bool:
    return rename.replaced is not None and lineage.descends(state, rename.replaced)
