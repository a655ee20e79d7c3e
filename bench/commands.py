"""Whole processes, with their time and their peak memory."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Finished:
    output: str
    elapsed_ms: float
    peak_mb: float


def execute(*words: object, stdin: str = "") -> Finished:
    """GNU time reads the peak, since a child of Python starts with Python's own peak as its own."""
    if not shutil.which("time"):
        sys.exit("GNU time is needed to measure memory: install the package `time`.")
    with tempfile.NamedTemporaryFile("r") as peak:
        command = ["time", "--format=%M", f"--output={peak.name}", *map(str, words)]
        start = time.perf_counter()
        done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True)
        elapsed = time.perf_counter() - start
        return Finished(done.stdout, elapsed * 1e3, int(peak.read()) * 1024 / 1e6)


def thaw(*words: object) -> Finished:
    return execute(os.environ["THAW"], *words)
