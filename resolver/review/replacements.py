"""Tells a drop from a note that was replaced or renamed by somebody who had it. Only a drop leaves lines owed."""

from itertools import dropwhile, takewhile

from resolver.covers import Cover
from resolver.facts import Loss, NoteFacts
from resolver.records import GONE, Origin, Sighting, State


def covers_of(facts: NoteFacts, holder: State) -> list[Cover]:
    """The times that somebody who had this version put another file in its place."""
    return [cover for cover in facts.covers if facts.lineage.same(holder) in cover.covered]


def is_elsewhere(facts: NoteFacts, loss: Loss) -> bool:
    """Whether the taker has been read under another name, and under this one not since the holder."""
    since = takewhile(lambda sighting: sighting.state != loss.holder, reversed(facts.log))
    if loss.taker == GONE or any(sighting.state == loss.taker for sighting in since):
        return False
    return any(seen.state == loss.taker and seen.path != facts.key for seen in facts.lineage.log)


def blind_departures(facts: NoteFacts, loss: Loss) -> list[Sighting]:
    """The records of machines that renamed or deleted the note without having had the holder."""
    holder, found = facts.lineage.same(loss.holder), []
    since = dropwhile(
        lambda seen: not (seen.local and seen.sighting.state == loss.holder), facts.lineage.seen
    )
    for _, gone, local in since if facts.traits.drops_edits else ():
        if gone.replaced and not (gone.state.version or local or gone.by_syncd) and gone.path == facts.key:
            # Where a client's own changes make events too, the machine that acted is the first to see it.
            has_acted = gone.origin is Origin.HERE or (not gone.gap and gone.time < loss.time)
            found += [gone] if has_acted and holder not in facts.account.past([gone.replaced]) else []
    return found


def was_dropped_by_a_rename(facts: NoteFacts, loss: Loss) -> bool:
    lineage = facts.lineage
    had_it = (
        sighting.origin is Origin.HERE if not sighting.state.version else not lineage.write_of(sighting.state)
        for _, sighting, _ in lineage.seen
        if sighting.replaced and not sighting.by_syncd and lineage.descends(sighting.replaced, loss.holder)
    )
    return any(gone.moved for gone in blind_departures(facts, loss)) and not any(had_it)
