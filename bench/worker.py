"""An engine in a process of its own, which loads its model once and sleeps between turns."""

import os
import pickle
import subprocess
import sys

from workers.protocol import Declined, Job, Outcome, Setup, Turn


def environment(setup: Setup) -> dict[str, str]:
    threads = str(setup.threads)
    variables = {"OMP_NUM_THREADS": threads, "RAYON_NUM_THREADS": threads}
    variables["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's own threads would only be in the way.
    if setup.isa:
        variables["THAW_ISA"] = setup.isa
    return {**os.environ, **variables}


class Worker:
    """The process starts at the first turn, and again at a turn after close()."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def take(self, job: Job, seconds: float = 0) -> Outcome:
        self.begin(job, seconds)
        return self.finish()

    def begin(self, job: Job, seconds: float) -> None:
        if not self._process:
            command, pipe = [sys.executable, "-m", "workers"], subprocess.PIPE
            env = environment(self.setup)
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env)
            self._send(self.setup)
        self._send(Turn(job, seconds))

    def finish(self) -> Outcome:
        assert self._process and self._process.stdout
        try:
            reply: Outcome | Declined = pickle.load(self._process.stdout)
        except EOFError:
            sys.exit(f"{self.setup.engine} in {self.setup.precision} failed, as shown above.")
        if isinstance(reply, Declined):
            raise reply
        return reply

    def _send(self, message: Setup | Turn) -> None:
        assert self._process and self._process.stdin
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()


class Workers(dict[Setup, Worker]):
    """Keeps workers alive from one work to the next."""

    def __missing__(self, setup: Setup) -> Worker:
        return self.setdefault(setup, Worker(setup))

    def close(self) -> None:
        for worker in self.values():
            worker.close()
