"""`thaw train`, from the examples to a model that has learnt them."""

import gzip
import json
import os
import pty
import random
import re
import struct
import subprocess

from support import FIXTURES, THAW, thaw

from training import (
    CLASSIFIER,
    ENCODER,
    LEARN,
    TAGGER,
    VOCAB,
    TrainTest,
    conll,
    printed,
    reviews,
    with_positions,
)


class Tasks(TrainTest):
    def test_the_defaults_are_berts_recipe(self):
        self.data = self.write_rows("reviews.jsonl", reviews(["poor", "fine"], 200))
        said = self.train(ENCODER)
        self.assertEqual(self.logged("examples"), ([32] * 6 + [8]) * 3)
        self.assertEqual(self.logged("epoch"), [1] * 7 + [2] * 7 + [3] * 7)
        rates = [0, 2.5e-5] + [5e-5 * (21 - step) / 19 for step in range(2, 21)]
        self.assert_agrees(self.logged("learning_rate"), rates, atol=0, rtol=1e-7)
        self.assertRegex(said, r"epoch 3/3, step 21: loss 0\.\d+; [\d.]+ examples/s\n$")
        self.assertNotIn("\r", said)
        self.assertEqual(self.files(), ["log.jsonl", "out.thaw"])
        facts = printed("inspect", self.out)
        self.assertEqual((facts["task"], facts["labels"]), ("classify", ["fine", "poor"]))
        self.assertNotIn("optimizer", {tensor["role"] for tensor in facts["tensors"].values()})
        losses = self.logged("loss")
        usual = self.out.rename(self.scratch / "usual.thaw")
        spelt = "--optimizer adamw --weight-decay 0.01 --clip-norm 1 --epsilon 1e-8 --dropout 0.1"
        self.train(ENCODER, "--force", *spelt.split())
        self.assertEqual(printed("diff", usual, self.out)["different"], [])
        self.assertEqual(self.logged("loss"), losses)

    def test_long_texts_are_cut_at_a_length_that_the_result_keeps(self):
        model = with_positions(300, self.scratch / "long")
        self.write_rows(self.data.name, [{"text": "film " * 400, "label": n} for n in "ab"])
        for more, length in (((), 128), (("--max-tokens", "300"), 300)):
            self.assertIn("cut", self.train(model, "--force", *more))
            self.assertEqual(self.logged("tokens"), [2 * length] * 3)
            self.assertEqual(printed("inspect", self.out)["max_tokens"], length)

    def test_a_head_that_does_not_fit_is_replaced(self):
        self.assertIn("head", self.train(CLASSIFIER, *LEARN))
        self.assertEqual(self.scores()["accuracy"], 1)
        self.assertEqual(printed("predict", self.out, "the bad film")["label"], "poor")

    def test_pairs(self):
        rows = reviews(["no", "yes"])
        pairs = [{"premise": "We like", "hypothesis": r["text"], "label": r["label"]} for r in rows]
        self.data = self.write_rows("pairs.jsonl", pairs)
        self.train(ENCODER, *LEARN, "--head", "16,relu,dropout:0.1")
        self.assertEqual(self.scores()["accuracy"], 1)

    def test_regression(self):
        self.data = self.write_rows("stars.jsonl", reviews([1, 2, 3]))
        self.train(ENCODER, *LEARN, "--task", "regress")
        self.assertLess(self.scores()["mean_absolute_error"], 0.2)

    def test_tagging(self):
        self.data = self.write("words.conll", conll())
        self.train(TAGGER, *LEARN)
        scores = self.scores()
        self.assertEqual(scores["f1"], 1)
        self.assertEqual(
            {s["label"]: s["support"] for s in scores["labels"]}, {"WHO": 32, "WHERE": 16}
        )

    def test_reviews_as_a_shop_publishes_them(self):
        lines = [
            "marketplace\tproduct_title\tstar_rating\thelpful_votes\treview_headline\treview_body"
        ]
        for number, row in enumerate(reviews([1, 2, 10])):
            title = '"A 12" pan' if number % 5 == 0 else "B"
            lines.append(f'US\t{title}\t{row["label"]}\t{number}\tSo "so\t{row["text"]}')
        self.data = self.write("reviews.tsv.gz", gzip.compress("\n".join(lines).encode()))
        self.train(ENCODER, *LEARN)
        self.assertEqual(printed("inspect", self.out)["labels"], ["1", "2", "10"])
        self.assert_agrees(self.scores(), {"examples": 48, "accuracy": 1.0}, atol=0)
        self.assertEqual(printed("predict", self.out, "film was good")["label"], "10")

    def test_googles_records_take_their_names_from_a_list(self):
        rows = [
            {"input_ids": [2, 10 + k, 3, 0], "input_mask": [1, 1, 1, 0], "label_ids": [k]}
            for k in (0, 1) * 8
        ]
        self.data = self.scratch / "train.tf_record"
        thaw("records", "write", "--data", self.write_rows("rows.jsonl", rows), "-o", self.data)
        names = ("--labels", self.write("labels.txt", "poor\nfine\n"))
        for model in ("hf/masked", "hf/embedder", "hf/answerer", "hf/classifier", "hf/tagger"):
            with self.subTest(model):
                self.train(FIXTURES / model, *LEARN, *names, "--force")
                self.assertEqual(printed("inspect", self.out)["labels"], ["poor", "fine"])
                self.assertEqual(self.scores()["accuracy"], 1)
        self.train(FIXTURES / "frozen/encoder.pb", *VOCAB, *names, "--force")
        self.assertEqual(printed("inspect", self.out)["labels"], ["poor", "fine"])

    def test_a_frozen_graph_with_no_head(self):
        self.train(FIXTURES / "frozen/encoder.pb", *VOCAB, *LEARN)
        self.assertEqual(self.scores()["accuracy"], 1)

    def test_a_graph_frozen_at_one_row_learns_in_batches(self):
        self.data = self.write("words.conll", conll())
        self.train(FIXTURES / "frozen/tagger.pb", *VOCAB, *LEARN)
        self.assertEqual(set(self.logged("examples")), {8})
        self.assertEqual(self.scores()["f1"], 1)

    def test_keras_keeps_to_its_own_recipe(self):
        draw = random.Random(3)
        x = [[draw.gauss(index % 2 * 4 - 2, 0.5) for _ in range(4)] for index in range(64)]
        self.data = self.write_arrays(x=x, y=[index % 2 for index in range(64)])
        self.train(FIXTURES / "keras/trained.keras")
        self.assert_agrees(self.logged("learning_rate"), [0.001, 0.001], atol=1e-9)
        self.train(FIXTURES / "keras/trained.keras", "--force", "--lr", "0.05", "--epochs", "20")
        self.assertEqual(self.scores()["accuracy"], 1)
        for option in ("--dropout", "0.2"), ("--max-tokens", "8"):
            said = self.train(FIXTURES / "keras/trained.keras", "--force", *option)
            self.assertIn(f"{option[0]} is for encoders", said)

    def test_keras_that_takes_strings_learns_from_a_table(self):
        want = json.loads((FIXTURES / "saved/vectorized.json").read_text())
        rows = zip(want["texts"], want["labels"], strict=True)
        self.data = self.write("a.csv", "text,label\n" + "".join(f'"{t}",{n}\n' for t, n in rows))
        self.train(FIXTURES / "saved/vectorized", *"--epochs 4 --optimizer sgd --lr 0.5".split())
        self.assert_agrees(self.logged("loss"), want["losses"])
        self.assertLess(self.scores()["loss"], want["losses"][-1])

    def test_frozen_weights_do_not_change(self):
        self.data = self.write_rows("own.jsonl", reviews(["negative", "neutral", "positive"]))
        self.train(CLASSIFIER, "--freeze", "distilbert.*", "--lr", "0.01")
        changed = {t["name"] for t in printed("diff", CLASSIFIER, self.out)["different"]}
        self.assertEqual({name.split(".")[0] for name in changed}, {"pre_classifier", "classifier"})


