"""The law, turned round: a line that somebody has removed comes back only if somebody adds it again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from resolver.cases import case_of, draft_of
from resolver.decision import Decision
from resolver.facts import File, Loss, NoteFacts
from resolver.lines import Lines, mark, recurring_in, without, wording
from resolver.plans import Plan, plan_for
from resolver.records import Outcome, Rule, State
from resolver.review.books import is_owing
from resolver.review.debts import my_turn, recent_versions, was_tried, when_ready
from resolver.review.grading import was_crossed, was_taken_in
from resolver.review.replacements import covers_of
from resolver.review.verdict import Finding
from resolver.steps import Step
from resolver.structured import syntax_of

_MOST_VERSIONS = 200  # An editor that saves every two seconds makes this many while the machines take turns.
_AGAIN = "The drive dropped a deletion without making a conflict copy, and it is made again."


def redo(facts: NoteFacts, losses: Sequence[Loss], now: float) -> Finding:
    note = facts.note
    if not (note and note.version and facts.traits.drops_edits):
        return Finding()
    for step, lines in () if is_owing(losses) or syntax_of(facts.key) else _undone(facts, note):
        lacking = _last_without(facts, step, lines)
        if (
            lacking
            and _is_beyond_doubt(facts, note, step, lacking)
            and (plan := _plan(facts, note, lacking, lines, now))
        ):
            # A record may yet show that a person chose the version that has the lines.
            ready = my_turn(facts, note, note.seen, step.machine, now) + facts.pace.records_wait
            ready += facts.pace.all_turns if facts.copies else 0.0
            return when_ready(facts, ready, now) or Finding(plan)
    return Finding()


def _undone(facts: NoteFacts, note: File) -> Iterator[tuple[Step, Lines]]:
    """Each edit whose removals stand, with those of its lines that the note has all the same."""
    account, held = facts.account, facts.lines[note.version]
    found: dict[Step, set[str]] = defaultdict(set)
    for line in held if facts.present_marks & account.removed_marks() else ():
        if removal := account.standing_removal(mark(line)):
            found[removal.step].add(line)
    recurring, discarded = (recurring_in(held), _discarded_copies(facts)) if found else (set(), [])
    pending = account.past(copy.state for copy in facts.copies) if found else ()
    for step in sorted(found, key=lambda step: (step.time, step.machine)):
        # A copy's deletions are settled with it, and whoever discards it discards them too.
        is_free = step.state not in pending and all(found[step] <= copy for copy in discarded)
        if is_free and recurring.isdisjoint(map(wording, found[step])):
            yield step, frozenset(found[step])


def _discarded_copies(facts: NoteFacts) -> list[Lines]:
    copies = filter(None, (gone.replaced for gone in facts.lineage.vanished_copies))
    return [facts.lines[copy.version] for copy in copies if not was_taken_in(facts, copy)]


def _last_without(facts: NoteFacts, step: Step, lines: Lines) -> State | None:
    """The last version here in which that edit had its way."""
    states = recent_versions(facts, _MOST_VERSIONS)
    lacking = (state for state in states if lines.isdisjoint(facts.lines[state.version]))
    return next((state for state in lacking if step.state in facts.account.past([state])), None)


def _is_beyond_doubt(facts: NoteFacts, note: File, step: Step, lacking: State) -> bool:
    """Whether every write since is on record, and what the removed lines gave way to is accounted for."""
    account, known = facts.account, facts.account.past([lacking])
    if facts.lineage.same(note.state) in known and not was_crossed(facts, note.state, lacking):
        return False  # It is an earlier file again, as when a backup is put back.
    if account.is_in_doubt([note.state], known) or covers_of(facts, lacking):
        return False
    return all(line in facts.present_marks or account.removal(line) for line in step.added)


def _plan(facts: NoteFacts, note: File, lacking: State, lines: Lines, now: float) -> Plan | None:
    """None if the lines have gained a meaning since, as when something has been added under them."""
    case = case_of(facts, draft_of(facts, note), lacking, None, frozenset())
    if was_tried(facts, note, lacking) or not case.conflict.bases:
        return None
    base, current = case.conflict.bases[0], case.conflict.note.data
    if case.conflict.merger.clean(base, current, without(base, lines)) != (data := without(current, lines)):
        return None
    return plan_for(case, Decision(Outcome.REPAIRED, _AGAIN, data, rule=Rule.DROPPED_EDIT), now).partial()
