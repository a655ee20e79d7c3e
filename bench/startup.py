"""Peak memory and the time to the first answer, each turn in a new process."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import setups
from commands import thaw
from results import Cell, Entry
from turns import in_turns
from worker import Worker
from workers.batches import INPUTS, whole_batch
from workers.protocol import PYTORCH, THAW, Declined, Outcome, Setup
from works import Judge, Work, WrongAnswer

Start = Callable[[], Outcome]


def thaw_start(work: Work, precision: str, threads: int, scratch: Path) -> Start:
    """A whole `thaw run` on a file of this precision, from starting the process to its end."""
    file, inputs = scratch / "model.thaw", scratch / "inputs.json"
    thaw("convert", work.model.source, "--precision", precision, "-o", file)
    os.sync()  # Lest the writing fall into a turn.
    arrays = zip(INPUTS, whole_batch(work.whole.job), strict=True)
    inputs.write_text(json.dumps({name: array.tolist() for name, array in arrays}))

    def start() -> Outcome:
        out = Path(tempfile.mkdtemp(dir=scratch))
        output = ("--output", "last_hidden_state", "--out-dir", out)
        done = thaw("run", file, "--threads", threads, "--inputs", inputs, *output)
        answer = np.load(out / "last_hidden_state.npy")
        return Outcome([done.elapsed_ms], answer, 0, done.peak_mb, 0, "")

    return start


def peer_start(work: Work, setup: Setup) -> Start:
    """The time leaves out Python's start and the imports. The peak cannot."""

    def start() -> Outcome:
        with Worker(setup) as worker:
            return worker.take(work.whole.job)

    return start


def peer_starts(work: Work, precision: str, threads: int) -> list[tuple[Entry, Start]]:
    """PyTorch has only an fp32 file: it would be timed converting that to the other precisions."""
    return [
        (
            Entry(setup.engine, setups.arithmetic(setup), ", ".join(setups.describe(setup))),
            peer_start(work, setup),
        )
        for setup, *_ in setups.of_peers(work.model, precision, threads)
        if setup.engine != PYTORCH or precision == "fp32"
    ]


def measure(work: Work, precision: str, rounds: int, threads: int) -> Cell:
    judge = Judge(work, threads)
    # Not the system's temporary folder, which may be in memory.
    with tempfile.TemporaryDirectory(dir=os.environ["THAW_TEST_CACHE"]) as scratch:
        own = Entry(THAW, precision), thaw_start(work, precision, threads, Path(scratch))
        players = [own, *peer_starts(work, precision, threads)]
        for _, (entry, start) in in_turns(players, rounds):
            try:
                outcome = start()
                entry.agreement = judge.check(outcome.answer, work.whole, precision)
            except (Declined, WrongAnswer) as reason:
                if entry.engine == THAW:
                    raise
                entry.left_out = str(reason)
                continue
            entry.ms.append(outcome.ready_ms + outcome.ms[0])
            entry.peak_mb.append(outcome.peak_mb)
            entry.imports_mb = outcome.imports_mb
    return Cell("start", precision, [entry for entry, _ in players])
