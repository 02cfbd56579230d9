"""What ten times as much costs, in CPU time. Each case sets up `count` of something, and returns the work to time."""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from random import Random

from syncd.data.search.index import Index
from syncd.health.notify.notifier import OnePassNotifier
from syncd.home.config import AlertSettings, Config
from syncd.home.folder import Home
from tests.benchmarks.speed import one_note, year
from tests.benchmarks.speed.gauges import report
from tests.benchmarks.speed.one_note import NOTE, random_line
from tests.engines import engines
from tests.machines import copy_name


def _desk(folder, config=None):
    (desk,) = engines(folder, ["desk"], config)
    return desk, folder / "tree"


def _put(tree, notes):
    for path, text in notes.items():
        (tree / path).parent.mkdir(exist_ok=True)
        (tree / path).write_text(text)


def _short_notes(count, folder="notes"):
    random = Random(0)
    return {f"{folder}/{n}.md": f"# Note {n}\n\n{random_line(random)}" for n in range(count)}


def _pass(engine):
    engine.clock.sleep(60)
    engine.run_once()


def notes(folder, count):
    desk, tree = _desk(folder)
    _put(tree, _short_notes(count))

    def work():
        with closing(Index(folder / "index.db", durable=False)) as desk.indexer.index:
            _pass(desk)
            assert len(desk.indexer.index.versions()) == count

    return work


def versions(folder, count):
    (desk, tree), random = _desk(folder), Random(0)
    lines = [random_line(random) for _ in range(count + 20)]

    def work():
        for number in range(count):
            desk.clock.sleep(60)
            (one_note.sign, one_note.save)[number % 2](
                desk, tree / NOTE, "".join(lines[number : number + 20])
            )
            desk.act()

    return work


def _settling(desk, tree):
    def work():
        _pass(desk)
        assert not any(tree.rglob("*SFConflict*"))

    return work


def copies_of_many_notes(folder, count):
    (desk, tree), bases = _desk(folder), _short_notes(count)
    for start in ("", "A draft.\n\n"):
        _put(tree, {path: start + text for path, text in bases.items()})
        _pass(desk)
    _put(tree, {copy_name(path): f"{text}- One more\n" for path, text in bases.items()})
    return _settling(desk, tree)


def copies_of_one_note(folder, count):
    """Each adds one of ten lines, so that the note does not grow with their number too."""
    (desk, tree), random = _desk(folder), Random(0)
    base, *lines = ["".join(random_line(random) for _ in range(size)) for size in (20, *[1] * 10)]
    for start in ("", "A draft.\n\n"):
        _put(tree, {NOTE: start + base})
        _pass(desk)
    # The blank lines at the end make each a version of its own.
    _put(tree, {one_note.nth_copy(n): base + lines[n % 10] + "\n" * (n // 10) for n in range(count)})
    return _settling(desk, tree)


def alerts(folder, count):
    """Each note is wiped, and has a secret put in. The alerts are raised, sent and answered."""
    desk, tree = _desk(folder, Config(alerts=AlertSettings(desktop=False, command=("true",))))
    random, home = Random(0), Home(folder)
    paths = [f"notes/{number}.md" for number in range(count)]
    _put(tree, {path: "".join(random_line(random) for _ in range(12)) for path in paths})
    _pass(desk)
    _put(tree, {path: f"password: {random.getrandbits(64):x}Q!\n" for path in paths})

    def work():
        _pass(desk)
        assert len(desk.alerts.open()) >= count
        OnePassNotifier(home).tend(desk)
        desk.alerts.answer(*desk.alerts.incidents())
        _pass(desk)
        assert desk.alerts.incidents() == []

    return work


def machines(folder, count):
    """What it costs one machine that each of the others writes twenty notes."""
    desk, *others = engines(folder, ["desk", *(f"laptop{number}" for number in range(count))])
    (folder / "tree/claude").mkdir()
    for other in others:
        for path, text in _short_notes(20, f"claude/{other.identity.name}").items():
            (folder / "tree" / path).parent.mkdir(exist_ok=True)
            year.hooked_write(other, folder / "tree", path, text.encode())
        other.publisher.publish_now()

    def work():
        _pass(desk)
        assert desk.history.note_count() == 20 * count and desk.alerts.open() == []

    return work


def days(folder, count):
    """Two machines make four edits a day."""
    both = engines(folder, ["desk", "laptop"])
    return lambda: list(year.live(both, folder / "tree", count, edits=4, count=10))


# A review reads a bounded part of a note's past. The sizes are large enough that the smaller mostly fills it.
CASES = {
    notes: 500,
    versions: 100,
    copies_of_many_notes: 100,
    copies_of_one_note: 35,
    alerts: 100,
    machines: 3,
    days: 60,
}


def cost(case, count, scratch):
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        work, began = case(Path(folder), count), time.process_time()
        work()
        return time.process_time() - began


def four_years(scratch):
    """A day costs more until a note's recent past is full and the history is pruned, and should then stay level."""
    began = time.process_time()
    for day in year.live(engines(scratch, ["desk", "laptop"]), scratch / "tree", 4 * 365, edits=4, count=10):
        if day % 365 == 0:
            report(f"a day in year {day // 365}", f"{(time.process_time() - began) / 365 * 1000:.0f} ms")
            began = time.process_time()


def measure(scratch):
    for case, count in CASES.items():
        cost(case, 2, scratch)  # Imports would flatter the ratio.
        # Before and after, so that a change in the machine's load falls on both sizes.
        before, large, after = (cost(case, size, scratch) for size in (count, 10 * count, count))
        small = (before + after) / 2
        figure = f"{small:.2f} s for {count:,}, {large:.2f} s for {10 * count:,}: {large / small:.1f}x"
        report(case.__name__.replace("_", " "), figure)
