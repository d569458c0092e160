#!/usr/bin/env python3
"""Prints the cost of each kind of call in tare, beside the same loops in C and Java.

Needs cc and a JDK. Options that are not listed here go to `tare bench calls`.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from racing import PEERS, bench, print_table, rotated, run

SOURCES = PEERS / "calls"
COLUMNS = ["tare", "tare never", "C", "Java", "Java -Inline"]
POLICY_COLUMNS = {"heuristic": "tare", "never": "tare never"}

# Nanoseconds a call, by kernel, kind and column.
Times = dict[tuple[str, str, str], float]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("tare", type=Path, help="a release build of tare")
    parser.add_argument("--rounds", type=int, default=5, help="each cell is the median of this many")
    parser.add_argument("--count", type=int, default=20_000_000, help="calls in one run of C or Java")
    options, passed_on = parser.parse_known_args()
    if options.rounds < 1 or options.count < 1:
        parser.error("--rounds and --count must be at least 1")
    tare, count = options.tare.resolve(), str(options.count)
    results = {
        kernel: run(tare, "run", "calls", "--invoke", f"{kernel}_raw", count).stdout.strip()
        for kernel in ("latency", "throughput")
    }
    samples: defaultdict[tuple[str, str, str], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        runners: list[Callable[[], Times]] = [partial(time_tare, tare, passed_on)]
        for column, command in build_peers(Path(folder)).items():
            runners.append(partial(time_peer, column, [*command, count], results))
        for turn in range(options.rounds):
            print(f"round {turn + 1} of {options.rounds}", file=sys.stderr)
            for runner in rotated(runners, turn):
                for cell, time in runner().items():
                    samples[cell].append(time)
    print(f"Nanoseconds a call, the median of {options.rounds} rounds. Java's native calls are JNI.\n")
    rows = [["kernel", "kind", *COLUMNS]]
    for kernel, kind in sorted(dict.fromkeys(cell[:2] for cell in samples), key=lambda row: row[0]):
        cells = (samples.get((kernel, kind, column)) for column in COLUMNS)
        rows.append([kernel, kind, *(f"{statistics.median(times):.2f}" if times else "" for times in cells)])
    print_table(rows, labels=2)


def build_peers(folder: Path) -> dict[str, list[str | Path]]:
    """Builds the C and Java programs, and returns the command for each column."""
    javac = shutil.which("javac") or sys.exit("javac was not found; install a JDK")
    headers = Path(javac).resolve().parent.parent / "include"
    library = ["cc", "-O2", "-shared", "-fPIC", "-o"]
    run(*library, folder / "libstep.so", SOURCES / "step.c")
    run(*library, folder / "libjni.so", SOURCES / "jni.c", f"-I{headers}", f"-I{headers / 'linux'}")
    # One iteration must stay one call, and go straight to its target as tare's does.
    flags = ["-O2", "-fwrapv", "-fno-tree-vectorize", "-fno-builtin-abs", "-fno-plt", "-falign-loops=32"]
    run("cc", *flags, "-o", folder / "calls", SOURCES / "calls.c", folder / "libstep.so")
    run(javac, "-d", folder, SOURCES / "Calls.java")
    java: list[str | Path] = ["-cp", folder, "Calls", folder / "libjni.so"]
    return {"C": [folder / "calls"], "Java": ["java", *java], "Java -Inline": ["java", "-XX:-Inline", *java]}


def time_tare(tare: Path, options: list[str]) -> Times:
    return {
        (row.params["kernel"], row.name, POLICY_COLUMNS[row.params["inline"]]): row.nanoseconds
        for row in bench(tare, "calls", *options)
        if row.params["inline"] in POLICY_COLUMNS
    }


def time_peer(column: str, command: list[str | Path], results: dict[str, str]) -> Times:
    times: Times = {}
    for line in run(*command).stdout.splitlines():
        kernel, kind, nanoseconds, result = line.split()
        if result != results[kernel]:
            sys.exit(f"{column} computes {result} in {kernel} {kind}, but tare computes {results[kernel]}")
        times[kernel, kind, column] = float(nanoseconds)
    return times


if __name__ == "__main__":
    main()
