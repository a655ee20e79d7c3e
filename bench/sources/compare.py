"""Measures BERT-base from three kinds of file, beside ONNX Runtime, and prints Markdown."""

import argparse
import os
import statistics
from importlib.metadata import version
from pathlib import Path

from reference import ner_graph
from reference.cache import download

from commands import thaw
from machine import processor
from sources.engines import Engine, Figures, OnnxRuntime, Thaw, onnx_export, saved_model_export
from sources.workload import GRAPH_INPUTS, HUB_INPUTS, Workload, one_full_row
from tables import print_table, spread
from turns import in_turns

Results = dict[str, list[Figures]]
SHORT_TURN = 3


def make_engines(graph: Path) -> tuple[list[Thaw], list[Engine]]:
    """thaw on the same weights from three sources, and its peers.

    No one setup of ONNX Runtime is best at both starting and running, so each is measured.
    """
    source = download(ner_graph.MODEL)
    onnx = onnx_export(source)
    text_args = ("--vocab", graph / "vocab.txt", "--labels", graph / "labels.txt", "--casing=keep")
    return [
        Thaw("thaw, frozen graph", graph / "ner.pb", GRAPH_INPUTS, text_args),
        Thaw("thaw, Hugging Face folder", source, HUB_INPUTS),
        Thaw("thaw, SavedModel", saved_model_export(source), HUB_INPUTS, text_args),
    ], [
        OnnxRuntime("ONNX Runtime, one file", onnx / "whole.onnx", HUB_INPUTS),
        OnnxRuntime("ONNX Runtime, mapped weights", onnx / "mapped.onnx", HUB_INPUTS),
        OnnxRuntime("ONNX Runtime, mapped, not packed", onnx / "mapped.onnx", HUB_INPUTS, False),
    ]


def take_turns(engines: list[Engine], work: Workload, options: argparse.Namespace) -> Results:
    """A round that is not counted fills the page cache."""
    for engine in engines:
        engine.take_turn(work, options.threads, 1)
    results: Results = {engine.name: [] for engine in engines}
    for _, engine in in_turns(engines, options.rounds):
        results[engine.name].append(engine.take_turn(work, options.threads, options.runs))
    return results


def print_figures(results: Results) -> None:
    rows = [
        [
            name,
            spread([turn.peak_mb for turn in turns], 0),
            spread([turn.first_ms for turn in turns], 0),
            spread([turn.warm_ms for turn in turns], 1),
        ]
        for name, turns in results.items()
    ]
    print_table(["engine", "peak memory, MB", "first answer, ms", "warm run, ms"], rows)


def print_ratios(results: Results, subject: Thaw, weights: Path, others: list[Engine]) -> None:
    """A ratio is taken within each round, so that the machine's drift cancels."""
    ours, file_mb = results[subject.name], weights.stat().st_size / 1e6
    peaks = [turn.peak_mb / file_mb for turn in ours]
    rows = [["peak memory", f"the file's {file_mb:.0f} MB", spread(peaks, 2)]]
    for what, field in (("first answer", "first_ms"), ("warm run", "warm_ms")):
        for other in others:
            pairs = zip(ours, results[other.name], strict=True)
            ratios = [getattr(a, field) / getattr(b, field) for a, b in pairs]
            rows.append([what, other.name, spread(ratios, 2)])
    print_table([subject.name, "over", "ratio; lower is better"], rows)


def print_sources(
    base: Thaw, others: list[Thaw], work: Workload, options: argparse.Namespace
) -> None:
    """A few per cent between two sources drowns in the noise of long turns. Short ones, each
    between two of the base, resolve it."""
    ratios: dict[str, list[float]] = {other.name: [] for other in others}
    before = base.warm_ms(work, options.threads, SHORT_TURN)
    for _ in range(options.short_rounds):
        for other in others:
            own = other.warm_ms(work, options.threads, SHORT_TURN)
            after = base.warm_ms(work, options.threads, SHORT_TURN)
            ratios[other.name].append(own / statistics.mean([before, after]))
            before = after
    rows = [[name, spread(values, 2)] for name, values in ratios.items()]
    print_table([f"warm run, in {options.short_rounds} short turns", f"over {base.name}"], rows)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run sources", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns for each engine; at least 5")
    parser.add_argument("--runs", type=int, default=20, help="warm runs in each turn")
    parser.add_argument("--short-rounds", type=int, default=25, help="short turns for each source")
    parser.add_argument("--sources-only", action="store_true", help="take only those")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if options.rounds < 5 or min(options.runs, options.short_rounds, options.threads) < 1:
        parser.error("--rounds must be at least 5, and the other numbers at least 1")
    return options


def main() -> None:
    options = parse_options()
    thaw_version = thaw("--version").output.strip()
    graph = ner_graph.ner_graph()
    work = one_full_row(graph)
    (frozen, folder, saved), peers = make_engines(graph)
    print_sources(folder, [frozen, saved], work, options)
    if options.sources_only:
        return
    results = take_turns([frozen, folder, saved, *peers], work, options)

    batch, tokens = work.shape
    print(f"\nBERT-base ({ner_graph.MODEL}) in fp32 at {batch} x {tokens}.")
    print(f"{options.threads} threads on {processor()}.")
    print(f"{thaw_version} on its {frozen.kernels()} kernels; ", end="")
    print(f"ONNX Runtime {version('onnxruntime')}, fused by its transformer optimizer.")
    print(f"Medians of {options.rounds} rounds, with the lowest and the highest.")
    print_figures(results)
    print_ratios(results, frozen, frozen.model, [folder, *peers])
    print_ratios(results, saved, saved.model / "variables/variables.data-00000-of-00001", [folder])


if __name__ == "__main__":
    main()
