"""Keeps an agent's write from building on a read that is out of date, or that SeaDrive cut short."""

import os
from itertools import islice

from resolver.light import Iterator
from syncd.agents.payload import Read
from syncd.agents.places import Place
from syncd.agents.witness import Call, Look, as_listed, look

_MOST_READ = 50


class OldReadError(Exception):
    """Its message is the refusal."""


def look_whole(call: Call, place: Place) -> Look | None:
    """A look at the note, which is first written again if need be. It cannot wait for a daemon to do that."""
    seen = look(place.file)
    if seen is None or seen.wrong_size is None:
        return seen
    from syncd.data.tree.files import Drive
    from syncd.data.tree.local import LocalFiles
    from syncd.data.tree.safe_write import SafeWriter
    from syncd.home.cut_reads import CutReads

    assert place.path is not None
    path = as_listed(call.places.tree, place.path)
    refusal = OldReadError(
        f"syncd: SeaDrive shows {place.file} with the wrong size, so a write now would damage it. "
        "Read it again in a few seconds. If that does not help, ask the user to restart SeaDrive."
    )
    if not seen.data:
        raise refusal
    try:
        CutReads(call.home).remember(path, seen.data, seen.wrong_size)
        SafeWriter(LocalFiles(call.places.tree, Drive.SEADRIVE), "hook").write(path, seen.data, seen.data)
    except OSError:
        raise refusal from None
    return look(place.file)


def note_reads(call: Call, reads: list[Read]) -> None:
    located = ((read, call.places.locate(read.path, call.event.cwd)) for read in _matches(call, reads))
    for read, place in islice((pair for pair in located if call.is_note(pair[1])), _MOST_READ):
        if seen := look(place.file):
            shown = (seen.data or b"")[: seen.wrong_size]
            call.reads(place).note_read(shown, call.event.output, read.first, read.limit)


def _matches(call: Call, reads: list[Read]) -> Iterator[Read]:
    for read in dict.fromkeys(reads):
        if {"*", "?", "["}.isdisjoint(read.path) or call.event.read or os.path.lexists(read.path):
            yield read
        elif call.places.locate(read.path, call.event.cwd).path is not None:
            import glob

            yield from map(Read, sorted(glob.glob(read.path)))


def check_text(call: Call, place: Place, seen: Look | None, text: str, *, whole: bool) -> None:
    """Raises OldReadError if the text that the agent is about to write, as the `whole` note or into it, is stale."""
    if not (seen and seen.data and place.path):
        return
    if os.path.isdir(call.home.cut_reads) and _builds_on_a_cut(call, place.path, seen.data, text, whole):
        raise OldReadError(
            f"syncd: SeaDrive gave you only the start of {place.file}, and this write would cut off the rest. "
            "The note is whole now. Read it again, and redo your change."
        )
    if whole and (lack := call.reads(place).lack(seen.data, text)):
        from syncd.agents.reads import CHANGES

        cause = (
            f"{place.file} holds changes that you have not read, and writing the whole file would undo them"
            if lack == CHANGES
            else f"you have read only part of {place.file}, and writing the whole file would drop the rest"
        )
        raise OldReadError(
            f"syncd: {cause}. Read it again with your file tool or `cat`, and redo your change."
        )


def _builds_on_a_cut(call: Call, path: str, current: bytes, text: str, whole: bool) -> bool:
    from syncd.home.cut_reads import CutReads

    path, data = as_listed(call.places.tree, path), text.encode(errors="replace")
    return CutReads(call.home).builds_on_one(path, current, data, whole=whole)
