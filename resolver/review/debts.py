"""What each certainty of a loss leads to.

| certainty | the missing line is |
| --- | --- |
| sure | gone |
| plain, guessed | listed by `syncd removed` |
| suspect | listed, and alerted |
| none | restored, or left in a conflict copy if it overlaps |
"""

from collections.abc import Sequence
from dataclasses import replace

from resolver.cases import case_of, draft_of
from resolver.decision import Conflict, Decision
from resolver.facts import File, Loss, NoteFacts
from resolver.lines import Lines, mark, without
from resolver.merging import Choice
from resolver.plans import Plan, plan_for
from resolver.receipts import Certainty
from resolver.records import Alert, AlertKind, Origin, Outcome, Resolution, Rule, State, short_id, version_of
from resolver.review.books import missing
from resolver.review.grading import was_pulled_under
from resolver.review.replacements import covers_of
from resolver.review.verdict import Finding, Topic
from resolver.separate_lines import with_separate_lines
from resolver.sides import CUT_SHORT, damage
from resolver.structured import is_settings

_MOST_ALERTS, _LATELY = 20, 20
_BACK = "The drive dropped an edit without making a conflict copy, and it is back."


def repay(facts: NoteFacts, losses: Sequence[Loss], now: float) -> Finding:
    note = facts.note or facts.new_home
    if not (note and note.version):
        return Finding()
    finding = Finding()
    owed = missing(facts, losses, Certainty.NONE)
    for loss, _ in reversed(owed):
        lines = frozenset().union(*(lines for _, lines in owed)) & facts.lines[loss.holder.version]
        first = facts.account.adder(min(loss.marks)) or writer(facts, loss.holder)
        finding += when_ready(facts, my_turn(facts, note, loss.time, first, now), now) or Finding(
            _repair(facts, note, loss.holder, lines, now)
        )
        if finding.plan:
            return finding
    for state in () if owed or (facts.copies and not facts.traits.drops_edits) else _dropped(facts, note):
        if _is_in_dispute(facts, state):
            plan = _from_dispute(facts, note, state, now)
        else:
            is_clear = _is_unsettled_edit(facts, state) and _are_on_record(facts, state, note)
            plan = _repair(facts, note, state, frozenset(), now) if is_clear else None
        if plan:
            since = max(file.seen for file in (note, *facts.copies))
            ready = my_turn(facts, note, since, writer(facts, state), now)
            # Copies that merge bring the edit back with them.
            ready += facts.pace.records_wait + facts.pace.all_turns if facts.copies else 0.0
            return when_ready(facts, ready, now) or Finding(plan)
    return finding


def recent_versions(facts: NoteFacts, most: int = _LATELY) -> list[State]:
    """Those that have stood here since the note was last deleted, or taken back to an earlier file. Newest first."""
    states: list[State] = []
    for sighting in facts.log[-most:]:
        state, write = sighting.state, facts.lineage.write_of(sighting.state)
        # One of syncd's own writes comes again only if it landed on a hooked one.
        is_back = (
            state in states and sighting.replaced != state and not sighting.exact and state != states[-1]
        )
        if not state.version or (is_back and not (write and write.sighting.by_syncd)):
            states = []
        states += [state] if state.version else []
    return states[::-1]


def _dropped(facts: NoteFacts, note: File) -> list[State]:
    """Recent writes that the records show never reached the note. They may have removed or moved a line."""
    account, lineage = facts.account, facts.lineage
    # A new note may have taken the name of one that was renamed, and the edit went with that.
    renamed = [file.state for name, files in facts.relatives.items() for file in files if file.path == name]
    reached = account.past([note.state, *renamed])
    return [
        state
        for state in recent_versions(facts)
        if lineage.write_of(state) and lineage.same(state) not in reached
        if facts.copies or _is_unsettled_edit(facts, state)
        if lineage.same(note.state) not in account.past([state]) and not covers_of(facts, state)
        if not account.past([state]).isdisjoint(reached)
        if not account.may_have_reverted(note.state, account.past([state]))
        or was_pulled_under(facts, state, note.state)
    ]


def _are_on_record(facts: NoteFacts, state: State, note: File) -> bool:
    """Whether each write since the two parted has its receipts."""
    account = facts.account
    shared = account.past([state]) & account.past([note.state])
    return not account.is_dark([state, note.state], shared | _unseen(facts, state))


