"""Two thaw processes on the same cores, each against its lone speed."""

from statistics import mean

import setups
from results import Cell, Entry
from worker import Worker
from workers.protocol import THAW
from works import Work

ALONE_SECONDS, TOGETHER_SECONDS = 0.4, 1.2


def measure(work: Work, precision: str, rounds: int, threads: int) -> Cell:
    """Uses means, since a median would hide the runs that stall."""
    job, setup = work.whole.job, setups.of_thaw(work.model, precision, threads)
    entries = [Entry(THAW, precision, f"process {number}") for number in (1, 2)]
    with Worker(setup) as first, Worker(setup) as second:
        pair = first, second
        for worker in pair:
            worker.take(job)
        for _ in range(rounds):
            alone = [mean(worker.take(job, ALONE_SECONDS).ms) for worker in pair]
            for worker in pair:
                worker.begin(job, TOGETHER_SECONDS)
            for entry, worker, lone_ms in zip(entries, pair, alone, strict=True):
                ms = worker.finish().ms
                entry.ms.append(mean(ms[:-1] or ms))  # The last run may have ended alone.
                entry.share.append(lone_ms / entry.ms[-1])
    return Cell("share", precision, entries)
