"""One side of `bench/run bindings`; callers.py describes the protocol."""

import sys
import time

import numpy as np

import thaw

OUTPUT = "last_hidden_state"


def call(model: thaw.Model, ids: list[int]) -> float:
    row = np.array([ids])
    inputs = {
        "input_ids": row,
        "attention_mask": np.ones_like(row),
        "token_type_ids": np.zeros_like(row),
    }
    return float(model.run(inputs, OUTPUT)[OUTPUT][0, -1, -1])


def main(name: str, threads: str, *words: str) -> None:
    ids = [int(word) for word in words]
    with thaw.Model.load(name, threads=int(threads)) as model:
        while sys.stdin.read(1):
            computed = model.stats().compute_seconds
            start = time.perf_counter()
            last = call(model, ids)
            seconds = time.perf_counter() - start
            print(seconds, model.stats().compute_seconds - computed, last, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
