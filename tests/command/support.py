"""What the tests of the command share. THAW names the command; standard library only."""

import atexit
import json
import math
import os
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
THAW = Path(os.environ["THAW"]).resolve()

# No process that a test starts may see the user's own repository of models.
_DATA_HOME = tempfile.TemporaryDirectory()
atexit.register(_DATA_HOME.cleanup)
os.environ["XDG_DATA_HOME"] = _DATA_HOME.name
os.environ.pop("THAW_MODELS", None)


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def differences(got, want, atol, rtol=0.0, where="result"):
    """Yields a line for each place where `got` departs from `want`.

    Floats agree within atol + rtol * |want|, and all else exactly. Objects may hold more fields
    than `want` names.
    """
    if isinstance(want, dict) and isinstance(got, dict):
        for key, item in want.items():
            if key in got:
                yield from differences(got[key], item, atol, rtol, f"{where}.{key}")
            else:
                yield f"{where}: no field {key!r}"
    elif isinstance(want, list) and isinstance(got, list) and len(got) == len(want):
        for index, item in enumerate(want):
            yield from differences(got[index], item, atol, rtol, f"{where}[{index}]")
    elif not _same_value(got, want, atol, rtol):
        yield f"{where}: got {got!r:.300}, want {want!r:.300}"


def _same_value(got, want, atol, rtol):
    if isinstance(want, float) and math.isfinite(want) and type(got) in (int, float):
        return abs(got - want) <= atol + rtol * abs(want)
    return type(got) is type(want) and got == want


def thaw(*words, status=0, stdin="", env=None, cwd=None, timeout=120):
    """Runs the command, checks its exit status, and returns the finished process.

    `env` adds to the environment; a value of None takes a variable out.
    """
    command = [str(word) for word in (THAW, *words)]
    variables = {**os.environ, **(env or {})}
    done = subprocess.run(
        command,
        input=stdin,
        env={name: value for name, value in variables.items() if value is not None},
        cwd=cwd,
        timeout=timeout,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode != status:
        shown = " ".join(command)
        raise AssertionError(f"{shown:.300}: exit {done.returncode}, not {status}\n{done.stderr}")
    return done


def small_disk(most, env=None):
    """Options for `subprocess.run` under which no file can grow past `most` bytes."""
    # The limit would cut short the counts of `make coverage` too, so this process keeps none.
    uncounted = {"GCOV_PREFIX": os.devnull, "GCOV_ERROR_FILE": os.devnull}
    return {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)),
        "env": {**(env or os.environ), **uncounted},
        "capture_output": True,
    }


class CommandTest(unittest.TestCase):
    """A test with a folder of its own, `self.scratch`."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.scratch = Path(folder.name)

    def write(self, name, content):
        """Writes text or bytes to a scratch file, and returns its path."""
        path = self.scratch / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def write_rows(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def assert_agrees(self, got, want, atol=2e-5, rtol=2e-5):
        if found := list(differences(got, want, atol, rtol)):
            self.fail("\n".join([f"{len(found)} differences:", *found[:20]]))
