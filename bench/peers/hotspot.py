#!/usr/bin/env python3
"""Races five samples against their Java ports on HotSpot, once that has warmed up.

Needs a JDK. Options that are not listed here go to `tare bench run`.
"""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from racing import PEERS, bench, print_table, rotated, run

# Each sample's default size.
SIZES = {"nbody": 1_500_000, "spectral-norm": 1400, "fannkuch": 10, "binary-trees": 16, "raytracer": 1000}
WARMUPS = 5
RUNS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("tare", type=Path, help="a release build of tare")
    parser.add_argument("--rounds", type=int, default=5, help="each time is the median of this many")
    parser.add_argument("--sample", action="append", choices=list(SIZES), help="race only this one; repeatable")
    options, passed_on = parser.parse_known_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    tare, samples = options.tare.resolve(), options.sample or list(SIZES)
    outputs = {sample: run(tare, "run", sample, str(SIZES[sample])).stdout for sample in samples}
    times: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as classes:
        run("javac", "-d", classes, *(PEERS / "java").glob("*.java"))
        for turn in range(options.rounds):
            print(f"round {turn + 1} of {options.rounds}", file=sys.stderr)
            for sample in samples:
                for runner in rotated(["tare", "java"], turn):
                    times[sample, runner].append(
                        bench(tare, "run", sample, str(SIZES[sample]), "--tier=eager", *passed_on)[0].nanoseconds
                        if runner == "tare"
                        else time_java(classes, sample, outputs[sample])
                    )
    rows = [["sample", "tare ms", "HotSpot ms", "tare / HotSpot", "over the rounds"]]
    medians = []
    for sample in samples:
        ours, theirs = times[sample, "tare"], times[sample, "java"]
        ratios = [our / their for our, their in zip(ours, theirs, strict=True)]
        medians.append(statistics.median(ratios))
        milliseconds = [f"{statistics.median(each) / 1e6:.1f}" for each in (ours, theirs)]
        rows.append([sample, *milliseconds, f"{medians[-1]:.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}"])
    rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(medians):.2f}", ""])
    print_table(rows, labels=1)


def time_java(classes: str, sample: str, expected: str) -> float:
    """Nanoseconds for one warm run, in a new JVM."""
    race = run("java", "-cp", classes, "Race", sample, str(SIZES[sample]), str(WARMUPS), str(RUNS))
    if race.stdout != expected:
        sys.exit(f"the outputs of {sample} differ.\ntare:\n{expected}Java:\n{race.stdout}")
    return statistics.median(map(float, race.stderr.splitlines()[-RUNS:]))


if __name__ == "__main__":
    main()
