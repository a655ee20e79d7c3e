"""Calls on TensorFlow 1.14, which lives in an interpreter of its own."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
SOURCES = [HERE / "tf1.py", HERE / "tf1_run.py"]


def call(*words: str | Path, stdin: str = "") -> str:
    command = [os.environ["THAW_TF1_PYTHON"], *words]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done.stdout


def versions() -> str:
    script = "import pkg_resources, sys; print(*map(pkg_resources.get_distribution, sys.argv[1:]))"
    lines = call("-c", script, "tensorflow", "bert-tensorflow", "numpy")
    return lines.strip()


def run(graph: Path, feeds: list[dict[str, Any]], outputs: list[str]) -> list[dict[str, Any]]:
    """Runs a frozen graph on each of `feeds`, giving {"inputs", "outputs"} for each."""
    results = json.loads(call(HERE / "tf1_run.py", graph, *outputs, stdin=json.dumps(feeds)))
    return [{"inputs": feed, "outputs": out} for feed, out in zip(feeds, results, strict=True)]
