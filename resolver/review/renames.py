"""Rename against edit. Drives leave the edit, and any copies, under the old name, and the old text under the new."""

from collections.abc import Sequence
from dataclasses import replace

from resolver.cases import can_be_copied, case_of, draft_of
from resolver.decision import Decision
from resolver.facts import File, Loss, NoteFacts
from resolver.homes import is_stray_edit
from resolver.plans import plan_for
from resolver.records import Origin, Outcome, Rule, Sighting
from resolver.review.verdict import Finding


def follow(facts: NoteFacts, losses: Sequence[Loss], now: float) -> Finding:
    """Move an edit to the new name. Only the renamer does, and only when the edit's record shows its base."""
    rename = next((sighting for sighting in reversed(facts.log) if not sighting.state.version), None)
    if rename is None or not rename.moved or rename.origin is Origin.ARRIVED or rename.replaced is None:
        return Finding()
    stray, note = facts.note, facts.new_home
    if note is None or (stray and (facts.copies or stray.version == rename.replaced.version)):
        return Finding()
    if _is_name_taken(facts, rename):
        return Finding()
    finding = Finding()
    for edit in [stray] if stray else facts.copies:
        write = facts.lineage.write_of(edit.state)
        if write and not (stray and write.local) and not finding.plan:
            finding += _carry(facts, note, edit, now)
    return finding


def _is_name_taken(facts: NoteFacts, rename: Sighting) -> bool:
    """Whether anything but a stray edit has stood under the old name since."""
    at = facts.log.index(rename)
    had = {sighting.state for sighting in facts.log[:at]}
    return any(
        new.state in had or not is_stray_edit(facts.lineage, new, rename) for new in facts.log[at + 1 :]
    )


def _carry(facts: NoteFacts, note: File, edit: File, now: float) -> Finding:
    lineage, pace, is_copy = facts.lineage, facts.pace, edit is not facts.note
    if lineage.ancestors(edit.state).isdisjoint(lineage.ancestors(note.state)):
        return Finding()
    if is_copy and any(decision.other == edit.state for decision in facts.resolutions):
        return Finding()  # It was decided under the old name.
    case = case_of(facts, draft_of(facts, note), edit.state, edit if is_copy else None)
    decision = case.decision
    if decision.outcome not in (Outcome.MERGED, Outcome.RETIRED):
        if is_copy or not can_be_copied(note.path, case.conflict.copy.data):
            return Finding()
        decision = Decision(Outcome.FLAGGED, decision.reason, loser=case.conflict.copy)
    ready = pace.time_to_write(pace.start_of_wait(edit.seen, now) + (pace.winner_wait if is_copy else 0.0))
    if now < ready:
        return Finding(wake_at=ready)
    reason = f"It was edited as {facts.key} while it was being renamed. {decision.reason}"
    plan = plan_for(case, replace(decision, reason=reason, rule=Rule.FOLLOW_RENAME), now)
    return Finding(replace(plan, remove=(edit,)))
