"""OpenAI's own client gets from `thaw serve` the embeddings of sentence-transformers."""

import json

import cases
import numpy as np
import openai
import pytest
from serving import Server
from texts import COUNT
from tokenizers import Tokenizer

KEY = "secret"
MAX_TOKENS = 256  # MiniLM's max_seq_length.


@pytest.fixture(scope="module")
def minilm():
    return cases.load("sentence-transformers/all-MiniLM-L6-v2")


@pytest.fixture(scope="module")
def client(minilm, tmp_path_factory):
    key = tmp_path_factory.mktemp("key") / "key"
    key.write_text(KEY)
    with Server(minilm.model, "--name", "minilm", "--api-key-file", key) as server:
        direct = openai.DefaultHttpxClient(trust_env=False)  # Through no proxy.
        with openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY, http_client=direct) as made:
            yield made


def recorded(case, rows):
    found = json.loads((case.answers / "predictions.json").read_text(encoding="utf-8"))[rows]
    return [one["row"]["text"] for one in found], [one["expect"]["embedding"] for one in found]


def worst_gap(reply, want):
    assert [one.index for one in reply.data] == list(range(len(want)))
    return np.abs(np.array([one.embedding for one in reply.data]) - want).max()


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}], ids=["base64", "float"])
def test_embeddings(client, minilm, options, record_property):
    texts, want = recorded(minilm, slice(COUNT))
    reply = client.embeddings.create(model="minilm", input=texts, **options)
    record_property("the openai client: embeddings", f"{worst_gap(reply, want):.1e}")
    assert worst_gap(reply, want) <= 1e-5

    tokenizer = Tokenizer.from_file(str(minilm.model / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokens = sum(len(tokenizer.encode(text).ids) for text in texts)
    assert (reply.usage.prompt_tokens, reply.usage.total_tokens) == (tokens, tokens)


def test_one_string(client, minilm):
    (text,), want = recorded(minilm, slice(1))
    reply = client.embeddings.create(model="minilm", input=text, dimensions=384)
    assert reply.model == "minilm"
    assert worst_gap(reply, want) <= 1e-5


def test_long_texts_are_cut_only_on_request(client, minilm):
    texts, want = recorded(minilm, slice(COUNT, None))
    with pytest.raises(openai.BadRequestError, match=f"the model takes {MAX_TOKENS}"):
        client.embeddings.create(model="minilm", input=texts)
    reply = client.embeddings.create(model="minilm", input=texts, extra_body={"truncate": True})
    assert worst_gap(reply, want) <= 1e-5
    assert [cut["tokens_read"] for cut in reply.cut] == [MAX_TOKENS] * len(texts)


def test_the_list_of_models(client):
    assert [(model.id, model.object) for model in client.models.list()] == [("minilm", "model")]


def test_refusals(client):
    with pytest.raises(openai.NotFoundError) as caught:
        client.embeddings.create(model="text-embedding-3-small", input="A text.")
    assert (caught.value.type, caught.value.code) == ("invalid_request_error", "model_not_found")
    with pytest.raises(openai.AuthenticationError) as caught:
        client.with_options(api_key="wrong").embeddings.create(model="minilm", input="A text.")
    assert caught.value.code == "invalid_api_key"
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
