"""`:analyze` and `/v1/embeddings`, against the answers of transformers."""

import base64
import json
import shutil
import struct
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from serving import Server
from support import FIXTURES, CommandTest, json_lines, thaw

NAMES = ["tagger", "classifier", "answerer", "masked", "embedder"]
LONG = "good " * 50  # 52 tokens, where the embedder takes 24 and the others 40.
server = None


def setUpModule():
    global server
    folder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(folder.cleanup)
    models = {f"{name}/1": f"hf/{name}" for name in NAMES}
    models |= {"two/1": "hf/embedder", "two/2": "hf/tagger"}
    models |= {"strings/1": "saved/vectorized", "tensors/1": "saved/tables"}
    for place, fixture in models.items():
        Path(folder.name, place).parent.mkdir(exist_ok=True)
        Path(folder.name, place).symlink_to(FIXTURES / fixture)
    server = Server(folder.name)
    unittest.addModuleCleanup(server.close)


def expected(name):
    cases = json.loads((FIXTURES / f"hf/{name}.expected.json").read_text("utf-8"))["predictions"]
    return [case["row"] for case in cases], [case["expect"] for case in cases]


def analyze(name, rows):
    return server.post(f"/v1/models/{name}:analyze", {"rows": rows})


class Analyze(CommandTest):
    def test_each_task_gives_the_answers_of_transformers_in_the_form_of_the_command(self):
        for name in NAMES:
            with self.subTest(name):
                rows, want = expected(name)
                got = analyze(name, rows).json
                self.assert_agrees(got, {"model": name, "version": 1, "results": want})
                data = self.write_rows("rows.jsonl", rows)
                printed = thaw("predict", FIXTURES / "hf" / name, "--json", "--data", data).stdout
                self.assertEqual(got["results"], json_lines(printed))

    def test_every_form_of_a_row(self):
        (row, *_), (want, *_) = expected("tagger")
        text = row["text"]
        rows = [text, {"id": 7, "Sentence": text}, {"tweet": text}, {**row, "text_pair": None}]
        self.assert_agrees(analyze("tagger", rows).json["results"], [want] * 4)
        (row, *_), (want, *_) = expected("answerer")
        question, context = row["question"], row["context"]
        rows = [[question, context], {"hypothesis": context, "premise": question}]
        self.assert_agrees(analyze("answerer", rows).json["results"], [want] * 2)

    def test_a_nul_does_not_end_a_text(self):
        with_nul, plain = analyze("embedder", ["good\0 film", "good film"]).json["results"]
        self.assertEqual(with_nul, plain)

    def test_no_rows_give_no_results(self):
        self.assertEqual(analyze("tagger", []).json["results"], [])

    def test_a_version_can_be_named(self):
        self.assertIn("entities", analyze("two", ["Anna"]).json["results"][0])
        got = analyze("two/versions/1", ["Anna"]).json
        self.assertEqual((got["version"], list(got["results"][0])), (1, ["embedding"]))

    def test_cut_rows_are_listed_and_windowed_ones_are_not(self):
        got = analyze("classifier", ["good", LONG, "good " * 38, [LONG, "bad"]]).json
        self.assertEqual(
            got["cut"],
            [
                {"index": 1, "tokens_read": 40, "tokens_cut": 12},
                {"index": 3, "tokens_read": 40, "tokens_cut": 14},
            ],
        )
        self.assertEqual(got["results"][1], got["results"][2])
        self.assertEqual(analyze("tagger", [LONG]).json["cut"], [])

    def test_requests_that_share_a_batch_get_their_own_results_and_cuts(self):
        requests = [["bad " * (n % 7)] * (n % 3) + ["good " * n] for n in range(48)]
        alone = [analyze("embedder", rows).json for rows in requests]
        with ThreadPoolExecutor(16) as pool:
            together = list(pool.map(lambda rows: analyze("embedder", rows).json, requests))
        self.assertEqual(together, alone)

    def test_a_graph_that_splits_its_text_itself(self):
        printed = thaw("predict", FIXTURES / "saved/vectorized", "good", "--json").stdout
        self.assert_agrees(
            analyze("strings", ["good"]).json, {"results": json_lines(printed), "cut": []}
        )

    def test_an_error_names_its_row(self):
        for row, message in (
            (7, "row 2: a row must be"),
            (None, "row 2: a row must be"),
            (["a"], "row 2: a row must be"),
            (["a", None], "row 2: a row must be"),
            (["a", "b", "c"], "row 2: a row must be"),
            ({}, "row 2: its keys"),
            ({"review": "a", "comment": "b"}, "row 2: its keys"),
            ({"text": None}, 'row 2: "text" must be a string'),
            ({"question": "a", "context": 3}, 'row 2: "context" must be a string'),
            ("no mask", "text 2: there is no [MASK]"),
            (["[MASK]", "b"], "text 2: the model's task takes one text"),
        ):
            with self.subTest(row):
                reply = analyze("masked", ["[MASK]", row])
                self.assertEqual(reply.status, 400)
                self.assertIn(message, reply.json["error"])

    def test_a_wrong_body_or_model_is_refused(self):
        for body in ({}, {"rows": "Anna"}, {"instances": ["Anna"]}):
            reply = server.post("/v1/models/tagger:analyze", body)
            self.assertEqual(reply.status, 400)
            self.assertIn('"rows"', reply.json["error"])
        self.assertEqual(analyze("nothing", ["Anna"]).status, 404)
        reply = analyze("tensors", ["Anna"])
        self.assertEqual(reply.status, 400)
        self.assertIn("takes no text", reply.json["error"])


