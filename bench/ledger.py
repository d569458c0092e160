#!/usr/bin/env python3
"""Runs `tare bench payoff` on the samples and the workloads, and rewrites the ledger in docs/ledger.md.

Each result is kept in the output folder, and one that is there already is not measured again.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path
from statistics import geometric_mean
from typing import Any

Result = dict[str, Any]
Row = dict[str, Any]

# Sizes at which a run takes some tens of milliseconds.
SAMPLES = {
    "binary-trees": ["13"],
    "bytecode": ["6000"],
    "fannkuch": ["9"],
    "hashmap": ["700000"],
    "mandelbrot": ["400"],
    "nbody": ["300000"],
    "queens": ["11"],
    "raytracer": ["400"],
    "richards": ["500000"],
    "sort": ["200000"],
    "spectral-norm": ["500"],
}
# Each row compiles and runs each program under Valgrind, so these are a choice.
KOTLIN_WORKLOADS = ["collections"]
C_WORKLOADS = ["bzip2"]
C_ROWS = (
    "simplify-cfg,canonicalize,inline,gvn,load-elim,conditions,promote,layout,wide-addresses,"
    "reallocate,segment-addresses,reuse-flags,jump-tables,place-blocks,copy-tails"
)
KOTLIN_ROWS = (
    "simplify-cfg,canonicalize,types,conditions,speculate,devirtualize,inline,tail-duplicate,escape,gvn,load-elim,"
    "range-checks,licm,promote,layout,inline-arrays,implicit-nulls,fresh-stores,reallocate"
)
MANUAL = Path(__file__).parent.parent / "docs" / "ledger.md"
LEDGER = re.compile(r"(?<=<!-- ledger -->\n).*(?=<!-- end of ledger -->)", re.DOTALL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tare", type=Path, help="a release build of tare")
    parser.add_argument("workloads", type=Path, help="the folder of the built workloads")
    parser.add_argument("output", type=Path, help="the folder for the results")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    def payoff(name: str, *arguments: str | Path) -> Result:
        saved = options.output / f"{name}.json"
        if not saved.exists():
            plan = ["--prof", "instructions", "--forks", "5", "--iterations", "2", "-o", saved]
            subprocess.run([options.tare, "bench", "payoff", *arguments, *plan], check=True)
        result: Result = json.loads(saved.read_text())
        return result

    def profiled(folder: str, programs: list[str], rows: str) -> dict[str, Result]:
        """A profile stands for the adaptive tier's feedback, which would not repeat."""
        results = {}
        for program in programs:
            file, name = options.workloads / folder / f"{program}.wasm", f"{folder}-{program}".lstrip("-")
            profile = options.output / f"{name}.profile.json"
            take = [options.tare, "run", file, "1", "--prof", "branches", "--prof-out", profile]
            subprocess.run(take, check=True, stdout=subprocess.DEVNULL)
            results[program] = payoff(name, file, "1", "--profile-use", profile, "--pass", rows)
        return results

    every_pass = ["--enable-pass", "sccp,unroll,version-loops,dead-store"]
    tables = {
        "Kotlin": profiled("managed", KOTLIN_WORKLOADS, KOTLIN_ROWS),
        "Lua built without inlining": profiled("noinline", ["lua"], "inline"),
        "C": profiled("", C_WORKLOADS, C_ROWS),
        "the samples": {name: payoff(name, name, *size, *every_pass) for name, size in SAMPLES.items()},
    }
    machines = {(it["machine"]["cpu"], it["machine"]["valgrind"]) for each in tables.values() for it in each.values()}
    method = "; ".join(f"{cpu}, with {valgrind}" for cpu, valgrind in sorted(machines))
    text = f"Measured on {method}.\n\n" + "\n".join(table(title, inputs) for title, inputs in tables.items())
    manual, places = LEDGER.subn(lambda _: text, MANUAL.read_text())
    if places != 1:
        parser.error(f"{MANUAL} has no ledger between its markers")
    draft = MANUAL.with_suffix(".new")
    draft.write_text(manual)
    draft.replace(MANUAL)


def table(title: str, inputs: dict[str, Result]) -> str:
    figures = "own time,own count,compile time,compile count,run time,run count,best,worst,code".split(",")
    lines = [[f"on {title}", *figures, "pays on", "hurts"], ["---", *["--:"] * len(figures), "---", "---"]]
    rows = [(input, row) for input, result in inputs.items() for row in result["results"]]
    for name in dict.fromkeys(row["name"] for _, row in rows):
        found = {input: row for input, row in rows if row["name"] == name}
        counts = scores(found, "instructions.ratio")
        cells = [
            f"`{name}`" + (" (left out)" if all(row.get("added") for row in found.values()) else ""),
            f"{sum(scores(found, 'time')) / 1e6:.1f} ms",
            f"{sum(scores(found, 'instructions')) / 1e6:,.1f} M",
            f"{round(sum(scores(found, 'compile.delta')) / 1e6):+} ms",
            f"{round(sum(scores(found, 'instructions.delta')) / 1e5) / 10:+,.1f} M",
            f"{geometric_mean(scores(found, 'run.ratio')):.2f}",
            *(f"{ratio:.3f}" for ratio in (geometric_mean(counts), max(counts), min(counts))),
            f"{geometric_mean(scores(found, 'code.ratio')):.3f}",
            ", ".join(input for input, row in found.items() if row["verdict"].startswith("pays")),
            ", ".join(input for input, row in found.items() if row["verdict"] == "hurts"),
        ]
        lines.append(cells)
    repeated = ("best", "worst") if len(inputs) == 1 else ()
    columns = [column for column in zip(*lines, strict=True) if any(column[2:]) and column[0] not in repeated]
    return "".join("| " + " | ".join(cells) + " |\n" for cells in zip(*columns, strict=True))


def scores(rows: dict[str, Row], metric: str) -> list[float]:
    return [row["metrics"][metric]["score"] for row in rows.values() if metric in row["metrics"]]


if __name__ == "__main__":
    main()