def _is_unsettled_edit(facts: NoteFacts, state: State) -> bool:
    write = facts.lineage.write_of(state)
    is_edit = write is not None and not write.sighting.by_syncd
    return is_edit and all(
        _was_dropped_too(facts, machine, decision)
        for machine, decision in facts.decisions
        if decision.other.version == state.version
    )


def _was_dropped_too(facts: NoteFacts, machine: str, decision: Resolution) -> bool:
    """Whether this machine's merge has left no trace in the note. Another's may still be on its way."""
    is_merge = decision.outcome in (Outcome.MERGED, Outcome.REPAIRED) and decision.after != decision.before
    if machine != facts.pace.me or not is_merge or facts.note is None:
        return False
    return all(state.version != decision.after for state in facts.account.past([facts.note.state]))


def _unseen(facts: NoteFacts, state: State) -> frozenset[State]:
    """The versions that cannot have undone this write, though they have no record."""
    account = facts.account
    return account.read_before(facts.lineage.same(state)) - account.past([state])


def _is_in_dispute(facts: NoteFacts, state: State) -> bool:
    """Whether an open copy may have been made from it."""
    same = facts.lineage.same
    return not facts.account.read_before(same(state)).issuperset(same(copy.state) for copy in facts.copies)


def writer(facts: NoteFacts, state: State) -> str:
    """The machine that wrote this, or else this one if it found it with no sign that it came from elsewhere."""
    write = facts.lineage.write_of(state)
    found_here = any(sighting.state == state and sighting.origin is Origin.UNKNOWN for sighting in facts.log)
    return write.machine if write else facts.pace.me if found_here else ""


def my_turn(facts: NoteFacts, note: File, since: float, first: str, now: float) -> float:
    pace = facts.pace
    # The record of the note as it stands may yet show that someone has had the line since.
    wait = (
        pace.winner_wait if facts.lineage.write_of(note.state) else max(pace.records_wait, pace.winner_wait)
    )
    return pace.start_of_wait(since, now) + wait + pace.before_my_turn(first)


def when_ready(facts: NoteFacts, ready: float, now: float) -> Finding | None:
    """None if the time has come."""
    ready = facts.pace.time_to_write(ready)
    return Finding(wake_at=ready, repair_waits=True) if now < ready else None


def _repair(facts: NoteFacts, note: File, other: State, owed: Lines, now: float) -> Plan | None:
    if was_tried(facts, note, other) or facts.texts(other.version) is None:
        return None
    # A changed line goes back whole, though its new wording may stand in a copy and so not be owed.
    case = case_of(facts, draft_of(facts, note), other, None, owed or facts.present)
    if case.decision.rule is Rule.MIXED_TRESPASS:
        # It stood in the note before the drive dropped it, and the trespass has an alert of its own.
        case = replace(case, conflict=replace(case.conflict, recorded=False))
    decision, conflict = case.decision, case.conflict
    if decision.outcome in (Outcome.MERGED, Outcome.RETIRED) and (
        owed or decision.note not in (None, conflict.note.data)
    ):
        rule = Rule.OWED_LINES if owed else Rule.DROPPED_EDIT
        return plan_for(case, replace(decision, outcome=Outcome.REPAIRED, reason=_BACK, rule=rule), now)
    if not owed:
        return None
    if decision.outcome is Outcome.FLAGGED:
        # What does not overlap goes back now, and the rest waits in a copy.
        start = _safe_start(conflict, decision)
        separate = start and with_separate_lines(conflict, start, owed)
        reason = f"The drive dropped this version without making a conflict copy. {decision.reason}"
        decision = Decision(Outcome.FLAGGED, reason, separate, conflict.copy, Rule.OWED_LINES)
    plan = plan_for(case, decision, now)
    return plan if plan.data is not None or plan.create or decision.outcome is Outcome.BY_LANE else None


def _safe_start(conflict: Conflict, decision: Decision) -> bytes | None:
    """What the owed lines of a flagged repair are added to. A note that looks cut short only gains lines."""
    note = conflict.note.data
    if decision.rule is Rule.OVERLAP_OR_DOUBT:
        return conflict.part_merged(Choice.OURS) or note
    is_cut = not conflict.obstacle and damage(note, conflict.bases, [conflict.copy.data]) == CUT_SHORT
    return note if is_cut else None


