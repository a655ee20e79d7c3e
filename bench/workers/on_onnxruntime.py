"""ONNX Runtime. The defaults that remain are its fastest: every optimization, spinning threads."""

import numpy as np
import onnxruntime

from workers.batches import INPUTS, Batch, Batcher
from workers.protocol import Array, Engine, Setup

TYPES = {"tensor(int32)": np.int32, "tensor(int64)": np.int64}


def load(setup: Setup) -> Engine:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1 if setup.streams else setup.threads
    session = onnxruntime.InferenceSession(setup.file, options, ["CPUExecutionProvider"])
    types = {port.name: TYPES[port.type] for port in session.get_inputs()}

    def infer(batch: Batch) -> Array:
        given = dict(zip(INPUTS, batch, strict=True))
        feed = {name: given[name].astype(kind, copy=False) for name, kind in types.items()}
        return np.asarray(session.run(None, feed)[0])

    return Batcher(setup, infer)
