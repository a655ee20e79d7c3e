"""Measures how CPU time and peak memory grow from a usual size to ten times that; prints Markdown.

The largest cases need 9 GB of disk, in TMPDIR, and 3 GB of memory.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from commands import Finished, execute
from machine import processor
from scaling_cases import CASES, Case, Step
from tables import print_table

HEADING = [
    "input",
    "usual size",
    "work",
    "CPU ms",
    "at 10 times",
    "ratio",
    "peak MB",
    "at 10 times",
]


def run_afresh(step: Step) -> Finished:
    with tempfile.TemporaryDirectory() as cache:
        return execute("env", f"XDG_CACHE_HOME={cache}", os.environ["THAW"], *step.words)


def least(step: Step, rounds: int) -> Finished:
    """Other processes can only add to the CPU time."""
    runs = [run_afresh(step) for _ in range(rounds)]
    if not all(step.is_right(run.output) for run in runs):
        sys.exit(f"bench: stopped by a wrong answer from {step.words}")
    return min(runs, key=lambda run: run.cpu_ms)


def measure(case: Case, size: int, rounds: int) -> dict[str, Finished]:
    with tempfile.TemporaryDirectory() as folder:
        return {step.name: least(step, rounds) for step in case.steps(Path(folder), size)}


def rows_of(case: Case, rounds: int) -> list[list[str]]:
    print(f"Measuring {case.title}", file=sys.stderr)
    usual, large = (measure(case, case.size * times, rounds) for times in (1, 10))
    rows: list[list[str]] = []
    for name, one in usual.items():
        ten = large[name]
        about = ["", ""] if rows else [case.title, f"{case.size:,} {case.unit}"]
        times = [f"{one.cpu_ms:,.0f}", f"{ten.cpu_ms:,.0f}", f"{ten.cpu_ms / one.cpu_ms:.1f}"]
        rows.append([*about, name, *times, f"{one.peak_mb:,.0f}", f"{ten.peak_mb:,.0f}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser("bench/run scaling", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"User and system time on one thread of {processor()}; the least of {options.rounds}.")
    rows = [row for name in options.only for row in rows_of(CASES[name], options.rounds)]
    print_table(HEADING, rows)


if __name__ == "__main__":
    main()
