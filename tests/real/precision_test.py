"""In bf16 and int8, real models answer nearly as they do in fp32."""

import json
import re
from functools import cache

import numpy as np
import pytest
from reference.cache import download
from support import json_lines, thaw
from texts import read_data, reviews

CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TAGGER = "dslim/bert-base-NER"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

MOST_POINTS = 0.5
LEAST_SAME_TAGS = 0.995
LEAST_COSINE = {"bf16": 0.999, "int8": 0.995}

pytestmark = pytest.mark.parametrize("precision", ["bf16", "int8"])


@pytest.fixture(scope="module")
def predict(tmp_path_factory):
    """Gives the answers in fp32, which are computed once, and those in the precision."""
    data = tmp_path_factory.mktemp("precision") / "rows.jsonl"

    @cache
    def run(model, texts, precision):
        data.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        options = ("--precision", precision, "--json", "--data", data)
        answers = json_lines(thaw("predict", download(model), *options, timeout=1800).stdout)
        assert len(answers) == len(texts)
        return answers

    def both(model, texts, precision):
        exact, rounded = (run(model, tuple(texts), one) for one in ("fp32", precision))
        assert rounded != exact, f"--precision {precision} had no effect"
        return exact, rounded

    return both


def sentences():
    """WNUT's, each as a list of words."""
    blocks = re.split(r"\n\s*\n", read_data("wnut17/dev.conll").strip())
    return [[line.split("\t")[0] for line in block.split("\n")] for block in blocks]


def word_tags(words, entities):
    """A word has the tag of its first character."""
    start = 0
    for word in words:
        tags = [
            ("B-" if entity["start"] == start else "I-") + entity["label"]
            for entity in entities
            if entity["start"] <= start < entity["end"]
        ]
        yield tags[0] if tags else "O"
        start += len(word) + 1


def test_precision_keeps_accuracy(predict, precision, record_property):
    labels = [line.split("\t")[1] for line in read_data("sst2/dev.tsv").splitlines()[1:]]
    exact, rounded = (
        100 * np.mean([a["label"] == label for a, label in zip(answers, labels, strict=True)])
        for answers in predict(CLASSIFIER, reviews(), precision)
    )
    record_property(f"SST-2: accuracy in {precision}; {exact:.2f}% in fp32", f"{rounded:.2f}%")
    assert exact > 85, "the labels do not line up with the answers"
    assert abs(rounded - exact) <= MOST_POINTS


def test_precision_keeps_tags(predict, precision, record_property):
    posts = sentences()
    exact, rounded = (
        np.array(
            [
                tag
                for words, answer in zip(posts, answers, strict=True)
                for tag in word_tags(words, answer["entities"])
            ]
        )
        for answers in predict(TAGGER, [" ".join(words) for words in posts], precision)
    )
    same = np.mean(rounded == exact)
    record_property(f"WNUT: of {len(exact)} words, with fp32's tag in {precision}", f"{same:.2%}")
    assert np.mean(exact == "O") < LEAST_SAME_TAGS, "finding nothing at all would pass"
    assert same >= LEAST_SAME_TAGS


def test_precision_keeps_embeddings(predict, precision, record_property):
    exact, rounded = (
        np.array([answer["embedding"] for answer in answers])
        for answers in predict(EMBEDDER, reviews(), precision)
    )
    lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(rounded, axis=1)
    cosines = (exact * rounded).sum(axis=1) / lengths
    what = f"MiniLM: mean cosine of {precision} with fp32; the least is {cosines.min():.5f}"
    record_property(what, f"{cosines.mean():.5f}")
    assert cosines.mean() >= LEAST_COSINE[precision]
