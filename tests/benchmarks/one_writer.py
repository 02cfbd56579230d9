"""How often syncd changes notes that one person tidies alone: `python -m tests.benchmarks.one_writer`."""

import argparse
import multiprocessing

from sim.one_writer import Tidying
from tests.benchmarks.simulation import prepare


def play(seed):
    return seed, Tidying(seed).play()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    with multiprocessing.Pool(initializer=prepare) as pool:
        results = pool.map(play, range(options.first, options.first + options.runs), 20)
    changed = [(seed, paths) for seed, paths in results if paths]
    for seed, paths in changed:
        print(f"seed {seed}:", ", ".join(paths))
    print(f"{len(changed)} of {options.runs:,} runs end with notes that differ from what the person left")


if __name__ == "__main__":
    main()
