"""HUB_FOLDER OUT TASK SIZE: a folder that every engine starts from.

For the task "hidden" it adds a two-way head, so that the engines also train from equal weights.
The size "tiny" swaps the weights for small, random ones.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import torch
import transformers

TINY_WIDTH = 64


def shrink(config: Any, out: Path) -> None:
    config.hidden_size, config.num_hidden_layers, config.num_attention_heads = TINY_WIDTH, 2, 2
    setattr(config, "intermediate_size" if config.model_type == "bert" else "hidden_dim", 128)
    for pooling in out.glob("*_Pooling/config.json"):
        settings = json.loads(pooling.read_text())
        pooling.write_text(json.dumps({**settings, "word_embedding_dimension": TINY_WIDTH}))


def main(source: str, out: str, task: str, size: str) -> None:
    shutil.copytree(source, out, ignore=shutil.ignore_patterns("*.safetensors"), dirs_exist_ok=True)
    kind: Any = transformers.AutoModelForSequenceClassification
    if task == "embed":
        kind = transformers.AutoModel
    torch.manual_seed(0)
    if size == "tiny":
        config = transformers.AutoConfig.from_pretrained(source)
        shrink(config, Path(out))
        kind.from_config(config).save_pretrained(out)
    else:
        kind.from_pretrained(source).save_pretrained(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
