"""A note as counted lines, and what those say about which version a save was made from.

A line is its text with its indentation, and with any secret masked. The second of two equal lines is a line of
its own. Blank lines are not counted.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple

from rapidfuzz.distance import Indel, LCSseq

from resolver import secrets
from resolver.encoding import as_letters, code_page, encode_like, nul_padded, unicode_text

Texts = Callable[[str], bytes | None]
Lines = frozenset[str]
Marks = frozenset[bytes]

MARK_BYTES = 10
_REPEAT = "\0"  # Between a repeated line's text and its number.
_SMALL, _LARGE = (
    8 * 1024,
    128 * 1024,
)  # The lines of many small notes are remembered, and of a few larger ones.
# Pairing lines is quadratic, and a change of more lines than this is a rewrite.
_MOST_PAIRED = 200
_LONG_LINE, _SHARED_WORDS = 12, 0.8
_ESCAPED = re.compile("[\udc80-\udcff]")
_BOX, _WORD = re.compile(r"\[[ xX]\]"), re.compile(r"[^\W\d]+")


class Row(NamedTuple):
    line: str  # "" for a blank one.
    text: str  # As it stands in the note, with its line end.


class Version(frozenset[str]):
    """A whole note's lines. Fences, rules and table heads recur, so comparing two notes takes their order too."""

    order: Sequence[str] = ()


def text_of(data: bytes | None) -> str:
    """Without a BOM, or the NULs that a drive has padded it with. "" for a binary file.

    A byte that is not Unicode stands as a lone surrogate, so that no guess decides which lines are the same.
    """
    if not data or (text := unicode_text(data)) is not None:
        return (text or "") if data else ""
    bare = data.replace(b"\0", b"")
    is_text = as_letters(bare) is not None and (len(data) - len(bare) < 2 or nul_padded(data))
    return bare.decode(errors="surrogateescape").removeprefix("\ufeff") if is_text else ""


def bytes_of(text: str, model: bytes) -> bytes:
    """Lines from `text_of`, as they stand in a file like `model`."""
    is_exact = unicode_text(model) is not None and not _ESCAPED.search(text)
    return (encode_like(text, model) if is_exact else None) or text.encode(errors="surrogateescape")


def shown(text: str, model: bytes) -> str:
    """Lines from `text_of` of this version, for a person to read."""
    if not _ESCAPED.search(text):
        return text
    return text.encode(errors="surrogateescape").decode(code_page(model) or "utf-8", "replace")


def rows_of(data: bytes | None) -> list[Row]:
    text = text_of(data)
    return list(map(Row, _numbered(_visible(text)), text.splitlines(keepends=True)))


def _visible(text: str) -> list[str]:
    """Each row with its secrets masked, and without the white space at its end."""
    rows, masked = text.splitlines(), secrets.mask(text, tell_apart=True).splitlines()
    return list(map(str.rstrip, masked if len(masked) == len(rows) else map(secrets.mask, rows)))


def _numbered(rows: list[str]) -> Iterator[str]:
    seen: dict[str, int] = {}
    for line in rows:
        count = seen[line] = seen.get(line, 0) + 1
        yield f"{line}{_REPEAT}{count}" if line and count > 1 else line


def lines_of(data: bytes | None) -> Version:
    size = len(data or b"")
    return (_many_lines if size < _SMALL else _few_lines if size < _LARGE else _lines)(data)


def _lines(data: bytes | None) -> Version:
    order = list(filter(None, _visible(text_of(data))))
    version = Version(_numbered(order))
    version.order = order
    return version


_many_lines, _few_lines = lru_cache(maxsize=128)(_lines), lru_cache(maxsize=6)(_lines)


def wording(line: str) -> str:
    return line.partition(_REPEAT)[0]


def recurring_in(lines: Iterable[str]) -> set[str]:
    """The wording of each line that stands more than once."""
    return {wording(line) for line in lines if _REPEAT in line}


@lru_cache(maxsize=2048)
def mark(line: str) -> bytes:
    """What stands for a line in a journal."""
    return blake2b(line.encode(errors="surrogateescape"), digest_size=MARK_BYTES).digest()


def marks_of(lines: Iterable[str]) -> Marks:
    return frozenset(map(mark, lines))


def packed(marks: Iterable[bytes]) -> bytes:
    return b"".join(sorted(marks))


def unpacked(data: bytes) -> Marks:
    return frozenset(data[at : at + MARK_BYTES] for at in range(0, len(data), MARK_BYTES))


