"""export_onnx.py MODEL_FOLDER OUT_FOLDER: exports a tagger to ONNX, fused for ONNX Runtime.

Writes it twice: whole.onnx, and mapped.onnx with its weights in a file of their own.
"""

import sys
from collections import Counter
from pathlib import Path

import onnxruntime
import torch
import transformers
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model

INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


def export(source: str, plain: Path) -> transformers.PretrainedConfig:
    # The optimizer's patterns are written for eager attention, as the tracing exporter gives it.
    model = transformers.BertForTokenClassification.from_pretrained(
        source, attn_implementation="eager"
    )
    torch.onnx.export(
        model.eval(),
        tuple(torch.ones(1, 8, dtype=torch.int64) for _ in INPUTS),
        plain,
        input_names=INPUTS,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in [*INPUTS, "logits"]},
        opset_version=17,
        dynamo=False,
    )
    config: transformers.PretrainedConfig = model.config
    return config


def fuse(plain: Path, config: transformers.PretrainedConfig, out: Path) -> None:
    options = FusionOptions("bert")
    options.use_raw_attention_mask(False)  # A length for each row is cheaper than a mask.
    model = optimize_model(
        str(plain), "bert", config.num_attention_heads, config.hidden_size, options
    )
    found = Counter(node.op_type for node in model.nodes())
    layers = config.num_hidden_layers
    wanted = Counter(
        EmbedLayerNormalization=1,
        Attention=layers,
        BiasGelu=layers,
        SkipLayerNormalization=2 * layers,
    )
    if missing := wanted - found:
        sys.exit(f"ONNX Runtime {onnxruntime.__version__} did not fuse {dict(missing)}: {found}")
    model.save_model_to_file(str(out / "whole.onnx"))
    model.save_model_to_file(str(out / "mapped.onnx"), use_external_data_format=True)


def main(source: str, out: str) -> None:
    plain = Path(out, "plain.onnx")
    fuse(plain, export(source, plain), Path(out))
    plain.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
