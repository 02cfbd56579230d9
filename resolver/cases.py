"""A note and one rival version, with all that the decision table or a person needs to weigh them."""

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

from resolver import secrets
from resolver.bases import bases_of
from resolver.conflict_names import copy_path, made_by_syncd, note_key
from resolver.contract import HUMAN
from resolver.copy_tags import clash_tag
from resolver.decision import Conflict, Decision, decide
from resolver.encoding import decode
from resolver.facts import File, NoteFacts
from resolver.lineage import Lineage
from resolver.lines import lines_of, mark
from resolver.merging import Merge
from resolver.records import Evidence, Origin, Outcome, Resolution, Rule, State, short_id
from resolver.sides import Merger, Side, Write, damage
from resolver.structured import syntax_of

_HOLDS = {
    Outcome.UNDONE: "A person undid the decision on this copy.",
    Outcome.BY_SIGNATURE: "The edits overlap. The note has the signed one, and the copy holds the unsigned one.",
    Outcome.FLAGGED: "The note changed while this copy was being merged into it.",
}


@dataclass(frozen=True)
class Draft:
    """The note as it will be, once the copies that have been weighed so far are folded in."""

    note: File | None
    data: bytes | None
    folded: tuple[State, ...] = ()
    discarded: frozenset[str] = frozenset()  # Lines that this has rewritten. A later copy may repeat them.


@dataclass(frozen=True)
class Case:
    facts: NoteFacts
    path: str  # The note's key.
    note: File | None
    other: State
    copy: File | None  # None if the rival version has no file.
    conflict: Conflict
    settled: Resolution | None  # An earlier decision on this very copy.
    awaited: bool  # A record or a version that is still to come could change the decision.

    @property
    def has_sure_base(self) -> bool:
        """False too if a side looks cut short: against the base, its lost end would pass for a deletion."""
        conflict = self.conflict
        texts = [conflict.note.data, conflict.copy.data]
        return (
            bool(conflict.bases)
            and len({result.text for result in conflict.merges}) == 1
            and not any(damage(side.data, conflict.bases, texts) for side in (conflict.note, conflict.copy))
        )

    @property
    def proposal(self) -> Merge | None:
        """What a person chooses from; None for binary files. Without a sure base, every difference is asked."""
        conflict = self.conflict
        if self.has_sure_base:
            return conflict.merges[0]
        return conflict.merger.merge(None, conflict.note.data, conflict.copy.data)

    @property
    def decision(self) -> Decision:
        if _is_flagged_repair(self.settled):
            # Later edits, or the lines that have been put back, may have left the copy nothing to add.
            afresh = decide(replace(self.conflict, held=""))
            if afresh.outcome is Outcome.MERGED and afresh.note == self.conflict.note.data:
                return afresh
        decision = decide(self.conflict)
        needs_copy = decision.outcome is Outcome.BY_SIGNATURE and decision.loser is self.conflict.note
        if needs_copy and not can_be_copied(self.path, self.conflict.note.data):
            reason = "The edits overlap" + (
                ", and one side holds a secret." if holds_secret(self.conflict.note.data) else "."
            )
            return Decision(Outcome.FLAGGED, reason, rule=Rule.OVERLAP_OR_DOUBT)
        return decision


def _is_flagged_repair(decision: Resolution | None) -> TypeGuard[Resolution]:
    if decision is None or decision.outcome is not Outcome.FLAGGED:
        return False
    return decision.rule in (Rule.OWED_LINES, Rule.FOLLOW_RENAME)


def holds_secret(data: bytes) -> bool:
    return bool(secrets.find(decode(data) or data.decode("latin-1")))


def can_be_copied(path: str, data: bytes) -> bool:
    """Whether syncd may leave this version beside the note."""
    return copy_path(path, "0" * 8) is not None and not holds_secret(data)


def conflict_id(path: str) -> str:
    return short_id("conflict", path)[:8]


def merger_for(facts: NoteFacts, path: str) -> Merger:
    def exists(target: str) -> bool:
        return facts.exists(posixpath.normpath(posixpath.join(posixpath.dirname(path), target)))

    return Merger(path, facts.contract.format_of(path), exists)


def draft_of(facts: NoteFacts, note: File | None) -> Draft:
    return Draft(note, facts.texts(note.version) if note else None)


