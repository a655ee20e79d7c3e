"""Choosing among a SavedModel's graphs and signatures, and what is said when a part is amiss."""

import base64
import json
import shutil
import unittest

from support import FIXTURES, CommandTest, json_lines, thaw

SAVED = FIXTURES / "saved"


class SavedModelsTest(CommandTest):
    def run_model(self, model, inputs, *args, status=0):
        path = self.write("inputs.json", json.dumps(inputs))
        done = thaw("run", model, "--inputs", path, *args, status=status)
        return done.stderr if status else json.loads(done.stdout)

    def copy(self, name):
        return shutil.copytree(SAVED / name, self.scratch / name)

    def test_tags_are_listed_or_chosen(self):
        model = SAVED / "undecided"
        for args in ((), ("--tags", "serve")):
            message = self.run_model(model, {"x": [3]}, *args, status=1)
            self.assertRegex(message, '--tags from "eval,gpu" "train"')
        self.assertEqual(self.run_model(model, {"x": [3]}, "--tags", "train"), {"y": [9.0]})

    def test_signatures_are_listed_or_chosen_also_after_converting(self):
        converted = self.scratch / "model.thaw"
        thaw("convert", SAVED / "undecided", "--tags", "gpu,eval", "-o", converted)
        for model, *tags in ((SAVED / "undecided", "--tags", "eval"), (converted,)):
            described = json.loads(thaw("inspect", model, *tags, "--json").stdout)
            self.assertEqual(described["signatures"], ["double", "negate"])
            for args in ((), ("--signature", "square")):
                message = self.run_model(model, {"x": [3]}, *tags, *args, status=1)
                self.assertIn('"double", "negate"', message)
            for name, y in (("double", 6.0), ("negate", -3.0)):
                got = self.run_model(model, {"x": [3]}, *tags, "--signature", name)
                self.assertEqual(got, {"y": [y]})

    def test_the_graph_file_stands_for_its_folder(self):
        got = self.run_model(SAVED / "tables/saved_model.pb", {}, "--signature", "count")
        self.assertEqual(got, {"keys": 2})

    def test_a_classifier_of_strings_has_its_task_described(self):
        for model, task in (("vectorized", "classify"), ("tables", None)):
            described = json.loads(thaw("inspect", SAVED / model, "--json").stdout)
            self.assertEqual(described["task"], task)

    def test_a_file_is_a_batch_of_one_string(self):
        content = b"\x89PNG\0\0\xff"
        words = ("--input", f"text={self.write('in', content)}", "--output", "base64")
        thaw("run", SAVED / "strings", *words, "--out-dir", self.scratch)
        self.assertEqual(
            (self.scratch / "base64.0.bin").read_bytes().rstrip(b"="),
            base64.urlsafe_b64encode(content).rstrip(b"="),
        )

    def test_converting_leaves_out_what_no_signature_reads(self):
        converted = self.scratch / "model.thaw"
        thaw("convert", SAVED / "tables", "-o", converted)
        tensors = json.loads(thaw("inspect", converted, "--json").stdout)["tensors"]
        self.assertEqual(sorted(name.split("/")[0] for name in tensors), ["bias", "rows"])

    def test_a_bad_asset_is_named_and_spoils_only_what_needs_it(self):
        model = self.copy("tables")
        asset = model / "assets/words.csv"
        for content, cause in (
            ("1,cat\n2,cat\n", 'the key "cat" has two different values'),
            ("1,cat\n\n2,dog\n", "words.csv: line 2: it is empty"),
            ("one,cat\n", 'words.csv: line 1: "one" is no int64'),
            ("1\n", "words.csv: line 1: there is no column 1"),
        ):
            asset.write_text(content)
            self.assertIn(cause, self.run_model(model, {"words": ["cat"]}, status=1))
        asset.unlink()
        self.assertIn("words.csv", self.run_model(model, {"words": ["cat"]}, status=1))
        self.assertEqual(self.run_model(model, {}, "--signature", "count"), {"keys": 2})

    def test_an_asset_cannot_lie_outside_the_model(self):
        model = self.copy("tables")
        graph = model / "saved_model.pb"
        graph.write_bytes(graph.read_bytes().replace(b"words.csv", b"../../out"))
        self.write("out", "0,cat\n")
        self.assertIn("../../out", self.run_model(model, {"words": ["cat"]}, status=1))

    def test_a_tokenizer_in_the_graph_is_refused_with_a_way_past_it(self):
        graph = self.copy("strings") / "saved_model.pb"
        graph.write_bytes(graph.read_bytes().replace(b"StringNGrams", b"SomeTokenize"))
        message = self.run_model(graph, {"text": ["a"]}, "--output", "grams_1", status=1)
        self.assertRegex(message, "SomeTokenize.*--role ids=NAME")

    def test_missing_variables_are_not_made_up(self):
        model = self.copy("tables")
        shutil.rmtree(model / "variables")
        self.assertIn("no checkpoint", self.run_model(model, {"words": ["cat"]}, status=1))
        alone = shutil.copy(SAVED / "training/model.ckpt.meta", self.scratch)
        self.assertIn("no checkpoint", self.run_model(alone, {}, status=1))

    def test_bad_examples_are_refused_by_their_fault(self):
        def with_labels(feature):
            for before in (b"\x12", b"\x0a", b"\x0a"):
                key = b"\x0a\x09label_ids" if before == b"\x12" else b""
                feature = key + before + bytes([len(feature)]) + feature
            return feature

        for example, cause in (
            (b"some text", "not a serialized tf.Example"),
            (b"", 'lacks feature "label_ids"'),
            (with_labels(b"\x0a\x00"), "is string, but the model takes int64"),
            (with_labels(b"\x1a\x04\x08\x01\x08\x02"), "has 2 values"),
        ):
            inputs = {"examples": [{"b64": base64.b64encode(example).decode()}]}
            message = self.run_model(SAVED / "served", inputs, "--output", "labels", status=1)
            self.assertIn(cause, message)

    def test_a_model_of_strings_takes_the_text_itself(self):
        (run,) = json.loads((SAVED / "tables.expected.json").read_text("utf-8"))["runs"]
        words, scores = run["inputs"]["words"], run["outputs"]["scores"]
        predict = ("predict", SAVED / "tables", "--json", *words)
        self.assertIn("--task classify or --task embed", thaw(*predict, status=1).stderr)
        vectors = json_lines(thaw(*predict, "--task", "embed").stdout)
        self.assert_agrees([row["embedding"] for row in vectors], scores)
        classes = json_lines(thaw(*predict, "--labels", self.write("labels", "a\nb\n")).stdout)
        self.assertEqual([row["label"] for row in classes], ["ab"[b > a] for a, b in scores])

    def test_a_training_graph_shows_only_the_model(self):
        described = json.loads(thaw("inspect", SAVED / "training", "--json").stdout)
        self.assertEqual(list(described["inputs"]), ["input_ids", "input_mask", "label_ids"])
        self.assertIn("probabilities", described["outputs"])
        self.assertNotIn("random_uniform", described["ops"]["before"])


if __name__ == "__main__":
    unittest.main()
