"""Writes that took a note to be as long as another version, as SeaDrive's stale sizes make programs do."""

import re

from resolver.encoding import decode, nul_padded
from resolver.lines import is_distinctive, lines_of, reworded

_NO_CHANCE = 12  # Bytes that two writers do not type alike.
_BLOCK_START = re.compile(rb"[\r\n]*(?:[-*+>]|#{1,6}|\d+[.)]) ")


def mended(whole: bytes, size: int, saved: bytes) -> bytes | None:
    """What its writer meant, if `saved` is `whole` with text added at byte `size`, which broke a line."""
    if not 0 < size < len(whole) or len(saved) <= size or not saved.startswith(whole[:size]):
        return None
    added = saved[size:]
    if len(saved) <= len(whole):
        # An append writes over the hidden text, and leaves whatever lies beyond its own last line.
        ends = (at + 1 for at, byte in enumerate(added) if byte == ord("\n"))
        added = added[: next((end for end in ends if whole.startswith(added[end:], size + end)), len(added))]
    if not (starts_a_block(saved, size) or _ends_in_a_word(whole[:size])):
        return None  # Two writers' items start alike, and may part at this byte by chance.
    if any(map(is_distinctive, lines_of(added) & lines_of(whole))):
        return None  # It is hidden text of some other version, and would stand twice.
    meant = whole + (b"" if whole.endswith(b"\n") else b"\n") + added.lstrip(b"\r\n")
    old, broken = lines_of(whole), lines_of(saved) - lines_of(meant)
    # Someone who read it whole may simply have changed its last line.
    stumps = {line for line in broken if any(other.startswith(line) or other.endswith(line) for other in old)}
    return meant if stumps or (broken and not _is_an_edit(whole, size, saved)) else None


def starts_a_block(saved: bytes, size: int) -> bool:
    return _BLOCK_START.match(saved, size) is not None


def parts_at(whole: bytes, size: int, saved: bytes, before: bytes) -> bool:
    """Whether the two are alike up to byte `size`, inside a line, where only `saved` starts an item or a heading.

    `before` is what the save replaced. Unless the shared text is new to that, someone has just typed on at its end.
    """
    is_mid_line = 0 < size < min(len(whole), len(saved)) and whole[size - 1 : size] != b"\n"
    starts_anew = starts_a_block(saved, size) and not starts_a_block(whole, size)
    is_new = not before.startswith(saved[: max(size - _NO_CHANCE, 0)])
    return is_mid_line and starts_anew and is_new and saved[:size] == whole[:size]


def _ends_in_a_word(start: bytes) -> bool:
    """Whether its last line is empty, or has more than indentation and markers."""
    stump = start.rpartition(b"\n")[2]
    return not stump or bool(stump.strip(b" \t-*+>#[]xX.)0123456789"))


def _is_an_edit(whole: bytes, size: int, saved: bytes) -> bool:
    gone, fresh = lines_of(whole) - lines_of(saved), lines_of(saved) - lines_of(whole)
    goes_on = saved[size : size + 2] == whole[size : size + 2]
    return goes_on or (len(saved) - len(whole) in range(-2, 3) and bool(reworded(gone, fresh)))


def unpadded(data: bytes) -> bytes | None:
    """The note without the NULs that an append has left between its end and the new text."""
    start, end = data.find(b"\0"), data.rfind(b"\0") + 1
    text = data[:start] + data[end:]
    between_lines = data[start - 1 : start] == b"\n" and data[end:].endswith(b"\n")
    padded = start > 0 and between_lines and not data[start:end].strip(b"\0")
    return text if padded and (nul_padded(data) or end - start == 1) and decode(text) is not None else None
