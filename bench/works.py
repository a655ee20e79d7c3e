"""The work that every engine is given, and how its answers are judged."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from reference.cache import cached, versions

from models import BERT, DISTILBERT, MINILM, Model, reviews
from worker import Worker
from workers.batches import load_tokenizer
from workers.protocol import PYTORCH, Array, Job, Setup

FP32_TOLERANCE = 1e-3
# Far below what a user would accept. It only tells the same model from something else.
LEAST_COSINE = 0.8

# Texts are dealt in blocks of like length, which every batch size divides. So a part is padded
# exactly as it is within the whole, sorted file.
BLOCK, PARTS = 32, 5
BATCH_SIZES = (4, 8, 16, 32)


@dataclass(frozen=True)
class Part:
    job: Job
    rows: list[int]  # Where its answers lie in the whole's.
    scale: float = 1  # From its time to the whole's.


class Work(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def model(self) -> Model: ...
    @property
    def whole(self) -> Part: ...
    @property
    def sample(self) -> Part:
        """What a peer's settings are chosen on."""

    def part(self, round_number: int) -> Part: ...


def full_rows(model: Model, batch: int, tokens: int) -> Job:
    """Runs of real sentences, each cut to exactly `tokens` tokens."""
    tokenizer, sentences = load_tokenizer(model.source), reviews()
    texts = []
    for row in range(batch):
        text = " ".join(sentences[row::batch])
        _, end = tokenizer.encode(text).offsets[tokens - 2]
        texts.append(text[:end])
    ids = tuple(tuple(encoding.ids) for encoding in tokenizer.encode_batch(texts))
    assert all(len(row) == tokens for row in ids)
    return Job(ids, tuple(texts))


@dataclass(frozen=True)
class Shape:
    """The whole last hidden state of one batch with no padding."""

    model: Model
    batch: int
    tokens: int

    @property
    def name(self) -> str:
        return f"{self.batch}x{self.tokens}"

    @cached_property
    def whole(self) -> Part:
        ids = full_rows(self.model, self.batch, self.tokens).ids
        return Part(Job(ids), list(range(self.batch)))

    @property
    def sample(self) -> Part:
        return self.whole

    def part(self, round_number: int) -> Part:
        return self.whole

    @cached_property
    def operations(self) -> int:
        """Those of the matrix products; a multiply-add counts two."""
        config = json.loads((self.model.source / "config.json").read_text())
        width, inner = config["hidden_size"], config["intermediate_size"]
        for_a_token = 4 * width * width + 2 * width * inner + 2 * self.tokens * width
        return int(2 * for_a_token * config["num_hidden_layers"] * self.batch * self.tokens)


@dataclass(frozen=True)
class Texts:
    """From sentences to answers. A round takes a fifth of the file, to keep turns short."""

    model: Model

    @property
    def name(self) -> str:
        return self.model.task

    @cached_property
    def _texts(self) -> list[str]:
        return reviews()[: BLOCK * PARTS if self.model.tiny else None]

    @cached_property
    def whole(self) -> Part:
        return self._join(self._blocks)

    @cached_property
    def sample(self) -> Part:
        quarter = len(self._blocks) // 4
        return self._join([self._blocks[quarter], self._blocks[3 * quarter]])

    def part(self, round_number: int) -> Part:
        return self._join(self._blocks[round_number % PARTS :: PARTS])

    @cached_property
    def _lengths(self) -> list[int]:
        return [len(row) for row in load_tokenizer(self.model.source).encode_batch(self._texts)]

    @cached_property
    def _blocks(self) -> list[list[int]]:
        order = sorted(range(len(self._texts)), key=lambda row: -self._lengths[row])
        return [order[start : start + BLOCK] for start in range(0, len(order), BLOCK)]

    def _join(self, blocks: list[list[int]]) -> Part:
        rows = sorted(row for block in blocks for row in block)
        scale = sum(self._lengths) / sum(self._lengths[row] for row in rows)
        return Part(Job(texts=tuple(self._texts[row] for row in rows)), rows, scale)


def all_works(tiny: bool) -> list[Work]:
    bert, *others = (replace(model, tiny=tiny) for model in (BERT, DISTILBERT, MINILM))
    sizes = [(1, 128), (8, 128), (1, 16), (1, 512)]
    return [*(Shape(bert, *size) for size in sizes), *map(Texts, others)]


class WrongAnswer(Exception):
    pass


class Judge:
    """Holds answers against those of transformers in fp32: a wrong one's speed is worthless."""

    def __init__(self, work: Work, threads: int) -> None:
        model, job = work.model, work.whole.job

        def record(folder: Path) -> None:
            with Worker(Setup(PYTORCH, "fp32", model.task, model.source, threads)) as worker:
                np.save(folder / "answer.npy", worker.take(job).answer)

        facts = [model.source.name, job.ids, job.texts, versions("torch", "transformers")]
        folder = cached(f"{model.cache_name}/answer-{work.name}", record, [], facts)
        self.work, self.reference = work, np.load(folder / "answer.npy")

    def check(self, answer: Array, part: Part, precision: str) -> dict[str, float]:
        """Returns how well they agree."""
        wanted = self.reference[part.rows]
        if answer.shape != wanted.shape:
            raise WrongAnswer(f"its answer has the shape {answer.shape}, not {wanted.shape}")
        lengths = np.linalg.norm(answer, axis=-1) * np.linalg.norm(wanted, axis=-1)
        cosine = float(((answer * wanted).sum(axis=-1) / lengths).mean())
        difference = float(np.abs(answer - wanted).max())
        if not (difference <= FP32_TOLERANCE if precision == "fp32" else cosine >= LEAST_COSINE):
            raise WrongAnswer(f"its answers are off by {difference:.2g}, at cosine {cosine:.3f}")
        if precision == "fp32":
            return {"largest difference": difference}
        if self.work.model.task == "label":
            return {"same labels": float((answer.argmax(1) == wanted.argmax(1)).mean())}
        return {"mean cosine": cosine}
