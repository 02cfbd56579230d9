"""The last check on a merge. It counts words and lines, and uses none of the merge's alignment."""

import re
from collections import Counter
from dataclasses import dataclass

from resolver.fences import ends_in_code
from resolver.merging import reasons
from resolver.merging.diff import common
from resolver.merging.likeness import UNSPACED
from resolver.merging.units import SIGNATURE

_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
# A long line that stops short of a full stop and is no item, heading or row: part of a wrapped paragraph.
_PROSE = re.compile(r"(?![ \t]*(?:[-*+#|]|\d+[.)]) ).{59,}[^.!?。]$")
_ITEM_NUMBER = re.compile(r"^[ \t]*\d{1,3}[.)](?=[ \t])")
_SIGNS_TO_SPACES = "".join(sign if sign.isalnum() else " " for sign in map(chr, range(128)))

Runs = tuple[list[str], list[str]]
"""The words of the lines that came, and of those that went."""


@dataclass(frozen=True)
class Fault:
    reason: str
    words: frozenset[str] = frozenset()
    """The words at fault, to find the edits that a person must look at."""


def words(line: str) -> list[str]:
    """A line's words in lower case, without any list number."""
    text = _ITEM_NUMBER.sub("", line).casefold()
    # Most lines are ASCII, and splitting is several times faster than a search.
    return text.translate(_SIGNS_TO_SPACES).split() if text.isascii() else _WORD.findall(text)


def audit(base: str, ours: str, theirs: str, result: str) -> Fault | None:
    """What is wrong with the result, if anything."""
    lines = [text.split("\n") for text in (base, ours, theirs, result)]
    old, first, second, merged = map(Counter, lines)
    changes = [_change(old, version) for version in (first, second, merged)]
    spelt = {line: words(line) for line in set().union(*changes)}
    if result in (ours, theirs):
        lost, extra = _left_out(_runs(changes[2], spelt), _runs(changes[1 if result == ours else 0], spelt))
    else:
        apart = _unshared(changes, first, second, merged)
        lost, extra = _miscounted(*(_runs(change, spelt) for change in apart))
    # Whole items show which edits the sides share. Wrapped lines do not, so they get the strict count.
    if any(map(_PROSE.match, spelt)):
        lost |= _short(*(_net(_runs(change, spelt)) for change in changes))
    if lost:
        return Fault(reasons.WORD_LOST, frozenset(lost))
    extra.update(_words_back(lines, [old, first, second, merged]))
    if extra:
        return Fault(reasons.TEXT_BACK, frozenset(extra))
    if ends_in_code(result) and not (ends_in_code(ours) or ends_in_code(theirs)):
        return Fault(reasons.OPEN_FENCE)
    return None


def _left_out(kept: Runs, other: Runs) -> tuple[set[str], set[str]]:
    """The other side's additions and deletions of words that the side which is kept did not make too."""
    came, gone = map(Counter, kept)
    net = _net(other)
    return {word for word in net if net[word] > came[word]}, {word for word in net if -net[word] > gone[word]}


def _unshared(
    changes: list[dict[str, int]], first: Counter[str], second: Counter[str], merged: Counter[str]
) -> list[dict[str, int]]:
    """The changes, less those that both sides made, if whole lines were only kept or deleted.

    Counted as two edits, a word in such a change would hide the same word being added or deleted elsewhere.
    """
    composed = any(n > 0 and line not in first and line not in second for line, n in changes[2].items())
    dropped = any(n > 0 and line not in merged for change in changes[:2] for line, n in change.items())
    shared = set()
    for line, n in () if composed or dropped else changes[2].items():
        x, y = changes[0].get(line, 0), changes[1].get(line, 0)
        if x * y > 0 and n * x > 0 and max(abs(x), abs(y)) <= abs(n) <= abs(x + y):
            shared.add(line)
    return [{line: n for line, n in change.items() if line not in shared} for change in changes]


