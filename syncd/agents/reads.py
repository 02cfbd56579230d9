"""Which lines of a note an agent has been shown, so that a whole write from an old read is caught.

Each session keeps a small file for each note that it has read. It holds checksums of lines, and no text.
"""

import marshal
import re
from binascii import crc32
from collections import Counter

from resolver.light import Iterator, NamedTuple
from syncd.agents.state import new_state_path, state_path
from syncd.home.folder import Home, write_private

READS = "reads"
_FORMAT = 2
# Tools cut long lines off, and put a number, or a file's name, before each.
_COMPARED = 200
_PREFIX = r" *\d+(?:[\t|→:-]| \|)|(?:[A-Za-z]:)?[^\t:]{1,500}?\.\w+(?::\d+:|-\d+-|:)"


# What an agent may lack of a note.
CHANGES, THE_REST = "changes", "the rest"


class View(NamedTuple):
    """What an agent knows of a note."""

    lines: frozenset[int]
    version: int  # A checksum of the note when it last read it.
    told: bool = False  # It has been told that it read only a part.


class Reads:
    def __init__(self, home: Home, name: str) -> None:
        self._home, self._name = home, name

    def note_read(self, data: bytes, output: str | None, first: int = 1, count: int | None = None) -> None:
        """`output` is what the tool printed. Without it, the agent is taken to have got the lines that it asked for."""
        rows, view = _rows(data), self._load()
        asked = rows[max(first - 1, 0) :]
        shown = frozenset(
            mark for text, mark in (asked[:count] if output is None else _printed(asked, output)) if text
        )
        # Only a whole read shows that a line has gone.
        earlier = view.lines if view and shown != _marks(data) else frozenset()
        if earlier and not shown:
            return
        known = shown | earlier
        # An agent that was shown nothing, as by `cp`, has no part to mistake for the whole.
        self._save(View(known, crc32(data), told=not known))

    def lack(self, current: bytes, text: str) -> str | None:
        """What the agent has not been shown, if writing `text` as the whole note would undo that.

        If it has merely not read all of the note, it is told once: it may mean to replace the rest unseen.
        """
        view = self._load()
        if view is None:
            return None
        held, written = _marks(current), _marks(text.encode(errors="replace"))
        revives = not written.isdisjoint(view.lines - held)
        if held <= view.lines | written and not revives:
            return None
        if view.version != crc32(current):
            return CHANGES
        if view.told:
            return None
        self._save(view._replace(told=True))
        return CHANGES if revives else THE_REST

    def note_write(self, before: bytes | None, after: bytes | None, *, whole: bool) -> bool:
        """Returns whether the agent had been shown every line that its write removed."""
        view, (old, new) = self._load(), (_marks(data or b"") for data in (before, after))
        if whole:
            self._save(View(new, crc32(after or b"")))
        elif view:
            up_to_date = view.version == crc32(before or b"")
            # What a command such as `sed -i` makes of an unseen line is unseen too.
            added = new - old if old - new <= view.lines else frozenset()
            version = crc32(after or b"") if up_to_date else view.version
            self._save(View(view.lines - (old - new) | added, version))
        return view is not None and old - new <= view.lines

    def _load(self) -> View | None:
        try:
            with open(state_path(self._home, READS, self._name), "rb") as source:
                version, *view = marshal.loads(source.read())
            return View(*view) if version == _FORMAT else None
        except (FileNotFoundError, EOFError, ValueError, TypeError):
            return None

    def _save(self, view: View) -> None:
        write_private(
            new_state_path(self._home, READS, self._name), marshal.dumps((_FORMAT, *view)), durable=False
        )


def _rows(data: bytes) -> list[tuple[str, int]]:
    """Each line's text and its mark. As in the account, indentation counts, and so does each repeat of a line."""
    rows, counts = [], Counter[str]()
    for line in map(str.rstrip, data.decode(errors="replace").removeprefix("\ufeff").split("\n")):
        counts[line] += 1
        rows.append((line.lstrip(), crc32(f"{counts[line]} {line}".encode(errors="replace"))))
    return rows


def _marks(data: bytes) -> frozenset[int]:
    return frozenset(mark for text, mark in _rows(data) if text)


def _printed(rows: list[tuple[str, int]], output: str) -> Iterator[tuple[str, int]]:
    starts, printed = {text[:_COMPARED] for text, _ in rows}, Counter[str]()
    for line in output.replace("\ufeff", "").split("\n"):
        if (start := line.strip()[:_COMPARED]) not in starts and (prefix := re.match(_PREFIX, line)):
            start = line[prefix.end() :].strip()[:_COMPARED]
        printed[start] += 1
    for text, mark in rows:
        if printed[text[:_COMPARED]]:
            printed[text[:_COMPARED]] -= 1
            yield text, mark
