"""What a model finds in texts. Offsets count code points, so they slice the caller's own str."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from thaw._options import Task
from thaw._reports import Readable, show
from thaw._texts import Offsets

if TYPE_CHECKING:
    from thaw._lib._native import Finding, Row, Text

T = TypeVar("T")


@dataclass(frozen=True, repr=False, slots=True)
class Entity(Readable):
    text: str
    label: str
    start: int
    end: int
    score: float


@dataclass(frozen=True, repr=False, slots=True)
class Answer(Readable):
    """A span of the context; empty, with a score of 0, if the context is."""

    text: str
    start: int
    end: int
    score: float


@dataclass(frozen=True, repr=False, slots=True)
class Candidate(Readable):
    token: str
    score: float


@dataclass(frozen=True, repr=False, slots=True)
class Mask(Readable):
    """One [MASK], with the best token for it first."""

    start: int
    end: int
    candidates: list[Candidate]


@dataclass(frozen=True, repr=False, slots=True)
class TokenEmbedding(Readable):
    token: str
    start: int
    end: int
    vector: NDArray[np.float32]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, TokenEmbedding)
            and (self.token, self.start, self.end) == (other.token, other.start, other.end)
            and np.array_equal(self.vector, other.vector)
        )


class _OfTask(Generic[T]):
    """An attribute that only the predictions of one task have."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, prediction: None, owner: type) -> _OfTask[T]: ...
    @overload
    def __get__(self, prediction: Prediction, owner: type) -> T: ...
    def __get__(self, prediction: Prediction | None, owner: type) -> Any:
        if prediction is None:
            return self
        if self.name not in prediction._found:
            has = ", ".join(prediction._found)
            raise AttributeError(f"this {prediction.task} prediction has {has}, not {self.name}")
        return prediction._found[self.name]


class Prediction:
    """What was found in one text. It has the attributes of its task, and no others:

    classify  label, score, scores (of every label, the best first)
    regress   value
    tag       entities
    answer    answer
    fill      masks
    embed     embedding; or with pooling="none", token_embeddings
    """

    __slots__ = ("task", "tokens_read", "tokens_cut", "_found")

    label = _OfTask[str]()
    score = _OfTask[float]()
    scores = _OfTask[dict[str, float]]()
    value = _OfTask[float]()
    entities = _OfTask[list[Entity]]()
    answer = _OfTask[Answer]()
    masks = _OfTask[list[Mask]]()
    embedding = _OfTask[NDArray[np.float32]]()
    token_embeddings = _OfTask[list[TokenEmbedding]]()

    def __init__(self, task: Task, found: dict[str, Any], read: int, cut: int) -> None:
        self.task: Task = task
        self.tokens_read = read
        self.tokens_cut = cut  # Left out, since the text is longer than the model takes.
        self._found = found

    def __repr__(self) -> str:
        shown = (f"{name}={show(value)}" for name, value in self._found.items() if name != "scores")
        return f"Prediction({', '.join(shown)})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Prediction) or self._found.keys() != other._found.keys():
            return False
        if "embedding" in self._found:
            return np.array_equal(self.embedding, other.embedding)
        return self._found == other._found


def _classes(findings: list[Finding]) -> dict[str, Any]:
    scores: dict[str, float] = {}
    for label, score, *_ in findings:
        scores.setdefault(label, score)  # A label that a model has twice keeps its better score.
    return {"label": findings[0][0], "score": findings[0][1], "scores": scores}


def _vector(data: bytearray | None) -> NDArray[np.float32]:
    return np.frombuffer(data or bytearray(), np.float32)


def _spans(task: Task, findings: list[Finding], text: str, encoded: bytes) -> dict[str, Any]:
    point = Offsets(encoded)
    spans = [(label, score, point(a), point(b), data) for label, score, a, b, data in findings]
    if task == "tag":
        return {"entities": [Entity(text[a:b], label, a, b, p) for label, p, a, b, _ in spans]}
    if task == "answer":
        _, score, start, end, _ = spans[0] if spans else ("", 0.0, 0, 0, None)
        return {"answer": Answer(text[start:end], start, end, score)}
    if task == "fill":
        by_place = groupby(spans, key=lambda span: span[2:4])
        masks = [Mask(a, b, [Candidate(*one[:2]) for one in some]) for (a, b), some in by_place]
        return {"masks": masks}
    tokens = [TokenEmbedding(token, a, b, _vector(data)) for token, _, a, b, data in spans]
    return {"token_embeddings": tokens}


def make_prediction(task: Task, row: Row, given: tuple[str, str | None], sent: Text) -> Prediction:
    findings, read, cut = row
    if task == "classify":
        found = _classes(findings)
    elif task == "regress":
        found = {"value": findings[0][1]}
    elif task == "embed" and not findings[0][0]:
        found = {"embedding": _vector(findings[0][4])}
    elif task == "answer":
        found = _spans(task, findings, given[1] or "", sent[1] or b"")
    else:
        found = _spans(task, findings, given[0], sent[0])
    return Prediction(task, found, read, cut)
