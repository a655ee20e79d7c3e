"""An engine with all its settings fixed, whose every answer is checked."""

from dataclasses import dataclass, field, replace
from statistics import median

import setups
from results import Entry
from worker import Worker
from workers.protocol import THAW, Job, Setup
from works import Judge, Part


@dataclass(eq=False)
class Contender:
    worker: Worker
    judge: Judge
    batch_size: int = Job.batch_size
    trial_ms: float = float("inf")
    entry: Entry = field(init=False)

    def __post_init__(self) -> None:
        remarks = setups.describe(self.setup)
        if self.judge.work.whole.job.texts and self.setup.engine != THAW:
            remarks.append(f"batches of {self.batch_size}")
        self.entry = Entry(self.setup.engine, setups.arithmetic(self.setup), ", ".join(remarks))

    @property
    def setup(self) -> Setup:
        return self.worker.setup

    def time(self, part: Part, seconds: float = 0) -> float:
        return median(self.times(part, seconds))

    def times(self, part: Part, seconds: float) -> list[float]:
        """Each of a turn's runs, in milliseconds for the whole work."""
        outcome = self.worker.take(replace(part.job, batch_size=self.batch_size), seconds)
        agreement = self.judge.check(outcome.answer, part, self.setup.precision)
        if part is self.judge.work.whole:
            self.entry.agreement = agreement
        self.entry.kernels = outcome.kernels
        return [ms * part.scale for ms in outcome.ms]
