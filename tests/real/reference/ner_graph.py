"""The full-size frozen graph: Google's BERT-base at 1 x 128, with a real tagger's weights."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from reference import tf1
from reference.cache import cached, download

MODEL = "dslim/bert-base-NER"
TOKENS = 128
BUILDER = Path(__file__).with_name("google_bert.py")

# From the names of transformers to Google's, applied in order.
RENAMES = [
    (r"^classifier\.weight", "output_weights"),
    (r"^classifier\.bias", "output_bias"),
    (r"_embeddings\.weight", "_embeddings"),
    (r"LayerNorm\.weight", "LayerNorm.gamma"),
    (r"LayerNorm\.bias", "LayerNorm.beta"),
    (r"\.weight", ".kernel"),
    (r"layer\.", "layer_"),
    (r"\.", "/"),
]


def google_weights(source: Path) -> dict[str, np.ndarray]:
    weights = {}
    for name, tensor in load_file(source / "model.safetensors").items():
        for pattern, replacement in RENAMES:
            name = re.sub(pattern, replacement, name)
        weights[name] = tensor.T if name.endswith("/kernel") else tensor
    return weights


def ner_graph() -> Path:
    """A folder with ner.pb, vocab.txt and labels.txt."""
    source = download(MODEL)

    def make(folder: Path) -> None:
        weights = folder / "weights.npz"
        np.savez(weights, allow_pickle=False, **google_weights(source))
        tf1.call(BUILDER, source / "config.json", weights, folder / "ner.pb")
        weights.unlink()
        shutil.copy(source / "vocab.txt", folder)
        labels = json.loads((source / "config.json").read_text())["id2label"]
        (folder / "labels.txt").write_text(
            "".join(f"{labels[n]}\n" for n in sorted(labels, key=int))
        )

    return cached("ner-graph", make, [Path(__file__), BUILDER], [source.name, tf1.versions()])
