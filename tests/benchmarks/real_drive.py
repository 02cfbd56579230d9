"""The real SeaDrive's figures in docs/benchmarks.md: `python -m tests.benchmarks.real_drive`.

It needs `seadrive` and `seaf-server` on the PATH. Each run has a server and three clients of its own.
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.real_drive import workloads
from tests.real_drive.fleet import running_fleet
from tests.real_drive.programs import missing
from tests.real_drive.stack import real_drive


@contextmanager
def _fleet(first, options, daemons=True):
    with _scratch(options.keep) as folder:
        os.environ["HOME"] = str(folder)
        with (
            real_drive(folder / "drive", 3, first, 3600) as stack,
            running_fleet(stack, folder, daemons) as fleet,
        ):
            yield fleet


@contextmanager
def _scratch(keep):
    if keep:
        Path(keep).mkdir(parents=True, exist_ok=True)
        yield Path(tempfile.mkdtemp(dir=keep))
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)


def _outcome(fleet, first, seed, lines, failed=()):
    workloads.settle(fleet, lines)
    tally, alarms = workloads.tally(fleet, first, lines, failed), fleet.alarms()
    counts = ", ".join(f"{len(found)} {name.replace('_', ' ')}" for name, found in tally._asdict().items())
    dropped = set().union(*workloads.drops(fleet.stack))
    removed = workloads.accept_alerts(fleet, lines, seed)
    return (
        f"{len(lines)} lines ({len(failed)} more writes failed), {len(dropped)} dropped by the drive: "
        f"{counts}; {len(alarms)} alerts; accepting them removed {len(removed)}"
        + "".join(f"\n    {line!r}" for line in sorted(tally.silent | tally.mangled | removed))
    )


def soak(seed, options):
    first = workloads.first_notes(6)
    with _fleet(first, options) as fleet:
        return _outcome(fleet, first, seed, *workloads.soak(fleet, list(first), options.seconds, seed))


def offline(seed, options):
    first = workloads.first_notes(9)
    with _fleet(first, options) as fleet:
        return _outcome(fleet, first, seed, workloads.offline_spell(fleet, list(first)))


def _drops(seed, options, daemons):
    first = workloads.first_notes(3)
    with _fleet(first, options, daemons) as fleet:
        for machine in fleet.machines:
            for path in first:
                machine.text(path)
        lines, _ = workloads.soak(fleet, list(first), options.seconds, seed, [workloads.by_rename])
        fleet.wait_until_still(40)
        dropped = workloads.drops(fleet.stack)
        return f"{len(lines)} saves, {len(dropped)} versions and {len(set().union(*dropped))} lines dropped"


def drops_alone(seed, options):
    return _drops(seed, options, daemons=False)


def drops_with_syncd(seed, options):
    return _drops(seed, options, daemons=True)


CASES = {case.__name__.replace("_", "-"): case for case in (soak, offline, drops_alone, drops_with_syncd)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--jobs", type=int, default=4, help="runs side by side")
    parser.add_argument("--keep", help="a folder in which to leave each run's homes and logs")
    options = parser.parse_args()
    if reason := missing():
        sys.exit(reason)
    runs = [
        (case, seed) for case in options.case for seed in range(options.first, options.first + options.runs)
    ]
    with ProcessPoolExecutor(options.jobs) as pool:
        results = [pool.submit(CASES[case], seed, options) for case, seed in runs]
        for (case, seed), result in zip(runs, results, strict=True):
            print(f"{case}, seed {seed}: {result.result()}", flush=True)


if __name__ == "__main__":
    main()
