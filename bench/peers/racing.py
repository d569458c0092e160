"""What the races share: running programs, reading tare's results and printing a table."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

PEERS = Path(__file__).resolve().parent
T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """One row of a benchmark's result."""

    name: str
    params: dict[str, str]
    nanoseconds: float


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    """Runs a command, and ends the script with its message if it fails."""
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    except subprocess.CalledProcessError as error:
        sys.exit(f"`{' '.join(map(str, command))}` failed:\n{error.stderr}")


def bench(tare: Path, *arguments: str) -> list[Row]:
    """One fork of `tare bench`; the script's own rounds are the repetition."""
    result = json.loads(run(tare, "bench", *arguments, "--forks", "1", "--format", "json").stdout)
    return [Row(row["name"], row["params"], row["metrics"]["time"]["score"]) for row in result["results"]]


def rotated(items: Sequence[T], turns: int) -> list[T]:
    """The order for one round, so that no runner always goes first."""
    start = turns % len(items)
    return [*items[start:], *items[:start]]


def print_table(rows: Sequence[Sequence[str]], labels: int) -> None:
    """Prints Markdown. The first row is the header, and the first `labels` columns are text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width if at < labels else "-" * (width - 1) + ":" for at, width in enumerate(widths)]
    for row in [rows[0], rule, *rows[1:]]:
        cells = (cell.ljust(widths[at]) if at < labels else cell.rjust(widths[at]) for at, cell in enumerate(row))
        print("|", " | ".join(cells), "|")
