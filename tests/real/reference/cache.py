"""Folders that are slow to make, kept under a key of everything that went into them."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import snapshot_download


def cached(name: str, make: Callable[[Path], None], sources: list[Path], facts: object) -> Path:
    """The folder that `make` fills; made again if the code in `sources` or the `facts` change."""
    recipe = json.dumps([[path.read_text(encoding="utf-8") for path in sources], facts])
    home = Path(os.environ["THAW_TEST_CACHE"], name)
    folder = home / hashlib.sha256(recipe.encode()).hexdigest()[:16]
    if not folder.exists():
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
        unfinished = Path(tempfile.mkdtemp(dir=home))
        make(unfinished)
        unfinished.rename(folder)
    return folder


def versions(*packages: str) -> dict[str, str]:
    return {package: version(package) for package in packages}


def download(model: str) -> Path:
    """A model's folder in the hub's standard cache. The folder's name is the model's commit."""
    wanted, unwanted = ["*.json", "vocab.txt", "model.safetensors"], ["onnx/*", "coreml/*"]
    return Path(snapshot_download(model, allow_patterns=wanted, ignore_patterns=unwanted))