def _from_dispute(facts: NoteFacts, note: File, state: State, now: float) -> Plan | None:
    """New lines that the drive took out of the note do not wait for a person because a copy happens to hold them."""
    arrived = any(sighting.state == state and sighting.origin is Origin.ARRIVED for sighting in facts.log)
    sized = any(drop.size == len(facts.texts(state.version) or b"") for drop in facts.drops)
    if not (arrived or (sized and not facts.lineage.has_lost(state))) or was_tried(facts, note, state):
        return None
    case = case_of(facts, draft_of(facts, note), state, None)
    if not case.has_sure_base:
        return None
    # A line that has left the note and been written again is somebody's later word, and so is a deletion.
    account, held = facts.account, facts.lines[note.version]
    past = account.past([note.state])
    chosen = {line for line in held if account.was_ever_removed(mark(line), lambda step: step.state in past)}
    is_clear, known = _are_on_record(facts, state, note), account.past([state])
    wanted = {
        line
        for line in facts.present & facts.lines[state.version] - held
        if not (account.was_ever_removed(mark(line)) or account.is_trespass(mark(line)))
        if is_clear or account.never_reached(mark(line), note.state, known)
    }
    data = with_separate_lines(case.conflict, case.conflict.note.data, held | wanted, chosen)
    plan = plan_for(case, Decision(Outcome.REPAIRED, _BACK, data, rule=Rule.OWED_LINES), now)
    return plan.partial() if plan.data else None


def was_tried(facts: NoteFacts, note: File, other: State) -> bool:
    """The same repair is made only once, so that two machines whose records differ cannot take turns for ever."""
    return any(
        (decision.before, decision.other.version) == (note.version, other.version)
        and decision.rule in (Rule.OWED_LINES, Rule.DROPPED_EDIT, Rule.TORN_WRITE, Rule.BY_LANE)
        and machine == facts.pace.me
        for machine, decision in facts.decisions
    )


def report(facts: NoteFacts, losses: Sequence[Loss], now: float) -> Finding:
    """Alerts for what is suspect, and for what is owed and cannot be restored."""
    pace, finding = facts.pace, Finding()
    if is_settings(facts.key):
        return finding  # An app always saves its settings from an old read.
    held = {alert.id for alert in facts.alerts.get(Topic.LOST, ())}
    events: dict[str, tuple[Loss, Lines]] = {}
    for loss, lines in [*missing(facts, losses, Certainty.SUSPECT), *missing(facts, losses, Certainty.NONE)]:
        id = short_id("overwritten", facts.key, loss.cause or loss.holder.version)
        if loss.certainty is Certainty.NONE and not (facts.note or facts.new_home):
            wait = (
                pace.records_wait + pace.all_turns + pace.winner_wait
            )  # Few lines can come back with no note.
        elif loss.certainty is Certainty.NONE:
            wait = 2 * pace.records_wait + pace.all_turns + pace.winner_wait + pace.longest_wait
        else:
            wait = max(pace.hook_wait, 0.0 if loss.cause else pace.records_wait)
        ready = pace.start_of_wait(loss.time, now) + wait
        if now < ready and id not in held:
            finding += Finding(wake_at=ready)
        elif id in events and events[id][0].holder == loss.holder:
            events[id] = (loss, lines | events[id][1])
        else:
            events[id if id not in events else short_id(id, loss.holder.version)] = (loss, lines)
    alerts = []
    for id, (loss, lines) in list(events.items())[-_MOST_ALERTS:]:
        rest = without(facts.texts(loss.holder.version) or b"", lines)
        how = "overwritten" if loss.taker.version else "deleted"
        message = (
            f"An edit may have been {how} by someone who had not seen it. "
            f"See it with `syncd alerts show {id}`, and merge it back with `syncd alerts accept {id}`."
        )
        version, before = loss.holder.version, version_of(rest)
        alerts.append(
            Alert(facts.key, now, id, AlertKind.OVERWRITTEN, message, version=version, before=before)
        )
        finding += Finding(keep=(rest,))
    return finding + Finding(held={Topic.LOST: alerts})
