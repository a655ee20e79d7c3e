"""Measures `thaw serve` under wrk, one sentence to a request, beside `thaw predict` on a file of
the same sentences; prints Markdown."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from commands import thaw
from machine import processor
from models import DISTILBERT, reviews
from tables import print_table, spread
from turns import in_turns, ratios

PREDICT, SERVE = "thaw predict", "thaw serve"
TARGET = 0.85

# The sentences a second, and each one's result as JSON.
Turn = tuple[float, list[str]]


def write_lines(path: Path, rows: list[object]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


@contextmanager
def serving(model: list[str], log: Path) -> Iterator[str]:
    """Gives the address to post to."""
    command = [os.environ["THAW"], "serve", *model, "--name", "model", "--port", "0"]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server,
    ):
        try:
            if not (line := server.stdout and server.stdout.readline()):
                sys.exit(log.read_text(encoding="utf-8"))
            yield f"{line.split()[-1]}/v1/models/model:analyze"
        finally:
            server.terminate()


def predict_turn(model: list[str], rows: Path) -> Turn:
    """A run on one word stands for the start and the loading, which the server has behind it."""
    loading = thaw("predict", *model, "a")
    done = thaw("predict", *model, "--data", rows, "--json")
    results = [json.dumps(json.loads(line)) for line in done.output.splitlines()]
    return len(results) * 1e3 / (done.elapsed_ms - loading.elapsed_ms), results


def serve_turn(url: str, bodies: Path, connections: int) -> Turn:
    script = Path(__file__).with_suffix(".lua")
    load = ["-t1", f"-c{connections}", "-d600", "--timeout", "600"]
    output = subprocess.check_output(["wrk", *load, "-s", script, url, "--", bodies], text=True)
    seconds, *replies = output.partition("seconds ")[2].splitlines()
    results = [json.dumps(json.loads(reply).get("results", [reply])[0]) for reply in replies]
    return len(results) / float(seconds), results


def measure(options: argparse.Namespace, texts: list[str], scratch: Path) -> dict[str, list[float]]:
    model = [str(options.model or DISTILBERT.source), "--precision", options.precision]
    rows = write_lines(scratch / "rows.jsonl", [{"text": text} for text in texts])
    bodies = write_lines(scratch / "bodies.jsonl", [{"rows": [text]} for text in texts])
    rates: dict[str, list[float]] = {PREDICT: [], SERVE: []}
    answers = set()
    with serving(model, scratch / "log") as url:
        for _, name in in_turns([PREDICT, SERVE], options.rounds):
            rate, results = (
                serve_turn(url, bodies, options.connections)
                if name == SERVE
                else predict_turn(model, rows)
            )
            rates[name].append(rate)
            answers.add(tuple(sorted(results)))
            if len(answers) > 1:
                sys.exit(f"bench: {name} gave other answers than the turn before")
    return rates


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run serve", description=__doc__)
    add = parser.add_argument
    add("--rounds", type=int, default=5, help="turns for each command")
    add("--connections", type=int, default=32)
    add("--precision", default="fp32", choices=["fp32", "bf16", "int8"])
    add("--model", help="in place of DistilBERT")
    add("--limit", type=int, help="only the first sentences")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    if not shutil.which("wrk"):
        sys.exit("wrk is needed to make the load: install the package `wrk`.")
    texts = reviews()[: options.limit]
    with tempfile.TemporaryDirectory() as scratch:
        rates = measure(options, texts, Path(scratch))
    print(f"{thaw('--version').output.strip()} on {processor()}, with wrk on the same cores.")
    print(f"{options.model or DISTILBERT.name} in {options.precision}; {len(texts)} sentences.")
    print(f"Medians of {options.rounds} rounds, with the lowest and the highest.")
    rows = [
        [f"{PREDICT} on a file, without loading", spread(rates[PREDICT], 1)],
        [f"{SERVE}, {options.connections} connections", spread(rates[SERVE], 1)],
    ]
    print_table(["command", "sentences a second"], rows)
    ratio = spread(ratios(rates[SERVE], rates[PREDICT]), 2)
    print(f"\n{SERVE} over {PREDICT}: {ratio}; the target is {TARGET}")


if __name__ == "__main__":
    main()
