"""One note with very many copies, or very many versions."""

import statistics
import time
from random import Random

from resolver.records import Origin
from syncd.actions import human
from tests.benchmarks.speed import gauges
from tests.benchmarks.speed.gauges import CONFIG, report
from tests.engines import engines
from tests.machines import Machine

NOTE = "plan.md"


def random_line(random):
    return "- " + " ".join("".join(random.choices("abcdefghiklmnoprstu", k=6)) for _ in range(4)) + "\n"


def nth_copy(number):
    return f"plan (SFConflict me@example.org 2024-01-01-12-{number // 60:02}-{number % 60:02}).md"


def many_copies(scratch, count=300):
    for sections in (3, count):
        random, machine = Random(0), Machine(scratch / f"desk{sections}", scratch / f"{sections}", CONFIG)
        parts = [f"\n## Part {number}\n\n{random_line(random)}" for number in range(sections)]
        added = [random_line(random) for _ in range(count)]
        machine.put(NOTE, "# Plan\n" + "".join(parts))
        with machine.init():
            machine.put(NOTE, "# Plan\n\nA draft.\n" + "".join(parts))
            machine.once()
            machine.start()
            began = time.perf_counter()
            for number, line in enumerate(added):
                text = [part + line * (at == number % sections) for at, part in enumerate(parts)]
                machine.put(nth_copy(number), "# Plan\n" + "".join(text))
            waits = []
            while any(machine.tree.glob("*SFConflict*")):
                if time.perf_counter() - began > len(waits):
                    waits.append(_timed_write(machine))
                time.sleep(0.1)
            seconds = time.perf_counter() - began
        assert set(added) <= set(machine.text(NOTE).splitlines(keepends=True))
        writes = sum(not version["copy"] for version in machine.json("history", NOTE)) - 2
        figure = f"{seconds:.1f} s, {writes} write; the slowest `syncd write` took {max(waits):.1f} s"
        report(f"{count} copies of a note of {sections} sections", figure)


def _timed_write(machine):
    return gauges.timed(lambda: machine.write("other.md", f"- {time.time()}\n", "claude", "--append"))


def many_appends(scratch, count=20):
    random, machine = Random(0), Machine(scratch / "desk", scratch / "tree", CONFIG)
    machine.put(NOTE, "".join(random_line(random) for _ in range(1_000_000 // len(random_line(random)))))
    machine.init()
    sizes = [_history_size(machine)]
    for _ in range(count):
        machine.write(NOTE, random_line(random), "claude", "--append")
    assert len(machine.json("history", NOTE)) == count + 1
    sizes.append(_history_size(machine))
    report(f"the history after {count} appends to a 1 MB note", "{1:.2f} MB, from {0:.2f} MB".format(*sizes))


def _history_size(machine):
    return sum(file.stat().st_size for file in machine.home.glob("history.db*")) / 1e6


def many_versions(scratch):
    """A young note and an old one are edited by turns. Each edit replaces the oldest of twenty lines."""
    for name, edit in (("signed write", sign), ("save", save)):
        (scratch / name).mkdir()
        (engine,) = engines(scratch / name, ["desk"])
        random, costs = Random(0), {"young.md": [], "old.md": []}
        notes = {path: [random_line(random) for _ in range(20)] for path in costs}
        for path in ["old.md"] * 4950 + ["young.md", "old.md"] * 75:
            notes[path] = [*notes[path][1:], random_line(random)]
            engine.clock.sleep(60)
            began = time.process_time()
            edit(engine, scratch / name / "tree" / path, "".join(notes[path]))
            engine.act()
            costs[path].append(time.process_time() - began)
        early, late = (statistics.median(times[-50:]) * 1000 for times in costs.values())
        report(
            f"recording a {name}, CPU", f"{early:.1f} ms at the 50th version, {late:.1f} ms at the 5,000th"
        )


def sign(engine, file, text):
    human.write(engine, file.name, text.encode(), "claude")


def save(engine, file, text):
    file.write_text(text)
    engine.hear(file.name, Origin.HERE, file.stat().st_mtime)
    engine.catch_up([file.name])
