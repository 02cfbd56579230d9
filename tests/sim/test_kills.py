"""`kill -9` at random moments while the real process resolves conflicts."""

import itertools
import os
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

from resolver.records import version_of
from tests.machines import Machine, copy_name
from tests.sim import forked
from tests.support import windows_lacks

NOTES, AT_ONCE = 24, 4
BASE = "# Note\n\n- The port is 80\n\n## Log\n\n- Nothing else changes\n"


@dataclass
class Conflict:
    note: Path
    copy: Path
    ours: str
    theirs: str
    merged: str

    @classmethod
    def make(cls, note, number):
        lines = note.read_text().splitlines(keepends=True)
        step, job = f"- Step {number} is planned\n", f"- Job {number} has run\n"
        ours, theirs = [*lines[:2], step, *lines[2:]], [*lines, job]
        copy = note.with_name(copy_name(note.name, number // NOTES % 60))
        conflict = cls(note, copy, *map("".join, (ours, theirs, [*ours, job])))
        for path, text in ((note, conflict.ours), (copy, conflict.theirs)):
            path.write_text(text)
            # The daemon looks twice at a file that is fresh, which would only slow the test.
            os.utime(path, (1_700_000_000 + number,) * 2)
        return conflict

    def stage(self):
        """Fails unless both edits are in the tree, and each file is whole."""
        text = self.note.read_text()
        if not self.copy.exists():
            assert text == self.merged
            return "done"
        assert self.copy.read_text() == self.theirs
        assert text in (self.ours, self.merged)
        return "waiting" if text == self.ours else "merged"


def kill_while_resolving(machine, conflicts, random):
    tree, untouched = machine.tree, machine.tree.stat().st_mtime_ns
    daemon = forked.start(machine.home, "run", "--once")
    try:
        deadline = time.monotonic() + 60
        while tree.stat().st_mtime_ns == untouched:
            assert daemon.is_alive() or tree.stat().st_mtime_ns != untouched, machine.output[-2000:]
            assert time.monotonic() < deadline
            time.sleep(0.0005)
        time.sleep(random.uniform(0, 0.006))
    finally:
        daemon.kill()
        daemon.join()
    assert daemon.exitcode in (0, -9), machine.output[-2000:]


def test_kills_during_resolution_lose_nothing(tmp_path):
    windows_lacks("fork, and so many whole starts would take too long")
    survive(tmp_path, 20)


def survive(folder, kills):
    """At least so many, and until both kinds of moment have been hit. Returns how often each was."""
    machine, random = Machine(folder / "desk", folder / "tree"), Random(1)
    for number in range(NOTES):
        machine.put(f"n{number}.md", BASE)
    machine.init().once()
    numbers, made, conflicts, interrupted = itertools.count(1), [], [], Counter()
    while interrupted.total() < kills or len(interrupted) < 2:
        assert len(made) < 4000, "the kills keep coming too late"
        while len(conflicts) < AT_ONCE:
            number = next(numbers)
            note = machine.tree / f"n{number % NOTES}.md"
            if all(conflict.note != note for conflict in conflicts + made[-3 * AT_ONCE :]):
                made.append(Conflict.make(note, number))
                conflicts.append(made[-1])
        kill_while_resolving(machine, conflicts, random)
        stages = [conflict.stage() for conflict in conflicts]
        conflicts = [conflict for conflict, stage in zip(conflicts, stages, strict=True) if stage != "done"]
        if conflicts:
            interrupted["between replace and remove" if "merged" in stages else "elsewhere"] += 1
    machine.once()

    assert all(conflict.stage() == "done" for conflict in conflicts)
    assert sorted(os.listdir(machine.tree)) == sorted([".syncd", *(f"n{n}.md" for n in range(NOTES))])
    assert machine.json("conflicts") == machine.alerts("overwritten") == []
    for conflict in random.sample(made, 5):
        versions = {entry["version"] for entry in machine.json("history", conflict.note.name)}
        for text in (conflict.ours, conflict.theirs):
            assert any(version_of(text.encode()).startswith(version) for version in versions)
    return interrupted
