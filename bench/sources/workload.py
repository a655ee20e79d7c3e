"""The work that every engine is given, and TensorFlow's answer to it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from reference import ner_graph, tf1
from reference.cache import cached
from tokenizers import BertWordPieceTokenizer

SENTENCE = (
    "Anna left Paris on Monday and took the train to Berlin , where Peter works for Siemens ."
)
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Workload:
    text: str
    ids: list[list[int]]
    logits: list[list[list[float]]]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ids), len(self.ids[0])

    def check(self, engine: str, logits: object) -> None:
        """A wrong answer's speed is of no interest."""
        np.testing.assert_allclose(
            np.array(logits), self.logits, rtol=0, atol=TOLERANCE, strict=True, err_msg=engine
        )


def inputs(ids: list[list[int]], names: tuple[str, str, str]) -> dict[str, list[list[int]]]:
    """The ids, a mask of ones and segments of zeros, under an engine's names for them."""
    ones, zeros = np.ones_like(ids).tolist(), np.zeros_like(ids).tolist()
    return dict(zip(names, (ids, ones, zeros), strict=True))


GRAPH_INPUTS = ("input_ids", "input_mask", "segment_ids")
HUB_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


def one_full_row(graph: Path) -> Workload:
    """A text that exactly fills the graph."""
    tokenizer = BertWordPieceTokenizer(str(graph / "vocab.txt"), lowercase=False)
    long_text = " ".join([SENTENCE] * ner_graph.TOKENS)
    _, end = tokenizer.encode(long_text).offsets[ner_graph.TOKENS - 2]
    text = long_text[:end]
    ids = [tokenizer.encode(text).ids]

    def record(folder: Path) -> None:
        [run] = tf1.run(graph / "ner.pb", [inputs(ids, GRAPH_INPUTS)], ["logits"])
        (folder / "logits.json").write_text(json.dumps(run["outputs"]["logits"]))

    folder = cached("bench/answer", record, [Path(__file__), *tf1.SOURCES], graph.name)
    return Workload(text, ids, json.loads((folder / "logits.json").read_text()))
