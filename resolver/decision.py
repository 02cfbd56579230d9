"""The decision table. The first row that matches decides, from the conflict's own contents alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from resolver.encoding import equivalent
from resolver.lines import text_of
from resolver.merging import Choice, Merge
from resolver.records import Outcome, Rule
from resolver.sides import Merger, Side, damage, obstacle
from resolver.structured import is_app_state


@dataclass(frozen=True)
class Conflict:
    merger: Merger
    note: Side
    copy: Side
    bases: tuple[bytes, ...] = ()  # Every plausible one, oldest first.
    held: str = ""  # Why it is a person's to decide, whatever it holds.
    stale: bool = False  # The note already takes this copy into account.
    obstacle: str = ""  # Why the files cannot be merged, whatever they hold.
    recorded: bool = True  # The records of both sides are in, so that their authors can be weighed.
    human_lane: bool = False

    @cached_property
    def merges(self) -> list[Merge]:
        results = (self.merger.merge(base, self.note.data, self.copy.data) for base in self.bases or (None,))
        return [result for result in results if result is not None]

    def agreed(self, choice: Choice) -> bytes | None:
        """The merged note, if every plausible base gives the same one."""
        texts = {result.settle(choice) for result in self.merges}
        return self.merger.encode(texts.pop(), self.note.data, self.copy.data) if len(texts) == 1 else None

    def part_merged(self, choice: Choice) -> bytes | None:
        """The same where hunks are open. A choice of side for those has not been through the merge's audit."""
        from resolver.merging.audit import doubles_a_line

        data = self.agreed(choice)
        return None if doubles_a_line(*map(text_of, (self.note.data, self.copy.data, data))) else data


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    reason: str
    note: bytes | None = None  # What the note becomes; None if it stays.
    loser: Side | None = None  # Set aside (by lane) or left open (by signature).
    rule: Rule = Rule.CHOSEN


def _held(conflict: Conflict) -> Decision | None:
    return Decision(Outcome.FLAGGED, conflict.held) if conflict.held else None


def _equal_or_stale(conflict: Conflict) -> Decision | None:
    if conflict.stale:
        return Decision(Outcome.RETIRED, "The note already takes this copy into account.")
    if not conflict.obstacle and equivalent(conflict.note.data, conflict.copy.data):
        return Decision(Outcome.RETIRED, "The copy equals the note.")
    return None


def _app_state(conflict: Conflict) -> Decision | None:
    if is_app_state(conflict.merger.path) and not conflict.obstacle:
        return Decision(Outcome.RETIRED, "The copy holds only an app's own state.")
    return None


def _unmergeable(conflict: Conflict) -> Decision | None:
    if conflict.obstacle:
        return Decision(Outcome.FLAGGED, conflict.obstacle)
    for name, side, other in (("note", conflict.note, conflict.copy), ("copy", conflict.copy, conflict.note)):
        if fault := damage(side.data, conflict.bases, [other.data]):
            return Decision(Outcome.FLAGGED, f"The {name} looks {fault}.")
    causes = (obstacle(base, conflict.note.data, conflict.copy.data) for base in conflict.bases or (None,))
    return Decision(Outcome.FLAGGED, cause) if (cause := max(causes)) else None


def _by_lane(conflict: Conflict) -> Decision | None:
    for loser, winner in ((conflict.note, conflict.copy), (conflict.copy, conflict.note)):
        if conflict.recorded and loser.trespasses_against(winner):
            return Decision(
                Outcome.BY_LANE, "One side was written outside its author's lane.", winner.data, loser
            )
    return None


def _mixed_trespass(conflict: Conflict) -> Decision | None:
    if conflict.recorded and (conflict.note.holds_trespass or conflict.copy.holds_trespass):
        return Decision(Outcome.FLAGGED, "A write outside its author's lane is mixed with other edits.")
    return None


def _separate_edits(conflict: Conflict) -> Decision | None:
    if (
        all(result.clean for result in conflict.merges)
        and (merged := conflict.agreed(Choice.OURS)) is not None
    ):
        return Decision(Outcome.MERGED, "The edits do not overlap.", merged)
    return None


def _by_signature(conflict: Conflict) -> Decision | None:
    if not conflict.recorded or not conflict.bases or conflict.human_lane:
        return None
    for winner, loser, choice in (
        (conflict.note, conflict.copy, Choice.OURS),
        (conflict.copy, conflict.note, Choice.THEIRS),
    ):
        if winner.signed and loser.unsigned and (merged := conflict.part_merged(choice)) is not None:
            reason = "The edits overlap. The note has the signed one, and the copy holds the unsigned one."
            return Decision(Outcome.BY_SIGNATURE, reason, merged, loser)
    return None


def _overlap_or_doubt(conflict: Conflict) -> Decision:
    overlaps = [result.reason for result in conflict.merges if not result.clean]
    if len(overlaps) == len(conflict.merges):
        return Decision(Outcome.FLAGGED, overlaps[-1])
    return Decision(Outcome.FLAGGED, "The base is in doubt: a line may have been added or deleted.")


_TABLE: dict[Rule, Callable[[Conflict], Decision | None]] = {
    Rule.HELD: _held,
    Rule.EQUAL_OR_STALE: _equal_or_stale,
    Rule.APP_STATE: _app_state,
    Rule.UNMERGEABLE: _unmergeable,
    Rule.BY_LANE: _by_lane,
    Rule.MIXED_TRESPASS: _mixed_trespass,
    Rule.SEPARATE_EDITS: _separate_edits,
    Rule.BY_SIGNATURE: _by_signature,
    Rule.OVERLAP_OR_DOUBT: _overlap_or_doubt,
}


def decide(conflict: Conflict) -> Decision:
    return next(replace(found, rule=rule) for rule, weigh in _TABLE.items() if (found := weigh(conflict)))
