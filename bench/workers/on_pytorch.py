"""PyTorch in eager mode, with its fused attention."""

import time
import warnings
from collections.abc import Callable

import numpy as np
import torch
import transformers
import transformers.models.bert.modeling_bert  # Now, or it would count as loading the model.

from convert import network
from workers.batches import Batch, Batcher
from workers.protocol import (
    DROPOUT,
    LEARNING_RATE,
    WEIGHT_DECAY,
    Array,
    Declined,
    Engine,
    Job,
    Run,
    Setup,
)

PROBE_WIDTH, PROBE_ROWS, PROBE_RUNS = 768, 128, 3
HOPELESS = 4


def best_seconds(run: Callable[[], object]) -> float:
    def seconds() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    return min(seconds() for _ in range(PROBE_RUNS))


def probe_bf16(rows: int, training: bool) -> None:
    """Emulated bf16 can take many minutes over a whole model, so one layer is tried first."""

    def seconds(kind: torch.dtype) -> float:
        layer = torch.nn.Linear(PROBE_WIDTH, PROBE_WIDTH, dtype=kind)
        x = torch.ones(rows, PROBE_WIDTH, dtype=kind, requires_grad=training)
        with torch.set_grad_enabled(training):
            return best_seconds(lambda: layer(x).sum().backward() if training else layer(x))

    slowdown = seconds(torch.bfloat16) / seconds(torch.float32)
    if slowdown > HOPELESS:
        raise Declined(f"one layer takes {slowdown:.0f} times as long as in its fp32")


def quantize(module: torch.nn.Module) -> None:
    try:
        from torch.ao import quantization
    except ImportError:
        raise Declined("this release has no dynamic quantization") from None
    warnings.simplefilter("ignore")  # It is deprecated.
    layers = {torch.nn.Linear: quantization.per_channel_dynamic_qconfig}
    quantization.quantize_dynamic(module, layers, inplace=True)


class Inference:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.network = network.Network(network.load(setup.source, setup.task, "sdpa"))
        if setup.precision == "bf16":
            self.network.to(torch.bfloat16)
        elif setup.precision == "int8":
            quantize(self.network)
        self.batcher = Batcher(setup, self.infer)
        self.probed: set[int] = set()

    def prepare(self, job: Job) -> Run:
        rows = min(sum(map(len, job.ids)) or PROBE_ROWS, PROBE_ROWS)
        if self.setup.precision == "bf16" and rows not in self.probed:
            probe_bf16(rows, training=False)
            self.probed.add(rows)
        return self.batcher.prepare(job)

    def infer(self, batch: Batch) -> Array:
        with torch.inference_mode():
            tensors = map(torch.from_numpy, batch[: len(self.network.inputs)])
            return np.asarray(self.network(*tensors).float().numpy())


class Training:
    def __init__(self, setup: Setup) -> None:
        self.bf16 = setup.precision == "bf16"
        if self.bf16:
            probe_bf16(PROBE_ROWS, training=True)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            setup.source,
            attn_implementation="sdpa",
            hidden_dropout_prob=DROPOUT,
            attention_probs_dropout_prob=DROPOUT,
        ).train()
        self.optimizer = torch.optim.AdamW(
            self.model.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )

    def prepare(self, job: Job) -> Run:
        ids, classes = torch.tensor(job.ids), torch.tensor(job.classes)

        def step() -> Array:
            with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
                loss = self.model(input_ids=ids, labels=classes).loss
            loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
            return np.array(loss.item())

        return step


def load(setup: Setup) -> Engine:
    torch.set_num_threads(setup.threads)
    torch.manual_seed(0)
    transformers.logging.set_verbosity_error()
    return Training(setup) if setup.task == "train" else Inference(setup)
