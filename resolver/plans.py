"""What is to be written, worked out in full before anything is."""

import posixpath
from dataclasses import dataclass, replace

from resolver.cases import Case, can_be_copied, holds_secret
from resolver.conflict_names import copy_path
from resolver.decision import Decision
from resolver.facts import File
from resolver.lines import Lines, lines_of, mark, rewritten, wording
from resolver.receipts import receipts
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
from resolver.structured import is_json
from resolver.tree_files import SET_ASIDE

# Version 1 refuses a record with a longer list. The decisions name the rest.
_MOST_MERGED = 40


@dataclass(frozen=True)
class Plan:
    """One write of a note at most, and the decisions that it carries out."""

    path: str  # The note's key.
    note: File | None
    data: bytes | None  # What the note becomes; None to leave it.
    sighting: Sighting  # Of that write, but for its mtime.
    decisions: tuple[Resolution, ...]
    create: tuple[tuple[str, bytes], ...] = ()
    remove: tuple[File, ...] = ()
    keep: tuple[bytes, ...] = ()  # Texts that the decisions name, and that no file has held.

    def then(self, later: "Plan") -> "Plan":
        """Both in one write. `later` was made for the note as this plan leaves it."""
        merged = (*self.sighting.merged, *later.sighting.merged)[:_MOST_MERGED]
        return replace(
            self,
            data=self.data if later.data is None else later.data,
            sighting=replace(self.sighting, state=later.sighting.state, merged=merged),
            decisions=self.decisions + later.decisions,
            remove=self.remove + later.remove,
            keep=self.keep + later.keep,
        )

    def partial(self) -> "Plan":
        """For a write that takes in nothing else of the other version, and discards nothing."""
        decisions = tuple(replace(decision, receipts=receipts()) for decision in self.decisions)
        return replace(self, sighting=replace(self.sighting, merged=()), decisions=decisions)


def set_aside_path(version: str, path: str) -> str:
    return f"{SET_ASIDE}/{version[:16]}{posixpath.splitext(path)[1][:10]}"


def plan_for(case: Case, decision: Decision, now: float) -> Plan:
    note, conflict = case.note, case.conflict
    data = decision.note if note is None or decision.note != conflict.note.data else None
    other, copy, create, remove = _place_loser(case, decision)
    before = version_of(conflict.note.data) if note and note.version else ""
    after = before if data is None else version_of(data)
    undoes = case.settled.id if case.settled else ""
    resolution = Resolution(
        case.path,
        now,
        short_id(decision.outcome, case.path, copy, other.version, before, after, undoes),
        decision.outcome,
        copy,
        other,
        before,
        after,
        version_of(conflict.bases[0]) if conflict.bases else "",
        decision.reason,
        undoes,
        rule=decision.rule,
        receipts=_receipts(case, decision),
    )
    if note and data is None and decision.outcome in (Outcome.MERGED, Outcome.RETIRED, Outcome.REPAIRED):
        resolution = replace(resolution, into=note.state)
    sighting = Sighting(
        case.path,
        now,
        State(after, 0),
        Origin.HERE,
        note.state if note else None,
        exact=True,
        # A copy that stays open has not been taken in.
        merged=()
        if decision.loser is conflict.copy and decision.outcome is not Outcome.BY_LANE
        else (case.other,),
        by_syncd=True,
        receipts=receipts(),
    )
    keep = (*conflict.bases[:1], *([] if data is None else [data]))
    return Plan(case.path, note, data, sighting, (resolution,), create, remove, keep)


def _place_loser(
    case: Case, decision: Decision
) -> tuple[State, str, tuple[tuple[str, bytes], ...], tuple[File, ...]]:
    """The version and the copy's path that go on record, the files to create, and those to remove."""
    note, other = case.note, case.other
    copy, remove = (case.copy.path, (case.copy,)) if case.copy else ("", ())
    if not (decision.loser and note):
        return other, copy, (), remove
    lost = decision.loser.data
    if decision.outcome is Outcome.BY_LANE:
        if holds_secret(lost) or is_json(case.path):
            return other, copy, (), remove
        return other, copy, ((set_aside_path(version_of(lost), case.path), lost),), remove
    if decision.loser is case.conflict.note:
        other = note.state
    elif case.copy is not None:
        return other, copy, (), ()  # It stays in its copy.
    copy = (can_be_copied(note.path, lost) and copy_path(note.path, other.version)) or ""
    return other, copy, ((copy, lost),) if copy else (), remove


def _receipts(case: Case, decision: Decision) -> Receipts | None:
    """What a merge takes out is listed, unless it gave way to a later line, or its words stand in a rewritten one."""
    from resolver.merging.superseded import gave_way

    added, gone = changed_lines(case, decision)
    if decision.outcome is Outcome.BY_LANE:
        # A lane discards only the trespass. A rightful line goes by its remover's receipt, or else is owed.
        account = case.facts.account
        rightful = {
            line for line in gone if account.adder(mark(line)) and not account.is_trespass(mark(line))
        }
        return receipts(added, sure=gone.difference(rightful, *map(lines_of, case.conflict.bases)))
    if decision.outcome is Outcome.RESOLVED:
        # A person is not asked about what the base says was deleted, and the base can be a guess.
        unasked = gone & lines_of(case.conflict.bases[0]) if case.has_sure_base else frozenset()
        return receipts(added, sure=gone - unasked, plain=unasked)
    if decision.rule is Rule.TORN_WRITE:
        return receipts(added, plain=gone)  # That a line is a stump is a guess.
    result = lines_of(decision.note or case.conflict.note.data)
    composed = added - lines_of(case.conflict.note.data) - lines_of(case.conflict.copy.data)
    kept = rewritten(frozenset(line for line in gone if line == wording(line)), composed)
    kept |= gave_way(gone, result) if gone else frozenset()
    return receipts(added, sure=kept, plain=gone - kept)


def changed_lines(case: Case, decision: Decision) -> tuple[Lines, Lines]:
    """The lines that a decision adds, or keeps against a removal, and those that it removes on its own authority.

    A person or a lane discards what the result lacks. A merge only rewrites: the rest goes by others' receipts.
    """
    conflict = case.conflict
    ours, theirs = lines_of(conflict.note.data), lines_of(conflict.copy.data)
    result = ours if decision.note is None else lines_of(decision.note)
    gone = (ours | theirs) - result
    if decision.outcome in (Outcome.RESOLVED, Outcome.BY_LANE):
        removed = _overruled(case, decision, ours ^ theirs)
    else:
        removed = (ours ^ theirs) & frozenset().union(*map(lines_of, conflict.bases))
        gone = gone - removed if conflict.bases else frozenset()
    if decision.loser and decision.outcome is not Outcome.BY_LANE:
        return result - ours - theirs, gone - lines_of(decision.loser.data)  # The rest is still in question.
    return (result - ours - theirs) | (result & removed), gone


def _overruled(case: Case, decision: Decision, disputed: Lines) -> Lines:
    """Those that somebody has removed. A person's choice overrules anyone, and a lane only the two sides."""
    account = case.facts.account
    if decision.outcome is Outcome.RESOLVED or case.note is None:
        return frozenset(line for line in disputed if account.removal(mark(line)))
    ours, theirs = [case.note.state], [case.other]
    ways = account.leads_to(ours, theirs), account.leads_to(theirs, ours)
    return frozenset(line for line in disputed if any(account.removal(mark(line), way) for way in ways))
