"""What was measured, kept as JSON, so that partial runs add up to one report."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

from turns import ratios
from workers.protocol import THAW

PRECISIONS = ("fp32", "bf16", "int8")


@dataclass
class Entry:
    """One engine's figures. The lists have one for each round."""

    engine: str
    arithmetic: str  # The precision that it stands for. In a bf16 cell, a peer's may be fp32.
    settings: str = ""
    ms: list[float] = field(default_factory=list)
    peak_mb: list[float] = field(default_factory=list)
    imports_mb: float = 0  # The part of the peak that is Python and its packages.
    share: list[float] = field(default_factory=list)  # Of the ceiling, or of its lone speed.
    agreement: dict[str, float] = field(default_factory=dict)
    kernels: str = ""
    left_out: str = ""  # Why it took no turns.


@dataclass
class Cell:
    """One work in one precision. Its entries took turns with each other; thaw's is the first."""

    work: str
    precision: str
    entries: list[Entry]
    context: str = ""  # The processor, the threads and the versions.

    @property
    def thaw(self) -> Entry:
        return self.entries[0]

    @property
    def peers(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.engine != THAW and entry.ms]

    @property
    def fastest_peer(self) -> Entry:
        return min(self.peers, key=lambda entry: median(entry.ms))

    def speedups(self, peer: Entry) -> list[float]:
        return ratios(peer.ms, self.thaw.ms)

    def name(self, entry: Entry) -> str:
        """Says so where a peer stands in with another precision."""
        same = entry.arithmetic == self.precision
        return entry.engine if same else f"{entry.engine} in {entry.arithmetic}"


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._cells: dict[tuple[str, str], Cell] = {}
        for saved in json.loads(path.read_text()) if path.exists() else []:
            cell = Cell(**{**saved, "entries": [Entry(**entry) for entry in saved["entries"]]})
            self._cells[cell.work, cell.precision] = cell

    def cells(self, *works: str) -> list[Cell]:
        keys = [(work, precision) for work in works for precision in PRECISIONS]
        return [self._cells[key] for key in keys if key in self._cells]

    def add(self, cell: Cell) -> None:
        """Replaces the earlier figures, and saves at once."""
        self._cells[cell.work, cell.precision] = cell
        self.path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self.path.with_suffix(".unfinished")
        unfinished.write_text(json.dumps([asdict(c) for c in self._cells.values()], indent=1))
        unfinished.replace(self.path)
