#!/usr/bin/env python3
"""Compares csmith's random C programs under tare with their native builds.

Needs csmith and its headers, clang, lld and wasi-libc. Even seeds are built at
-O0 and odd ones at -O2. A program whose native build does not finish in time is
passed over. Builds and native outputs stay in the cache folder, so a second run
only runs tare.

    check/csmith.py --cache /tmp/csmith --count 1000 --tare target/release/tare
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

# Pointers differ in size between the two targets, and so would what a union shows.
SHAPE = "--max-funcs 4 --max-block-depth 4 --max-array-dim 2 --no-unions --no-argc"
# So does `long`, which csmith uses only for literals. They become `long long`.
LONG_LITERAL = re.compile(r"\b(0x[0-9A-F]+|\d+)U?L\b")
NATIVE_SECONDS = 0.5
TARE_SECONDS = 60


def main() -> int:
    options = parse_arguments()
    options.cache.mkdir(parents=True, exist_ok=True)
    # In turn, so that each level gets half of the programs that finish.
    pairs = zip(finishing(options, 0), finishing(options, 1), strict=True)
    programs = islice((program for pair in pairs for program in pair), options.count)
    differences = sum(differs(options, program) for program in programs)
    if options.tare:
        print(f"{options.count} programs, {differences} differences")
    return 1 if differences else 0


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cache", type=Path, required=True, help="the folder for builds")
    parser.add_argument("--count", type=int, default=100, help="programs that finish")
    parser.add_argument("--tare", help="the binary; without it, only the cache is filled")
    parser.add_argument("--clang", default="clang")
    parser.add_argument("--include", default="/usr/include/csmith", help="csmith's headers")
    parser.add_argument("options", nargs="*", help="options for `tare run`, after `--`")
    return parser.parse_args()


def finishing(options: argparse.Namespace, first_seed: int) -> Iterator[Path]:
    """The modules of every second seed whose native build finishes."""
    for seed in count(first_seed, 2):
        module = options.cache / f"{seed}.wasm"
        if not module.with_suffix(".out").exists() and not module.with_suffix(".slow").exists():
            build(options, seed, module)
        if module.with_suffix(".out").exists():
            yield module


def build(options: argparse.Namespace, seed: int, module: Path) -> None:
    """Writes the `.out` or `.slow` file last, so that an interrupted build is made again."""
    source = module.with_suffix(".c").resolve()
    clang = [options.clang, "-w", f"-I{options.include}", str(source), "-o"]
    with tempfile.TemporaryDirectory(dir=options.cache) as folder:
        native, output = Path(folder, "native").resolve(), Path(folder, "output")
        # csmith leaves a file in the folder that it runs in.
        csmith = ["csmith", "--seed", str(seed), *SHAPE.split(), "-o", str(source)]
        subprocess.run(csmith, check=True, cwd=folder)
        source.write_text(LONG_LITERAL.sub(r"\g<0>L", source.read_text()))
        subprocess.run([*clang, str(native), "-O0"], check=True)
        try:
            output.write_bytes(subprocess.check_output([native], timeout=NATIVE_SECONDS))
        except subprocess.TimeoutExpired:
            module.with_suffix(".slow").touch()
            return
        level = "-O2" if seed % 2 else "-O0"
        subprocess.run([*clang, str(module), level, "--target=wasm32-wasi"], check=True)
        output.replace(module.with_suffix(".out"))


def differs(options: argparse.Namespace, module: Path) -> bool:
    if not options.tare:
        return False
    command = [options.tare, "run", str(module), "--timeout", str(TARE_SECONDS), *options.options]
    run = subprocess.run(command, capture_output=True, check=False)
    expected = module.with_suffix(".out").read_bytes()
    if run.returncode == 0 and run.stdout == expected:
        return False
    print(f"{shlex.join(command)}\n  expected {expected!r}")
    print(f"  got {run.stdout!r}, status {run.returncode}, {run.stderr[:200]!r}", flush=True)
    return True


if __name__ == "__main__":
    sys.exit(main())
