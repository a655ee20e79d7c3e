"""The engines under test. Each turn runs in new processes, and checks the answer."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from reference.cache import cached, versions

from commands import execute, thaw
from models import CONVERT
from sources.workload import Workload, inputs

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Figures:
    """What one turn of one engine measured."""

    peak_mb: float
    first_ms: float
    warm_ms: float


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    def take_turn(self, work: Workload, threads: int, runs: int) -> Figures: ...


@dataclass(frozen=True)
class Thaw:
    """The first answer and the peak are those of a whole `thaw predict`, from text to entities."""

    name: str
    model: Path
    input_names: tuple[str, str, str]
    text_args: tuple[object, ...] = ()

    def take_turn(self, work: Workload, threads: int, runs: int) -> Figures:
        model = (self.model, "--threads", threads)
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            print(json.dumps(inputs(work.ids, self.input_names)), file=file, flush=True)
            answer = thaw("run", *model, "--inputs", file.name, "--output", "logits")
        work.check(self.name, json.loads(answer.output)["logits"])

        first = thaw("predict", *model, *self.text_args, "--json", work.text)
        if not json.loads(first.output)["entities"]:
            sys.exit(f"{self.name} found no entities")
        return Figures(first.peak_mb, first.elapsed_ms, self.warm_ms(work, threads, runs))

    def warm_ms(self, work: Workload, threads: int, runs: int) -> float:
        batch, tokens = work.shape
        size = ("--batch", batch, "--tokens", tokens, "--runs", runs, "--threads", threads)
        return float(json.loads(thaw("bench", self.model, *size, "--json").output)["median_ms"])

    def kernels(self) -> str:
        return str(json.loads(thaw("bench", self.model, "--runs", 1, "--json").output)["kernels"])


@dataclass(frozen=True)
class OnnxRuntime:
    """Times leave out Python's start, the imports and tokenizing. The peak includes Python."""

    name: str
    model: Path
    input_names: tuple[str, str, str]
    pack: bool = True

    def take_turn(self, work: Workload, threads: int, runs: int) -> Figures:
        job = {
            "model": str(self.model),
            "inputs": inputs(work.ids, self.input_names),
            "pack": self.pack,
            "threads": threads,
            "runs": runs,
        }
        done = execute(sys.executable, HERE / "onnxruntime_worker.py", stdin=json.dumps(job))
        result = json.loads(done.output)
        work.check(self.name, result["logits"])
        return Figures(done.peak_mb, result["first_ms"], result["warm_ms"])


def onnx_export(source: Path) -> Path:
    """The cached folder that export_onnx.py fills."""
    script = HERE / "export_onnx.py"

    def export(folder: Path) -> None:
        subprocess.run([sys.executable, script, source, folder], stdout=sys.stderr, check=True)

    packages = versions("torch", "transformers", "onnx", "onnxruntime")
    scripts = [script, CONVERT / "to_onnx.py", CONVERT / "network.py"]
    return cached("bench/onnx", export, scripts, [source.name, packages])


def saved_model_export(source: Path) -> Path:
    """The cached SavedModel that export_saved_model.py writes."""
    script = HERE / "export_saved_model.py"

    def export(folder: Path) -> None:
        python = os.environ["THAW_TF2_PYTHON"]
        subprocess.run([python, script, source, folder], stdout=sys.stderr, check=True)

    return cached("bench/saved-model", export, [script], source.name)