class LineSets:
    """Each version's lines, worked out once."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._read: dict[str, Version | None] = {"": Version()}

    def known(self, version: str) -> bool:
        if version not in self._read:
            data = self._texts(version)
            self._read[version] = None if data is None else lines_of(data)
        return self._read[version] is not None

    def __getitem__(self, version: str) -> Version:
        """No lines if this machine never read that version."""
        self.known(version)
        return self._read[version] or Version()


def is_rewording(line: str, other: str) -> bool:
    """Strict, because taking a new line for an edit of a vanished one would hide a loss."""
    line, other = wording(line).strip(), wording(other).strip()
    if "[" in line and _BOX.sub("[ ]", line) == _BOX.sub("[ ]", other) and line != other:
        return True
    words, others = line.split(), other.split()
    shorter, longer = sorted((len(words), len(others)))
    if line.startswith(other):
        return False  # A read may have been cut short there.
    if other.startswith(line):
        return shorter >= 2
    shared = LCSseq.similarity(words, others)
    if longer >= _LONG_LINE and shared >= _SHARED_WORDS * longer:
        return True
    return shared >= 3 and (shared == shorter or shared == longer - 1)


def reworded(old: Collection[str], new: Collection[str]) -> Lines:
    """The lines of `old` that a line of `new` rewords."""
    candidates = sorted(new)[:_MOST_PAIRED] if old else []
    return frozenset(
        line
        for line in islice(sorted(old), _MOST_PAIRED)
        if any(is_rewording(line, other) for other in candidates)
    )


def rewritten(old: Lines, new: Lines) -> Lines:
    """The lines of `old` whose words all stand in `new`, as when a merge renumbers a list or joins two tags."""
    words = set(_WORD.findall(" ".join(new))) if old else set()
    return frozenset(line for line in old if new and words.issuperset(_WORD.findall(line)))


def is_distinctive(line: str) -> bool:
    """Whether two writers are unlikely both to have thought of it."""
    return _REPEAT not in line and len(_WORD.findall(line)) >= 4


def is_commonplace(line: str) -> bool:
    """A repeat, a rule or a fence, which two writers may well both add."""
    return _REPEAT in line or not _WORD.search(line)


def distance(before: Version, after: Version) -> int:
    """How many lines must be added, deleted or reworded."""
    removed, added = before - after, after - before
    return Indel.distance(before.order, after.order) - min(len(reworded(removed, added)), len(added))


def keeps_step(version: Lines, newer: Lines, older: Lines) -> bool:
    """Whether `version` has all of the edit that turned `older` into `newer`, or rewordings of it."""
    missing = newer - older - version
    # A changed line that has changed again could as well be a rival change of the older one.
    edited = reworded(missing, version - newer) - reworded(missing, older - newer)
    return (older - newer).isdisjoint(version) and missing <= edited


def likeliest_source(save: Version, earlier: Sequence[Version]) -> int:
    """Which of the versions, oldest first, a save is most like an edit of.

    Of two that are as near, the older counts, since that raises a doubt where the newer would hide a loss. But
    editing a line that has just been edited is everyday, and is as near to the version before.
    """
    best, least = len(earlier) - 1, distance(earlier[-1], save)
    for at in reversed(range(best)):
        # Even if every line that differs were a rewording, it would be further.
        if max(len(earlier[at] - save), len(save - earlier[at])) > least:
            continue
        cost, unseen = distance(earlier[at], save), earlier[best] - earlier[at] - save
        if cost < least or (cost == least and unseen - reworded(unseen, save - earlier[best])):
            best, least = at, cost
    return best


def with_lines(rows: Sequence[Row], source: Sequence[Row], wanted: Collection[str]) -> list[Row]:
    """`rows`, and those of the `wanted` lines that they lack, each after the line that it follows in `source`."""
    places, held = _places(rows, source), {row.line for row in rows}
    lacking = Counter(wording(row.line) for row in source if row.line in wanted and row.line not in held)
    inserted: dict[int, list[Row]] = {}
    place, blanks, added = -1, list[Row](), False
    for number, row in enumerate(source):
        if not row.line:
            blanks.append(row)
            continue
        if number in places:
            if added and place + 1 < len(rows):
                _set_off(inserted, place, rows[place + 1], blanks)
            place, added = places[number], False
        elif lacking[wording(row.line)]:
            lacking[wording(row.line)] -= 1
            inserted.setdefault(place, []).extend([*blanks, row])
            added = True
        blanks = []
    woven = [*inserted.get(-1, ())]
    for at, row in enumerate(rows):
        woven += [row, *inserted.get(at, ())]
    return woven


def _set_off(inserted: dict[int, list[Row]], place: int, following: Row, blanks: list[Row]) -> None:
    """A block that stood apart from what follows it, by these `blanks`, does so again. One that led into it, too."""
    block = inserted[place]
    if blanks and following.line:
        block.append(blanks[0])
    elif not (blanks or following.line or block[0].line):
        inserted.setdefault(place + 1, []).extend(inserted.pop(place)[1:])


def without(data: bytes, lines: Collection[str]) -> bytes:
    return bytes_of(joined([row for row in rows_of(data) if row.line not in lines]), data)


def _places(rows: Sequence[Row], source: Sequence[Row]) -> dict[int, int]:
    """Where each row of `source` is among `rows`. A line that recurs is known by its neighbours, not its number."""
    here, there = ([wording(row.line) for row in side] for side in (rows, source))
    recurring = recurring_in(row.line for row in (*rows, *source))
    single = {line: at for at, line in enumerate(here) if line and line not in recurring}
    runs = Indel.editops(there, here).as_matching_blocks() if recurring else []
    pairs = ((run.a + step, run.b + step) for run in runs for step in range(run.size))
    places = {number: at for number, at in pairs if there[number] in recurring}
    return places | {number: single[line] for number, line in enumerate(there) if line in single}


def joined(rows: Sequence[Row], line_end: str = "\n") -> str:
    """A row that was the last of its note may lack its line end."""
    texts = [row.text if row.text[-1:] in "\r\n" else row.text + line_end for row in rows[:-1]]
    return "".join([*texts, *(row.text for row in rows[-1:])])
