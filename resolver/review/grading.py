"""How certain it is that somebody meant a lost line to go."""

import math
from collections import defaultdict
from collections.abc import Iterator

from resolver.facts import Loss, NoteFacts
from resolver.lineage import has_crossed
from resolver.lines import Lines, Marks, mark, marks_of
from resolver.receipts import Certainty
from resolver.records import GONE, Origin, Outcome, State, short_id
from resolver.review.replacements import blind_departures, covers_of, is_elsewhere, was_dropped_by_a_rename
from resolver.steps import Step

# A guess may change for this long. After that only a record changes a loss.
FRESH = 600.0
_IN_FLIGHT = 120.0
_TAKING_IN = (Outcome.MERGED, Outcome.RETIRED)


def graded(facts: NoteFacts, loss: Loss) -> Iterator[Loss]:
    """The loss, in parts that each have one remover and one certainty."""
    parts: dict[Loss, set[bytes]] = defaultdict(set)
    unexplained = loss._replace(
        marks=frozenset(), certainty=_without_receipt(facts, loss), machine="", author="", cause=""
    )
    # Only a note of the same name can outlive a deletion.
    standing = facts.account.stands_in(GONE if is_elsewhere(facts, loss) else loss.taker)
    may_be_owed = unexplained.certainty is Certainty.SUSPECT and _has_one_past(facts, loss)
    for line in loss.marks:
        part = unexplained
        if removal := facts.account.removal(line, standing):
            certainty, step = removal
            seen = facts.account.past(step.parents)
            if facts.account.is_in_doubt([loss.holder], seen):
                certainty = min(certainty, Certainty.GUESSED)  # It may have been written again, unrecorded.
            cause = short_id(step.state, step.time) if step.machine else ""
            if cause or unexplained.certainty is not Certainty.GUESSED:
                part = part._replace(
                    certainty=certainty, machine=step.machine, author=step.author, cause=cause
                )
        elif may_be_owed:
            owed = facts.account.never_reached(line, loss.taker, facts.account.past([loss.holder]))
            part = part._replace(certainty=Certainty.NONE) if owed and not _went_back(facts, loss) else part
        elif part.certainty is Certainty.NONE and not facts.account.adder(line):
            # The holder may only seem to be the newer, and a line that nobody is known to have added a deleted one.
            guessed = _rests_on_a_guess(facts, loss, facts.lineage.ancestors(loss.holder))
            part = part._replace(certainty=Certainty.SUSPECT) if guessed else part
        parts[part].add(line)
    for part, marks in parts.items():
        yield from _less_what_moved(facts, part._replace(marks=frozenset(marks)))


def _has_one_past(facts: NoteFacts, loss: Loss) -> bool:
    """Whether the holder and the taker are versions of one note, under one name, and no hand came between."""
    past = facts.account.past
    is_kin = not past([loss.holder]).isdisjoint(past([loss.taker]))
    return is_kin and not is_elsewhere(facts, loss) and not covers_of(facts, loss.holder)


def _without_receipt(facts: NoteFacts, loss: Loss) -> Certainty:
    """How a line went that no step removed."""
    account = facts.account
    if _was_discarded(facts, loss.holder):
        return Certainty.GUESSED
    if covers := covers_of(facts, loss.holder):
        had_gone = any(cover.had_gone for cover in covers)
        return max(Certainty.SUSPECT, _with_its_note(facts, loss) if had_gone else Certainty.NONE)
    if loss.taker == GONE:
        return _with_its_note(facts, loss)
    known = account.past([loss.holder])
    dark = _rests_on_a_guess(facts, loss, known)
    if is_elsewhere(facts, loss) and not known <= account.past([loss.taker]):
        is_owed = _was_in_a_copy(facts, loss.holder) or was_dropped_by_a_rename(facts, loss)
        return Certainty.NONE if is_owed and not dark else Certainty.SUSPECT
    if known.isdisjoint(account.past([loss.taker])):
        dark |= not _may_have_been_made_apart(facts, loss)
    if facts.note and known <= account.past([facts.note.state]):
        # A merge has taken the holder in since, and its machine may know of a removal that has no receipt.
        dark |= account.is_dark([facts.note.state], known | account.past([loss.taker]))
    return Certainty.SUSPECT if dark or _went_back(facts, loss) else Certainty.NONE


def _with_its_note(facts: NoteFacts, loss: Loss) -> Certainty:
    """How a line went that no deletion of its note names. An edit outlives a deletion, unless the drive drops it."""
    account, write = facts.account, facts.lineage.write_of(loss.holder)
    # Another edit may have brought the note back since. One that syncd made of a few lines can take no others.
    is_remade = any(done.outcome is Outcome.REPAIRED and not done.before for done in facts.resolutions)
    standing = standing_deletions(facts, math.inf if is_remade else loss.time)
    in_flight = write is not None and abs(loss.time - write.sighting.time) < _IN_FLIGHT
    # An older one may have been outlived long ago, and the note deleted again on a machine with no daemon.
    recent = [step for step in account.deletions if abs(step.time - loss.time) < FRESH]
    if not (facts.traits.drops_edits and (in_flight or recent or standing)):
        was_missed = _was_in_a_copy(facts, loss.holder) or blind_departures(facts, loss)
        return Certainty.SUSPECT if was_missed else Certainty.GUESSED
    known = account.past([loss.holder])
    is_dark = any(step.dark or account.is_in_doubt(step.parents, known) for step in standing)
    return Certainty.SUSPECT if is_dark or set(recent).isdisjoint(standing) else Certainty.NONE