class Steps(TrainTest):
    PLAIN = ("--optimizer", "sgd", "--lr", "0.1", "--dropout", "0", "--steps", "4", "--force")

    def test_the_seed_decides_and_the_threads_do_not(self):
        def trained(*more):
            self.train(CLASSIFIER, "--force", "--batch-size", "20", *more)
            return self.out.read_bytes()

        self.assertEqual(len({trained("--threads", count) for count in (1, 2, 5)}), 1)
        losses = self.logged("loss")
        trained("--seed", "1")
        self.assertNotEqual(self.logged("loss"), losses)

    def test_each_epoch_takes_every_example_in_a_new_order(self):
        self.train(ENCODER, "--batch-size", "1", "--epochs", "1", "--no-shuffle")
        in_file = self.logged("tokens")
        self.assertEqual(in_file, [len(r["text"].split()) + 2 for r in reviews(["poor", "fine"])])
        self.train(ENCODER, "--batch-size", "1", "--epochs", "2", "--force")
        first, second = self.logged("tokens")[:48], self.logged("tokens")[48:]
        self.assertEqual([sorted(first), sorted(second)], [sorted(in_file)] * 2)
        self.assertEqual(len({tuple(first), tuple(second), tuple(in_file)}), 3)

    def test_accumulating_equals_a_larger_batch(self):
        self.data = self.write("words.conll", conll())
        self.train(TAGGER, *self.PLAIN, "--batch-size", "20")
        whole = self.logged("loss"), self.logged("gradient_norm")
        self.train(TAGGER, *self.PLAIN, "--batch-size", "5", "--accumulate", "4")
        self.assert_agrees([self.logged("loss"), self.logged("gradient_norm")], list(whole))

    def test_a_huge_batch_goes_in_pieces(self):
        self.data = self.write_rows("many.jsonl", reviews(["poor", "fine"], 4000))
        self.train(ENCODER, *self.PLAIN, "--batch-size", "100", "--accumulate", "40")
        small = self.logged("loss")
        self.train(ENCODER, *self.PLAIN, "--batch-size", "4000", "--max-memory", "12M")
        self.assert_agrees(self.logged("loss"), small)

    def test_evaluation_after_each_epoch_is_that_of_eval(self):
        said = self.train(ENCODER, "--eval", self.data, "--limit", "40", "--lr", "0.01")
        self.assertEqual(["eval_loss" in step for step in self.steps()], [False, True] * 3)
        self.assertEqual(sum(self.logged("examples")), 3 * 40)
        want = {f"eval_{name}": float(self.scores()[name]) for name in ("loss", "accuracy", "f1")}
        self.assert_agrees(self.steps()[-1], want, atol=1e-7, rtol=0)
        self.assertEqual(said.count("; eval loss"), 3)

    def test_a_split_is_held_out(self):
        self.train(ENCODER, "--eval-split", "0.25", "--epochs", "1")
        self.assertEqual(self.logged("examples"), [32, 4])
        right = self.steps()[-1]["eval_accuracy"] * 12
        self.assertAlmostEqual(right, round(right), places=6)
        self.assertIn(
            "none to train on", self.train(ENCODER, "--force", "--eval-split", "0.999", status=1)
        )

    def test_stats_count_the_weights_with_their_moments(self):
        model = with_positions(20000, self.scratch / "long")
        size = (model / "model.safetensors").stat().st_size / 1e6
        self.data = self.write("words.conll", conll())
        used = dict(re.findall(r"(\w+) +([\d.]+) MB", self.train(model, "--stats")))
        self.assertAlmostEqual(float(used["weights"]), 4 * size, delta=0.2)
        self.assertGreater(float(used["buffers"]), 0)
        said = self.train(model, "--force", "--max-memory", f"{3 * size:.1f}M", status=1)
        self.assertIn("needs at least", said)

    def test_event_files_hold_each_loss(self):
        self.train(ENCODER, "--logdir", self.scratch / "runs/one")
        (path,) = (self.scratch / "runs/one").glob("events.out.tfevents.*")
        after_tags = path.read_bytes().split(b"\x0a\x0atrain/loss\x15")[1:]
        losses = [struct.unpack_from("<f", rest)[0] for rest in after_tags]
        self.assert_agrees(losses, self.logged("loss"), atol=1e-7, rtol=0)

    def test_a_terminal_gets_a_bar(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        subprocess.run([THAW, *self.line(ENCODER)], stderr=theirs, check=True)
        shown = b""
        while b"epoch 3/3, step 6" not in shown:
            shown += os.read(ours, 4096)
        os.close(theirs)
        self.assertRegex(
            shown.decode(), r"epoch 1/3 \[## +\]  16%  loss .* examples/s, \d+:\d\d left"
        )


class Slots(TrainTest):
    def prepare(self, name):
        answers = json.loads((FIXTURES / f"slots/{name}.json").read_text(encoding="utf-8"))
        rows = answers["examples"]
        self.data = (
            self.write_rows("a.jsonl", rows) if name == "google" else self.write_arrays(**rows)
        )
        args = [FIXTURES / "slots" / a if a.startswith("../") else a for a in answers["args"]]
        return [*args, "--steps", "4", "--schedule", "constant", "--force"], answers["losses"]

    def test_training_goes_on_as_in_tensorflow(self):
        for name in ("tf1", "google", "legacy", "keras2", "keras3"):
            with self.subTest(name):
                args, losses = self.prepare(name)
                said = self.train(FIXTURES / "slots" / name, *args)
                self.assertRegex(said, r"taking up Adam's slots for (\d+) of \1 weights")
                self.assert_agrees(self.logged("loss"), losses)

    def test_a_stripped_checkpoint_starts_fresh_ones(self):
        args, losses = self.prepare("google")
        thaw("strip", FIXTURES / "slots/google", "-o", self.scratch / "small/model.ckpt")
        self.assertIn(
            "no Adam slots, so training starts fresh", self.train(self.scratch / "small", *args)
        )
        self.assert_agrees(self.logged("loss")[0], losses[0])
        self.assertGreater(abs(self.logged("loss")[1] - losses[1]), 0.01)

    def test_a_new_head_starts_fresh_ones(self):
        """Adam's first update is the rate itself; with no correction it is 3.2 times that."""
        args, _ = self.prepare("google")
        self.data = self.write_rows("other.jsonl", reviews(["x", "y", "z"], 4))
        args[args.index("--steps") + 1] = "1"
        self.assertIn("slots for 23 of 25 weights", self.train(FIXTURES / "slots/google", *args))
        moved = self.out.rename(self.scratch / "moved.thaw")
        args[args.index("--lr") + 1] = "1e-30"
        self.train(FIXTURES / "slots/google", *args)
        different = printed("diff", moved, self.out)["different"]
        head = [t["largest"] for t in different if not t["name"].startswith("bert/")]
        self.assert_agrees(head, [0.002] * 2, atol=1e-4)

    def test_a_checkpoint_keeps_each_weights_count(self):
        """The log fails after one step, and so leaves a checkpoint."""
        args, _ = self.prepare("google")
        self.data = self.write_rows("other.jsonl", reviews(["x", "y", "z"], 4))
        self.train(FIXTURES / "slots/google", *args)
        losses, log, self.log = self.logged("loss"), self.log, "/dev/full"
        self.train(FIXTURES / "slots/google", *args, status=1)
        self.log, self.out = log, self.scratch / "second.thaw"
        self.train(self.checkpoint, *args[args.index("--task") :])
        self.assert_agrees(self.logged("loss")[:3], losses[1:], atol=1e-6, rtol=0)


class Refusals(TrainTest):
    def test_a_bad_row_is_named_before_any_step(self):
        good = self.data
        self.data = self.write("bad.csv", "text,label\ngood,fine\nbad,poor\nfilm,\n")
        self.assertRegex(self.train(ENCODER, status=1), "bad.csv.*line 4")
        self.data, unknown = good, self.write("dev.csv", "text,label\ngood,fine\nbad,awful\n")
        self.assertRegex(self.train(ENCODER, "--eval", unknown, status=1), "dev.csv.*line 3.*awful")
        self.assertEqual(self.files(), ["bad.csv", "dev.csv"])

    def test_outputs_are_checked_before_any_step(self):
        self.assertIn("cannot", self.train(ENCODER, "--logdir", self.data / "runs", status=1))
        self.write("log.jsonl", "notes")
        self.assertIn("log.jsonl already exists", self.train(ENCODER, "--resume", status=1))
        self.log.rename(self.out)
        self.assertIn("out.thaw already exists", self.train(ENCODER, status=1))
        for path in (self.data / "out.thaw", self.data / "deeper/out.thaw", self.scratch):
            self.out = path
            self.assertIn(str(self.out), self.train(ENCODER, "--force", status=1))
        self.assertEqual(self.files(), ["out.thaw"])

    def test_no_output_may_be_an_input_or_another_output(self):
        model = self.scratch / "model.thaw"
        thaw("convert", ENCODER, "-o", model)
        out, log, before = self.out, self.log, (model.read_bytes(), self.data.read_bytes())
        spelt_otherwise = f"{self.scratch}/./{self.data.name}"
        for paths in (model, log), (spelt_otherwise, log), (out, self.data), (out, self.checkpoint):
            self.out, self.log = paths
            self.assertIn("are the same file", self.train(model, "--force", status=1))
        self.assertEqual((model.read_bytes(), self.data.read_bytes()), before)
        self.out, self.log = out, log
        model.rename(self.checkpoint)
        self.assertIn("are the same file", self.train(self.checkpoint, "--force", status=1))

    def test_a_log_that_fails_does_not_cost_the_work(self):
        self.log = "/dev/full"
        self.assertIn("cannot write /dev/full", self.train(ENCODER, status=1))
        self.assertEqual(self.files(), ["out.thaw.checkpoint"])

    def test_wrong_command_lines(self):
        for words in (
            "--epochs 1 --steps 1",
            "--eval a --eval-split 0.1",
            "--eval-split 1",
            "--lr 0",
            "--lr nan",
            "--weight-decay -1",
            "--seed 1.5",
            "--loss hinge",
            "--precision int8",
            "--task fill",
        ):
            with self.subTest(words):
                self.assertIn(words.split()[0], self.train(ENCODER, *words.split(), status=2))
        self.assertIn("-o OUT", thaw("train", ENCODER, "--data", self.data, status=2).stderr)
        self.assertIn("--data", thaw("eval", ENCODER, status=2).stderr)
