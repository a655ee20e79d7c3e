"""What the tests share, beside tests/command/support.py."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from support import FIXTURES, differences

ROOT = Path(__file__).resolve().parents[3]
VOCAB = FIXTURES / "vocab.txt"
TAGGER = FIXTURES / "hf/tagger"
CLASSIFIER = FIXTURES / "hf/classifier"
SENTENCE = "Anna lives in Paris"
REVIEWS = [("Anna lives in Paris", "home"), ("where is the dog", "pet")] * 8
PATIENCE = 500  # Seconds until a wait counts as a hang.


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def assert_agrees(got, want):
    assert list(differences(got, want, 2e-5, 2e-5))[:10] == []


def blobs(count=96):
    """Images of 4 x 4 whose class is their brightest row."""
    draw = np.random.default_rng(0)
    y = draw.integers(0, 4, count)
    x = draw.normal(0, 0.1, (count, 4, 4)).astype(np.float32)
    x[np.arange(count), y] += 1
    return x, y


def python(script, *arguments, **options):
    """Runs a script in a new interpreter, with `thaw` and this module's names."""
    source = "import sys, thaw\nfrom common import *\n" + textwrap.dedent(script)
    command = [sys.executable, "-c", source, *map(str, arguments)]
    here = Path(__file__).parent
    return subprocess.run(
        command, cwd=here, capture_output=True, text=True, timeout=PATIENCE, **options
    )


def passes(script, *arguments):
    done = python(script, *arguments)
    assert (done.returncode, done.stderr) == (0, ""), f"status {done.returncode}: {done.stderr}"
    return done.stdout
