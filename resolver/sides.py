"""One side of a conflict: its bytes, and what the journals say about the writes that made it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from resolver.encoding import (
    as_letters,
    code_page,
    decode,
    encode_like,
    from_letters,
    nul_padded,
    unicode_text,
)
from resolver.lines import text_of
from resolver.merging import Hunk, Merge, merge, reasons
from resolver.merging.result import edited
from resolver.records import Evidence

CUT_SHORT = "cut short"
_REMEMBERED_SIZE = 64 * 1024


@dataclass(frozen=True)
class Write:
    evidence: Evidence = Evidence.NONE
    trespass: bool = False


@dataclass(frozen=True)
class Side:
    data: bytes
    writes: tuple[Write, ...] = (Write(),)  # Those since the base.

    @property
    def signed(self) -> bool:
        return bool(self.writes) and all(write.evidence is Evidence.SIGNED for write in self.writes)

    @property
    def unsigned(self) -> bool:
        """False if only syncd has written on this side, as it passes on what others have signed."""
        return bool(self.writes) and all(write.evidence is not Evidence.SIGNED for write in self.writes)

    @property
    def holds_trespass(self) -> bool:
        return any(write.trespass for write in self.writes)

    def trespasses_against(self, other: "Side") -> bool:
        """An inference is enough only against a side that is signed."""
        wholly = bool(self.writes) and all(write.trespass for write in self.writes)
        return wholly and not other.holds_trespass and (self.signed or other.signed)


def damage(data: bytes, bases: Sequence[bytes], others: Sequence[bytes]) -> str:
    """What makes these bytes look like an accident rather than an edit of one of those; "" if nothing."""
    fuller = [*bases, *others]
    if nul_padded(data):
        return "padded with NUL bytes"
    if not data.strip():
        # One of two notes that were made apart may have been left empty.
        return "empty" if any(other.strip() for other in bases or others) else ""
    stripped = {text: _stripped(text) for text in {data, *fuller}}
    lines, inherited = stripped[data], frozenset().union(*(stripped[base] for base in bases))
    for other in fuller:
        if len(other) > len(data) and other.startswith(data):
            rest = other[len(data) :]
            # Many editors save no final newline, so its lack tells only where the note used to have one.
            had_one = all(text.endswith(b"\n") for text in [other, *bases])
            mid_line = not data.endswith(b"\n") and had_one and rest[:1] not in b"\r\n"
            if rest.strip(b" \t\r\n\0") and mid_line:
                return CUT_SHORT
        # A writer may have read it cut short, and then added to it. But a base's line that the other side
        # made longer did not break off.
        own = lines if other in bases else lines - (inherited - stripped[other])
        cut = _cut_of(other, own, own - stripped[other])
        if cut and other[len(cut) :].strip().count(b"\n"):
            return CUT_SHORT
    return ""


def _stripped(data: bytes) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, text_of(data).splitlines())))


def _cut_of(whole: bytes, version: frozenset[str], fresh: frozenset[str]) -> bytes | None:
    """The start of `whole`, if `version` has a `fresh` line that is one of it broken off, and none after that."""
    end = len(whole)
    for line in reversed(whole.splitlines(keepends=True)):
        end -= len(line)
        text = line.decode(errors="replace").strip()
        if text in version:
            break
        for part in sorted(part for part in fresh if text.startswith(part)):
            return whole[:end] + line[: line.find(part.encode()) + len(part.encode())]
    return None


class _DependsOnTreeError(Exception):
    pass


@lru_cache(maxsize=64)
def _remembered(base: str | None, ours: str, theirs: str, path: str, format: str | None) -> Merge:
    """An open conflict is decided again at every news of its note, mostly from the same three texts."""

    def exists(_: str) -> bool:
        raise _DependsOnTreeError

    return merge(base, ours, theirs, path=path, format=format, exists=exists)


@dataclass(frozen=True)
class Merger:
    """Merges versions of one note as bytes, in the note's own encoding and line ends."""

    path: str
    format: str | None = None
    exists: Callable[[str], bool] | None = None

    def merge(self, base: bytes | None, note: bytes, other: bytes) -> Merge | None:
        """None if `obstacle` has something to say."""
        if obstacle(base, note, other):
            return None
        versions = [base or b"", note, other]
        texts = list(map(unicode_text, versions))
        in_bytes = None in texts
        before, ours, theirs = (text or "" for text in (map(as_letters, versions) if in_bytes else texts))
        result = self._merge(
            None if base is None else _line_ends_like(before, ours), ours, _line_ends_like(theirs, ours)
        )
        if not in_bytes:
            return result
        # Within a line, a byte that looks like a stop or a bar may be half of another character.
        if result.clean and not _unnumbered(result.text) <= _unnumbered(ours) | _unnumbered(theirs):
            result = Merge((Hunk(None, ours, theirs, reasons.NOT_UNICODE),))
        codec = _shared_codec(note, other)
        return replace(
            result, parts=tuple(edited(part, lambda text: _shown(text, codec)) for part in result.parts)
        )

    def _merge(self, base: str | None, ours: str, theirs: str) -> Merge:
        if len(ours) + len(theirs) < _REMEMBERED_SIZE:
            with suppress(_DependsOnTreeError):
                return _remembered(base, ours, theirs, self.path, self.format)
        return merge(base, ours, theirs, path=self.path, format=self.format, exists=self.exists)

    def clean(self, base: bytes, note: bytes, other: bytes) -> bytes | None:
        """None unless the edits are separate."""
        result = self.merge(base, note, other)
        return self.encode(result.text, note, other) if result and result.clean else None

    @staticmethod
    def encode(text: str, note: bytes, other: bytes) -> bytes | None:
        """The bytes of a text that was made from these sides. None if it has a character that they cannot hold."""
        if unicode_text(note) is not None and unicode_text(other) is not None:
            return encode_like(text, note)
        try:
            return text.encode(_shared_codec(note, other))
        except UnicodeError:
            return None


def obstacle(base: bytes | None, note: bytes, other: bytes) -> str:
    """Why these cannot be merged, whatever they say; "" if nothing."""
    versions = {"note": note, "copy": other, "version that they came from": base or b""}
    unknown = {name: data for name, data in versions.items() if unicode_text(data) is None}
    for name, data in unknown.items():
        if as_letters(data) is None:
            return (
                f"The {name} is a binary file."
                if decode(data) is None
                else f"The {name} is UTF-16 or UTF-32 with no BOM."
            )
    if unknown and not all(data.isascii() for name, data in versions.items() if name not in unknown):
        return f"The {next(iter(unknown))} is not valid Unicode, and another version is. Save both sides as UTF-8."
    return ""


def _shared_codec(note: bytes, other: bytes) -> str:
    """One in which to show both sides. It gives back the very bytes, so a wrong guess changes nothing."""
    data = note + b"\n" + other
    codec = code_page(data) or "latin-1"
    return codec if data.decode(codec, "replace").encode(codec, "replace") == data else "latin-1"


def _shown(letters: str, codec: str) -> str:
    return from_letters(letters).decode(codec, "replace")


def _unnumbered(text: str) -> set[str]:
    return {line.strip().lstrip("0123456789") for line in text.split("\n")} - {""}


def _line_ends_like(text: str, model: str) -> str:
    windows, every = model.count("\r\n"), model.count("\n")
    if not every or 0 < windows < every:
        return text
    text = text.replace("\r\n", "\n")
    return text.replace("\n", "\r\n") if windows else text