def embed(on=None, **body):
    return (on or server).post("/v1/embeddings", {"model": "embedder", "input": "good", **body})


def narrowed_embedder(folder, width):
    """The fixture, with a last layer that gives `width` numbers."""
    dense = shutil.copytree(FIXTURES / "hf/embedder", folder) / "2_Dense"
    config = json.loads((dense / "config.json").read_text())
    (dense / "config.json").write_text(json.dumps({**config, "out_features": width, "bias": False}))
    count = width * config["in_features"]
    weight = {"dtype": "F32", "shape": [width, count // width], "data_offsets": [0, 4 * count]}
    header = json.dumps({"linear.weight": weight}).encode()
    numbers = struct.pack(f"<{count}f", *(i % 7 / 10 - 0.3 for i in range(count)))
    (dense / "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + numbers)
    return folder


class Embeddings(CommandTest):
    def assert_refused(self, reply, status, message, code=None):
        self.assertEqual(reply.status, status)
        error = reply.json["error"]
        self.assertIn(message, error.pop("message"))
        self.assertEqual(error, {"type": "invalid_request_error", "param": None, "code": code})

    def test_the_vectors_are_those_of_sentence_transformers(self):
        rows, want = expected("embedder")
        data = [{"object": "embedding", "index": i, **one} for i, one in enumerate(want)]
        got = embed(input=[row["text"] for row in rows], truncate=True).json
        self.assert_agrees(got, {"object": "list", "model": "embedder", "data": data})
        got = embed(input=rows[0]["text"], dimensions=12, encoding_format="float", user="x").json
        self.assert_agrees(got["data"], data[:1])

    def test_base64_holds_the_same_floats_whatever_its_padding(self):
        for width in (3, 4, 5):
            folder = narrowed_embedder(self.scratch / str(width), width)
            with Server(folder, "--name", "embedder") as narrow:
                floats = embed(narrow).json["data"][0]["embedding"]
                got = embed(narrow, encoding_format="base64").json["data"][0]["embedding"]
            self.assertEqual(got, base64.b64encode(struct.pack(f"<{width}f", *floats)).decode())

    def test_usage_counts_the_tokens_read(self):
        got = embed(input=["Anna lives in Paris", "", LONG], truncate=True).json
        tokens = 7 + 2 + 24  # [CLS] Anna live ##s in Paris [SEP]
        self.assertEqual(got["usage"], {"prompt_tokens": tokens, "total_tokens": tokens})
        self.assertEqual(got["cut"], [{"index": 2, "tokens_read": 24, "tokens_cut": 28}])

    def test_what_would_mislead_is_refused(self):
        for body, message in (
            ({"input": ["good", LONG]}, 'row 2 of "input" has 52 tokens, and the model takes 24'),
            ({"input": [1, 2]}, "token ids"),
            ({"input": [[1, 2], [3]]}, "token ids"),
            ({"input": ["good", ["bad"]]}, 'row 2 of "input"'),
            ({"input": []}, '"input" must be'),
            ({"input": None}, '"input" must be'),
            ({"dimensions": 6}, "12 numbers"),
            ({"dimensions": 0}, "at least 1"),
            ({"dimensions": "12"}, "whole number"),
            ({"encoding_format": "int8"}, '"float" or "base64"'),
            ({"truncate": "false"}, "true or false"),
            ({"model": "embedder\0x"}, "NUL"),
            ({"model": "tagger"}, "one vector for each text"),
            ({"model": None}, "must name a model"),
        ):
            with self.subTest(body):
                self.assert_refused(embed(**body), 400, message)
        self.assert_refused(server.post("/v1/embeddings", "{"), 400, "JSON")

    def test_a_version_can_be_named(self):
        self.assert_agrees(embed(model="two@1").json, {"model": "two", "version": 1})

    def test_a_lone_model_needs_no_name_and_answers_to_no_other(self):
        key = self.write("key", "secret\n")
        with Server(FIXTURES / "hf/embedder", "--api-key-file", key) as lone:
            self.assert_refused(embed(lone), 401, "API key", "invalid_api_key")
            headers = {"Authorization": "Bearer secret"}
            reply = lone.post("/v1/embeddings", {"input": "good"}, headers)
            self.assertEqual(reply.json, embed().json)
            reply = lone.post("/v1/embeddings", {"input": "good", "model": "other"}, headers)
            self.assert_refused(reply, 404, '"other"', "model_not_found")

    def test_vectors_of_tokens_are_refused(self):
        with Server(FIXTURES / "hf/embedder", "--pooling", "none") as by_token:
            self.assert_refused(embed(by_token), 400, "one vector for each text")
