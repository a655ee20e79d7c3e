"""What the two TensorFlows' tests of `strip` share. For Python 3.7 too."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path


def run_strip(source, out):
    command = [os.environ["THAW"], "strip", str(source), "-o", str(out), "--json"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def strip(source, out):
    """Gives the report."""
    done = run_strip(source, out)
    if done.returncode != 0:
        raise AssertionError(done.stderr)
    return json.loads(done.stdout)


class ScratchTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.scratch = Path(folder.name)
