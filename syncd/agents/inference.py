"""Which changes during a shell call were probably that call's. In doubt, the author stays unknown."""

import os
import stat
import time

from resolver.light import Callable, Iterator
from resolver.tree_files import IGNORED_FOLDERS
from syncd.agents.old_reads import check_text, look_whole
from syncd.agents.places import Place
from syncd.agents.shell.outline import MENTIONED, PLACED, REMOVED, Outline, Overwrite
from syncd.agents.witness import Call, Look, look
from syncd.platforms import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from syncd.agents.shell.script import Script

_MOST_FILES = 2000
_MOST_READ = 50  # Each read may be a download.
# A sync client sets a file's mtime well after it was really written, which moves its ctime.
_STAMP_LAG = 1.0
# SeaDrive has no ctime. It uploads only after 2 s of quiet, so a younger file cannot have come by sync.
_SOONEST_ARRIVAL = 3.0


def before_script(call: Call, script: "Script", targets: list[tuple[str, int]]) -> None:
    started = time.time()
    text = "\n".join(script.literals)
    for place in _written_by_syncd(call, script.outline):
        check_text(call, place, look(place.file), text, whole=True)
    looks, reads, wholes = {}, 0, _overwritten(call, script.outline) if targets else set()
    for file, (use, by_name, status) in _files(targets).items():
        seen = None
        wanted = (by_name or use != MENTIONED) and reads < _MOST_READ
        if wanted and call.is_note(place := call.places.locate(file, "")):
            seen, reads = look_whole(call, place), reads + 1
            check_text(call, place, seen, text, whole=place.file in wholes)
            if seen and seen.data is not None and len(seen.data) != status.st_size:
                status = os.lstat(file)  # The look has cured it.
        looks[file] = (_identity(status), use, by_name, seen and tuple(seen))
    call.keep(looks, [targets, script.outline.plain()], started)


def after_script(call: Call, read_again: Callable[[], Outline]) -> Outline:
    started, looks, kept = call.kept()
    targets, script = (kept[0], Outline(**kept[1])) if kept else ([], read_again())
    if call.event.ran and call.event.succeeded:
        _note_signed_writes(call, script)
    if not call.event.ran or not targets:
        return script
    now = time.time()  # All that one command has changed has one time, by which it is known as one event.
    present, wholes = _files(targets), _overwritten(call, script)
    # A listing that was cut short says nothing of the files beyond its end.
    whole = len(looks) < _MOST_FILES and len(present) < _MOST_FILES
    for file, (use, _, status) in present.items():
        if file not in looks:
            if whole and _made_here(status, use, started):
                _blame(call, now, call.places.locate(file, ""), Look(None), file in wholes)
        elif looks[file][0] != _identity(status) and _made_here(status, use, started):
            _blame(
                call,
                now,
                call.places.locate(file, ""),
                looks[file][3] and Look(*looks[file][3]),
                file in wholes,
            )
    for file, (_, use, by_name, seen) in looks.items():
        if file not in present and (by_name or use == REMOVED) and not os.path.lexists(file):
            _blame(call, now, call.places.locate(file, ""), seen and Look(*seen))
    return script


def _note_signed_writes(call: Call, script: Outline) -> None:
    for place in _written_by_syncd(call, script):
        call.reads(place).note_write(None, (look(place.file) or Look(None)).data, whole=True)


def _overwritten(call: Call, script: Outline) -> set[str]:
    return {place.file for place in _replaced_unread(call, script.overwrites)}


def _written_by_syncd(call: Call, script: Outline) -> list[Place]:
    return _replaced_unread(call, script.syncd_overwrites)


def _replaced_unread(call: Call, overwrites: list[Overwrite]) -> list[Place]:
    """The notes that the command replaces whole, with text that it has not just made from them."""
    places = []
    for path, sources in overwrites:
        place = call.places.locate(path, call.places.tree)
        if call.is_note(place) and all(
            call.places.locate(source, "").file != place.file for source in sources
        ):
            places.append(place)
    return places


def _blame(call: Call, at: float, place: Place, before: Look | None, whole: bool = False) -> None:
    if place.path is None:
        from syncd.agents.traces import note_stray

        note_stray(call, place, "inferred")
    elif call.is_note(place) and (after := look(place.file)):
        call.report(place, before, after, "inferred", whole=whole, at=at)


def _made_here(status: os.stat_result, use: int, started: float) -> bool:
    if use >= PLACED:
        return True
    if not _written_since(status.st_mtime_ns, started):
        return False
    if use != MENTIONED:
        return True
    if status.st_ctime == 0 or native.WINDOWS:
        return time.time() - status.st_mtime < _SOONEST_ARRIVAL
    # Seafile's client sets whole seconds, on a disk whose own times are finer.
    stamped = status.st_mtime_ns % 10**9 == 0 and status.st_ctime_ns % 10**9 != 0
    return not stamped and abs(status.st_ctime - status.st_mtime) < _STAMP_LAG


def _written_since(mtime_ns: int, started: float) -> bool:
    """Drives keep whole seconds, and the kernel stamps files from a clock that lags by a tick."""
    floor = started - 0.02 if mtime_ns % 10**9 else int(started - 0.02)
    return floor <= mtime_ns / 1e9 <= time.time() + 1


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ino


def _files(targets: list[tuple[str, int]]) -> dict[str, tuple[int, bool, os.stat_result]]:
    """Each file that the targets cover: how it is used, whether it was named itself, and its status."""
    found: dict[str, tuple[int, bool, os.stat_result]] = {}
    for pattern, use in sorted(targets, key=lambda target: -target[1]):
        matches = [pattern]
        if any(mark in pattern for mark in "*?[") and not os.path.lexists(pattern):
            import glob

            matches = glob.glob(pattern)
        for match in matches:
            for file, status in _walk(match, levels=32 if use >= REMOVED else int(use == MENTIONED)):
                if len(found) >= _MOST_FILES:
                    return found
                if file not in found or (file == match and found[file][0] == use):
                    found[file] = (use, file == match, status)
    return found


def _walk(path: str, levels: int) -> Iterator[tuple[str, os.stat_result]]:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return
    if stat.S_ISREG(status.st_mode):
        yield path, status
    elif stat.S_ISDIR(status.st_mode) and levels and os.path.basename(path) not in IGNORED_FOLDERS:
        for name in sorted(os.listdir(path)):
            yield from _walk(os.path.join(path, name), levels - 1)
