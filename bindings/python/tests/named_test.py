"""Models by their names in a repository."""

import os

import pytest
import support
from common import CLASSIFIER, FIXTURES, SENTENCE, TAGGER

import thaw


@pytest.fixture(autouse=True)
def reader(own_world):
    support.thaw("models", "add", "reader@9", CLASSIFIER)
    support.thaw("models", "add", "reader", TAGGER)


@pytest.mark.parametrize(("name", "source"), [("reader", TAGGER), ("reader@9", CLASSIFIER)])
def test_a_name_is_the_highest_version_or_the_one_given(name, source):
    assert thaw.Model.load(name).predict(SENTENCE) == thaw.Model.load(source).predict(SENTENCE)


def test_another_repository_may_be_named(monkeypatch, tmp_path):
    support.thaw("models", "add", "adam", FIXTURES / "checkpoints/sharded")
    folder = os.environ["THAW_MODELS"]
    monkeypatch.setenv("THAW_MODELS", str(tmp_path / "empty"))
    with pytest.raises(thaw.NotFoundError, match="no model named reader"):
        thaw.Model.load("reader")
    tokens = thaw.Tokenizer.load("reader@10", repository=folder).tokenize(SENTENCE)
    assert tokens == thaw.Tokenizer.load(TAGGER).tokenize(SENTENCE)
    thaw.strip("adam", tmp_path / "small", repository=folder)
    assert (tmp_path / "small.index").is_file()
