"""New lines that the drive dropped under a deletion of their note. They come back alone, under their headings."""

from collections.abc import Sequence

from resolver.cases import merger_for
from resolver.decision import Conflict
from resolver.facts import Loss, NoteFacts
from resolver.lines import Lines, lines_of, marks_of, packed, rows_of, text_of
from resolver.markdown import SECTION, outline
from resolver.plans import Plan
from resolver.putting_back import inserted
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
from resolver.review.books import missing, standing_deletions
from resolver.review.debts import when_ready
from resolver.review.verdict import Finding
from resolver.separate_lines import with_separate_lines
from resolver.sides import Side, obstacle
from resolver.steps import Step
from resolver.structured import syntax_of

_BACK = "The drive dropped an edit under a deletion of the note, and its new lines are back."


def restore(facts: NoteFacts, losses: Sequence[Loss], now: float) -> Finding:
    if facts.note or facts.new_home or syntax_of(facts.key):
        return Finding()
    owed = missing(facts, losses, Certainty.NONE)
    deletions = standing_deletions(facts) if owed else []
    for loss, _ in reversed(owed if deletions else []):
        lines = frozenset().union(*(lines for _, lines in owed)) & facts.lines[loss.holder.version]
        lines = lines.difference(
            facts.held_elsewhere(lines)
        )  # A machine with no daemon may have renamed the note.
        if plan := _plan(facts, deletions[-1], loss.holder, lines, now):
            pace = facts.pace
            # A record may yet show that the note was renamed, or deleted again by someone who had these lines.
            ready = pace.start_of_wait(loss.time, now) + max(pace.records_wait, pace.winner_wait)
            ready += pace.before_my_turn("")  # Several may be owed lines, and only one is to make the note.
            return when_ready(facts, ready, now) or Finding(plan)
    return Finding()


def _plan(facts: NoteFacts, deletion: Step, holder: State, owed: Lines, now: float) -> Plan | None:
    ancestor = facts.account.common_ancestor(deletion.parents, holder)
    base, edited = (facts.texts(state.version) if state else None for state in (ancestor, holder))
    id = short_id(Outcome.REPAIRED, facts.key, deletion.machine, deletion.time)
    # Only once, or a writer with no daemon could never be rid of the note.
    if (
        base is None
        or edited is None
        or obstacle(base, b"", edited)
        or any(done.id == id for done in facts.resolutions)
    ):
        return None
    headings = inserted(b"", edited, _headings_over(edited, owed) - owed).lstrip(b"\r\n")
    conflict = Conflict(merger_for(facts, facts.key), Side(headings), Side(edited), (base,))
    data = with_separate_lines(conflict, headings, owed)
    if not (held := lines_of(data)) & owed:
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


def _headings_over(note: bytes, lines: Lines) -> Lines:
    rows, found = rows_of(note), set[str]()
    for row, place in zip(rows, outline("\n".join(text_of(note).splitlines())), strict=False):
        container = place.container if row.line in lines else None
        while container:
            if container.kind == SECTION:
                found.add(rows[container.line].line)
            container = container.outer
    return frozenset(found)
