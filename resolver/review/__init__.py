"""Decides what to do about one note. Facts go in, and a verdict comes out."""

from dataclasses import replace

from resolver.facts import NoteFacts
from resolver.plans import Plan
from resolver.review import (
    authors,
    books,
    copies,
    debts,
    deleted_notes,
    deletions,
    long_names,
    mending,
    misspelled,
    renames,
)
from resolver.review.verdict import Finding, Verdict

__all__ = ["Verdict", "attribute", "review"]

# Any of them may raise alerts. The first that plans a write has its way, and the rest are asked again after it.
_RULES = (
    misspelled.restore,
    mending.mend,
    copies.settle,
    renames.follow,
    debts.repay,
    deleted_notes.restore,
    deletions.redo,
)


def review(facts: NoteFacts, now: float) -> Verdict:
    if reachable := long_names.attend(facts):
        return Verdict(facts.books, facts.unsigned, Finding(wake_at=now), *reachable)
    kept, records = books.keep(facts, now)
    unsigned, attributed, finding = authors.attribute(facts, now)
    kept = kept._replace(attributed=attributed)
    if facts.pace.in_doubt_until is not None:
        return Verdict(kept, unsigned, finding + Finding(wake_at=facts.pace.in_doubt_until), records=records)
    for rule in _RULES:
        finding += rule(facts, kept.losses, now)
        if finding.plan and not _is_done(facts, finding.plan):
            break
        finding = replace(finding, plan=None)
    else:
        finding += debts.report(facts, () if misspelled.mistaken_deletion(facts) else kept.losses, now)
    return Verdict(kept, unsigned, finding, records=records)


def _is_done(facts: NoteFacts, plan: Plan) -> bool:
    """It changes no note and its decisions are on record, so carrying it out would only bring the same plan again."""
    known = {decision.id for decision in facts.resolutions}
    return plan.data is None and not plan.remove and all(decision.id in known for decision in plan.decisions)


def attribute(facts: NoteFacts, now: float) -> Verdict:
    """Only the alerts about who wrote what."""
    unsigned, attributed, finding = authors.attribute(facts, now)
    return Verdict(facts.books._replace(attributed=attributed), unsigned, finding)