def _may_have_been_made_apart(facts: NoteFacts, loss: Loss) -> bool:
    """Whether a new note may have met the holder. Otherwise it has only taken the name of a deleted one."""
    is_close = abs(loss.taker.mtime - loss.holder.mtime) < _IN_FLIGHT and facts.traits.drops_edits
    is_close &= all(cover.covered.isdisjoint(facts.account.past([loss.holder])) for cover in facts.covers)
    return is_close or _was_in_a_copy(facts, loss.holder) or was_pulled_under(facts, loss.holder, loss.taker)


def standing_deletions(facts: NoteFacts, until: float = math.inf) -> list[Step]:
    """The deletions of the whole note since which neither their machine nor this one had seen it by then."""
    standing: dict[str, float] = {}
    for machine, sighting, local in facts.lineage.seen:
        if sighting.path != facts.key or sighting.copy:
            continue
        if local and sighting.state.version and sighting.time > until:
            break
        if sighting.state.version:
            standing = {other: time for other, time in standing.items() if not local and other != machine}
        elif sighting.origin is Origin.HERE:
            standing[machine] = sighting.time
    return [step for step in facts.account.deletions if standing.get(step.machine) == step.time]


def _rests_on_a_guess(facts: NoteFacts, loss: Loss, known: frozenset[State]) -> bool:
    """Whether the way from the `known` versions to the taker is dark, and no drop explains the loss."""
    return facts.account.is_dark([loss.taker], known) and not was_pulled_under(facts, loss.holder, loss.taker)


def was_pulled_under(facts: NoteFacts, holder: State, taker: State) -> bool:
    """Whether a machine saw the drive drop the holder. That is a conflict with no copy, and guesses count as in any."""
    account, size = facts.account, len(facts.texts(holder.version) or b"")
    apart = account.past([taker]) - account.past([holder])
    return any(drop.size == size and facts.lineage.same(drop.under) in apart for drop in facts.drops)


def _went_back(facts: NoteFacts, loss: Loss) -> bool:
    """Whether the note may have been taken back to an earlier version, by a backup or by a save."""
    # A save that seems to change nothing, with no drop under it, may have undone what had only just arrived.
    if facts.traits.shows_drops and facts.account.may_have_reverted(
        loss.taker, facts.account.past([loss.holder])
    ):
        return not was_pulled_under(facts, loss.holder, loss.taker)
    earlier = facts.lineage.same(loss.taker) in facts.account.past([loss.holder])
    return earlier and not (_was_in_a_copy(facts, loss.holder) or was_crossed(facts, loss.taker, loss.holder))


def was_crossed(facts: NoteFacts, taker: State, holder: State) -> bool:
    """Whether syncd wrote the taker just as the holder was written, and so over it."""
    ours, theirs = map(facts.lineage.write_of, (taker, holder))
    if ours is None or theirs is None or ours.machine != theirs.machine:
        return False
    return has_crossed(ours.sighting, theirs.sighting)


def _was_in_a_copy(facts: NoteFacts, state: State) -> bool:
    return any(sighting.replaced == state for sighting in facts.lineage.vanished_copies)


def was_taken_in(facts: NoteFacts, copy: State) -> bool:
    return any(
        decision.other.version == copy.version and decision.outcome in _TAKING_IN
        for decision in facts.resolutions
    )


def _was_discarded(facts: NoteFacts, copy: State) -> bool:
    """Whether a copy has gone, with no decision on record, in a way that only a person explains."""
    if was_taken_in(facts, copy):
        return False
    for gone in facts.lineage.vanished_copies:
        # Two machines can give their copies one name, and the one that settles its own then deletes both.
        settled = any(
            decision.copy == gone.copy and decision.outcome in _TAKING_IN for decision in facts.resolutions
        )
        if gone.replaced == copy and not (gone.contested or settled):
            most = facts.traits.most_copies
            beside = {
                sighting.copy
                for sighting in facts.lineage.read
                if sighting.copy and abs(gone.time - sighting.time) < FRESH
            }
            return most is None or max(len(beside), len(facts.books.present)) < most - 2
    return False


def _less_what_moved(facts: NoteFacts, loss: Loss) -> Iterator[Loss]:
    """A line that has gone to another note is not lost."""
    moved: Marks = frozenset()
    if loss.certainty is Certainty.SUSPECT or (loss.certainty is Certainty.NONE and loss.taker == GONE):
        moved = marks_of(facts.moved_elsewhere(lines_in(facts, loss)))
    if moved:
        yield loss._replace(marks=moved, certainty=Certainty.GUESSED)
    yield loss._replace(marks=loss.marks - moved)


def lines_in(facts: NoteFacts, loss: Loss) -> Lines:
    return frozenset(line for line in facts.lines[loss.holder.version] if mark(line) in loss.marks)
