"""New list items that the drive dropped under a deletion of their note. They come back under their headings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from resolver.cases import merger_for
from resolver.decision import Conflict
from resolver.facts import Loss, NoteFacts
from resolver.lines import (
    Lines,
    Row,
    bytes_of,
    joined,
    lines_of,
    mark,
    marks_of,
    packed,
    rows_of,
    text_of,
    wording,
)
from resolver.markdown import HEADING, ITEM, Container, Line, outline
from resolver.plans import Plan
from resolver.receipts import Certainty, receipts
from resolver.records import (
    Origin,
    Outcome,
    Receipts,
    Resolution,
    Rule,
    Sighting,
    State,
    short_id,
    version_of,
)
from resolver.review.books import missing
from resolver.review.debts import when_ready
from resolver.review.grading import standing_deletions
from resolver.review.verdict import Finding
from resolver.separate_lines import with_separate_lines
from resolver.sides import Merger, Side, obstacle
from resolver.steps import Step
from resolver.structured import syntax_of

_BULLET = re.compile(r"[-*+] ")
_BACK = "The drive dropped an edit under a deletion of the note, and its new lines are back."


def restore(facts: NoteFacts, losses: Sequence[Loss], now: float) -> Finding:
    if facts.note or facts.new_home or syntax_of(facts.key):
        return Finding()
    owed = missing(facts, losses, Certainty.NONE)
    deletions = standing_deletions(facts) if owed else []
    for loss, _ in reversed(owed if deletions else []):
        lines = frozenset().union(*(lines for _, lines in owed)) & facts.lines[loss.holder.version]
        # A machine with no daemon may have renamed the note.
        lines = lines.difference(facts.held_elsewhere(lines))
        lines = frozenset(line for line in lines if not facts.account.is_trespass(mark(line)))
        if plan := _plan(facts, deletions[-1], loss.holder, lines, now):
            pace = facts.pace
            # A record may yet show that the note was renamed, or deleted again by someone who had these lines.
            ready = pace.start_of_wait(loss.time, now) + max(pace.records_wait, pace.winner_wait)
            ready += pace.before_my_turn(_last_writer(facts, loss.holder))
            return when_ready(facts, ready, now) or Finding(plan)
    return Finding()


def _last_writer(facts: NoteFacts, holder: State) -> str:
    """Several machines may be owed lines, and only one is to make the note. This one has read most of them."""
    past, writes = facts.account.past, facts.lineage.writes
    later = [state for state in writes if facts.lineage.same(holder) in past([state])]
    return writes[max(later, key=lambda state: (len(past([state])), state))].machine if later else ""


def _plan(facts: NoteFacts, deletion: Step, holder: State, owed: Lines, now: float) -> Plan | None:
    ancestor = facts.account.common_ancestor(deletion.parents, holder)
    base, edited = (facts.texts(state.version) if state else None for state in (ancestor, holder))
    id = short_id(Outcome.REPAIRED, facts.key, deletion.machine, deletion.time)
    if any(done.id == id for done in facts.resolutions):
        return None  # Only once, or a writer with no daemon could never be rid of the note.
    if base is None or edited is None or obstacle(base, b"", edited):
        return None
    data = _what_stands_alone(merger_for(facts, facts.key), base, edited, owed)
    if not (held := lines_of(data)):
        return None
    # The new note comes from the deleted one, and so it carries the deletion's receipts.
    counted = Receipts(
        packed(marks_of(held - owed)), b"", packed(deletion.removed.keys() - marks_of(held)), b""
    )
    version, merged = version_of(data), (holder,) if owed <= held else ()
    sighting = Sighting(
        *(facts.key, now, State(version, 0), Origin.HERE, min(deletion.parents)),
        exact=True,
        merged=merged,
        by_syncd=True,
        receipts=counted,
    )
    decision = Resolution(
        *(facts.key, now, id, Outcome.REPAIRED, "", holder, "", version, version_of(base), _BACK),
        rule=Rule.OWED_LINES,
        receipts=receipts(),
    )
    return Plan(facts.key, None, data, sighting, (decision,))


def _what_stands_alone(merger: Merger, base: bytes, edited: bytes, owed: Lines) -> bytes:
    """A note of the new items that change no deleted line, with their headings."""
    items = [(item, headings) for item, headings in _plain_items(edited) if item <= owed]
    if not items:
        return b""
    bare = _note_of(edited, (headings - owed for _, headings in items))
    conflict = Conflict(merger, Side(bare), Side(edited), (base,))
    separate = lines_of(with_separate_lines(conflict, bare, owed.intersection(chain(*chain(*items)))))
    return _note_of(edited, (item | headings for item, headings in items if item <= separate))


def _note_of(whole: bytes, parts: Iterable[Lines]) -> bytes:
    """Just these lines of it, with a blank line on each side of a heading."""
    lines, end = frozenset().union(*parts), "\r\n" if "\r\n" in text_of(whole) else "\n"
    rows = [row for row in rows_of(whole) if row.line in lines]
    spaced = rows[:1]
    for above, row in pairwise(rows):
        spaced += [Row("", end), row] if "#" in (above.line[0], row.line[0]) else [row]
    return bytes_of(joined(spaced, end), whole) if spaced else b""


def _plain_items(note: bytes) -> list[tuple[Lines, Lines]]:
    """The lines of each bullet whose list stands directly under a heading, and the headings over it.

    Anything else may lean on the text before it, as a list does on "Never run:".
    """
    rows, text = rows_of(note), "".join(f"{line}\n" for line in text_of(note).splitlines())
    items: list[tuple[set[str], Lines]] = []
    is_plain, places = True, [] if text.startswith("---") else outline(text)
    for row, place in zip(rows, places, strict=False):
        if not row.line:
            continue
        first = rows[_outermost(place).line] if place.nesting else row
        if not place.nesting and place.block == HEADING:
            is_plain = True
        elif not (is_plain and _BULLET.match(first.line) and (place.nesting or place.block == ITEM)):
            is_plain = False
        elif first is row:
            items.append(
                ({row.line}, frozenset(rows[section.line].line for section in _around(place.container)))
            )
        else:
            items[-1][0].add(row.line)
    # A setext heading has two lines, and one that recurs cannot be told from its twin.
    return [
        (frozenset(item), headings)
        for item, headings in items
        if all(line.startswith("#") and line == wording(line) for line in headings)
    ]


def _around(container: Container | None) -> Iterator[Container]:
    while container:
        yield container
        container = container.outer


def _outermost(place: Line) -> Container:
    return [container for container in _around(place.container) if container.nesting][-1]
