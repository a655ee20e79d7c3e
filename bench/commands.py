"""Whole processes, with their time and their peak memory."""

import os
import resource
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
    cpu_ms: float


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def execute(*words: object, stdin: str = "") -> Finished:
    """GNU time reads the peak, since a child of Python starts with Python's own peak as its own."""
    if not shutil.which("time"):
        sys.exit("GNU time is needed to measure memory: install the package `time`.")
    with tempfile.NamedTemporaryFile("r") as peak:
        command = ["time", "--format=%M", f"--output={peak.name}", *map(str, words)]
        start, cpu_before = time.perf_counter(), _cpu_of_children()
        done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True)
        elapsed, cpu = time.perf_counter() - start, _cpu_of_children() - cpu_before
        return Finished(done.stdout, elapsed * 1e3, int(peak.read()) * 1024 / 1e6, cpu * 1e3)


def thaw(*words: object) -> Finished:
    return execute(os.environ["THAW"], *words)
