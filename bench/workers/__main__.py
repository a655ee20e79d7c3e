"""Reads a Setup, then answers each Turn with an Outcome or with Declined, until its input ends."""

import os
import pickle
import re
import sys
import time
from importlib import import_module
from pathlib import Path
from types import ModuleType

from workers.protocol import (
    ONNX_RUNTIME,
    OPENVINO,
    PYTORCH,
    THAW,
    Declined,
    Engine,
    Outcome,
    Setup,
    Turn,
)

MODULES = {
    THAW: "on_thaw",
    ONNX_RUNTIME: "on_onnxruntime",
    OPENVINO: "on_openvino",
    PYTORCH: "on_pytorch",
}
NAP_SECONDS, MOST_NAPS = 0.02, 500


def peak_mb() -> float:
    """Unlike getrusage(), this does not start from the parent's peak."""
    [kib] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kib) * 1024 / 1e6


def wait_until_idle() -> None:
    """Threads spin for a while after their work. That must not fall into the next engine's turn."""
    for _ in range(MOST_NAPS):
        before = time.process_time()
        time.sleep(NAP_SECONDS)
        if time.process_time() - before < NAP_SECONDS / 10:
            return
    sys.exit("This engine's threads do not go to sleep.")


class Server:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.module: ModuleType = import_module(f"workers.{MODULES[setup.engine]}")
        self.engine: Engine | None = None
        self.imports_mb = peak_mb()

    def take(self, turn: Turn) -> Outcome:
        asked = time.perf_counter()
        self.engine = self.engine or self.module.load(self.setup)
        run = self.engine.prepare(turn.job)
        start = time.perf_counter()
        ms: list[float] = []
        while not ms or time.perf_counter() - start < turn.seconds:
            before = time.perf_counter()
            answer = run()
            ms.append((time.perf_counter() - before) * 1e3)
        kernels = getattr(self.engine, "kernels", "")
        return Outcome(ms, answer, (start - asked) * 1e3, peak_mb(), self.imports_mb, kernels)


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever an engine prints must stay out of the replies.
    server = Server(pickle.load(sys.stdin.buffer))
    while True:
        try:
            turn = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        reply: Outcome | Declined
        try:
            reply = server.take(turn)
        except Declined as declined:
            reply = declined
        wait_until_idle()
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    main()
