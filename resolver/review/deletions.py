"""The law, turned round: a line that somebody has removed comes back only if somebody adds it again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from resolver.cases import case_of, draft_of
from resolver.decision import Decision
from resolver.facts import File, Loss, NoteFacts
from resolver.lines import Lines, mark, recurring_in, without
from resolver.plans import Plan, plan_for
from resolver.receipts import Certainty, receipts
from resolver.records import Outcome, Rule, State
from resolver.review.books import is_in_doubt, is_owing
from resolver.review.debts import my_turn, was_tried, when_ready
from resolver.review.verdict import Finding
from resolver.steps import Step
from resolver.structured import syntax_of

_LATELY = 20  # Versions.
_AGAIN = "The drive dropped a deletion without making a conflict copy, and it is made again."


def redo(facts: NoteFacts, losses: Sequence[Loss], now: float) -> Finding:
    note = facts.note
    if not (note and note.version) or facts.copies or is_owing(losses) or syntax_of(facts.key):
        return Finding()
    for step, lacking, lines in _undone(facts, note):
        if plan := _plan(facts, note, lacking, lines, now):
            return when_ready(facts, my_turn(facts, note, note.seen, step.machine, now), now) or Finding(plan)
    return Finding()


def _undone(facts: NoteFacts, note: File) -> Iterator[tuple[Step, State, Lines]]:
    """Each removal that the note is without, with the last version here that had it, and its lines."""
    account, held = facts.account, facts.lines[note.version]
    found: dict[Step, set[str]] = {}
    for line in held if facts.present_marks & account.removed_marks() else ():
        removal = account.removal(mark(line), _is_an_edit)
        if (
            removal
            and removal.certainty >= Certainty.PLAIN
            and not account.was_taken_back(mark(line), removal)
        ):
            found.setdefault(removal.step, set()).add(line)
    for step in sorted(found, key=lambda step: (step.time, step.machine)):
        lines = frozenset(found[step])
        states = (sighting.state for sighting in reversed(facts.log[-_LATELY:]) if sighting.state.version)
        lacking = next(
            (
                s
                for s in states
                if lines.isdisjoint(facts.lines[s.version]) and step.state in account.past([s])
            ),
            None,
        )
        if (
            lacking
            and _is_beyond_doubt(facts, note, step, lacking)
            and recurring_in(held).isdisjoint(lines)
            and not recurring_in(lines)
        ):
            yield step, lacking, lines


def _is_an_edit(step: Step) -> bool:
    return step.state is not None and not (step.dark or step.trespass)


def _is_beyond_doubt(facts: NoteFacts, note: File, step: Step, lacking: State) -> bool:
    """Whether every write since is on record, and what the removed lines gave way to is accounted for."""
    account, known = facts.account, facts.account.past([lacking])
    if facts.lineage.same(note.state) in known:
        return False  # It is an earlier file again, as when a backup is put back.
    if is_in_doubt(facts, [note.state], known):
        return False
    return all(line in facts.present_marks or account.removal(line) for line in step.added)


def _plan(facts: NoteFacts, note: File, lacking: State, lines: Lines, now: float) -> Plan | None:
    """None if the lines have gained a meaning since, as when something has been added under them."""
    case = case_of(facts, draft_of(facts, note), lacking, None, frozenset())
    current = case.conflict.note.data
    data = without(current, lines)
    if was_tried(facts, note, lacking) or not case.conflict.bases:
        return None
    base = case.conflict.bases[0]
    if case.conflict.merger.clean(base, current, without(base, lines)) != data:
        return None
    plan = plan_for(case, Decision(Outcome.REPAIRED, _AGAIN, data, rule=Rule.DROPPED_EDIT), now)
    return replace(
        plan,
        sighting=replace(plan.sighting, merged=()),
        decisions=(replace(plan.decisions[0], receipts=receipts()),),
    )
