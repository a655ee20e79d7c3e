"""TensorFlow accepts what `thaw strip` writes. Each generation tests it in its own interpreter."""

import os
import subprocess

import pytest


@pytest.mark.parametrize("generation", ["tf1", "tf2"])
def test_strip(generation):
    python = os.environ[f"THAW_{generation.upper()}_PYTHON"]
    command = [python, "-B", "-m", "unittest", "--buffer", f"strip_in_{generation}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
