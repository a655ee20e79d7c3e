"""Runs the shell blocks of docs/recipes.md, with small fixtures under the names that they use."""

import json
import os
import shutil
import subprocess

import pages
from support import FIXTURES, THAW, CommandTest

RECIPES = pages.read("recipes.md")
TAGGER_FILES = {
    "bert.pb": "frozen/tagger.pb",
    "vocab.txt": "vocab.txt",
    "labels.txt": "frozen/tagger.labels.txt",
}


def predictions(fixture):
    """Its reference's. The first is of the text that the recipes use."""
    return json.loads((FIXTURES / f"{fixture}.expected.json").read_text("utf-8"))["predictions"]


def steps(heading):
    return pages.blocks(pages.section(RECIPES, heading), "sh")


class RecipeTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.env = {
            "PATH": f"{THAW.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.scratch),
            "XDG_DATA_HOME": str(self.scratch / "data"),
            "HF_HUB_CACHE": str(self.scratch / "hub"),
            "HF_HUB_OFFLINE": "1",
            "no_proxy": "*",
        }

    def shell(self, script):
        """Returns its standard output."""
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.scratch,
            env={**os.environ, **self.env},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(done.returncode, 0, script + done.stderr)
        return done.stdout

    def provide(self, fixtures):
        for name, fixture in fixtures.items():
            copy = shutil.copytree if (FIXTURES / fixture).is_dir() else shutil.copy
            copy(FIXTURES / fixture, self.scratch / name)

    def provide_hub_model(self, name, fixture):
        folder, commit = f"hub/models--{name.replace('/', '--')}", "1" * 40
        self.provide({f"{folder}/snapshots/{commit}": fixture})
        (self.scratch / folder / "refs").mkdir()
        self.write(f"{folder}/refs/main", commit)

    def provide_news(self):
        rows = [one["row"] for one in predictions("frozen/tagger")]
        self.write("news.txt", "".join(row["text"] + "\n" for row in rows))

    def run_frozen_bert(self):
        """The first recipe, which leaves `ner.thaw` for later ones."""
        self.provide(TAGGER_FILES)
        self.provide_news()
        return self.shell("".join(steps("Run a frozen BERT")))
