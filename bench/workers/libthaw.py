"""As much of include/thaw/ as the benchmark calls. The library lies beside the command."""

import ctypes
import os
from ctypes import (
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

PRECISIONS = {"fp32": 1, "bf16": 2, "int8": 3}
INT64, ADAMW, CONSTANT_SCHEDULE = 8, 3, 1


def struct(name: str, **fields: Any) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


Error = struct("thaw_error", status=c_int, message=c_char * 2044)
Text = struct("thaw_text", text=c_char_p, text_size=c_size_t, pair=c_char_p, pair_size=c_size_t)

# The structs below stop at the last field in use, which both their size field and the promise to
# add fields only at the end allow.
OpenOptions = struct(
    "thaw_open_options",
    struct_size=c_size_t,
    vocab=c_char_p,
    labels=c_char_p,
    ids_input=c_char_p,
    mask_input=c_char_p,
    segments_input=c_char_p,
    outputs=c_void_p,
    output_count=c_size_t,
    task=c_int,
    pooling=c_int,
    casing=c_int,
    max_tokens=c_int,
    max_memory=c_uint64,
    notice=c_void_p,
    progress=c_void_p,
    cancelled=c_void_p,
    user=c_void_p,
    signature=c_char_p,
    tags=c_char_p,
    base=c_char_p,
    precision=c_int,
    weights=c_char_p,
)
SessionOptions = struct(
    "thaw_session_options",
    struct_size=c_size_t,
    threads=c_int,
    notice=c_void_p,
    trace=c_void_p,
    cancelled=c_void_p,
    user=c_void_p,
)
SessionStats = struct(
    "thaw_session_stats",
    kernels=c_char_p,
    threads=c_int,
    seconds=c_double * 5,
    counts=c_uint64 * 2,
    precision=c_char_p,
)
Finding = struct(
    "thaw_finding",
    label=c_char_p,
    score=c_float,
    start=c_size_t,
    end=c_size_t,
    vector=c_void_p,
    vector_size=c_size_t,
)
CompileOptions = struct(
    "thaw_compile_options",
    struct_size=c_size_t,
    weight_decay=c_double,
    clip_norm=c_double,
    dropout=c_double,
    task=c_int,
    loss=c_int,
    optimizer=c_int,
    learning_rate=c_double,
    epsilon=c_double,
    head=c_char_p,
    freeze=c_void_p,
    freeze_count=c_size_t,
    precision=c_int,
    seed=c_uint64,
    max_tokens=c_int,
    threads=c_int,
    notice=c_void_p,
    user=c_void_p,
)
FitEvent = struct(
    "thaw_fit_event",
    step=c_uint64,
    steps=c_uint64,
    epoch=c_uint64,
    epochs=c_uint64,
    ends_epoch=c_bool,
    loss=c_double,
    epoch_loss=c_double,
    learning_rate=c_double,
    gradient_norm=c_double,
    examples=c_uint64,
    tokens=c_uint64,
)
FitCallback = ctypes.CFUNCTYPE(c_bool, c_void_p, ctypes.POINTER(FitEvent))
FitOptions = struct(
    "thaw_fit_options",
    struct_size=c_size_t,
    warmup_steps=c_int64,
    epochs=c_int,
    steps=c_int64,
    batch_size=c_int,
    accumulate=c_int,
    schedule=c_int,
    keep_order=c_bool,
    eval=c_void_p,
    eval_split=c_double,
    checkpoint=c_char_p,
    checkpoint_seconds=c_double,
    resume=c_bool,
    logdir=c_char_p,
    callback=FitCallback,
    cancelled=c_void_p,
    user=c_void_p,
)

lib = ctypes.CDLL(str(Path(os.environ["THAW"]).with_name("libthaw.so")))
lib.thaw_session_get_stats.restype = ctypes.POINTER(SessionStats)
lib.thaw_predictions_at.restype = ctypes.POINTER(Finding)
lib.thaw_predictions_count.restype = c_size_t
lib.thaw_tensors_at.restype = lib.thaw_tensor_data.restype = c_void_p
lib.thaw_tensor_shape.restype = ctypes.POINTER(c_int64)


def options(kind: Any, **fields: object) -> Any:
    return ctypes.byref(kind(struct_size=ctypes.sizeof(kind), **fields))


def call(function: str, *arguments: object) -> None:
    """Calls a function that ends in a thaw_error."""
    error = Error()
    if getattr(lib, function)(*arguments, ctypes.byref(error)) != 0:
        raise RuntimeError(f"{function}: {error.message.decode()}")


def make(function: str, *arguments: object) -> c_void_p:
    """Calls one that also begins with its output."""
    out = c_void_p()
    call(function, ctypes.byref(out), *arguments)
    return out
