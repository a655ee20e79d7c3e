"""Measures what Java and Python add to a call of BERT-base at 1 x 128, and prints Markdown."""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

from commands import thaw
from machine import processor
from models import BERT
from overhead.callers import Call, Caller, build
from tables import print_table, spread
from turns import in_turns, ratios
from works import full_rows

Turns = list[list[Call]]
WARM_UP_CALLS, CALLS_IN_A_TURN = 3, 7


def measure(arguments: list[str], rounds: int) -> dict[str, Turns]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        callers = {
            name: stack.enter_context(closing(Caller([*command, *arguments])))
            for name, command in build(Path(scratch)).items()
        }
        answers = {caller.call().last for caller in callers.values() for _ in range(WARM_UP_CALLS)}
        if len(answers) != 1:
            sys.exit(f"bench: the callers' answers differ: {answers}")
        turns: dict[str, Turns] = {name: [] for name in callers}
        for _, name in in_turns(list(callers), rounds):
            turns[name].append([callers[name].call() for _ in range(CALLS_IN_A_TURN)])
    return turns


def call_ms(turns: Turns) -> list[float]:
    return [median(call.seconds for call in turn) * 1e3 for turn in turns]


def outside_ms(turns: Turns) -> list[float]:
    """Means, so that collecting garbage counts."""
    return [mean(call.outside_seconds for call in turn) * 1e3 for turn in turns]


def row(name: str, own: Turns, c: Turns) -> list[str]:
    added = [a - b for a, b in zip(outside_ms(own), outside_ms(c), strict=True)]
    return [
        name,
        spread(call_ms(own), 1),
        spread(ratios(call_ms(own), call_ms(c)), 3),
        spread(outside_ms(own), 3),
        spread([100 * share for share in ratios(added, call_ms(c))], 2),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run bindings", description=__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="turns for each language")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--tiny", action="store_true", help="check the benchmark, on a tiny model")
    options = parser.parse_args()
    if options.rounds < 1 or options.threads < 1:
        parser.error("--rounds and --threads must be at least 1")
    model = replace(BERT, tiny=options.tiny)
    [ids] = full_rows(model, 1, 128).ids
    turns = measure([*map(str, (model.source, options.threads, *ids))], options.rounds)

    what = "A tiny model" if options.tiny else model.name
    version = thaw("--version").output.strip()
    print(f"{what} at 1 x 128 in fp32; {version} with {options.threads} threads on {processor()}.")
    print(f"Medians of {options.rounds} rounds, with the lowest and the highest.")
    print("The last two columns leave out the time that thaw counts as computing, and its noise.")
    heading = ["from", "a call, ms", "over C's", "not computing, ms", "added to C's call, %"]
    print_table(heading, [row(name, own, turns["C"]) for name, own in turns.items()])


if __name__ == "__main__":
    main()