def case_of(
    facts: NoteFacts, draft: Draft, other: State, copy: File | None, owed: Collection[str] | None = None
) -> Case:
    """With `owed` it is a repair, which takes no other line from the rival version."""
    note, ours, theirs = draft.note, draft.data, facts.texts(other.version)
    key = note_key(note.path) if note else facts.key
    settled = _earlier_decision(facts, other, copy)
    if _is_flagged_repair(settled):
        other = settled.other  # The copy that syncd wrote has an mtime of its own.
    conflict = Conflict(
        merger_for(facts, key),
        Side(ours or b""),
        Side(theirs or b""),
        held=_held(copy, settled),
        obstacle=_obstacle(facts, note, copy),
        human_lane=_is_in_human_lane(facts, key),
    )
    if note is None or ours is None or theirs is None:
        obstacle = conflict.obstacle or "One side is not in this machine's history."
        return Case(
            facts, key, note, other, copy, replace(conflict, obstacle=obstacle), settled, note is None
        )
    account, lineage, states = facts.account, facts.lineage, (note.state, *draft.folded)
    undone = settled is not None and settled.outcome is Outcome.UNDONE
    if settled and undone:
        # The undo has receipts for the copy's lines, and yet they are in question again.
        bases = _recorded_base(facts, settled)
    elif copy and _were_made_apart(facts, note):
        bases = (b"",)
    else:
        bases = _bases(facts, draft, states, other, (ours, theirs), key, owed)
    shared = account.past(states) & account.past([other])
    took_in = _took_in(lineage, note, settled)
    conflict = replace(
        conflict,
        note=Side(ours, _writes(facts, account.past(states) - shared, placed=bool(bases))),
        copy=Side(theirs, _writes(facts, account.past([other]) - shared, placed=bool(bases))),
        bases=bases,
        held="" if ours == theirs and not undone else conflict.held,
        stale=took_in or (owed is None and bases == (theirs,)),
        recorded=_are_recorded(facts, (note.state, other), copy),
    )
    awaited = not took_in and _lacks_records(facts, states, other, shared)
    return Case(facts, key, note, other, copy, conflict, settled, awaited)


def _bases(
    facts: NoteFacts,
    draft: Draft,
    ours: Sequence[State],
    other: State,
    sides: tuple[bytes, bytes],
    key: str,
    owed: Collection[str] | None,
) -> tuple[bytes, ...]:
    discarded = draft.discarded if owed is None else facts.lines[other.version].difference(owed)
    bases = bases_of(
        *(facts.account, ours, other, sides, facts.texts),
        discarded=discarded,
        doubted=_may_be_deleted(facts, ours, other, sides[0]) if owed is None else (),
        repair=owed is not None,
        by_line=not syntax_of(key),
    )
    if owed is not None or bases != sides[1:] or not facts.traits.copies_are_edits:
        return bases
    # An old version that has been saved anew, with no record, is an undo or a stale buffer. Either could be meant.
    is_known = facts.lineage.write_of(other) or facts.lineage.same(other) in facts.account.past(ours)
    return bases if is_known else sides[::-1]


def _may_be_deleted(facts: NoteFacts, ours: Sequence[State], copy: State, note: bytes) -> set[str]:
    """The copy's lines that were in the server's note before, and have left it with no record of a drop.

    The server has one version at a time, so the note comes from that one, however like an older one it is.
    """
    account, known = facts.account, facts.account.past([copy])
    if not (facts.traits.copies_are_edits and account.is_in_doubt(ours[:1], known)):
        return set()
    since = account.past(ours[:1]) - known
    # A drop explains a missing line only if nobody can have deleted that before it.
    saves = (facts.lineage.same(drop.under) for drop in facts.drops)
    if any(save in since and not account.is_dark([save], known) for save in saves):
        return set()
    earlier = account.passed_round(copy) - account.past(ours)
    return {
        line
        for line in facts.lines[copy.version] - lines_of(note)
        if account.was_added_in(mark(line), earlier)
    }


def _is_in_human_lane(facts: NoteFacts, key: str) -> bool:
    lane = facts.contract.lane_of(key)
    return lane is not None and lane.owner == HUMAN


def _recorded_base(facts: NoteFacts, decision: Resolution) -> tuple[bytes, ...]:
    base = facts.texts(decision.base)
    return () if base is None else (base,)


def _were_made_apart(facts: NoteFacts, note: File) -> bool:
    return facts.lineage.were_made_apart([note.state, *(file.state for file in facts.copies)])


