"""What a write added and removed, and how certain it is that its writer had each removed line in view."""

from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from itertools import pairwise

from resolver.lines import (
    Lines,
    Marks,
    Version,
    distance,
    is_distinctive,
    likeliest_source,
    lines_of,
    marks_of,
    packed,
    reworded,
    rows_of,
    unpacked,
    wording,
)
from resolver.records import Receipts

# More would not fit a record. Other machines then work the receipts out from the two texts, or guess.
_MOST_LINES = 4000


class Certainty(IntEnum):
    NONE = 0  # The records account for every step, and none of them removed the line.
    SUSPECT = 1  # A save that lacks it looks like an edit of an older version, or of a cut read.
    GUESSED = 2  # A version with no record lacks it, and is nearest to one that held it.
    PLAIN = 3  # A save lacked it, and nothing suggests a stale buffer.
    SURE = 4  # Its remover had it in view.


def receipts(
    added: Collection[str] = (),
    sure: Collection[str] = (),
    plain: Collection[str] = (),
    suspect: Collection[str] = (),
) -> Receipts | None:
    kinds = (added, sure, plain, suspect)
    if sum(map(len, kinds)) > _MOST_LINES:
        return None
    return Receipts(*(packed(marks_of(lines)) for lines in kinds))


def removals_in(receipts: Receipts) -> dict[bytes, Certainty]:
    kinds = (
        (receipts.sure, Certainty.SURE),
        (receipts.plain, Certainty.PLAIN),
        (receipts.suspect, Certainty.SUSPECT),
    )
    return {mark: certainty for marks, certainty in kinds for mark in unpacked(marks)}


def additions_in(receipts: Receipts) -> Marks:
    return unpacked(receipts.added)


def for_edit(before: bytes | None, after: bytes | None) -> Receipts | None:
    """For a writer who had all of `before` in view, or who touched only the lines that it named."""
    old, new = lines_of(before), lines_of(after)
    return receipts(new - old, sure=old - new)


def for_save(
    before: bytes | None,
    after: bytes | None,
    earlier: Sequence[Version],
    *,
    after_gaps: Collection[Version] = (),
    own: Lines = frozenset(),
    hidden: Lines = frozenset(),
    may_be_cut: bool = False,
) -> Receipts | None:
    """For a writer who may have started from `before` or from any of the `earlier` versions, oldest first.

    Those in `after_gaps` may have had others just before them that nobody here read. `own` are the lines that this
    writer added itself, and `hidden` those that the drive is known to have hidden from a read.
    """
    old, new = lines_of(before), lines_of(after)
    gone, fresh = old - new, new - old
    if not gone or not new:
        return receipts(fresh, plain=gone)
    versions = [*earlier, old]
    inherited = set(filter(is_distinctive, new & frozenset().union(*versions) - versions[0]))
    sources = [version for version in versions if inherited <= version] or versions
    tail = _tail(before, new) if may_be_cut else frozenset()
    # An unread version is only known to have held what stood before the gap and after it.
    before_gaps = (
        last
        for last, version in pairwise([Version(), *versions])
        if version in after_gaps and version in sources
    )
    sure = gone.intersection(*sources, *before_gaps) - tail
    suspect, beside = gone & hidden, frozenset[str]()
    # Taking back what was just done, and nothing else, is deliberate.
    if [new] != versions[-2:-1]:
        source = versions[likeliest_source(new, versions)]
        # A deletion of a line that has just been edited is as near to the version before, and is everyday.
        is_stale = distance(source, new) < distance(old, new)
        unseen = gone - source - own if is_stale else frozenset()
        # The drive may have dropped that version, and what its writer deleted from it is then not owed.
        if is_stale and any(map(is_distinctive, fresh & source)):
            beside = source - old - new
        sure, suspect = sure & source, suspect | (unseen - reworded(unseen, new - source))
    # Deleting the last few letters leaves a stump too, but adds nothing and takes no further line.
    if len(tail) + len(fresh) > 2 and _extended(fresh, tail):
        suspect |= tail
    # A line that goes back to an earlier wording is not reworded, and one that ends early may have been cut.
    typed = fresh.difference(*versions)
    cut = {line for line in sorted(sure)[:200] if may_be_cut and _extended(fresh, [line])}
    # A stale buffer may not have held the writer's own line either.
    edited = frozenset() if suspect else reworded(gone & own, typed)
    sure = (sure - cut | _finished(gone, typed) | edited) - suspect
    return receipts(fresh, sure, gone - sure - suspect | beside, suspect)


def _tail(before: bytes | None, kept: Version) -> Lines:
    """The lines after the last one that is kept. A line that recurs is not gone from the end because its number is."""
    lines = [row.line for row in rows_of(before) if row.line]
    tail = lines[max((at + 1 for at, line in enumerate(lines) if line in kept), default=0) :]
    ending = [wording(line) for line in lines[-len(tail) - 1 :]]
    return frozenset(() if ending == kept.order[-len(ending) :] else tail)


def _extended(starts: Iterable[str], lines: Collection[str]) -> Lines:
    """The `starts` with which one of the `lines` begins."""
    texts = [wording(line) for line in sorted(lines)[:200]]
    return frozenset(start for start in starts if any(text.startswith(wording(start)) for text in texts))


def _finished(gone: Lines, fresh: Lines) -> Lines:
    """Half-typed lines, whose text all stands in a new one. But `port 80` is not the start of `port 8080`."""
    return _extended((line for line in sorted(gone)[:200] if not wording(line)[-1].isdigit()), fresh)
