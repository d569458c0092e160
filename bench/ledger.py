#!/usr/bin/env python3
"""Runs `tare bench payoff` on the samples and the workloads, and prints the ledger as Markdown.

Each result is kept in the output folder, and one that is there already is not measured again.
"""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import geometric_mean
from typing import Any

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
# What can matter to WebAssembly. Naming a pass weighs it even where it does not run.
WASM_PASSES = "simplify-cfg,canonicalize,inline,gvn,load-elim,sccp,conditions,dce,layout"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tare", type=Path, help="a release build of tare")
    parser.add_argument("workloads", type=Path, help="the folder of the built workloads")
    parser.add_argument("output", type=Path, help="the folder for the results")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    def payoff(name: str, *arguments: str | Path) -> list[Row]:
        saved = options.output / f"{name}.json"
        if not saved.exists():
            subprocess.run([options.tare, "bench", "payoff", *arguments, "-o", saved], check=True)
        rows: list[Row] = json.loads(saved.read_text())["results"]
        return rows

    every_pass = ["--enable-pass", "sccp,unroll,dead-store", "--iterations", "3"]
    samples = {name: payoff(name, name, *size, *every_pass) for name, size in SAMPLES.items()}
    print_ledger("the samples", samples)
    files = sorted(options.workloads.glob("*.wasm"))
    print_ledger("the workloads", {file.stem: payoff(file.stem, file, "1", "--pass", WASM_PASSES) for file in files})


def print_ledger(title: str, inputs: dict[str, list[Row]]) -> None:
    print(f"\n| on {title} | own time | compile | run | best | code | pays on | hurts |")
    print("|---|--:|--:|--:|--:|--:|---|---|")
    for name in dict.fromkeys(row["name"] for rows in inputs.values() for row in rows):
        found = {input: row for input, rows in inputs.items() for row in rows if row["name"] == name}
        cells = [
            f"`{name}`" + (" (left out)" if all(row.get("added") for row in found.values()) else ""),
            f"{sum(scores(found, 'time')) / 1e6:.1f} ms",
            f"{sum(scores(found, 'compile.delta')) / 1e6:+.0f} ms",
            f"{geometric_mean(scores(found, 'run.ratio')):.2f}",
            f"{max(scores(found, 'run.ratio')):.2f}",
            f"{geometric_mean(scores(found, 'code.ratio')):.3f}",
            ", ".join(input for input, row in found.items() if row["verdict"].startswith("pays")),
            ", ".join(input for input, row in found.items() if row["verdict"] == "hurts"),
        ]
        print("| " + " | ".join(cells) + " |")


def scores(rows: dict[str, Row], metric: str) -> list[float]:
    return [row["metrics"][metric]["score"] for row in rows.values() if metric in row["metrics"]]


if __name__ == "__main__":
    main()
