"""New heads, from training to a file that stands alone and to an export; and regression."""

import json
import shutil

from support import FIXTURES, CommandTest, json_lines, thaw

VOCAB = ["--vocab", FIXTURES / "vocab.txt"]
TEXTS = ["good film", "very bad play", "the film was not very good", "bad"]
CLASSES = [{"text": text, "label": "bad" if "bad" in text else "good"} for text in TEXTS]
NUMBERS = [{"text": text, "label": len(text) / 8} for text in TEXTS]
TAGS = [{"tokens": ["Anna", "in", "Paris"], "tags": ["B-NAME", "O", "B-NAME"]}] * 2


def predict(*words):
    return json_lines(thaw("predict", *words, "--json", *TEXTS).stdout)


class HeadsTest(CommandTest):
    def train(self, source, rows, *more, status=0):
        self.out = self.scratch / "trained.thaw"
        data = self.write_rows("rows.jsonl", rows)
        words = ["--data", data, "-o", self.out, "--force", "--steps", 2, *more]
        return thaw("train", source, *words, status=status).stderr

    def export(self, status=0):
        folder = self.scratch / "exported"
        words = ["--to", "safetensors", "-o", folder, "--force"]
        return folder, thaw("convert", self.out, *words, status=status).stderr

    def test_a_trained_model_needs_nothing_and_exports_to_its_class(self):
        sources = {"hf/masked": "Bert", "hf/classifier": "DistilBert", "frozen/tagger.pb": "Bert"}
        heads = [(CLASSES, "Sequence"), (NUMBERS, "Sequence"), (TAGS, "Token")]
        for source, family in sources.items():
            for rows, unit in heads:
                with self.subTest(source=source, row=rows[0]):
                    self.train(FIXTURES / source, rows, *(VOCAB if ".pb" in source else []))
                    folder, _ = self.export()
                    config = json.loads((folder / "config.json").read_text())
                    self.assertEqual(config["architectures"], [f"{family}For{unit}Classification"])
                    self.assertEqual(config.get("problem_type") == "regression", rows is NUMBERS)
                    self.assert_agrees(predict(folder), predict(self.out))

    def test_a_config_keeps_its_dropout_through_training_and_export(self):
        source = shutil.copytree(FIXTURES / "hf/masked", self.scratch / "source")
        stated = {
            "hidden_dropout_prob": 0.25,
            "attention_probs_dropout_prob": 0,
            "classifier_dropout": 0.5,
            "initializer_range": 0.125,
        }
        config = json.loads((source / "config.json").read_text())
        (source / "config.json").write_text(json.dumps({**config, **stated}))
        self.train(source, CLASSES)
        shutil.rmtree(source)
        config = json.loads((self.export()[0] / "config.json").read_text())
        self.assertEqual({key: config[key] for key in stated}, stated)

    def test_a_head_that_no_class_holds_is_not_exported(self):
        notices = self.train(FIXTURES / "hf/classifier", CLASSES, "--head", "9,relu,dropout:0.1")
        self.assertIn("replaced", notices)
        self.assertEqual(set(predict(self.out)[0]["scores"]), {"bad", "good"})
        folder, message = self.export(status=1)
        self.assertIn("No class of transformers can hold that", message)
        self.assertFalse((folder / "config.json").exists())

    def test_trained_weights_do_not_go_into_the_model_they_came_from(self):
        self.train(FIXTURES / "hf/masked", CLASSES)
        words = ["predict", FIXTURES / "hf/masked", "--weights", self.out, "[MASK]"]
        message = thaw(*words, status=1).stderr
        self.assertIn("missing: cls.predictions.", message)
        self.assertRegex(message, "unexpected: .*classifier.weight")

    def test_a_regression_gives_the_number_of_its_head(self):
        self.train(FIXTURES / "hf/classifier", NUMBERS)
        ids = json_lines(thaw("tokenize", self.out, "--json", TEXTS[0]).stdout)[0]["ids"]
        ran = thaw("run", self.out, "--inputs", "-", stdin=json.dumps({"input_ids": [ids]}))
        [[number]] = json.loads(ran.stdout)["logits"]
        self.assert_agrees({"value": number}, predict(self.out)[0])
        shown, text = thaw("predict", self.out, TEXTS[0]).stdout.rstrip("\n").split("\t")
        self.assert_agrees([float(shown), text], [number, TEXTS[0]])

        pairs = self.write_rows("pairs.jsonl", [{"text": TEXTS[0], "text_pair": TEXTS[1]}])
        [paired] = json_lines(thaw("predict", self.out, "--data", pairs, "--json").stdout)
        self.assertNotEqual(paired["value"], number)

        folder, _ = self.export()
        config = json.loads((folder / "config.json").read_text())
        del config["problem_type"]
        (folder / "config.json").write_text(json.dumps(config))
        self.assertIn("scores", predict(folder)[0])
        self.assert_agrees(predict(folder, "--task", "regress"), predict(self.out))

    def test_a_regression_stays_one_in_every_format(self):
        self.train(FIXTURES / "hf/masked", NUMBERS, "--lr", 0.01)
        for form in ("checkpoint", "saved-model"):
            folder = self.scratch / form
            thaw("convert", self.out, "--to", form, "-o", f"{folder}/")
            self.assert_agrees(predict(folder), predict(self.out))
        source = self.out.rename(self.scratch / "source.thaw")
        self.assertNotIn("replaced", self.train(source, NUMBERS, "--lr", 1e-12))
        self.assert_agrees(predict(self.out), predict(source))

    def test_a_classifier_does_not_regress(self):
        done = thaw("predict", FIXTURES / "hf/classifier", "--task", "regress", "a", status=1)
        self.assertIn("no head that gives one number", done.stderr)
