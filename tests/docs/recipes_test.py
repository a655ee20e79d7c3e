"""The recipes do what they say. java_recipe_test.py has the one that needs the jar."""

import json
import re
import shutil

from cookbook import RECIPES, RecipeTest, predictions, steps
from serving import Server, wait_until
from support import json_lines, thaw

from training import reviews


class Recipes(RecipeTest):
    def facts(self, model):
        return json.loads(thaw("inspect", self.scratch / model, "--json").stdout)

    def test_no_recipe_is_left_out(self):
        tested = ["Run a frozen BERT", "Shrink a checkpoint", "Fine-tune and reload"]
        self.assertEqual(re.findall(r"(?m)^## (.*)", RECIPES), [*tested, "Call from Java", "Serve"])

    def test_run_a_frozen_bert(self):
        self.assertIn("Anna [LOC 0.4329]", self.run_frozen_bert())
        found = json_lines((self.scratch / "entities.jsonl").read_text("utf-8"))
        self.assert_agrees(found, [one["expect"] for one in predictions("frozen/tagger")])

    def test_shrink_a_checkpoint(self):
        base, labels = "uncased_L-12_H-768_A-12", "frozen/classifier.labels.txt"
        self.provide({"output": "slots/google", base: "bert/base", "labels.txt": labels})
        self.provide_news()
        self.shell("".join(steps("Shrink a checkpoint")))
        before, after = self.facts("output")["bytes"], self.facts("small")["bytes"]
        self.assertEqual(before["optimizer"], 2 * before["weight"])
        self.assertEqual((after["weight"], after.get("optimizer", 0)), (before["weight"], 0))
        small = self.facts("small.thaw")
        self.assertEqual((small["precision"], small["labels"][0]), ("int8", "negative"))

    def test_fine_tune_and_reload(self):
        self.provide_hub_model("distilbert/distilbert-base-uncased", "hf/classifier")
        for name, count in (("reviews.csv", 48), ("dev.csv", 10)):
            rows = [f"{row['text']},{row['label']}\n" for row in reviews(["poor", "fine"], count)]
            self.write(name, "text,label\n" + "".join(rows))
        train, reload = steps("Fine-tune and reload")
        self.shell(train)
        shutil.rmtree(self.scratch / "hub")
        self.assertRegex(self.shell(reload), r"(?s)examples +10\n.*\n(poor|fine)\t[.\d]+\tSlow")

    def test_serve(self):
        """It differs from the page only in taking a free port."""
        self.run_frozen_bert()
        self.provide_hub_model("dslim/bert-base-NER", "hf/tagger")
        start, ask, replace = steps("Serve")
        add, words = start.split("thaw serve")
        self.shell(add)
        with Server(*words.split(), env=self.env, cwd=self.scratch) as server:
            self.assertIn("localhost:8501", ask)
            ask = ask.replace("localhost:8501", f"{server.host}:{server.port}")

            def check(version, fixture):
                wait_until(lambda: json.loads(self.shell(ask))["version"] == version)
                results = json.loads(self.shell(ask))["results"]
                self.assert_agrees(results, [predictions(fixture)[0]["expect"]])

            check(1, "frozen/tagger")
            self.shell(replace)
            check(2, "hf/tagger")