def _miscounted(ours: Runs, theirs: Runs, result: Runs) -> tuple[set[str], set[str]]:
    """The words that the result has too seldom, and those that it has too often.

    Where both sides add or delete a word they may have made one edit or two, so each count has a range.
    """
    a, b, got = _net(ours), _net(theirs), _net(result)
    lost, extra = _short(a, b, got), set()
    # The plain sum is always in range, and most words come to that.
    unusual = [w for w in a.keys() | b.keys() | got.keys() if got.get(w, 0) != a.get(w, 0) + b.get(w, 0)]
    if unusual:
        (put_a, cut_a), (put_b, cut_b) = _gross(ours), _gross(theirs)
    for word in unusual:
        if got[word] < max(put_a[word], put_b[word]) - cut_a[word] - cut_b[word]:
            lost.add(word)
        elif got[word] > put_a[word] + put_b[word] - max(cut_a[word], cut_b[word]):
            extra.add(word)
    return lost, extra


def _short(a: Counter[str], b: Counter[str], got: Counter[str]) -> set[str]:
    """Words of which the result gained fewer than one side added, less what the other deleted."""
    return {
        word
        for side, other in ((a, b), (b, a))
        for word, count in side.items()
        if count > 0 and got[word] < count + min(other[word], 0)
    }


def _words_back(lines: list[list[str]], counts: list[Counter[str]]) -> list[str]:
    """The words of lines that both sides deleted, or that only the result doubles. Both lists are as in `audit`."""
    old, first, second, merged = counts
    back = {line for line in old if line in merged and line not in first and line not in second}
    back = {line for line in back if not _ITEM_NUMBER.match(line)} | _doubled(lines[1:], counts[1:])
    return [word for line in back for word in words(line)]


def doubles_a_line(ours: str, theirs: str, result: str) -> bool:
    lines = [text.split("\n") for text in (ours, theirs, result)]
    return bool(_doubled(lines, list(map(Counter, lines))))


def _doubled(lines: list[list[str]], counts: list[Counter[str]]) -> set[str]:
    """The lines that one list or paragraph of the result has more often than any of either side's."""
    (ours, theirs, result), (first, second, merged) = lines, counts
    grown = {line for line, count in merged.items() if count > 1 and count > max(first[line], second[line])}
    if not (grown := set(filter(words, grown))):
        return set()
    return set(_repeats(result, grown) - (_repeats(ours, grown) | _repeats(theirs, grown)))


def _change(old: Counter[str], new: Counter[str]) -> dict[str, int]:
    """How many more times each line occurs; the lines that went and those that came are each in order."""
    gone = {line: new.get(line, 0) - count for line, count in old.items() if new.get(line, 0) < count}
    return gone | {line: count - old.get(line, 0) for line, count in new.items() if old.get(line, 0) < count}


def _net(runs: Runs) -> Counter[str]:
    came, gone = runs
    net = Counter(came)
    net.subtract(Counter(gone))
    return net


def _gross(runs: Runs) -> tuple[Counter[str], Counter[str]]:
    """The words that a side wrote and those that it deleted, apart from those that it only kept."""
    came, gone = runs
    kept = Counter(came[i] for i, _ in common(came, gone))
    return Counter(came) - kept, Counter(gone) - kept


def _runs(change: dict[str, int], spelt: dict[str, list[str]]) -> Runs:
    came: list[str] = []
    gone: list[str] = []
    for line, count in change.items():
        (came if count > 0 else gone).extend(spelt[line] * abs(count))
    return came, gone


def _repeats(lines: list[str], suspects: set[str]) -> Counter[str]:
    """The most times that each suspect is repeated in one run of lines at the same indent."""
    most, seen = Counter[str](), Counter[str]()
    indent = 0
    for line in lines:
        text = line.lstrip()
        if not text or text.startswith(("#", "```", "~~~", "**")) or len(line) - len(text) != indent:
            seen, indent = Counter(), len(line) - len(text)
        if line in suspects and not SIGNATURE.match(text):
            most[line] = max(most[line], seen[line])
            seen[line] += 1
    return most
