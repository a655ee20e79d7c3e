"""From a job to a peer's batches, and from its outputs to answers."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from workers.protocol import Array, Job, Run, Setup

# The ids, the mask and the segments. A model without segments ignores the last.
Batch = tuple[Array, Array, Array]
INPUTS = ("input_ids", "attention_mask", "token_type_ids")


@cache
def load_tokenizer(source: Path) -> Any:
    """The fast tokenizer without the wrapper of transformers. Every model here is uncased."""
    import tokenizers  # Only here, to keep it out of the peak memory of jobs without text.

    bert = tokenizers.BertWordPieceTokenizer(str(source / "vocab.txt"), lowercase=True)
    return tokenizers.Tokenizer.from_str(bert.to_str())


def pad(rows: list[list[int]]) -> Batch:
    ids, mask, segments = np.zeros((3, len(rows), max(map(len, rows))), np.int64)
    for number, row in enumerate(rows):
        ids[number, : len(row)] = row
        mask[number, : len(row)] = 1
    return ids, mask, segments


def whole_batch(job: Job) -> Batch:
    return pad([list(row) for row in job.ids])


def probabilities(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def embeddings(hidden: Array, mask: Array) -> Array:
    sums = (mask.astype(np.float32)[:, None, :] @ hidden)[:, 0]
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


class Batcher:
    """Drives a peer's `infer`. With streams, that is called from several threads at once."""

    def __init__(self, setup: Setup, infer: Callable[[Batch], Array]) -> None:
        self.setup, self.infer = setup, infer

    @cached_property
    def streams(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.setup.threads)

    def prepare(self, job: Job) -> Run:
        if not job.texts:
            batch = whole_batch(job)
            return lambda: self.infer(batch)
        tokenizer = load_tokenizer(self.setup.source)
        texts = list(job.texts)
        return lambda: self._answer_all(tokenizer.encode_batch_fast(texts), job.batch_size)

    def _answer_all(self, encodings: list[Any], size: int) -> Array:
        rows = [encoding.ids for encoding in encodings]
        # The longest first, so that the streams end together.
        order = sorted(range(len(rows)), key=lambda number: -len(rows[number]))
        groups = [[rows[n] for n in order[at : at + size]] for at in range(0, len(rows), size)]
        each = self.streams.map if self.setup.streams else map
        answers = np.concatenate(list(each(self._answer, groups)))
        return np.asarray(answers[np.argsort(order)])

    def _answer(self, rows: list[list[int]]) -> Array:
        batch = pad(rows)
        output = self.infer(batch)
        return probabilities(output) if self.setup.task == "label" else embeddings(output, batch[1])
