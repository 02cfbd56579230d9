"""200 `kill -9`s while the real process resolves conflicts: `python -m tests.benchmarks.kills`."""

import os
import tempfile
from pathlib import Path

from tests.sim.test_kills import survive

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        for moment, count in survive(Path(scratch), 200).items():
            print(f"{count} kills {moment} lost nothing")
