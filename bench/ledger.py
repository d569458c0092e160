#!/usr/bin/env python3
"""Runs `tare bench payoff` on real programs and on the samples, and rewrites the ledger in docs/ledger.md.

Each result is kept in the output folder, and one that is there already is not measured again.
"""

import argparse
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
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
KOTLIN = ["collections", "interpreter", "regex", "sequences", "store", "tracer"]
C_PROGRAMS = ["bzip2", "lua", "zlib"]
# Each row runs each program under Valgrind, so these are a choice.
C_ROWS = "feedback,speculate,inline,gvn,copy-tails"
KOTLIN_ROWS = (
    "simplify-cfg,canonicalize,types,conditions,speculate,devirtualize,inline,tail-duplicate,escape,gvn,load-elim,"
    "range-checks,licm,promote,layout,inline-arrays,implicit-nulls,fresh-stores,reallocate"
)
MANUAL = Path(__file__).parent.parent / "docs" / "ledger.md"

# Each column's heading, its metric, and how the inputs' figures are put together.
WHOLE_COLUMNS = [
    ("own count", "instructions", "sum"),
    ("compile count", "instructions.delta", "difference"),
    ("whole time", "whole.ratio", "time"),
    ("whole count", "instructions.whole.ratio", "mean"),
    ("best", "instructions.whole.ratio", "best"),
    ("worst", "instructions.whole.ratio", "worst"),
    ("code", "code.ratio", "mean"),
]
EAGER_COLUMNS = [
    ("own count", "instructions", "sum"),
    ("compile count", "instructions.delta", "difference"),
    ("run time", "run.ratio", "time"),
    ("run count", "instructions.ratio", "mean"),
    ("best", "instructions.ratio", "best"),
    ("worst", "instructions.ratio", "worst"),
    ("code", "code.ratio", "mean"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tare", type=Path, help="a release build of tare")
    parser.add_argument("output", type=Path, help="the folder for the results")
    parser.add_argument("--jobs", type=int, default=1, help="programs to measure at once, which disturbs the times")
    parts = parser.add_subparsers(dest="part", required=True)
    real = parts.add_parser("programs", help="whole runs of real programs, in the tier of `tare run`")
    real.add_argument("workloads", type=Path, help="the folder of the built workloads")
    real.add_argument("python", type=Path, help="CPython for WASI")
    real.add_argument("script", type=Path, help="a Python script that takes a scale")
    parts.add_parser("samples", help="the built-in samples, in the eager tier")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    def payoff(name: str, arguments: list[str | Path]) -> Result:
        saved = options.output / f"{name}.json"
        if not saved.exists():
            plan = ["--prof", "instructions", "--forks", "3", "--iterations", "1", "-o", saved]
            subprocess.run([options.tare, "bench", "payoff", *arguments, *plan], check=True)
        result: Result = json.loads(saved.read_text())
        if result["settings"].get("interrupted"):
            parser.error(f"{saved} is of an interrupted benchmark; remove it")
        return result

    tables: dict[str, dict[str, list[str | Path]]]
    if options.part == "programs":
        folder, script = options.workloads, options.script
        python = [options.python, script.name, "1", f"--dir={script.parent}::/", "--pass", C_ROWS]
        tables = {
            "CPython": {"python": python},
            "C": {name: [folder / f"{name}.wasm", "1", "--pass", C_ROWS] for name in C_PROGRAMS},
            "Kotlin": {name: [folder / "managed" / f"{name}.wasm", "1", "--pass", KOTLIN_ROWS] for name in KOTLIN},
        }
    else:
        every_pass = ["--tier", "eager", "--enable-pass", "sccp,unroll,version-loops,dead-store"]
        tables = {"the samples": {name: [name, *size, *every_pass] for name, size in SAMPLES.items()}}
    commands = {name: arguments for inputs in tables.values() for name, arguments in inputs.items()}
    with ThreadPoolExecutor(options.jobs) as pool:
        results = dict(zip(commands, pool.map(payoff, commands, commands.values()), strict=True))

    machines = {(it["machine"]["cpu"], it["machine"]["valgrind"]) for it in results.values()}
    method = "; ".join(f"{cpu}, with {valgrind}" for cpu, valgrind in sorted(machines))
    columns = WHOLE_COLUMNS if options.part == "programs" else EAGER_COLUMNS
    texts = [table(title, {name: results[name] for name in inputs}, columns) for title, inputs in tables.items()]
    text = f"Measured on {method}.\n\n" + "\n".join(reversed(texts))
    between = re.compile(f"(?<=<!-- {options.part} -->\n).*(?=<!-- end of {options.part} -->)", re.DOTALL)
    manual, places = between.subn(lambda _: text, MANUAL.read_text())
    if places != 1:
        parser.error(f"{MANUAL} has no markers for the {options.part}")
    draft = MANUAL.with_suffix(".new")
    draft.write_text(manual)
    draft.replace(MANUAL)


def table(title: str, inputs: dict[str, Result], columns: list[tuple[str, str, str]]) -> str:
    columns = [column for column in columns if len(inputs) > 1 or column[2] not in ("best", "worst")]
    lines = [[f"on {title}", *(heading for heading, _, _ in columns)], ["---", *["--:"] * len(columns)]]
    rows = [row for result in inputs.values() for row in result["results"]]
    for name in dict.fromkeys(row["name"] for row in rows):
        found = [row for row in rows if row["name"] == name]
        label = f"`{name}`" + (" (left out)" if all(row.get("added") for row in found) else "")
        figures = (figure([row["metrics"][metric]["score"] for row in found], how) for _, metric, how in columns)
        lines.append([label, *figures])
    return "".join("| " + " | ".join(cells) + " |\n" for cells in lines)


def figure(scores: list[float], how: str) -> str:
    return {
        "sum": lambda: f"{sum(scores) / 1e6:,.1f} M",
        "difference": lambda: f"{round(sum(scores) / 1e5) / 10:+,.1f} M",
        "time": lambda: f"{geometric_mean(scores):.2f}",
        "mean": lambda: f"{geometric_mean(scores):.3f}",
        "best": lambda: f"{max(scores):.3f}",
        "worst": lambda: f"{min(scores):.3f}",
    }[how]()


if __name__ == "__main__":
    main()
