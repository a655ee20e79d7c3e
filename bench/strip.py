"""Measures `thaw strip` on a fine-tuned BERT-base checkpoint, and prints Markdown."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from reference import tf1
from reference.cache import cached

from commands import Finished, execute, thaw
from machine import processor
from tables import print_table, spread

STRIP, COPY = "thaw strip", "cp and sync on the result"


def checkpoint() -> Path:
    script = tf1.HERE / "bert_checkpoint.py"

    def make(folder: Path) -> None:
        print("Making a BERT-base checkpoint in TensorFlow 1.14", file=sys.stderr)
        tf1.call(script, folder)

    return Path(cached("bert-checkpoint", make, [script], tf1.versions()))


def megabytes(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern)) / 1e6


def take_turn(source: Path, result: Path, number: int) -> dict[str, Finished]:
    """Each round starts with another command, and each command with nothing left to write."""
    out = result.parent / "out"
    commands: list[tuple[str, Callable[[], Finished]]] = [
        (STRIP, lambda: thaw("strip", source, "-o", out / "model.ckpt")),
        (COPY, lambda: execute("sh", "-c", 'cp "$0"/* "$1" && sync', result, out)),
        ("thaw inspect", lambda: thaw("inspect", source)),
        ("thaw convert", lambda: thaw("convert", source, "-o", out / "model.thaw")),
    ]
    first, finished = number % len(commands), {}
    for name, run in commands[first:] + commands[:first]:
        out.mkdir()
        os.sync()
        finished[name] = run()
        shutil.rmtree(out)
    return finished


def print_figures(turns: list[dict[str, Finished]]) -> None:
    rows = [
        [
            name,
            spread([turn[name].elapsed_ms for turn in turns], 0),
            spread([turn[name].peak_mb for turn in turns], 1),
        ]
        for name in turns[0]
    ]
    print_table(["command", "time, ms", "peak memory, MB"], rows)
    ratios = [turn[STRIP].elapsed_ms / turn[COPY].elapsed_ms for turn in turns]
    print(f"\n{STRIP} over {COPY}: {spread(ratios, 2)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run strip", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns for each command")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    source = checkpoint()
    # Not the system's temporary folder, which may be in memory.
    with tempfile.TemporaryDirectory(dir=os.environ["THAW_TEST_CACHE"]) as scratch:
        result = Path(scratch, "result")
        thaw("strip", source, "-o", result / "model.ckpt")  # Also fills the page cache.
        turns = [take_turn(source, result, number) for number in range(rounds)]
        for what, pattern in (("tensors", "*.data-*"), ("graph", "*.meta")):
            before, after = megabytes(source, pattern), megabytes(result, pattern)
            print(f"The {what}: {before:.1f} MB before, {after:.1f} MB after.")
    print(f"{thaw('--version').output.strip()} on {processor()}, from the page cache.")
    print(f"Medians of {rounds} rounds, with the lowest and the highest.")
    print_figures(turns)


if __name__ == "__main__":
    main()
