"""What the benchmark and a worker say to each other, pickled over a pair of pipes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Run = Callable[[], Array]

THAW, ONNX_RUNTIME, OPENVINO, PYTORCH = "thaw", "ONNX Runtime", "OpenVINO", "PyTorch"
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 2e-5, 0.01, 0.1


@dataclass(frozen=True)
class Setup:
    """One way to run one model. A worker keeps it for life."""

    engine: str
    precision: str
    task: str  # A model's, or "train".
    source: Path  # The Hugging Face folder.
    threads: int
    file: Path | None = None  # The engine's own form of the model.
    remark: str = ""  # What sets it apart from the engine's other setups.
    streams: bool = False  # Give each thread batches of its own, rather than a part of each.
    static: bool = False  # Compile for each shape.
    widened: bool = False  # 16-bit weights, but fp32 arithmetic.
    isa: str = ""  # For THAW_ISA.


@dataclass(frozen=True)
class Job:
    """Rows of ids to run as one batch, or texts to batch. Training gets both, and classes."""

    ids: tuple[tuple[int, ...], ...] = ()
    texts: tuple[str, ...] = ()
    classes: tuple[int, ...] = ()
    batch_size: int = 8  # For the peers; thaw chooses its own.


@dataclass(frozen=True)
class Turn:
    """Asks for runs of the job until `seconds` have passed, and at least one."""

    job: Job
    seconds: float


@dataclass(frozen=True)
class Outcome:
    ms: list[float]  # Of each run.
    answer: Array  # Of the last run.
    ready_ms: float  # Loading and compiling in this turn, without the imports.
    peak_mb: float  # Of the process so far.
    imports_mb: float  # Its peak before it loaded the model.
    kernels: str  # thaw's kernel set.


class Declined(Exception):
    """The engine cannot do the job in this setup; the message is printed in the tables."""


class Engine(Protocol):
    def prepare(self, job: Job) -> Run:
        """Does what is not timed. A run gives hidden states, each label's probability, embeddings
        or a step's loss."""
