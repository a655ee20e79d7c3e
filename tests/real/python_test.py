"""A new virtual environment installs the package from a git URL, and tags a sentence."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODEL = "hf:dslim/bert-base-NER"
SENTENCE = "Ada Lovelace showed the Royal Society her notes in London."
# What the transformers pipeline finds.
WANTED = [["PER", 0, 12], ["ORG", 24, 37], ["LOC", 51, 57]]

SCRIPT = """
import json, sys, thaw
[found] = thaw.Model.load(sys.argv[1]).predict([sys.argv[2]])
print(json.dumps([(entity.label, entity.start, entity.end) for entity in found.entities]))
"""


def test_python_package_from_a_git_url(tmp_path):
    """It tests the checkout's last commit."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, check=True)

    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", f"git+{ROOT.as_uri()}")
    assert json.loads(run("venv/bin/python", "-c", SCRIPT, MODEL, SENTENCE).stdout) == WANTED
    found = json.loads(run("venv/bin/thaw", "predict", MODEL, "--json", SENTENCE).stdout)
    assert [[one["label"], one["start"], one["end"]] for one in found["entities"]] == WANTED
