#!/usr/bin/env python3
"""Prints the tables of docs/performance.md: tare against Wasmtime, V8, LLVM and HotSpot.

Needs the folder of shared inputs, a JDK and GNU time, and an idle machine for about half an hour. Each
race is kept in the output folder, and one that is there already is not run again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

from racing import PEERS, print_table, run

# Short runs need more rounds before their best time settles.
ROUNDS = {1: 9, 10: 3, 50: 2}
OWN_ROUNDS = 3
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

    def race(name: str, folder: str, scale: int, base: str, engines: list[str]) -> list[Row]:
        flags = ["--scale", str(scale), "--rounds", str(ROUNDS[scale]), "--base", base, "--engines", ",".join(engines)]
        command = (shared / "peers/race", tare, "--folder", shared / "workloads" / folder, *flags)
        lines = kept(f"{name}-{scale}.txt", lambda: run(*command).stdout).splitlines()
        names, seconds, *columns = zip(*(line.split() for line in lines[1:-1]), strict=True)
        shares = (ratios("", engine, list(map(float, column))) for engine, column in zip(engines, columns, strict=True))
        return [["", "", *names, "geometric mean"], [f"scale {scale}", base, *seconds, ""], *shares]

    def races(name: str, folder: str, scales: list[int], base: str, engines: list[str]) -> list[Row]:
        each = [race(name, folder, scale, base, engines) for scale in scales]
        return [each[0][0], *(row for rows in each for row in rows[1:])]

    in_c = races("scale", "", list(ROUNDS), "wasmtime", ["tare", "v8", "llvm", "control"])
    eager = json.loads(kept("eager.json", lambda: json.dumps([eagerly(tare, shared, file) for file in workloads])))
    in_c.append(ratios("eager: compiling", "tare", [compiling for compiling, _ in eager]))
    in_c.append(ratios("eager: peak memory", "tare", [memory for _, memory in eager]))
    kotlin = races("managed", "managed", [1, 10], "v8", ["tare", "control"])
    for rows in (in_c, kotlin, races("noinline", "noinline", [10], "wasmtime", ["tare", "control"])):
        print_table(rows, labels=2)
        print()
    samples = kept("hotspot.md", lambda: run(sys.executable, PEERS / "hotspot.py", tare, "--rounds", str(OWN_ROUNDS)).stdout)
    print(samples, end="")


def ratios(title: str, name: str, values: list[float]) -> Row:
    return [title, name, *(f"{value:.2f}" for value in [*values, geometric_mean(values)])]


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


if __name__ == "__main__":
    main()
