"""The parts of a disputed version that can go into the note before a person has settled the rest."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import islice

from resolver.decision import Conflict
from resolver.lines import Lines, Row, bytes_of, is_rewording, joined, lines_of, rows_of, text_of, wording
from resolver.merging import Choice
from resolver.putting_back import inserted
from resolver.structured import syntax_of

_MOST_TRIED = 40
_NUMBERED = re.compile(r"\s*\d+[.)]\s")


def with_separate_lines(conflict: Conflict, data: bytes, wanted: Lines, kept: Collection[str] = ()) -> bytes:
    """`data` with those `wanted` lines of the copy that overlap nothing. None takes the place of a `kept` line.

    One line in doubt holds up all that were written beside it, so each change is tried by itself.
    """
    if syntax_of(conflict.merger.path):
        return data
    base, theirs = conflict.bases[0], conflict.copy.data
    # A merge would keep no other as it stands: a stamp gives way, and a step gets another number.
    wanted &= lines_of(conflict.agreed(Choice.THEIRS))
    wanted -= lines_of(base) - lines_of(data)  # These have been deleted, however the copy's lines align.
    old, new = rows_of(base), rows_of(theirs)
    held = lines_of(theirs)
    originals = partial(_originals, sorted(lines_of(base) - held)[:_MOST_TRIED])
    plain: set[str] = set()
    for start, end, rows in islice(_changes(old, new, wanted - lines_of(base)), _MOST_TRIED):
        gone, fresh = ({row.line for row in part if row.line} for part in (old[start:end], rows))
        if fresh <= lines_of(data):
            continue
        changed = bytes_of(joined([*old[:start], *rows, *old[end:]]), base)
        is_apart = fresh <= wanted and gone.isdisjoint(kept) and _are_in_place(map(originals, fresh), gone)
        merged = conflict.merger.clean(base, data, changed) if is_apart else None
        if merged and not _is_half_a_move(lines_of(data), lines_of(merged), fresh, held):
            data = merged
        elif (gone - held).isdisjoint(lines_of(data)) or len(rows) > 1:
            plain |= {line for line in fresh & wanted if not any(is_rewording(other, line) for other in gone)}
        else:
            plain -= fresh  # It would stand beside the line that it replaces.
    return _with_new_lines(conflict, data, {line for line in plain if not originals(line)})


def _originals(replaced: list[str], line: str) -> set[str]:
    return {other for other in replaced if _is_edit(other, line)}


def _are_in_place(originals: Iterable[set[str]], gone: set[str]) -> bool:
    """A line that was edited and moved would stand beside its old wording, or beside the other side's."""
    return all(found & gone for found in originals if found)


def _is_half_a_move(before: Lines, after: Lines, fresh: set[str], held: Lines) -> bool:
    """It would write a line a second time, or take out one that the copy has `held` on to."""
    return not (after - before <= fresh and before & held <= after)


def _with_new_lines(conflict: Conflict, data: bytes, lines: set[str]) -> bytes:
    """`data` with each of these that would merge if the copy had added nothing else."""
    base, ours, theirs = conflict.bases[0], conflict.note.data, conflict.copy.data
    tried = sorted(filter(_stands_alone(theirs), lines - lines_of(base) - lines_of(data)))[:_MOST_TRIED]
    separate = [line for line in tried if conflict.merger.clean(base, ours, inserted(base, theirs, [line]))]
    return inserted(data, theirs, separate) if separate else data


def _changes(old: list[Row], new: list[Row], wanted: Lines) -> Iterator[tuple[int, int, list[Row]]]:
    """Each run of `old` that `new` replaces with a wanted line, and by what. Then the same line by line."""
    matcher = SequenceMatcher(None, [row.line for row in old], [row.line for row in new])
    for kind, start, end, first, last in matcher.get_opcodes():
        rows = new[first:last]
        if kind != "equal" and any(row.line in wanted for row in rows):
            yield start, end, rows
            for row in rows if len(rows) > 1 or end - start > 1 else ():
                places = [
                    at
                    for at in range(start, min(end, start + _MOST_TRIED))
                    if _is_edit(old[at].line, row.line)
                ]
                if len(places) == 1:
                    yield places[0], places[0] + 1, [row]


def _is_edit(old: str, new: str) -> bool:
    """A rewording, or a new value after the same words."""
    subject = old.split()[:-1]
    return len(subject) > 0 and (is_rewording(old, new) or (subject != ["-"] and subject == new.split()[:-1]))


def _stands_alone(note: bytes) -> Callable[[str], bool]:
    """A field or a numbered step cannot be put in as it is, since the note may have its key or its number.

    Nor can a repeat: it may land in another place than its writer's, and a later merge would then keep both.
    """
    from resolver.merging.frontmatter import split

    fields = lines_of(split(text_of(note).replace("\r\n", "\n"))[0].encode(errors="surrogateescape"))
    return lambda line: line == wording(line) and line not in fields and not _NUMBERED.match(line)
