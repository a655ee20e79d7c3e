"""Runs ONNX Runtime once in this process: a JSON job on standard input, JSON figures out."""

import json
import statistics
import sys
import time

import numpy as np
import onnxruntime


def main() -> None:
    job = json.load(sys.stdin)
    feed = {name: np.array(value, np.int64) for name, value in job["inputs"].items()}

    # The defaults that remain are the fastest: every optimization, and threads that spin.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job["threads"]
    options.add_session_config_entry("session.disable_prepacking", "0" if job["pack"] else "1")

    start = time.perf_counter()
    session = onnxruntime.InferenceSession(job["model"], options, ["CPUExecutionProvider"])
    [logits] = session.run(None, feed)
    first = time.perf_counter() - start

    def timed_run() -> float:
        start = time.perf_counter()
        session.run(None, feed)
        return time.perf_counter() - start

    warm = [timed_run() for _ in range(job["runs"])]
    figures = {"first_ms": first * 1e3, "warm_ms": statistics.median(warm) * 1e3}
    json.dump({**figures, "logits": logits.tolist()}, sys.stdout)


if __name__ == "__main__":
    main()
