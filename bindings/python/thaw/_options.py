"""The keyword arguments that several functions share. None is the same as leaving one out."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from typing import Literal, Protocol, TypeAlias, TypedDict

from thaw._errors import ArgumentError
from thaw._reports import Stats, Step, TraceEvent

StrPath: TypeAlias = str | os.PathLike[str]
Task: TypeAlias = Literal["classify", "regress", "tag", "answer", "fill", "embed"]
Casing: TypeAlias = Literal["lower", "keep"]
Format: TypeAlias = Literal["thaw", "safetensors", "checkpoint", "saved-model"]
Loss: TypeAlias = Literal[
    "sparse_categorical_crossentropy",
    "categorical_crossentropy",
    "binary_crossentropy",
    "mean_squared_error",
    "mean_absolute_error",
]
OnNotice: TypeAlias = Callable[[str], object]
OnProgress: TypeAlias = Callable[[str, int, int], object]


class Cancel(Protocol):
    """Such as a threading.Event."""

    def is_set(self) -> bool: ...


class LoadOptions(TypedDict, total=False):
    """The command's shared options, and the callbacks."""

    base: StrPath | None
    vocab: StrPath | None
    casing: Casing | None
    labels: StrPath | None
    vocab_encoding: str | None
    labels_encoding: str | None
    task: Task | None
    ids_input: str | None
    mask_input: str | None
    segments_input: str | None
    signature: str | None
    tags: str | Iterable[str] | None
    outputs: str | Iterable[str] | None
    pooling: Literal["mean", "cls", "max", "none"] | None
    max_tokens: int | None
    weights: StrPath | None
    repository: StrPath | None
    precision: Literal["fp32", "bf16", "int8"] | None
    threads: int | None
    max_memory: int | str | None
    stats: bool | Callable[[Stats], object] | None
    trace: bool | Callable[[TraceEvent], object] | None
    notice: OnNotice | None
    progress: OnProgress | None
    cancel: Cancel | None


class CompileOptions(TypedDict, total=False):
    """How a model learns. 0 switches off `weight_decay`, `clip_norm` or `dropout`."""

    optimizer: Literal["sgd", "adam", "adamw"] | None
    loss: Loss | None
    learning_rate: float | None
    weight_decay: float | None
    clip_norm: float | None
    epsilon: float | None
    dropout: float | None
    task: Literal["classify", "regress", "tag"] | None
    head: str | None
    freeze: str | Iterable[str] | None
    precision: Literal["fp32", "bf16"] | None
    seed: int | None
    max_tokens: int | None
    threads: int | None


class FitOptions(TypedDict, total=False):
    """How one fit goes. `callback` hears of each step, and stops the fit by returning False."""

    epochs: int | None
    steps: int | None
    batch_size: int | None
    accumulate: int | None
    schedule: Literal["constant", "linear"] | None
    warmup_steps: int | None
    shuffle: bool | None
    eval: object  # What `fit` takes as one argument, or the tuple (x, y).
    eval_split: float | None
    checkpoint: StrPath | None
    checkpoint_seconds: float | None
    resume: bool | None
    logdir: StrPath | None
    callback: Callable[[Step], object] | None
    cancel: Cancel | None


def iconv_name(encoding: str | None) -> str | None:
    """Respells the few of Python's names that iconv lacks. The library skips any BOM."""
    if not isinstance(encoding, str):
        return encoding
    name = encoding.lower().replace("_", "-").removesuffix("-sig")
    return re.sub(r"(?<=latin)-|-(?=[bl]e$)", "", name)


def parse_size(size: int | str | None) -> int | None:
    """Reads a str as the command reads `--max-memory`."""
    if not isinstance(size, str):
        return size
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([KMGT])(I?))?B?", size.upper())
    if not found:
        raise ArgumentError(f"max_memory takes a size such as 500M, 1.5GB or 512MiB, not {size!r}")
    number, prefix, binary = found.groups()
    unit: int = (1024 if binary else 1000) ** " KMGT".index(prefix or " ")
    return round(float(number) * unit)
