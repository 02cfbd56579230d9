"""The law: every line that this machine has read is present, or was removed by somebody, or is owed.

It is checked by subtraction, so it holds however the line went. What has been read since the last review, less
what the note and its copies hold now, is a *loss*, and the account says how certain it is that it was meant.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from resolver.facts import Books, Loss, NoteFacts
from resolver.lineage import was_read
from resolver.lines import Lines, mark
from resolver.receipts import Certainty, receipts
from resolver.records import GONE, Origin, Outcome, Resolution, Rule, Sighting, State, short_id
from resolver.review.grading import FRESH, graded, lines_in


def keep(facts: NoteFacts, now: float) -> tuple[Books, tuple[Resolution, ...]]:
    """The books as they stand now, and the record of each copy that someone on this machine has deleted."""
    books = facts.books
    news = [signed for signed in facts.records if signed.serial > books.serial]
    local = (signed.record for signed in news if signed.local)
    sighted = [record for record in local if isinstance(record, Sighting) and record.path == facts.key]
    files = tuple(file.state for file in (facts.note, *facts.copies) if file and file.version)
    fresh = _fresh_losses(facts, sighted, files, now)
    has_receipts = all(signed.local and getattr(signed.record, "receipts", None) for signed in news)
    losses = _all_losses(facts, fresh, now, regrade=not has_receipts)
    serial = max([books.serial, *(signed.serial for signed in news)])
    kept = Books(serial, books.attributed, files, losses)
    deleted = (sighting for sighting in sighted if sighting.copy and sighting.origin is Origin.HERE)
    return kept, tuple(_deleted_by_hand(facts, sighting, now) for sighting in deleted)


def _fresh_losses(
    facts: NoteFacts, sighted: list[Sighting], files: tuple[State, ...], now: float
) -> list[Loss]:
    """What has been read since the last review, less what the `files` hold now. They are not graded yet."""
    read = [*facts.books.present, *(sighting.state for sighting in sighted if was_read(sighting))]
    if facts.note and not facts.note.version:
        read = []  # It has grown too large to read, which says nothing of its lines.
    holders: dict[str, State] = {}
    # Of two versions that held a line, one with no record counts, as it may have added the line again.
    for state in sorted(read, key=lambda state: state not in files and not facts.lineage.write_of(state)):
        if state not in files:
            holders |= dict.fromkeys(facts.lines[state.version] - facts.present, state)
    taker = note.state if (note := facts.note or facts.new_home) else GONE
    gone: dict[State, set[bytes]] = defaultdict(set)
    for line, holder in holders.items():
        gone[holder].add(mark(line))
    return [Loss(frozenset(marks), holder, taker, now, Certainty.NONE) for holder, marks in gone.items()]


def _all_losses(facts: NoteFacts, fresh: list[Loss], now: float, *, regrade: bool) -> tuple[Loss, ...]:
    """Those in the books, less the lines that have just gone again, and then the fresh ones, graded."""
    again = frozenset().union(*(loss.marks for loss in fresh))
    older = [loss._replace(marks=loss.marks - again) for loss in facts.books.losses]
    if regrade or is_owing(older):
        older = [part for loss in older for part in _regraded(facts, loss, now)]
    losses = [*older, *(part for loss in fresh for part in graded(facts, loss))]
    return tuple(loss for loss in losses if loss.marks)


def is_owing(losses: Iterable[Loss]) -> bool:
    return any(loss.certainty is Certainty.NONE for loss in losses)


def _regraded(facts: NoteFacts, loss: Loss, now: float) -> Iterator[Loss]:
    loss = loss._replace(marks=loss.marks - facts.present_marks)
    if loss.taker == GONE and facts.new_home and not facts.note and facts.log[-1].replaced == loss.holder:
        loss = loss._replace(taker=facts.new_home.state)  # The record of a rename has come since.
    # A record may yet show that a sure save was made from a version which came and went between two looks.
    is_final = loss.certainty is Certainty.SURE and (bool(loss.author) or abs(now - loss.time) > FRESH)
    # A review sees only a note's later records.
    is_final |= loss.certainty > Certainty.NONE and loss.taker != GONE and not facts.lineage.names(loss.taker)
    if is_final or not loss.marks:
        yield loss
        return
    for part in graded(facts, loss):
        settled = loss.certainty >= Certainty.GUESSED and abs(now - loss.time) > FRESH
        yield loss._replace(marks=part.marks) if settled and part.certainty is Certainty.SUSPECT else part


def missing(facts: NoteFacts, losses: Sequence[Loss], certainty: Certainty) -> list[tuple[Loss, Lines]]:
    """The losses of one certainty, each with its lines that are not back."""
    found = ((loss, lines_in(facts, loss) - facts.present) for loss in losses if loss.certainty is certainty)
    return [(loss, lines) for loss, lines in found if lines]


def _deleted_by_hand(facts: NoteFacts, gone: Sighting, now: float) -> Resolution:
    assert gone.replaced
    before = note = facts.note.version if facts.note else ""
    if note == gone.replaced.version and (replaced := facts.log[-1].replaced):
        before = replaced.version  # The copy has been put in the note's place.
    held, either = facts.lines[note], (facts.lines[before], facts.lines[gone.replaced.version])
    kept = [line for line in held & (either[0] ^ either[1]) if facts.account.removal(mark(line))]
    return Resolution(
        facts.key,
        now,
        short_id(Outcome.RESOLVED, gone.copy, gone.replaced.version, note),
        Outcome.RESOLVED,
        gone.copy,
        gone.replaced,
        before,
        note,
        reason="Someone deleted or edited the copy.",
        rule=Rule.COPY_DELETED,
        receipts=receipts(kept, plain=(either[0] | either[1]) - facts.present),
    )
