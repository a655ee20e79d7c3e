"""Measures thaw beside ONNX Runtime, OpenVINO and PyTorch; prints Markdown and draws a chart.

commands:
  all        inference, and then train; the default
  inference  BERT-base at four sizes; text to label and to embedding; the first answer with its
             peak memory (start); two processes on the same cores (share)
  train      an AdamW step of BERT-base at 16 x 128
  prepare    only converts the models and records the reference's answers, which are cached
  report     only prints and draws what earlier runs measured
  sources    one model as a frozen graph, a SavedModel and a folder; has a --help of its own
  strip      stripping a checkpoint; likewise
  serve      the server under wrk, beside `thaw predict`; likewise
  bindings   what Java and Python add to a call; likewise
  scaling    CPU time and memory at a usual size and at ten times that; likewise

A run replaces the saved figures that it measures again, and reports on all.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from reference.cache import versions

import chart
import inference
import machine
import report
import setups
import sharing
import startup
import targets
import training
from commands import thaw
from results import PRECISIONS, Cell, Results
from turns import announce
from worker import Workers
from works import Judge, Work, WrongAnswer, all_works

FEWEST_ROUNDS = 5
COMMANDS = ["all", "inference", "train", "prepare", "report"]
WORKS = [*report.INFERENCE, "start", "share"]
CHART = Path(__file__).parent.parent / "docs/images/speed.svg"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("command", nargs="?", choices=COMMANDS, metavar="COMMAND")
    add("--work", nargs="+", choices=WORKS, metavar="NAME", help=f"only of {', '.join(WORKS)}")
    add("--precision", nargs="+", choices=PRECISIONS, default=PRECISIONS, help="only these")
    add("--rounds", type=int, default=FEWEST_ROUNDS, help=f"at least {FEWEST_ROUNDS}")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for every engine")
    add("--results", type=Path, help="the JSON file of figures; by default in the cache")
    add("--chart", type=Path, help="the SVG file; by default docs/images/speed.svg")
    add("--tiny", action="store_true", help="check the benchmark itself, on tiny random models")
    options = parser.parse_args()
    if options.rounds < FEWEST_ROUNDS or options.threads < 1:
        parser.error(f"--rounds must be at least {FEWEST_ROUNDS}, and --threads at least 1")
    options.command = options.command or ("inference" if options.work else "all")
    options.work = options.work or WORKS
    options.precision = [one for one in PRECISIONS if one in options.precision]
    saved = Path(os.environ["THAW_TEST_CACHE"], "bench", "tiny" if options.tiny else "results")
    options.results = options.results or saved.with_suffix(".json")
    options.chart = options.chart or (saved.with_suffix(".svg") if options.tiny else CHART)
    return options


def context(options: argparse.Namespace) -> str:
    packages = versions("onnxruntime", "openvino", "nncf", "torch", "transformers")
    software = [thaw("--version").output.strip(), *map(" ".join, packages.items())]
    models = "Tiny random models, not those named. " if options.tiny else ""
    return f"{models}{options.threads} threads on {machine.processor()}; {', '.join(software)}."


def prepare(works: list[Work], threads: int) -> None:
    for work in works:
        setups.of_peers(work.model, "fp32", threads)
        Judge(work, threads)


def measure_inference(works: list[Work], options: argparse.Namespace) -> Iterator[Cell]:
    rounds, threads = options.rounds, options.threads
    chosen = [work for work in works if work.name in options.work]
    for _, of_one_model in groupby(chosen, key=lambda work: work.model):
        with closing(Workers()) as workers:
            for work in of_one_model:
                yield from inference.measure(work, options.precision, rounds, threads, workers)
    for name, measure in (("start", startup.measure), ("share", sharing.measure)):
        for precision in options.precision if name in options.work else []:
            announce(f"{name}: {rounds} rounds in {precision}")
            yield measure(works[0], precision, rounds, threads)


def measure(options: argparse.Namespace) -> Iterator[Cell]:
    works = all_works(options.tiny)
    if options.command in ("all", "inference"):
        yield from measure_inference(works, options)
    trainable = [one for one in options.precision if one in targets.SPEEDUP["train"]]
    if options.command in ("all", "train") and trainable:
        yield from training.measure(works[0].model, trainable, options.rounds, options.threads)


def main() -> None:
    options = parse_options()
    if options.command == "prepare":
        prepare([w for w in all_works(options.tiny) if w.name in options.work], options.threads)
        return
    results = Results(options.results)
    try:
        for cell in measure(options):
            cell.context = context(options)
            results.add(cell)
    except WrongAnswer as error:
        sys.exit(f"bench: stopped by a wrong answer: {error}")
    if not results.path.exists():
        sys.exit(f"bench: nothing has been measured into {results.path}")
    report.print_report(results)
    announce(f"the figures are in {results.path}")
    if contests := [cell for cell in results.cells(*report.TITLES) if cell.peers]:
        options.chart.parent.mkdir(parents=True, exist_ok=True)
        options.chart.write_text(chart.draw(contests), encoding="utf-8")
        announce(f"the chart is in {options.chart}")


if __name__ == "__main__":
    main()
