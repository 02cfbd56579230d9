"""Tells a drop from a note that was replaced or renamed by somebody who had it. Only a drop leaves lines owed."""

from resolver.covers import Cover
from resolver.facts import Loss, NoteFacts
from resolver.homes import departures
from resolver.records import GONE, Origin, State


def covers_of(facts: NoteFacts, holder: State) -> list[Cover]:
    """The times that somebody who had this version put another file in its place."""
    return [cover for cover in facts.covers if facts.lineage.same(holder) in cover.covered]


def is_elsewhere(facts: NoteFacts, taker: State) -> bool:
    """Whether it has been read here under another name, and not since under this one."""
    paths = [sighting.path for sighting in facts.lineage.log if sighting.state == taker]
    return taker != GONE and paths[-1:] not in ([], [facts.key])


def was_dropped_by_a_rename(facts: NoteFacts, loss: Loss) -> bool:
    """Whether a machine's own record shows that it renamed the note without having had the holder."""
    lineage = facts.lineage
    had_it = (
        sighting.origin is Origin.HERE if not sighting.state.version else not lineage.write_of(sighting.state)
        for _, sighting, _ in lineage.seen
        if sighting.replaced and not sighting.by_syncd and lineage.descends(sighting.replaced, loss.holder)
    )
    is_recorded = any(rename.origin is Origin.HERE for rename in departures(lineage, facts.key))
    return facts.traits.drops_edits and is_recorded and not any(had_it)
