"""TensorFlow Serving's REST protocol. The answers to expect are TensorFlow's and transformers'."""

import base64
import json
import math
import random
import shutil
import struct
import tempfile
import unittest
from pathlib import Path

from serving import Server, wait_until
from support import FIXTURES, CommandTest, json_lines, thaw

MODEL = FIXTURES / "saved/signatures"
EXPECTED = json.loads(MODEL.with_suffix(".json").read_text("utf-8"))
ROWS, EXAMPLES = EXPECTED["rows"], EXPECTED["examples"]
MAX_ROWS = 8


def b64(data):
    return {"b64": base64.b64encode(data).decode()}


def answers(name):
    return json.loads((FIXTURES / f"{name}.expected.json").read_text("utf-8"))


class ServedTest(CommandTest):
    server = None

    def ask(self, method, body, status=200):
        """The answer, or the error's message. `body` may be JSON text."""
        reply = self.server.post(f"/v1/models/m:{method}", body)
        self.assertEqual(reply.status, status, reply.body)
        self.assertEqual(reply.headers["Content-Type"], "application/json")
        return reply.json if status == 200 else reply.json["error"]

    def signatures(self):
        described = self.server.get("/v1/models/m/metadata").json
        return described["metadata"]["signature_def"]["signature_def"]


class SavedModelTest(ServedTest):
    @classmethod
    def model(cls):
        return MODEL

    @classmethod
    def setUpClass(cls):
        cls.server = Server(cls.model(), "--name", "m", "--max-rows", MAX_ROWS)
        cls.addClassCleanup(cls.server.close)

    def predict(self, signature, status=200, **body):
        return self.ask("predict", {"signature_name": signature, **body}, status)

    def echo(self, dtype, text, status=200):
        got = self.ask("predict", f'{{"signature_name": "{dtype}", "inputs": {text}}}', status)
        return got["outputs"] if status == 200 else got

    def test_status(self):
        fine = {"error_code": "OK", "error_message": ""}
        want = {"model_version_status": [{"version": "1", "state": "AVAILABLE", "status": fine}]}
        for path in ("/v1/models/m", "/v1/models/m/versions/1"):
            self.assertEqual(self.server.get(path).json, want)

    def test_metadata_is_what_protobuf_makes_of_the_signatures(self):
        want = {
            "model_spec": {"name": "m", "signature_name": "", "version": "1"},
            "metadata": {"signature_def": {"signature_def": EXPECTED["signature_def"]}},
        }
        for path in ("/v1/models/m/metadata", "/v1/models/m/versions/1/metadata"):
            self.assertEqual(self.server.get(path).json, want)

    def test_a_lone_input_needs_no_name(self):
        x, y = [[one["x"]] for one in EXAMPLES], EXPECTED["y"]
        for name in ({}, {"signature_name": ""}, {"signature_name": "serving_default"}):
            for body in ({"instances": x}, {"instances": [{"x": row} for row in x]}):
                self.assertEqual(self.ask("predict", name | body), {"predictions": y})
            for body in ({"inputs": x}, {"inputs": {"x": x}}):
                self.assertEqual(self.ask("predict", name | body), {"outputs": y})

    def test_an_elementwise_model_takes_any_shape(self):
        x, y = [one["x"] for one in EXAMPLES], [y for (y,) in EXPECTED["y"]]
        for given, want in ((x, y), ([x, x], [y, y]), (x[0], y[0])):
            self.assertEqual(self.ask("predict", {"inputs": given}), {"outputs": want})

    def test_several_inputs_and_outputs(self):
        columns = {
            "mixed": EXPECTED["mixed"],
            "tag": ROWS["tag"],
            "tag_bytes": [b64(tag.encode()) for tag in ROWS["tag"]],
        }
        self.assert_agrees(self.predict("several", inputs=ROWS), {"outputs": columns})
        instances = [{name: ROWS[name][row] for name in ROWS} for row in range(2)]
        rows = [{name: columns[name][row] for name in columns} for row in range(2)]
        self.assert_agrees(self.predict("several", instances=instances), {"predictions": rows})

    def test_outputs_without_common_rows_need_the_column_form(self):
        signal = ROWS["signal"]
        self.assert_agrees(self.predict("total", inputs=signal), {"outputs": EXPECTED["total"]})
        self.assertEqual(len(self.predict("uneven", inputs=signal)["outputs"]["kernel"]), 3)
        for signature in ("total", "uneven"):
            self.assertIn('send "inputs"', self.predict(signature, 400, instances=signal))

    def test_scalars_and_empty_tensors(self):
        for dtype, value in (("float32", 2.5), ("int32", -7), ("bool", True), ("string", "a")):
            for tensor in (value, [], [[], []], [[[value]]]):
                self.assertEqual(self.echo(dtype, json.dumps(tensor)), tensor)

    def test_floats_read_back_the_same(self):
        seeded = random.Random(7)
        for dtype, code in (("float32", "f"), ("float64", "d")):
            drawn = struct.unpack(f"2000{code}", seeded.randbytes(2000 * struct.calcsize(code)))
            values = [-0.0, 0.1, *filter(math.isfinite, drawn)]
            (got,) = self.echo(dtype, json.dumps([values]))
            layout = f"{len(values)}{code}"
            self.assertEqual(struct.pack(layout, *got), struct.pack(layout, *values))

    def test_floats_take_any_number(self):
        got = self.echo("float32", f"[NaN, Infinity, -Infinity, 3, 1e300, 1e-300, {2**70}]")
        self.assertEqual(json.dumps(got[:6]), "[NaN, Infinity, -Infinity, 3.0, Infinity, 0.0]")
        self.assertEqual(struct.pack("f", got[6]), struct.pack("f", 2**70))

    def test_integers_are_exact_or_refused(self):
        ranges = {"int8": (-128, 127), "int64": (-(2**63), 2**63 - 1), "uint64": (0, 2**64 - 1)}
        for dtype, (least, most) in ranges.items():
            fitting = [least, least + 1, most - 1, most]
            self.assertEqual(self.echo(dtype, fitting), fitting)
            for misfit in (least - 1, most + 1, 10**30, -(10**30), 1.5, 1.0, "NaN", "true"):
                self.assertIn("int", self.echo(dtype, f"[0, {misfit}]", 400))

    def test_strings_hold_any_bytes(self):
        given = ["a\0b", "", '"\\\n', "é😀\U0001d800", b64(b"plain"), b64(b"\xff\0\xfe")]
        self.assertEqual(self.echo("string", json.dumps(given)), [*given[:4], "plain", given[5]])
        self.assertEqual(self.predict("string", instances=[b64(b"a")]), {"predictions": ["a"]})
        self.assertEqual(self.predict("string", inputs=b64(b"a")), {"outputs": "a"})

    def test_what_does_not_fit_is_refused_with_its_place(self):
        row = {"tag": "a", "signal": [1, 2, 3]}
        for signature, body, words in (
            ("", {}, 'either "instances" or "inputs"'),
            ("", {"instances": [[1]], "inputs": [[1]]}, 'either "instances" or "inputs"'),
            ("", {"instances": []}, "one row or more"),
            ("", {"instances": 1}, "must be a list"),
            (5, {"inputs": 1}, "must be a string"),
            ("absent", {"inputs": 1}, '"serving_default", "bool"'),
            ("int32", {"instances": [[1, 2], [3]]}, "shape [2, 2], and what is at [1] does not"),
            ("int32", {"instances": [1, [1]]}, "ragged"),
            ("int32", {"inputs": [[], [1]]}, "ragged"),
            ("int32", {"inputs": [[1, 2], [3, "4"]]}, "at [1, 1] is not an integer"),
            ("int32", {"inputs": None}, "is null"),
            ("int32", {"inputs": [[[[[[[[[1]]]]]]]]]}, "more than 8 axes"),
            ("float32", {"inputs": [True]}, "is not a number"),
            ("bool", {"inputs": [1]}, "is not true or false"),
            ("string", {"inputs": [1]}, "is not a string"),
            ("string", {"instances": ["a", {"in": "b"}]}, "at [1] is not a string"),
            ("string", {"inputs": [{"b64": "!"}]}, "is not base64"),
            ("total", {"inputs": [1, 2, 3]}, "has the shape [3]"),
            ("total", {"inputs": {"signal:0": [[1, 2, 3]]}}, 'no input "signal:0"'),
            ("several", {"instances": [[1, 2, 3]]}, 'takes "signal", "tag"'),
            ("several", {"inputs": {"tag": ["a"]}}, '"signal"'),
            ("several", {"instances": [row, {"tag": "b"}]}, "instance 1"),
            ("several", {"instances": [row, [1, 2]]}, "instance 1"),
            ("several", {"instances": [row, row | {"signal": [1]}]}, '"signal" is ragged'),
        ):
            with self.subTest(body=body):
                self.assertIn(words, self.predict(signature, 400, **body))

    def test_classify(self):
        labels = [[one.get("word", "none"), "other"] for one in EXAMPLES]
        for signature, classes, scores in (
            ("classify", labels, EXPECTED["scores"]),
            ("scores", [["", ""]] * 3, EXPECTED["scores"]),
            ("classes", labels, [[0.0, 0.0]] * 3),
        ):
            want = [
                list(map(list, zip(*row, strict=True))) for row in zip(classes, scores, strict=True)
            ]
            got = self.ask("classify", {"signature_name": signature, "examples": EXAMPLES})
            self.assert_agrees(got, {"results": want})

    def test_regress(self):
        for signature in ("regress", "regress_floats", "regress_predict"):
            got = self.ask("regress", {"signature_name": signature, "examples": EXAMPLES})
            self.assertEqual(got, {"results": [y for (y,) in EXPECTED["y"]]})

    def test_examples_share_the_context_and_override_it(self):
        context = {"x": [-2.0], "counts": [False, 7], "word": b64(b"shared")}
        body = {"signature_name": "classify", "context": context, "examples": [EXAMPLES[0], {}]}
        first, second, _ = EXPECTED["scores"]
        want = [
            [["own", first[0]], ["other", first[1]]],
            [["shared", second[0]], ["other", second[1]]],
        ]
        self.assert_agrees(self.ask("classify", body), {"results": want})

    def test_bad_examples_are_refused(self):
        for body, words in (
            ({}, '"examples"'),
            ({"examples": []}, "one object or more"),
            ({"examples": [{"x": 1.0}, [1.0]]}, "example 1 must be an object"),
            ({"examples": [{}], "context": [{}]}, '"context" must be an object'),
            ({"examples": [{}], "context": {"x": None}}, 'the context: "x": the value is null'),
            (
                {"examples": [{"x": 1.0}, {"x": [[1.0]]}]},
                'example 1: "x" must be a value or a flat',
            ),
            ({"examples": [{"x": [1.0, "a"]}]}, "at [1] is not a number"),
            ({"examples": [{"x": 1.0, "n": 2**63}]}, "within int64"),
            ({"examples": [{"x": 1}]}, 'feature "x" is int64'),
            ({"examples": [{}]}, 'lacks feature "x"'),
            ({"examples": EXAMPLES, "signature_name": "classify"}, ":regress needs"),
            ({"examples": EXAMPLES, "signature_name": ""}, 'takes "x" and gives "y"'),
        ):
            with self.subTest(body=body):
                self.assertIn(words, self.ask("regress", {"signature_name": "regress"} | body, 400))

    def test_every_form_has_the_limit_on_rows(self):
        for method, signature, key, row in (
            ("predict", "", "instances", [1.0]),
            ("predict", "", "inputs", [1.0]),
            ("classify", "classify", "examples", {"x": 1.0}),
            ("regress", "regress", "examples", {"x": 1.0}),
        ):
            self.ask(method, {"signature_name": signature, key: [row] * MAX_ROWS})
            body = {"signature_name": signature, key: [row] * (MAX_ROWS + 1)}
            self.assertIn("--max-rows", self.ask(method, body, 413))

    def test_a_version_label_is_refused(self):
        for reply in (
            self.server.get("/v1/models/m/labels/stable"),
            self.server.post("/v1/models/m/labels/stable:predict", {"instances": [[1.0]]}),
        ):
            self.assertEqual(reply.status, 400)
            self.assertIn("/versions/N", reply.json["error"])

    def test_unknown_models_and_versions(self):
        for model in ("other", "m/versions/2"):
            path = f"/v1/models/{model}"
            for reply in (
                self.server.get(path),
                self.server.get(f"{path}/metadata"),
                self.server.post(f"{path}:predict", {"instances": [[1.0]]}),
            ):
                self.assertEqual((reply.status, list(reply.json)), (404, ["error"]))


