"""The results as Markdown, each figure beside its target."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

import targets
from inference import AVX2_WORK
from results import Cell, Entry, Results
from tables import print_table, spread
from turns import ratios
from workers.protocol import ONNX_RUNTIME

INFERENCE = {
    "1x128": "BERT-base, 1 x 128",
    "8x128": "BERT-base, 8 x 128",
    "1x16": "BERT-base, 1 x 16",
    "1x512": "BERT-base, 1 x 512",
    "label": "DistilBERT, text to label",
    "embed": "MiniLM, text to embedding",
}
TITLES = {**INFERENCE, "train": "AdamW step, 16 x 128"}

Row = list[str]


def at_least(values: list[float], target: float) -> Row:
    return [spread(values, 2), f"{target:g}", "met" if median(values) >= target else "missed"]


def at_most(values: list[float], target: float, digits: int) -> Row:
    verdict = "met" if median(values) <= target else "missed"
    return [spread(values, digits), f"at most {target:g}", verdict]


def milliseconds(entry: Entry) -> str:
    return spread(entry.ms, 1 if entry.ms and median(entry.ms) < 100 else 0)


def remarks(entry: Entry) -> str:
    if entry.left_out:
        return f"left out: {entry.left_out}"
    return ", ".join(
        f"{what} {figure:.1e}" if what == "largest difference" else f"{what} {figure:.4f}"
        for what, figure in entry.agreement.items()
    )


def speedup_rows(cell: Cell) -> Iterator[Row]:
    def row(peer: Entry, target: float) -> Row:
        unmeasured = [remarks(peer), f"{target:g}", "not measured"]
        figures = at_least(cell.speedups(peer), target) if peer.ms else unmeasured
        return [TITLES[cell.work], cell.precision, cell.name(peer), *figures]

    fastest = cell.fastest_peer if cell.peers else cell.entries[-1]
    yield row(fastest, targets.SPEEDUP[cell.work][cell.precision])
    if cell.precision == "int8" and cell.work in targets.INT8_OVER_ONNX_RUNTIME:
        [peer] = [entry for entry in cell.entries if entry.engine == ONNX_RUNTIME]
        yield row(peer, targets.INT8_OVER_ONNX_RUNTIME[cell.work])


def other_target_rows(results: Results) -> Iterator[Row]:
    for cell in results.cells(AVX2_WORK):
        for entry in cell.entries:
            if (entry.kernels, cell.precision) == ("avx2", "fp32"):
                what = f"share of the AVX2 ceiling, {TITLES[cell.work]}"
                yield [what, "fp32", *at_least(entry.share, targets.SHARE_OF_AVX2_CEILING)]
    for cell in results.cells("start"):
        figures = at_most(cell.thaw.peak_mb, targets.PEAK_MB[cell.precision], 0)
        yield ["peak MB, BERT-base, 1 x 128", cell.precision, *figures]
    for cell in results.cells("share"):
        slower = [min(pair) for pair in zip(*(entry.share for entry in cell.entries), strict=True)]
        figures = at_least(slower, targets.SHARE_OF_LONE_SPEED)
        yield ["share of its lone speed, the slower of two processes", cell.precision, *figures]
    for cell in results.cells("train"):
        if cell.peers:
            peer = cell.fastest_peer
            shares = ratios(cell.thaw.peak_mb, peer.peak_mb)
            figures = at_most(shares, targets.SHARE_OF_TRAINING_MEMORY, 2)
            yield [f"training memory over that of {cell.name(peer)}", cell.precision, *figures]
            shares = ratios(*([e.peak_mb[0] - e.imports_mb] for e in (cell.thaw, peer)))
            figures = at_most(shares, targets.SHARE_OF_TRAINING_MEMORY, 2)
            yield ["the same, without Python and imports", cell.precision, *figures]


def speed_rows(cells: list[Cell]) -> Iterator[Row]:
    for cell in cells:
        for entry in cell.entries:
            figures = milliseconds(entry), spread(entry.share, 2), remarks(entry)
            yield [TITLES[cell.work], cell.precision, cell.name(entry), entry.settings, *figures]


def memory_rows(cells: list[Cell]) -> Iterator[Row]:
    for cell in cells:
        for entry in cell.entries:
            imports = f"{entry.imports_mb:,.0f}" if entry.imports_mb else ""
            figures = milliseconds(entry), spread(entry.peak_mb, 0), imports, remarks(entry)
            yield [cell.precision, cell.name(entry), entry.settings, *figures]


def print_section(title: str, heading: str, rows: Iterator[Row]) -> None:
    if table := list(rows):
        print(f"\n## {title}")
        print_table(heading.split(" | "), table)


def print_contexts(cells: list[Cell]) -> None:
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.context].append(f"{cell.work} in {cell.precision}")
    for context, names in groups.items():
        print(f"For {', '.join(names)}: {context}" if len(groups) > 1 else context)
    if kernels := {cell.thaw.kernels for cell in cells} - {""}:
        print(f"thaw ran on its {' and '.join(sorted(kernels))} kernels.")
    print("A figure is the median of the rounds, with the lowest and the highest.")


def print_report(results: Results) -> None:
    contests = results.cells(*TITLES)
    print_contexts([*contests, *results.cells("start", "share")])
    if any(peer.arithmetic != cell.precision for cell in contests for peer in cell.peers):
        print("This processor cannot multiply bf16, so thaw's bf16 also meets the peers' fp32.")
    print_section(
        "Against the fastest peer",
        "work | precision | peer | thaw's speed over the peer's | target | result",
        (row for cell in contests for row in speedup_rows(cell)),
    )
    print_section(
        "The other targets",
        "what | precision | thaw | target | result",
        other_target_rows(results),
    )
    print_section(
        "Every engine",
        "work | precision | engine | settings | ms | share of the ceiling | against fp32",
        speed_rows(results.cells(*INFERENCE)),
    )
    print_section(
        "The first answer of BERT-base at 1 x 128",
        "precision | engine | settings | ms | peak MB | of which Python and imports | against fp32",
        memory_rows(results.cells("start")),
    )
    print_section(
        "An AdamW step of BERT-base at 16 x 128",
        "precision | engine | settings | ms | peak MB | of which Python and imports | losses",
        memory_rows(results.cells("train")),
    )
