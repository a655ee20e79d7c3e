"""thaw, through its public API. Its time includes copying the answers into NumPy."""

import ctypes
import json
import queue
import threading
from ctypes import c_size_t, c_void_p
from typing import Any

import numpy as np

from workers import libthaw
from workers.batches import INPUTS, whole_batch
from workers.libthaw import call, lib, make, options
from workers.protocol import DROPOUT, LEARNING_RATE, WEIGHT_DECAY, Array, Engine, Job, Run, Setup

ENDLESS = 1_000_000


def open_model(setup: Setup, **fields: object) -> c_void_p:
    return make("thaw_model_open", bytes(setup.source), options(libthaw.OpenOptions, **fields))


def read_labels(setup: Setup) -> list[bytes]:
    """In the order of the peers' logits."""
    config = json.loads((setup.source / "config.json").read_text())
    names = config.get("id2label", {"0": "LABEL_0", "1": "LABEL_1"})
    return [names[number].encode() for number in sorted(names, key=int)]


def as_texts(texts: tuple[str, ...]) -> Any:
    encoded = [text.encode() for text in texts]
    return (libthaw.Text * len(texts))(*(libthaw.Text(text, len(text)) for text in encoded))


def as_tensors(job: Job) -> c_void_p:
    tensors = make("thaw_tensors_create")
    for name, array in zip(INPUTS, whole_batch(job), strict=True):
        tensor = make("thaw_tensor_create", libthaw.INT64, (ctypes.c_int64 * 2)(*array.shape), 2)
        ctypes.memmove(lib.thaw_tensor_data(tensor), array.ctypes.data, array.nbytes)
        call("thaw_tensors_add", tensors, name.encode(), tensor)
    return tensors


def copy_floats(address: int, shape: list[int]) -> Array:
    array = np.empty(shape, np.float32)
    ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array


class Inference:
    def __init__(self, setup: Setup) -> None:
        model = open_model(setup, precision=libthaw.PRECISIONS[setup.precision])
        settings = options(libthaw.SessionOptions, threads=setup.threads)
        self.session = make("thaw_session_create", model, settings)
        stats = lib.thaw_session_get_stats(self.session).contents
        if (stats.precision.decode(), stats.threads) != (setup.precision, setup.threads):
            raise RuntimeError(f"thaw chose {stats.precision.decode()} on {stats.threads} threads")
        self.kernels = stats.kernels.decode()
        self.labels = read_labels(setup)
        self.read_row = self.read_scores if setup.task == "label" else self.read_embedding
        self.inputs = c_void_p()

    def prepare(self, job: Job) -> Run:
        if job.texts:
            return lambda: self.predict(job.texts)
        lib.thaw_tensors_free(self.inputs)
        self.inputs = as_tensors(job)
        return self.run

    def run(self) -> Array:
        wanted = (ctypes.c_char_p * 1)(b"last_hidden_state")
        outputs = make("thaw_session_run", self.session, self.inputs, wanted, c_size_t(1))
        tensor = c_void_p(lib.thaw_tensors_at(outputs, c_size_t(0)))
        shape = lib.thaw_tensor_shape(tensor)[: lib.thaw_tensor_rank(tensor)]
        hidden = copy_floats(lib.thaw_tensor_data(tensor), shape)
        lib.thaw_tensors_free(outputs)
        return hidden

    def predict(self, texts: tuple[str, ...]) -> Array:
        found = make("thaw_session_predict", self.session, as_texts(texts), c_size_t(len(texts)))
        answers = np.array([self.read_row(found, c_size_t(row)) for row in range(len(texts))])
        lib.thaw_predictions_free(found)
        return answers

    def read_scores(self, found: c_void_p, row: c_size_t) -> Array:
        scores = np.empty(len(self.labels), np.float32)
        for number in range(len(self.labels)):
            finding = lib.thaw_predictions_at(found, row, c_size_t(number)).contents
            scores[self.labels.index(finding.label)] = finding.score
        return scores

    def read_embedding(self, found: c_void_p, row: c_size_t) -> Array:
        finding = lib.thaw_predictions_at(found, row, c_size_t(0)).contents
        return copy_floats(finding.vector, [finding.vector_size])


class Training:
    """One long fit on a thread of its own, which waits in its callback for leave to go on."""

    def __init__(self, setup: Setup) -> None:
        self.labels = read_labels(setup)
        settings = options(
            libthaw.CompileOptions,
            optimizer=libthaw.ADAMW,
            learning_rate=LEARNING_RATE,
            weight_decay=WEIGHT_DECAY,
            clip_norm=0,
            dropout=DROPOUT,
            precision=libthaw.PRECISIONS[setup.precision],
            threads=setup.threads,
        )
        self.trainer = make("thaw_model_compile", open_model(setup), settings)
        self.leave = threading.Semaphore(0)
        self.losses: queue.SimpleQueue[float | Exception] = queue.SimpleQueue()
        self.thread: threading.Thread | None = None

    def prepare(self, job: Job) -> Run:
        if not self.thread:
            self.thread = threading.Thread(target=self.fit, args=[job], daemon=True)
            self.thread.start()
        return self.step

    def step(self) -> Array:
        self.leave.release()
        loss = self.losses.get()
        if isinstance(loss, Exception):
            raise loss
        return np.array(loss)

    def fit(self, job: Job) -> None:
        def after_step(_: int, event: Any) -> bool:
            tokens, wanted = event.contents.tokens, sum(map(len, job.ids))
            mismatch = RuntimeError(f"thaw's step had {tokens} tokens, not {wanted}")
            self.losses.put(event.contents.loss if tokens == wanted else mismatch)
            return self.leave.acquire()

        settings = options(
            libthaw.FitOptions,
            steps=ENDLESS,
            batch_size=len(job.texts),
            schedule=libthaw.CONSTANT_SCHEDULE,
            callback=libthaw.FitCallback(after_step),
        )
        self.leave.acquire()
        try:
            call("thaw_trainer_fit", self.trainer, self.examples(job), settings)
        except Exception as error:
            self.losses.put(error)

    def examples(self, job: Job) -> c_void_p:
        examples = make("thaw_examples_create")
        texts = as_texts(job.texts)
        for text, number in zip(texts, job.classes, strict=True):
            call("thaw_examples_add_text", examples, ctypes.byref(text), self.labels[number])
        return examples


def load(setup: Setup) -> Engine:
    return Training(setup) if setup.task == "train" else Inference(setup)
