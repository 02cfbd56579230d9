"""Seeded random runs. docs/benchmarks.md has the figures for thousands."""

import logging
import os
import subprocess

import pytest

from sim.figures import Figures, merged
from sim.oracle import EXCUSED, Finding
from sim.workload import Setup
from sim.world import Mode
from tests.machines import ROOT, SYNCD


@pytest.fixture(autouse=True)
def no_logs():
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


def measure(setup, runs, mode=Mode.SYNCD):
    figures = Figures(setup, mode)
    for seed in range(runs):
        figures.play(seed)
    return figures


@pytest.mark.parametrize(
    ("setup", "runs", "least_merged", "most_revived"),
    [
        (Setup.SEADRIVE, 40, 0.95, 0),
        (Setup.SYNCTHING, 20, 0.95, 0),
        (Setup.LONE, 15, 0.5, 1),
        (Setup.PLACEHOLDERS, 10, 0.95, 0),
        (Setup.MIXED, 10, 0.95, 0),
    ],
)
def test_every_promise_holds_and_flagging_is_not_how(setup, runs, least_merged, most_revived):
    """A lone daemon cannot tell an edit that takes back a line from an edit of the version before that line."""
    figures = measure(setup, runs)
    broken = {kind: seeds for kind, seeds in figures.seeds.items() if Finding(kind) not in EXCUSED}
    assert len(broken.pop(Finding.REVIVED, [])) <= most_revived
    assert broken == {}, f"replay one with `syncd sim --setup {setup} --seed N`"
    done, conflicts = merged(figures.while_up)
    assert done >= least_merged * conflicts > 0
    assert figures.runs_with(Finding.FALSE_ALERT) <= 0.15 * runs


def test_the_same_runs_lose_edits_without_syncd():
    off, newest = (measure(Setup.SEADRIVE, 20, mode) for mode in (Mode.OFF, Mode.NEWEST_WINS))
    assert 0 < off.totals[Finding.LOST] < newest.totals[Finding.LOST]


def test_a_seed_replays_alike_in_any_process():
    def replay(hash_seed):
        environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONHASHSEED": hash_seed}
        return subprocess.run([*SYNCD, "sim", "--seed", "9"], env=environment, capture_output=True).stdout

    story = replay("1")
    assert b"syncd writes" in story
    assert replay("2") == story
