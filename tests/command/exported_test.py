"""`predict` on a graph with the habits of real exports gives what `run` does, fed by hand."""

import json
import math
import shutil

from support import FIXTURES, CommandTest, json_lines, thaw

GRAPH = FIXTURES / "frozen/exported.pb"
VOCAB = ("--vocab", FIXTURES / "vocab.txt")
TEXT = "Anna lives in Paris"
LENGTH = 12


class ExportedTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.ids = json.loads(thaw("tokenize", VOCAB[1], "--json", TEXT).stdout)["ids"]

    def run_graph(self, output):
        padding = [0] * (LENGTH - len(self.ids))
        inputs = {
            "input_ids": [self.ids + padding],
            "Placeholder": [[1] * len(self.ids) + padding],
            "keep_prob": 1.0,
            "dropout_rate": 0.0,
        }
        done = thaw("run", GRAPH, "--inputs", "-", "--output", output, stdin=json.dumps(inputs))
        return json.loads(done.stdout)[output]

    def predict(self, output, *words, status=0):
        return thaw(
            "predict", GRAPH, *VOCAB, "--output", output, "--json", *words, TEXT, status=status
        )

    def test_the_length_is_found_in_the_reshapes_and_fed_dropout_is_gone(self):
        facts = json.loads(thaw("inspect", GRAPH, "--output", "squeezed", "--json").stdout)
        self.assert_agrees(facts, {"task": "classify", "max_tokens": LENGTH, "packed_rows": True})
        self.assertEqual(facts["ops"]["after"]["attention"], 1)

    def test_scores_behind_a_squeeze_of_all_axes(self):
        wanted = {f"LABEL_{i}": score for i, score in enumerate(self.run_graph("squeezed"))}
        self.assert_agrees(json_lines(self.predict("squeezed").stdout), [{"scores": wanted}])

    def test_vectors_of_another_width_are_not_taken_for_scores(self):
        for output in ("two_layers", "projected"):
            with self.subTest(output):
                wanted = {"embedding": self.run_graph(output)[0]}
                self.assert_agrees(json_lines(self.predict(output).stdout), [wanted])

    def test_an_output_that_is_named_for_embedding_is_taken_as_it_is(self):
        tokens = self.run_graph("tags/BiasAdd")[0][: len(self.ids)]
        for output, words, wanted in [
            (
                "dense/BiasAdd",
                ("--task", "embed"),
                {"embedding": self.run_graph("dense/BiasAdd")[0]},
            ),
            ("Softmax", ("--task", "embed"), {"embedding": self.run_graph("squeezed")}),
            ("tags/BiasAdd", ("--pooling", "none"), {"embeddings": tokens}),
        ]:
            with self.subTest(output):
                self.assert_agrees(json_lines(self.predict(output, *words).stdout), [wanted])
                for to in ("thaw", "saved-model"):
                    out = self.scratch / f"{output}.{to}"
                    thaw(
                        "convert", GRAPH, *VOCAB, "--output", output, *words, "--to", to, "-o", out
                    )
                    done = thaw("predict", out, "--json", TEXT)
                    self.assert_agrees(json_lines(done.stdout), [wanted])

    def test_a_head_that_was_stored_for_embedding_keeps_its_kind_of_scores(self):
        folder, stored = self.scratch / "sigmoids", self.scratch / "vectors.thaw"
        shutil.copytree(FIXTURES / "hf/classifier", folder)
        config = json.loads((folder / "config.json").read_text())
        config["problem_type"] = "multi_label_classification"
        (folder / "config.json").write_text(json.dumps(config))
        thaw("convert", folder, "--output", "logits", "--task", "embed", "-o", stored)
        logits = json.loads(thaw("predict", stored, "--json", TEXT).stdout)["embedding"]
        done = thaw("predict", stored, "--task", "classify", "--json", TEXT)
        scores = sorted(json.loads(done.stdout)["scores"].values())
        self.assert_agrees(scores, sorted(1 / (1 + math.exp(-logit)) for logit in logits))

    def test_a_mean_leaves_out_padding_though_no_input_is_a_mask(self):
        output = "bert/embeddings/LayerNorm/batchnorm/add_1"
        # Under a name for labels, the mask is no longer taken for one.
        renamed = GRAPH.read_bytes().replace(b"\x0a\x0bPlaceholder", b"\x0a\x0binput_y_000")
        graph = self.write(
            "maskless.pb", renamed.replace(b"\x1a\x0bPlaceholder", b"\x1a\x0binput_y_000")
        )
        self.assertNotIn("mask", json.loads(thaw("inspect", graph, "--json").stdout)["roles"])
        tokens = self.run_graph(output)[0][: len(self.ids)]
        wanted = {"embedding": [sum(column) / len(column) for column in zip(*tokens, strict=True)]}
        done = thaw("predict", graph, *VOCAB, "--output", output, "--json", TEXT)
        self.assert_agrees(json_lines(done.stdout), [wanted])

    def test_doubts_are_told(self):
        self.assertIn('"Placeholder" is taken for the mask', self.predict("projected").stderr)
        self.assertNotIn("random", self.predict("squeezed").stderr)
        self.assertIn("random", self.predict("noisy").stderr)

    def test_labels_are_not_fed_as_segments_and_what_text_reaches_is_named(self):
        done = self.predict("loss", status=1)
        self.assertIn('"label_ids"', done.stderr)
        self.assertIn("--output", done.stderr)
