"""OpenVINO. Left alone it picks its own precision, so that is pinned, and then read back."""

import threading
from typing import Any

import numpy as np
import openvino

import machine
from workers.batches import INPUTS, Batch, Batcher
from workers.protocol import Array, Declined, Engine, Job, Run, Setup

PRECISION = "INFERENCE_PRECISION_HINT"
OPERANDS = {"fp32": {"f32"}, "bf16": {"bf16"}, "int8": {"i8", "u8"}}


def arithmetic(setup: Setup) -> Any:
    """For int8, this is the type of all that is not quantized."""
    if setup.precision == "int8" and machine.multiplies_bf16():
        return openvino.Type.bf16
    is_bf16 = setup.precision == "bf16" and not setup.widened
    return openvino.Type.bf16 if is_bf16 else openvino.Type.f32


def verify(compiled: Any, setup: Setup) -> None:
    """The compiled graph gives the narrowest operand's type for each of its large products."""
    if (chosen := compiled.get_property(PRECISION)) != arithmetic(setup):
        raise Declined(f"it would compute in {chosen.get_type_name()}")
    layers = [node.get_rt_info() for node in compiled.get_runtime_model().get_ops()]
    used = [
        layer["runtimePrecision"].astype(str)
        for layer in layers
        if layer["layerType"].astype(str) == "FullyConnected"
    ]
    wanted = {"f16"} if setup.widened else OPERANDS[setup.precision]
    if 2 * sum(kind in wanted for kind in used) <= len(used):
        raise Declined(f"its products would be of {', '.join(sorted(set(used)))}")


class OpenVino:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.core = openvino.Core()
        self.batcher = Batcher(setup, self.infer)
        self.shape: list[int] = []

    def prepare(self, job: Job) -> Run:
        shape = [len(job.ids), len(job.ids[0])] if self.setup.static else [-1, -1]
        if shape != self.shape:
            self.compile(shape)
        return self.batcher.prepare(job)

    def compile(self, shape: list[int]) -> None:
        setup = self.setup
        model = self.core.read_model(setup.file)
        model.reshape({port: shape for port in model.inputs})
        settings = {
            PRECISION: arithmetic(setup),
            "PERFORMANCE_HINT": "THROUGHPUT" if setup.streams else "LATENCY",
            "NUM_STREAMS": str(setup.threads if setup.streams else 1),
            "INFERENCE_NUM_THREADS": setup.threads,
        }
        self.compiled = self.core.compile_model(model, "CPU", settings)
        verify(self.compiled, setup)
        self.local = threading.local()
        self.shape = shape

    def infer(self, batch: Batch) -> Array:
        if not hasattr(self.local, "request"):
            self.local.request = self.compiled.create_infer_request()
        request = self.local.request
        feed = dict(zip(INPUTS, batch, strict=True))
        if self.setup.streams:  # Only an asynchronous request is spread over the streams.
            request.start_async(feed, share_inputs=True)
            request.wait()
        else:
            request.infer(feed, share_inputs=True, share_outputs=True)
        return np.asarray(request.get_output_tensor().data)


def load(setup: Setup) -> Engine:
    return OpenVino(setup)
