"""What thaw tells of a model and its work. The extension gives the fields in these orders."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray


def show(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, np.ndarray):
        return np.array2string(value, precision=4, separator=", ", threshold=6, edgeitems=2)
    return repr(value)


class Readable:
    """Prints a dataclass with short numbers, and without the fields that are None."""

    __slots__ = ()

    def __repr__(self: Any) -> str:
        values = ((one.name, getattr(self, one.name)) for one in fields(self) if one.repr)
        shown = (f"{name}={show(value)}" for name, value in values if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True)
class TensorSpec:
    """An unknown size is None, and so is a shape of unknown rank."""

    dtype: str
    shape: tuple[int | None, ...] | None


@dataclass(frozen=True)
class Memory:
    """The bytes that the library holds for a model and for whatever is trained from it."""

    graph: int
    weights: int
    buffers: int
    results: int

    @property
    def total(self) -> int:
        return self.graph + self.weights + self.buffers + self.results


@dataclass(frozen=True, repr=False)
class Stats(Readable):
    """Sums over a model's finished calls."""

    kernels: str
    precision: str
    threads: int
    compile_seconds: float
    load_seconds: float
    tokenize_seconds: float
    compute_seconds: float
    decode_seconds: float
    texts: int
    tokens: int
    memory: Memory


@dataclass(frozen=True, repr=False)
class TraceEvent(Readable):
    """One output of one op. `min` and `max` are of the finite elements."""

    name: str
    op: str
    dtype: str
    shape: tuple[int, ...]
    min: float
    max: float
    finite: bool
    seconds: float


@dataclass(frozen=True, repr=False)
class LabelScores(Readable):
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True, repr=False)
class Evaluation(Readable):
    """How well a model does. A figure that the task does not have is NaN.

    `confusion` has true labels down and predicted ones across, in `confusion_labels`' order.
    """

    examples: int
    loss: float = math.nan
    accuracy: float = math.nan
    f1: float = math.nan
    mean_absolute_error: float = math.nan
    correlation: float = math.nan
    labels: dict[str, LabelScores] = field(default_factory=dict)
    confusion_labels: tuple[str, ...] = ()
    confusion: NDArray[np.int64] = field(
        default_factory=lambda: np.zeros((0, 0), np.int64), compare=False
    )

    def __repr__(self) -> str:
        figures = vars(self).items()
        known = (f", {k}={show(v)}" for k, v in figures if isinstance(v, float) and v == v)
        return f"Evaluation(examples={self.examples}{''.join(known)})"


def parse_evaluation(text: str) -> Evaluation:
    found = json.loads(text)
    figures = ("loss", "accuracy", "f1", "mean_absolute_error", "correlation")
    table = found.get("confusion", {"labels": [], "counts": np.zeros((0, 0))})
    return Evaluation(
        found["examples"],
        labels={row.pop("label"): LabelScores(**row) for row in found.get("labels", [])},
        confusion_labels=tuple(table["labels"]),
        confusion=np.array(table["counts"], np.int64),
        **{name: float(found[name]) for name in figures if name in found},
    )


@dataclass(frozen=True, repr=False)
class Step(Readable):
    """One update of a fit. `step` and `epoch` count from 1, up to `steps` and `epochs`."""

    step: int
    steps: int
    epoch: int
    epochs: int
    ends_epoch: bool
    loss: float  # Before the update.
    epoch_loss: float  # The mean over the epoch so far.
    learning_rate: float
    gradient_norm: float  # Before clipping.
    examples: int
    tokens: int
    seconds: float
    evaluation: Evaluation | None  # At an epoch's end, given `eval` or `eval_split`.
