#!/usr/bin/env python3
"""Prints the table of docs/performance.md: tare against Wasmtime, V8, native code, HotSpot and wasm-opt.

Needs the folder of shared inputs, a JDK, binaryen and GNU time, and an idle machine for about an hour. Each
race is kept in the output folder, and one that is there already is not run again.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

from racing import PEERS, bench, print_table, run

# Short runs need more rounds before their best time settles.
ROUNDS = {1: 25, 10: 5, 50: 7}
OWN_ROUNDS = 9
ENGINES = ["tare", "v8", "native", "control"]
NOT_PASSES = {"noop", "clone", "frontend", "lower", "cranelift"}
WASMTIME = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tare-peers/wasmtime"
WASMTIME_COMPILE = """import sys, time, wasmtime
start = time.perf_counter()
if len(sys.argv) > 1:
    wasmtime.Module.from_file(wasmtime.Engine(), sys.argv[1])
print(time.perf_counter() - start)"""

Row = list[str]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tare", type=Path, help="a release build of tare")
    parser.add_argument("shared", type=Path, help="the folder with peers/race and workloads")
    parser.add_argument("output", type=Path, help="the folder for the races")
    options = parser.parse_args()
    tare, shared, output = options.tare.resolve(), options.shared.resolve(), options.output.resolve()
    output.mkdir(parents=True, exist_ok=True)
    workloads = sorted((shared / "workloads").glob("*.wasm"))

    def kept(name: str, measure: Callable[[], str]) -> str:
        saved: Path = output / name
        if not saved.exists():
            print(f"measuring {name}", file=sys.stderr)
            saved.write_text(measure())
        return saved.read_text()

    def race(name: str, program: Path, scale: int, engines: list[str]) -> list[Row]:
        flags = ["--scale", str(scale), "--rounds", str(ROUNDS[scale]), "--engines", ",".join(engines)]
        lines = kept(name, lambda: run(shared / "peers/race", program, *flags).stdout).splitlines()
        return [list(column) for column in zip(*(line.split()[1:] for line in lines[1:-1]), strict=True)]

    rows = [["", "", *(file.stem for file in workloads), "geometric mean"]]
    for scale in ROUNDS:
        seconds, *columns = race(f"scale-{scale}.txt", tare, scale, ENGINES)
        rows.append([f"scale {scale}", "Wasmtime", *seconds, ""])
        rows += [ratios("", name, list(map(float, column))) for name, column in zip(ENGINES, columns, strict=True)]
    _, *columns = race("profiled.txt", with_profiles(tare, workloads, output), 50, ["tare", "control"])
    rows.append(ratios("scale 50, profile of 1", "tare", list(map(float, columns[0]))))
    rows.append(ratios("", "control", list(map(float, columns[1]))))

    feedback = json.loads(kept("feedback.json", lambda: json.dumps([over_default(tare, file, output) for file in workloads])))
    rows.append(ratios("scale 10, ÷ tare's default", "profile of 1", [profiled for profiled, _ in feedback]))
    rows.append(ratios("", "counting", [counting for _, counting in feedback]))
    eager = json.loads(kept("eager.json", lambda: json.dumps([eagerly(tare, shared, file) for file in workloads])))
    rows.append(ratios("eager: compiling", "tare", [compiling for compiling, _ in eager]))
    rows.append(ratios("eager: peak memory", "tare", [memory for _, memory in eager]))
    speedups = json.loads(kept("wasm-opt.json", lambda: json.dumps([over_wasm_opt(tare, file) for file in workloads])))
    rows.append(ratios("optimizing, ÷ our passes", "wasm-opt", speedups, digits=0))
    print_table(rows, labels=2)
    samples = kept("hotspot.md", lambda: run(sys.executable, PEERS / "hotspot.py", tare, "--rounds", str(OWN_ROUNDS)).stdout)
    print("\n" + samples, end="")


def ratios(title: str, name: str, values: list[float], digits: int = 2) -> Row:
    return [title, name, *(f"{value:.{digits}f}" for value in [*values, geometric_mean(values)])]


def with_profiles(tare: Path, workloads: list[Path], output: Path) -> Path:
    """A program that stands in for tare, and gives each workload its profile of scale 1."""
    for file in workloads:
        run(tare, "run", file, "1", "--prof", "branches", "--prof-out", output / f"{file.name}.json")
    program = output / "tare-with-profiles"
    profile = f'{shlex.quote(str(output))}/"${{2##*/}}".json'
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(str(tare))} "$@" --profile-use {profile}\n')
    program.chmod(0o755)
    return program


def over_default(tare: Path, file: Path, output: Path) -> tuple[float, float]:
    """What a profile buys, and what taking one costs."""

    def seconds(*options: str | Path) -> float:
        start = time.perf_counter()
        run(tare, "run", file, "10", *options)
        return time.perf_counter() - start

    use = ("--profile-use", output / f"{file.name}.json")
    count = ("--prof", "branches", "--prof-out", output / "counted.json")
    rounds = [(seconds(), seconds(*use), seconds(*count)) for _ in range(OWN_ROUNDS)]
    default, profiled, counting = map(min, zip(*rounds, strict=True))
    return profiled / default, counting / default


def eagerly(tare: Path, shared: Path, file: Path) -> tuple[float, float]:
    """The eager tier's time to start, and its peak memory at scale 10, over Wasmtime's without its host."""
    environment = {**os.environ, "PYTHONPATH": str(WASMTIME)}
    ours, theirs = [], []
    for _ in range(OWN_ROUNDS):
        ours.append(seconds_to_start(tare, file))
        theirs.append(float(subprocess.check_output([sys.executable, "-c", WASMTIME_COMPILE, file], env=environment)))
    host = peak_memory(environment, sys.executable, "-c", WASMTIME_COMPILE)
    wasmtime = peak_memory(environment, sys.executable, shared / "peers/run_wasmtime.py", file, "10")
    return min(ours) / min(theirs), peak_memory(environment, tare, "run", file, "10", "--tier", "eager") / (wasmtime - host)


def seconds_to_start(tare: Path, file: Path) -> float:
    """From launching tare to its list of compiles, which the eager tier prints just before the program starts."""
    start, command = time.perf_counter(), [str(tare), "run", str(file), "1", "--tier", "eager", "--print-compilation"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        first = process.stderr.readline() if process.stderr else b""
        seconds = time.perf_counter() - start
        process.kill()
    if not first.endswith(b"; eager\n"):
        sys.exit(f"tare failed on {file.name}: {first.decode(errors='replace')}")
    return seconds


def peak_memory(environment: dict[str, str], *command: str | Path) -> int:
    """In KiB. A child starts with its parent's peak, so it is measured from a small program."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["/usr/bin/time", "-f", "%M", "-o", report.name, *command]
        subprocess.run(timed, env=environment, check=True, capture_output=True)
        return int(report.read())


def over_wasm_opt(tare: Path, file: Path) -> float:
    """The time of `wasm-opt -O2`, less its reading and writing, over that of all our passes; one thread each."""

    def seconds(*options: str) -> float:
        start = time.perf_counter()
        command = ["wasm-opt", "--quiet", "-all", *options, str(file), "-o", os.devnull]
        subprocess.run(command, env={**os.environ, "BINARYEN_CORES": "1"}, check=True)
        return time.perf_counter() - start

    def passes() -> float:
        return sum(row.nanoseconds for row in bench(tare, "passes", str(file)) if row.name not in NOT_PASSES) / 1e9

    optimizing, copying, ours = map(min, zip(*((seconds("-O2"), seconds(), passes()) for _ in range(3)), strict=True))
    return float((optimizing - copying) / ours)


if __name__ == "__main__":
    main()