def _took_in(lineage: Lineage, note: File, settled: Resolution | None) -> bool:
    """Whether an earlier decision has already brought the other side into this note."""
    return settled is not None and settled.outcome not in _HOLDS and _comes_from(lineage, note, settled)


def _are_recorded(facts: NoteFacts, sides: tuple[State, State], copy: File | None) -> bool:
    return not facts.pace.has_peers or all(_is_claimed(facts.lineage, state, copy) for state in sides)


def _lacks_records(facts: NoteFacts, ours: tuple[State, ...], other: State, shared: frozenset[State]) -> bool:
    """Whether a write since the `shared` past has no record or no receipts. The note is the first of `ours`."""
    written = all(facts.lineage.write_of(state) for state in (ours[0], other) if state not in shared)
    # A save that seems to take back some of the copy's edit may have been made from the version that beat it.
    doubted = other in shared and any(
        save.replaced == other and save.reverses and not save.exact for save in facts.log
    )
    return not written or (doubted and facts.pace.has_peers) or facts.account.is_dark([*ours, other], shared)


def _held(copy: File | None, settled: Resolution | None) -> str:
    holding = settled is not None and settled.outcome in _HOLDS
    if copy and made_by_syncd(copy.path):
        return (
            settled and holding and settled.reason
        ) or "syncd could not merge this version, and kept it as a copy."
    return _HOLDS[settled.outcome] if settled and holding else ""


def _writes(facts: NoteFacts, states: frozenset[State], *, placed: bool) -> tuple[Write, ...]:
    """Each kind of write that made one side. Without a base, it is not known where the side begins."""
    lineage = facts.lineage
    edits = states - lineage.resaves
    writes = [] if placed and edits <= lineage.writes.keys() else [Write()]
    for (evidence, trespass), written in lineage.by_evidence.items():
        if not edits.isdisjoint(written):
            # A typed tag is enough for an alert, never for a decision.
            writes.append(Write(evidence, trespass and evidence in (Evidence.SIGNED, Evidence.INFERRED)))
    return tuple(writes)


def _earlier_decision(facts: NoteFacts, other: State, copy: File | None) -> Resolution | None:
    """Clocks disagree, so an undo names what it undoes, and a person's later word names the undo."""
    same = [
        decision
        for decision in facts.resolutions
        if copy and (decision.copy, decision.other.version) == (copy.path, other.version)
    ]
    replaced = {decision.undoes for decision in same}
    standing = [decision for decision in same if decision.id not in replaced]
    rank = {Outcome.RESOLVED: 3, Outcome.UNDONE: 2, Outcome.BY_SIGNATURE: 1, Outcome.FLAGGED: -1}
    return max(standing, key=lambda decision: rank.get(decision.outcome, 0), default=None)


def _comes_from(lineage: Lineage, note: File, settled: Resolution) -> bool:
    """Whether the note is, or was made from, what that decision left. The same bytes may have stood earlier."""
    return any(
        state.version == settled.after
        and (settled.after == settled.before or lineage.descends(state, settled.other))
        for state in lineage.ancestors(note.state)
    )


def _is_claimed(lineage: Lineage, state: State, copy: File | None) -> bool:
    """Whether some machine has said that it wrote this, or found it with no sign that it came from elsewhere."""
    return lineage.write_of(state) is not None or any(
        lineage.same(sighting.state) == lineage.same(state)
        and sighting.origin is Origin.UNKNOWN
        and not (sighting.copy or sighting.contested)
        and (not local or copy is None or sighting.time < copy.seen)
        for _, sighting, local in lineage.seen
    )


def _obstacle(facts: NoteFacts, note: File | None, copy: File | None) -> str:
    if copy and copy.is_folder:
        return "The copy is a folder."
    if copy and copy.out_of_reach and not copy.version:
        return (
            "The copy's name is too long for SeaDrive to read it. Resolve it on the machine that wrote it, "
            "or fetch it from the Seafile web interface."
        )
    if large := [file for file in (note, copy) if file and not file.version]:
        return f"One side is too large to merge, at {large[0].size >> 20} MiB."
    if facts.case_twin and facts.case_twin not in facts.relatives:
        return f"Its name differs only by letter case from {facts.case_twin}."
    if copy and clash_tag().search(posixpath.basename(copy.path)):
        return "Its name clashed with another by letter case or accent, so it may be a different note."
    return "" if note else "The note itself is gone, or is not a plain file."
