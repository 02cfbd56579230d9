"""How certain a save's removals are."""

from resolver.cases import Case
from resolver.decision import Conflict, Decision
from resolver.facts import File
from resolver.lines import lines_of, mark
from resolver.plans import plan_for
from resolver.receipts import Certainty, for_save, removals_in
from resolver.records import Outcome, State, version_of
from resolver.sides import Merger, Side

TITLE = "# Decisions\n\n- We ship on Mondays\n"
OLD, NEW = "- The uploader runs with port 8016", "- The uploader runs with port 8022"


def certainty(line, before, after, earlier, **options):
    versions = [lines_of(text.encode()) for text in earlier]
    return removals_in(for_save(before.encode(), after.encode(), versions, **options))[mark(line)]


def test_rewording_ones_own_line_is_sure_and_going_back_to_an_earlier_wording_is_not():
    before, own = f"{TITLE}{NEW}\n", frozenset([NEW])
    after = f"{TITLE}{OLD}\n- Lunch is at noon\n"
    assert certainty(NEW, before, after, [TITLE], own=own) is Certainty.SURE
    assert certainty(NEW, before, after, [TITLE, f"{TITLE}{OLD}\n"], own=own) < Certainty.SURE


def test_a_line_that_is_left_as_a_stump_is_never_sure_where_reads_can_be_cut():
    before, after = f"{NEW}\n{TITLE}", f"- The uploader ru\n{TITLE}"
    assert certainty(NEW, before, after, []) is Certainty.SURE
    assert certainty(NEW, before, after, [], may_be_cut=True) < Certainty.SURE


def test_a_retired_copys_line_is_not_gone_for_sure_because_an_older_wording_has_all_its_words():
    short, long = "- The uploader runs at night", "- The uploader probably runs at night"
    note, copy = f"{TITLE}{long}\n".encode(), f"{TITLE}{short}\n".encode()
    conflict = Conflict(Merger("a.md"), Side(note), Side(copy), (note,), stale=True)
    file, other = File("a.md", State(version_of(note), 1)), State(version_of(copy), 2)
    plan = plan_for(
        Case(None, "a.md", file, other, None, conflict, None, False), Decision(Outcome.RETIRED, ""), 3
    )
    assert removals_in(plan.decisions[0].receipts) == {mark(short): Certainty.PLAIN}
