"""A year of 200 signed edits a day on three machines, published four at a time."""

import os
from contextlib import closing
from random import Random

from syncd.data.store.database import Database
from syncd.engine.core import Engine
from syncd.home.spool import Snapshot, WriteReport
from tests.benchmarks.speed import gauges
from tests.engines import DAY, engines

EDITS, NOTES = 200, 500


def measure(scratch):
    machines = engines(scratch, ["desk", "laptop", "server"])
    for day in live(machines, scratch / "tree", 365):
        if day in (30, 90, 180, 270, 365):
            _report(day, machines[0], scratch)
    gauges.report("open alerts", [len(machine.alerts.open()) for machine in machines])


def live(machines, tree, days, edits=EDITS, count=NOTES):
    """Yields each day's number at its end. The machines write by turns."""
    random, notes, turns = Random(0), {}, len(machines)
    (tree / "claude").mkdir()
    for day in range(1, days + 1):
        for edit in range(edits):
            # A few notes take most of the edits, as an agent's working memory does.
            path, writer = f"claude/{int(count * random.random() ** 3)}.md", machines[edit * turns // edits]
            # A note has all its lines from the start, so that an edit is the same work on any day.
            facts = 1 if path in notes else 30
            added = [f"- On day {day}, fact {random.getrandbits(64):x} held.\n" for _ in range(facts)]
            notes[path] = [*notes.get(path, [])[1:], *added]
            writer.clock.sleep(DAY / edits)
            hooked_write(writer, tree, path, "".join(notes[path]).encode())
            if edit % 4 == 3:
                writer.publisher.publish_now()
            if (edit + 1) * turns // edits != edit * turns // edits:
                for machine in (writer, *(one for one in machines if one is not writer)):
                    machine.run_once()
        yield day


def hooked_write(engine, tree, path, data):
    file, now = tree / path, engine.clock.now()
    before = Snapshot(file.read_bytes(), file.stat().st_mtime_ns) if file.exists() else None
    file.write_bytes(data)
    os.utime(file, (now, now))
    after = Snapshot(data, file.stat().st_mtime_ns)
    engine.report(WriteReport(path, "claude", before, after, now, informed=True))


def _report(day, desk, scratch):
    def start():
        with closing(Database(desk.db.path)) as db:
            Engine(desk.files, desk.clock, db, desk.identity).run_pass()

    sizes = [stat.st_size for _, stat in gauges.stat_all(scratch / "tree/.syncd")]
    gauges.report(
        f"day {day}",
        f"start and first pass {min(gauges.timed(start) for _ in range(3)):.2f} s; .syncd/ {len(sizes)} files, "
        f"{sum(sizes) / 1e6:.1f} MB; history {os.path.getsize(desk.db.path) / 1e6:.0f} MB",
    )
