"""Files that the first release wrote still give their references' answers, and still train."""

import json
import shutil
from pathlib import Path

from support import CommandTest, json_lines, thaw

KEPT = Path(__file__).with_name("format1")
KERNELS = {"default": {}, "portable": {"THAW_ISA": "portable"}}
# Narrow layers round their inputs, and each kernel set does so in its own way.
NARROW_TOLERANCES = {"bf16": 0.05, "int8": 0.25}


def answers(name):
    return json.loads((KEPT / f"{name}.json").read_text("utf-8"))


class Models(CommandTest):
    def check_runs(self, model, runs, *args, atol=2e-5, env=None):
        for run in runs:
            words = [word for name in run["outputs"] for word in ("--output", name)]
            words += ["--signature", run["signature"]] if "signature" in run else []
            stdin = json.dumps(run["inputs"])
            done = thaw("run", model, "--inputs", "-", *words, *args, stdin=stdin, env=env)
            self.assert_agrees(json.loads(done.stdout), run["outputs"], atol)

    def check_predictions(self, model, predictions):
        rows = self.write_rows("rows.jsonl", [one["row"] for one in predictions])
        done = thaw("predict", model, "--json", "--data", rows)
        self.assert_agrees(json_lines(done.stdout), [one["expect"] for one in predictions])

    def test_each_gives_its_answers(self):
        names = sorted(path.stem for path in KEPT.glob("*.json") if path.stem != "training")
        self.assertTrue(names)
        for name in names:
            with self.subTest(name):
                model, expected = KEPT / f"{name}.thaw", answers(name)
                self.check_runs(model, expected["runs"], "--precision", "fp32")
                if expected["predictions"]:
                    self.check_predictions(model, expected["predictions"])

    def test_narrow_files_run_in_their_own_precision(self):
        for precision, atol in NARROW_TOLERANCES.items():
            model = KEPT / f"{precision}.thaw"
            facts = json.loads(thaw("inspect", model, "--json").stdout)
            self.assertEqual(facts["precision"], precision)
            for kernels, env in KERNELS.items():
                with self.subTest(precision, kernels=kernels):
                    self.check_runs(model, answers(precision)["runs"], atol=atol, env=env)


class Checkpoints(CommandTest):
    """Of TensorFlow's steps, `first.checkpoint` is after one. A run of two more from there left
    `second.checkpoint` half way, and `training.thaw` at its end."""

    def setUp(self):
        super().setUp()
        training = answers("training")
        self.args, self.losses = training["args"], training["losses"]
        self.data = self.write_rows("examples.jsonl", training["examples"])
        self.out, self.log = self.scratch / "out.thaw", self.scratch / "log.jsonl"

    def train(self, *more):
        line = ["--data", self.data, *self.args, "--log", self.log, "-o", self.out, *more]
        return thaw("train", KEPT / "first.checkpoint", *line).stderr

    def final_loss(self):
        return json.loads(thaw("eval", self.out, "--data", self.data, "--json").stdout)["loss"]

    def all_losses(self):
        return [*(step["loss"] for step in json_lines(self.log.read_text())), self.final_loss()]

    def test_one_starts_a_new_run(self):
        self.train()
        self.assert_agrees(self.all_losses(), self.losses[1:])

    def test_one_resumes(self):
        shutil.copy(KEPT / "second.checkpoint", f"{self.out}.checkpoint")
        self.assertIn("after step 1 of 2", self.train("--resume"))
        self.assert_agrees(self.all_losses(), self.losses[2:])

    def test_the_result_is_known_for_the_end_of_its_run(self):
        shutil.copy(KEPT / "training.thaw", self.out)
        self.assertIn("has ended", self.train("--resume"))
        self.assert_agrees(self.final_loss(), self.losses[3])
