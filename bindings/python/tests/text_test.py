import json
import pickle
import warnings

import numpy as np
import pytest
import support
from common import CLASSIFIER, FIXTURES, SENTENCE, TAGGER, VOCAB, assert_agrees
from fixtures_test import as_json

import thaw

AWKWARD = ["😀\0é 𠮷 Anna lives\0 in 😀 Paris", "", "中 café Anna", "\0"]


def command_says(verb, model, texts, *options):
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    done = support.thaw(verb, model, "--json", "--data", "-", *options, stdin=lines)
    return support.json_lines(done.stdout)


def test_a_lone_str_is_one_text(tagger):
    found = tagger.predict(SENTENCE)
    assert isinstance(found, thaw.Prediction) and found.entities
    assert tagger.predict([SENTENCE]) == [found]


@pytest.mark.parametrize("holder", [tuple, iter, np.array, lambda texts: np.array(texts, object)])
def test_any_iterable_of_texts(tagger, holder):
    texts = [SENTENCE, "the dog"]
    assert tagger.predict(holder(texts)) == [tagger.predict(text) for text in texts]
    assert tagger.predict([]) == []


@pytest.mark.parametrize("wrong", [b"Anna", 3, None, [b"Anna"], [None], [("a", "b", "c")], [3]])
def test_what_is_no_text_is_refused(tagger, wrong):
    with pytest.raises(TypeError):
        tagger.predict(wrong)


def test_offsets_are_code_points(tagger):
    found = tagger.predict(AWKWARD)
    assert found[0].entities[-1].start > 5
    assert_agrees([as_json(one) for one in found], command_says("predict", TAGGER, AWKWARD))


def test_tokens_are_the_commands():
    tokenizer = thaw.Tokenizer.load(VOCAB)
    for text, want in zip(AWKWARD, command_says("tokenize", VOCAB, AWKWARD), strict=True):
        got = tokenizer.tokenize(text)
        assert (got.tokens, got.ids) == (want["tokens"], want["ids"])
        assert got.offsets == [tuple(pair) for pair in want["offsets"]]


def test_offsets_in_a_pair_are_its_own():
    got = thaw.Tokenizer.load(TAGGER).tokenize("😀 in", "é in")
    assert got.segments == [0, 0, 0, 0, 1, 1, 1]
    assert got.offsets == [(0, 0), (0, 1), (2, 4), (0, 0), (0, 1), (2, 4), (0, 0)]


def test_an_answer_is_a_span_of_the_context():
    model = thaw.Model.load(FIXTURES / "hf/answerer")
    context = "\0\ufffd " + SENTENCE
    plain, moved = (model.predict("😀 who", pair=text).answer for text in (SENTENCE, context))
    assert moved.text == plain.text == context[moved.start : moved.end] != ""
    assert moved.start == plain.start + 3
    assert model.predict("who", pair="").answer == thaw.Answer("", 0, 0, 0.0)


def test_lone_surrogates_keep_their_places(tagger):
    text = "\ud83d\ude00 \udc80" + SENTENCE
    moved, plain = tagger.predict(text).entities, tagger.predict(SENTENCE).entities
    assert [(e.text, e.start - 4) for e in moved] == [(e.text, e.start) for e in plain]


def test_a_vector_for_each_token():
    path, text = FIXTURES / "hf/embedder", AWKWARD[2]
    [want] = command_says("predict", path, [text], "--pooling", "none")
    tokens = thaw.Model.load(path, pooling="none").predict(text).token_embeddings
    assert [[one.start, one.end] for one in tokens] == want["offsets"]
    assert [one.token for one in tokens] == want["tokens"]
    assert_agrees([one.vector.tolist() for one in tokens], want["embeddings"])


@pytest.mark.parametrize("name", ["tagger", "classifier", "masked", "embedder"])
def test_results_are_plain_values(name):
    with thaw.Model.load(FIXTURES / "hf" / name) as model:
        found, other = model.predict(["Anna lives in [MASK]", "[MASK] dog"])
        assert model.memory().results == 0
    assert pickle.loads(pickle.dumps(found)) == found != other


def test_results_print_readably(tagger):
    entity = thaw.Entity("Anna", "PER", 0, 4, 0.987654321)
    assert repr(entity) == "Entity(text='Anna', label='PER', start=0, end=4, score=0.9877)"
    found = tagger.predict(SENTENCE)
    assert repr(found) == f"Prediction(entities={found.entities!r})"
    with pytest.raises(AttributeError, match="tag prediction has entities, not label"):
        _ = found.label


def test_a_notice_is_a_warning_at_the_callers_line():
    model = thaw.Model.load(CLASSIFIER, max_tokens=5)
    with pytest.warns(thaw.Notice, match="cut") as heard:
        found = model.predict("in " * 10)
    assert heard[0].filename == __file__
    assert (found.tokens_read, found.tokens_cut) == (5, 7)
    warnings.simplefilter("error", thaw.Notice)
    with pytest.raises(thaw.Notice):
        model.predict("in " * 10)


def test_a_callback_takes_the_notices_instead():
    warnings.simplefilter("error", thaw.Notice)
    heard = []
    thaw.Model.load(CLASSIFIER, max_tokens=5, notice=heard.append).predict("in " * 10)
    assert "cut" in heard[-1]
