"""The base of a merge, made from the account.

A merge drops a line that is on one side only if its base holds that line. So the base is the sides' common
ancestor, patched until it holds just those of the one-sided lines that somebody removed.
"""

from collections.abc import Collection, Sequence

from resolver.account import Account, Removal
from resolver.lines import (
    Lines,
    Texts,
    bytes_of,
    joined,
    lines_of,
    mark,
    recurring_in,
    rows_of,
    with_lines,
    without,
    wording,
)
from resolver.receipts import Certainty
from resolver.records import State


def bases_of(
    account: Account,
    ours: Sequence[State],
    theirs: State,
    sides: tuple[bytes, bytes],
    texts: Texts,
    *,
    discarded: Collection[str] = (),
    doubted: Collection[str] = (),
    repair: bool = False,
    by_line: bool = True,
) -> tuple[bytes, ...]:
    """One base, or two where a guess could go either way, or none if the sides' past is not known.

    `discarded` are lines to leave out in any case, and `doubted` ones may have been deleted with no trace. A `repair`
    takes a line out of the note only on a record, because guesses differ between machines. A file that is not merged
    `by_line` would not parse if it were patched.
    """
    held, other = map(lines_of, sides)
    ancestor = account.common_ancestor(ours, theirs)
    if ancestor is None and not repair and account.is_dark([*ours, theirs], ()):
        return ()
    start = (texts(ancestor.version) if ancestor else None) or b""
    if not by_line:
        return (start,)
    # A line is missing from a side either because that side removed it, or because it never had it.
    to_ours, to_theirs = account.leads_to(ours, [theirs]), account.leads_to([theirs], ours)
    lacking = ((held - other, to_theirs), (other - held, to_ours))
    in_neither = lines_of(start) - held - other
    if in_neither or recurring_in(held | other):
        start = _by_records(account, start, in_neither, ours, [theirs], sides)
        start = _by_records(account, start, in_neither, [theirs], ours, sides[::-1])
    removals = {
        line: removal
        for lines, led in lacking
        for line in lines
        if (removal := account.removal(mark(line), led))
    }
    if repair:
        removals = {
            line: item
            for line, item in removals.items()
            if line in other or account.is_beyond_doubt(mark(line), item)
        }
    elif not account.is_dark([theirs], account.past(ours)):
        removals |= _removed_elsewhere(account, other - held - removals.keys(), theirs)
    doubtful = {
        line for line, item in removals.items() if item.step.dark and item.certainty is Certainty.SUSPECT
    }
    removed = frozenset(removals.keys() - doubtful) | (held ^ other).intersection(discarded)
    return _bases(start, sides, removed, doubtful.union(doubted) - removed, repair=repair)


def _bases(
    start: bytes, sides: tuple[bytes, bytes], removed: Lines, doubtful: set[str], *, repair: bool
) -> tuple[bytes, ...]:
    """`start` patched for the removals: without the doubtful ones, if that is a choice, and with them."""
    choices = [removed, removed | doubtful] if doubtful and not repair else [removed | doubtful]
    return tuple(_patched(start, sides, choice) for choice in choices)


def _removed_elsewhere(account: Account, lines: Lines, copy: State) -> dict[str, Removal]:
    """Those of a copy's lines that a third writer has deleted since. Left out, they take nothing from the note."""
    past = account.past([copy])
    found = ((line, account.standing_removal(mark(line), past)) for line in lines if line == wording(line))
    return {line: removal for line, removal in found if removal}


def _by_records(
    account: Account,
    start: bytes,
    in_neither: Lines,
    side: Sequence[State],
    rival: Sequence[State],
    texts: tuple[bytes, bytes],
) -> bytes:
    """`start`, patched for what repairs and merges have done to one side, if all its writes are on record."""
    if account.is_dark(side, account.past(rival)):
        return start
    # A repair leaves out a line that has been reworded since. That must not pass for its deletion.
    led = account.leads_to(side, rival)
    left_out = {line for line in in_neither if not account.was_ever_removed(mark(line), led)}
    start = without(start, left_out) if left_out else start
    return _with_inherited(account, start, *texts, account.past(side) - account.past(rival))


def _with_inherited(
    account: Account, start: bytes, side: bytes, rival: bytes, own: frozenset[State]
) -> bytes:
    """`start`, with the recurring lines that both sides hold and that no writer of this `side` added.

    Two merges or repairs can put one writer's line in two places, and the next would take those for two lines.
    """
    held, other = lines_of(side), lines_of(rival)
    recurring = recurring_in(held | other)
    written = {
        wording(line) for line in held if wording(line) in recurring and account.was_added_in(mark(line), own)
    }
    inherited = {line for line in (held & other) - lines_of(start) if wording(line) in recurring - written}
    return (
        bytes_of(joined(with_lines(rows_of(start), rows_of(side), inherited)), start) if inherited else start
    )


def _patched(start: bytes, sides: tuple[bytes, bytes], removed: Lines) -> bytes:
    old, one_sided = lines_of(start), lines_of(sides[0]) ^ lines_of(sides[1])
    if old & one_sided == removed:
        return start
    rows = [row for row in rows_of(start) if row.line in removed or row.line not in one_sided]
    for side in sides:
        # The lines that both sides have gained since give the removed ones their place.
        rows = with_lines(
            rows, rows_of(side), (lines_of(side) - one_sided) | removed if removed - old else ()
        )
    return bytes_of(joined(rows), start)
