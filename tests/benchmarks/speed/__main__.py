import argparse
import os
import tempfile
from pathlib import Path

from tests.benchmarks import hook
from tests.benchmarks.speed import backlog, corpora, growth, mount, one_note, recall, recovery, year

PARTS = {
    "9k": lambda scratch: corpora.measure(scratch, 1),
    "90k": lambda scratch: corpora.measure(scratch, 10),
    "recall": recall.measure,
    "hook": lambda scratch: hook.main(),
    "conflicts": corpora.many_conflicts,
    "backlog": backlog.measure,
    "copies": one_note.many_copies,
    "appends": one_note.many_appends,
    "versions": one_note.many_versions,
    "history": recovery.long_history,
    "rollback": recovery.rollback,
    "library": corpora.second_library,
    "fuse": mount.measure,
    "growth": growth.measure,
    "days": growth.four_years,
    "year": year.measure,
}

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.speed")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; all by default")
chosen = parser.parse_args().parts or list(PARTS)
if not set(chosen) <= set(PARTS):
    parser.error(f"the parts are {', '.join(PARTS)}")
# An installed package has its bytecode cached.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
for part in chosen:
    print(f"\n== {part} (load average {os.getloadavg()[0]:.1f})", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        PARTS[part](Path(scratch))
