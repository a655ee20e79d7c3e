"""The models, and each engine's form of them. A form is made once, and kept in the cache."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from reference.cache import cached, download, versions

import machine
from workers.batches import load_tokenizer

CONVERT = Path(__file__).with_name("convert")
CALIBRATION_ROWS = 32


def reviews() -> list[str]:
    """The sentences of SST-2's development set."""
    path = Path(os.environ["THAW_TEST_DATA"], "sst2/dev.tsv")
    if not path.exists():
        sys.exit(f"{path} is missing: see THAW_TEST_DATA in tests/real/README.md.")
    return [line.split("\t")[0] for line in path.read_text(encoding="utf-8").splitlines()[1:]]


@dataclass(frozen=True)
class Model:
    name: str
    hub_name: str
    task: str  # "hidden", "label" or "embed".
    tiny: bool = False

    @property
    def cache_name(self) -> str:
        return f"bench/{self.name}{'-tiny' if self.tiny else ''}"

    @cached_property
    def source(self) -> Path:
        """The Hugging Face folder. Its name changes with its content."""
        folder: Path = download(self.hub_name)
        if self.task != "hidden" and not self.tiny:
            return folder
        return self._convert("source", folder, "tiny" if self.tiny else "full")

    @cached_property
    def onnx(self) -> Path:
        # ONNX Runtime's remedy for saturation is a bit less, which costs no time.
        bits = "7" if machine.int8_saturates() else "8"
        return self._convert("to_onnx", self.source, bits, "onnx", "onnxruntime")

    @cached_property
    def openvino(self) -> Path:
        texts = reviews()[:CALIBRATION_ROWS]
        rows = json.dumps([row.ids for row in load_tokenizer(self.source).encode_batch(texts)])
        return self._convert("to_openvino", self.onnx, rows, "openvino", "nncf")

    def _convert(self, script: str, source: Path, argument: str, *packages: str) -> Path:
        def make(folder: Path) -> None:
            print(f"{self.name}: running convert/{script}.py, once", file=sys.stderr)
            command = [sys.executable, "-m", f"convert.{script}", str(source), str(folder)]
            subprocess.run([*command, self.task, argument], stdout=sys.stderr, check=True)

        scripts = [CONVERT / f"{script}.py", CONVERT / "network.py"]
        facts = [source.name, self.task, argument, versions("torch", "transformers", *packages)]
        return Path(cached(f"{self.cache_name}/{script}", make, scripts, facts))


BERT = Model("BERT-base", "google-bert/bert-base-uncased", "hidden")
DISTILBERT = Model(
    "DistilBERT", "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "label"
)
MINILM = Model("MiniLM", "sentence-transformers/all-MiniLM-L6-v2", "embed")