class ConvertedTest(SavedModelTest):
    @classmethod
    def model(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        converted = Path(folder.name, "model.thaw")
        thaw("convert", MODEL, "-o", converted)
        return converted


class OtherModelsTest(ServedTest):
    def serve(self, model, *args):
        self.server = Server(model, "--name", "m", *args)
        self.addCleanup(self.server.close)

    def test_every_format_predicts_on_its_tensors(self):
        for name in ("hf/classifier", "frozen/tagger", "keras/keras3", "bert/classifier"):
            with self.subTest(name):
                expected = answers(name)
                self.serve((FIXTURES / name).parent / expected["model"])
                (only,) = self.signatures().items()
                self.assertEqual(only[0], "serving_default")
                self.assertEqual(only[1]["method_name"], "tensorflow/serving/predict")
                run, outputs = expected["runs"][0], list(only[1]["outputs"])
                body = {"signature_name": "serving_default", "inputs": run["inputs"]}
                got = self.ask("predict", body)["outputs"]
                got = got if len(outputs) > 1 else {outputs[0]: got}
                want = {key: run["outputs"][key] for key in outputs if key in run["outputs"]}
                self.assertEqual((list(got), bool(want)), (outputs, True))
                self.assert_agrees(got, want)

    def test_a_classifier_of_text_classifies_examples(self):
        self.serve(FIXTURES / "hf/classifier")
        cases = answers("hf/classifier")["predictions"]
        results = self.ask("classify", {"examples": [case["row"] for case in cases]})["results"]
        want = [[case["expect"]["label"], case["expect"]["score"]] for case in cases]
        self.assert_agrees([pairs[0] for pairs in results], want)
        self.assertEqual({len(pairs) for pairs in results}, {3})
        shared = {"context": {"text": [cases[0]["row"]["text"]]}, "examples": [{}]}
        self.assertEqual(self.ask("classify", shared)["results"], results[:1])
        self.assertIn('feature "text"', self.ask("classify", {"examples": [{"x": 1}]}, 400))
        self.assertIn(":regress needs", self.ask("regress", shared, 400))

    def test_a_regressor_of_text_answers_as_predict_does(self):
        rows = [{"text": "Anna", "text_pair": "Paris"}, {"text": "Peter", "text_pair": "good"}]
        labelled = [row | {"label": index / 2} for index, row in enumerate(rows)]
        data, model = self.write_rows("rows.jsonl", labelled), self.scratch / "model.thaw"
        thaw("train", FIXTURES / "hf/tagger", "--task", "regress", "--data", data, "-o", model)
        want = json_lines(thaw("predict", model, "--data", data, "--json").stdout)
        self.serve(model)
        got = self.ask("regress", {"examples": rows})
        self.assert_agrees(got, {"results": [row["value"] for row in want]}, atol=1e-7)

    def test_a_model_without_a_default_signature_asks_for_one(self):
        self.serve(FIXTURES / "saved/undecided", "--tags", "eval")
        self.assertEqual(list(self.signatures()), ["double", "negate"])
        self.assertIn('"double", "negate"', self.ask("predict", {"instances": [3]}, 400))
        got = self.ask("predict", {"signature_name": "negate", "instances": [3]})
        self.assertEqual(got, {"predictions": [-3.0]})

    def test_versions_are_chosen_and_a_broken_one_has_its_cause(self):
        for version, source in (("1", "signatures"), ("2", "served/10"), ("3", "served/9")):
            shutil.copytree(FIXTURES / "saved" / source, self.scratch / version)
        self.serve(self.scratch)
        self.assertEqual(list(self.signatures()), ["serving_default"])
        reply = self.server.post("/v1/models/m/versions/1:predict", {"instances": [[1.5]]})
        self.assertEqual(reply.json, {"predictions": EXPECTED["y"][:1]})

        def settled():
            listed = self.server.get("/v1/models/m").json["model_version_status"]
            return all(one["state"] != "LOADING" for one in listed) and listed

        listed = wait_until(settled)
        got = [(one["version"], one["state"], one["status"]["error_code"]) for one in listed]
        want = [("3", "END", "DATA_LOSS"), ("2", "AVAILABLE", "OK"), ("1", "AVAILABLE", "OK")]
        self.assertEqual(got, want)
        self.assertIn("saved_model.pb", listed[0]["status"]["error_message"])


if __name__ == "__main__":
    unittest.main()
