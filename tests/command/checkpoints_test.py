"""What a BERT checkpoint takes from its folder, its graph and --base, and what it refuses."""

import json
import shutil
import unittest

from support import FIXTURES, CommandTest, thaw

BERT = FIXTURES / "bert"
BASE = BERT / "base"
TEXT = "Anna lives in Paris"


class CheckpointsTest(CommandTest):
    def copy(self, name, *left_out):
        ignore = shutil.ignore_patterns(*left_out)
        return shutil.copytree(BERT / name, self.scratch / name, ignore=ignore)

    def base_with(self, **changes):
        base = self.copy("base")
        config = json.loads((base / "bert_config.json").read_text())
        (base / "bert_config.json").write_text(json.dumps({**config, **changes}))
        return base

    def check_run(self, fixture, model, *args):
        """The model gives the fixture's answers. Returns the notices."""
        (run,) = json.loads((BERT / f"{fixture}.expected.json").read_text())["runs"]
        done = thaw("run", model, *args, "--inputs", "-", stdin=json.dumps(run["inputs"]))
        self.assert_agrees(json.loads(done.stdout), run["outputs"])
        return done.stderr

    def test_the_graph_gives_the_heads_and_the_activation(self):
        self.assertEqual(self.check_run("classifier", BERT / "classifier"), "")

    def test_a_config_and_vocabulary_beside_it_are_used(self):
        folder = self.copy("squad")
        shutil.copytree(BASE, folder, dirs_exist_ok=True)
        (folder / "config.json").write_text('{"learning_rate": 0.1}')
        for model in (folder, folder / "model.ckpt-3", folder / "model.ckpt-3.index"):
            self.check_run("squad", model)
            self.assertIn("Anna", thaw("predict", model, "Who?", "--context", "Anna").stdout)
            self.assertIn("Anna", thaw("tokenize", model, TEXT).stdout)

    def test_a_head_without_a_graph_is_not_guessed_silently(self):
        tagger = self.copy("tagger", "*.meta")
        self.assertIn("--task tag", thaw("predict", tagger, "--base", BASE, TEXT).stderr)
        self.assertNotIn(
            "--task", self.check_run("tagger", tagger, "--base", BASE, "--task", "tag")
        )

    def test_the_graph_outranks_the_task(self):
        args = ["--base", BASE, "--task", "classify", TEXT]
        self.assertIn("no head", thaw("predict", BERT / "tagger", *args, status=1).stderr)

    def test_weights_alone_can_be_inspected_but_not_run(self):
        for name in ("squad", "garden_classifier", "transformers_tagger"):
            self.assertTrue(json.loads(thaw("inspect", BERT / name, "--json").stdout)["tensors"])
            message = thaw("predict", BERT / name, TEXT, status=1).stderr
            self.assertRegex(message, "weights only.*--base")

    def test_a_base_that_does_not_fit_lists_the_differences(self):
        base = self.base_with(hidden_size=16, num_hidden_layers=3, num_attention_heads=2)
        message = thaw("inspect", BERT / "classifier", "--base", base, status=1).stderr
        self.assertIn("hidden_size is 16, but the checkpoint has 8", message)
        self.assertIn("num_hidden_layers is 3, but the checkpoint has 1", message)
        self.assertIn("num_attention_heads is 2, but the checkpoint has 4", message)
        self.assertNotIn("vocab_size", message)
        other = FIXTURES / "hf/classifier"
        message = thaw("inspect", BERT / "squad", "--base", other, status=1).stderr
        self.assertIn("model_type is distilbert", message)

    def test_a_thaw_file_serves_as_a_base(self):
        base = self.scratch / "base.thaw"
        thaw("convert", BERT / "classifier", "--base", BASE, "-o", base)
        bare = self.copy("classifier", "*.meta")
        self.check_run("classifier", bare, "--base", base)  # Needs its tanh GELU.
        self.assertIn("Paris", thaw("tokenize", bare, "--base", base, TEXT).stdout)

    def test_a_base_gives_its_vocabulary_to_any_model(self):
        graph = FIXTURES / "frozen/classifier.pb"
        for command in ("predict", "tokenize"):
            thaw(command, graph, TEXT, status=1)
            want = thaw(command, graph, "--vocab", BASE / "vocab.txt", TEXT).stdout
            self.assertEqual(thaw(command, graph, "--base", BASE, TEXT).stdout, want)

    def test_a_base_gives_its_config_to_bare_weights(self):
        bare = self.copy("transformers_h5", "config.json")
        self.assertIn("config.json", thaw("inspect", bare, status=1).stderr)
        self.check_run("transformers_h5", bare, "--base", BERT / "transformers_h5")

    def test_the_encoder_under_an_unknown_head_still_embeds(self):
        done = thaw("predict", BERT / "mean_pooled", "--base", BASE, "--task=embed", "--json", TEXT)
        self.assertEqual(len(json.loads(done.stdout)["embedding"]), 8)
        self.assertIn("does not use output_bias, output_weights", done.stderr)


if __name__ == "__main__":
    unittest.main()
