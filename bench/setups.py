"""The ways in which each engine can run a model. Its likeliest best comes first."""

from dataclasses import replace

import machine
from models import Model
from workers.protocol import ONNX_RUNTIME, OPENVINO, PYTORCH, THAW, Setup


def plain(engine: str, model: Model, precision: str, threads: int) -> Setup:
    return Setup(engine, precision, model.task, model.source, threads)


def of_thaw(model: Model, precision: str, threads: int) -> Setup:
    return plain(THAW, model, precision, threads)


def of_onnxruntime(model: Model, precision: str, threads: int) -> list[Setup]:
    if precision == "bf16":
        return []
    base = plain(ONNX_RUNTIME, model, precision, threads)
    fused, unfused = (
        replace(base, file=model.onnx / f"{form}-{precision}.onnx", remark=form)
        for form in ("fused", "plain")
    )
    return [fused, unfused] if model.task == "hidden" else with_streams(fused, unfused)


def of_openvino(model: Model, precision: str, threads: int) -> list[Setup]:
    # With no bf16 arithmetic, the nearest that it has is fp16 weights, widened in the kernel.
    widened = precision == "bf16" and not machine.multiplies_bf16()
    weights = "fp16" if widened else "int8" if precision == "int8" else "fp32"
    base = plain(OPENVINO, model, precision, threads)
    dynamic = replace(base, file=model.openvino / f"{weights}.xml", widened=widened)
    static = replace(dynamic, static=True)
    return [static, dynamic] if model.task == "hidden" else with_streams(dynamic)


def with_streams(*setups: Setup) -> list[Setup]:
    return [*setups, *(replace(setup, streams=True) for setup in setups if setup.threads > 1)]


def of_peers(model: Model, precision: str, threads: int) -> list[list[Setup]]:
    """A list for each peer that has this precision."""
    peers = [
        of_onnxruntime(model, precision, threads),
        of_openvino(model, precision, threads),
        [plain(PYTORCH, model, precision, threads)],
    ]
    return [setups for setups in peers if setups]


def rivals(precision: str) -> list[str]:
    """The precisions of the peers that thaw must beat. Where the processor cannot multiply bf16,
    a peer's user would stay with fp32."""
    return (
        ["bf16", "fp32"] if precision == "bf16" and not machine.multiplies_bf16() else [precision]
    )


def arithmetic(setup: Setup) -> str:
    return "fp32" if setup.widened else setup.precision


def describe(setup: Setup) -> list[str]:
    remarks = [
        setup.remark,
        "fp16 weights" if setup.widened else "",
        "static shape" if setup.static else "",
        "a stream for each thread" if setup.streams else "",
        f"THAW_ISA={setup.isa}" if setup.isa else "",
    ]
    return [remark for remark in remarks if remark]
