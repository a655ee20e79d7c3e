"""The README's chart: a panel for each precision, and in it a bar for each work."""

from collections.abc import Iterator
from html import escape
from statistics import median

from report import TITLES
from results import PRECISIONS, Cell

# Middle tones on no background, which read on a light page and on a dark one.
INK, BAR = "#768390", "#3b8eea"
LEFT, TOP, PANEL, LONGEST_BAR, ROW, THICKNESS = 180, 56, 180, 120, 24, 14


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style and " " + style}>{escape(content)}</text>'


def speedup(cell: Cell) -> float:
    return median(cell.speedups(cell.fastest_peer))


def stands_in(cell: Cell) -> bool:
    return cell.fastest_peer.arithmetic != cell.precision


def panel(cells: list[Cell], works: list[str], left: int, unit: float) -> Iterator[str]:
    yield text(left, TOP - 10, cells[0].precision, 'font-weight="600"')
    for cell in cells:
        top, width = TOP + ROW * works.index(cell.work), speedup(cell) * unit
        yield f'<rect x="{left}" y="{top}" width="{width:.1f}" height="{THICKNESS}" fill="{BAR}"/>'
        label = f"{speedup(cell):.2f}×{'*' if stands_in(cell) else ''}"
        yield text(left + max(width, unit) + 6, top + 11, label)
    line = f"M{left + unit:.1f} {TOP - 5}v{ROW * len(works)}"
    yield f'<path d="{line}" stroke="{INK}" stroke-width="1.5" stroke-dasharray="3 2"/>'


def draw(cells: list[Cell]) -> str:
    works = list(dict.fromkeys(cell.work for cell in cells))
    columns = [[cell for cell in cells if cell.precision == one] for one in PRECISIONS]
    unit = LONGEST_BAR / max(1, *map(speedup, cells))
    title = "thaw's speed over that of the fastest other engine (the dashed line)"
    notes = ["Others: ONNX Runtime, OpenVINO and PyTorch; for training, PyTorch."]
    if any(map(stands_in, cells)):
        notes.append("* Against fp32 arithmetic, since this processor cannot multiply bf16.")

    marks = [text(0, 16, title, 'font-size="14" font-weight="600"')]
    for number, work in enumerate(works):
        marks.append(text(LEFT - 12, TOP + ROW * number + 11, TITLES[work], 'text-anchor="end"'))
    for number, column in enumerate(filter(None, columns)):
        marks += panel(column, works, LEFT + PANEL * number, unit)
    bottom = TOP + ROW * len(works)
    marks += [
        text(0, bottom + 16 * (1 + n), note, 'font-size="11"') for n, note in enumerate(notes)
    ]

    width, height = LEFT + PANEL * len(PRECISIONS), bottom + 16 * len(notes) + 6
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-family="system-ui, sans-serif" '
        f'font-size="12" fill="{INK}">'
    )
    return "\n".join([opening, f"<title>{escape(title)}</title>", *marks, "</svg>\n"])
