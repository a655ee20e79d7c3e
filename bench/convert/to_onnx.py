"""SOURCE OUT TASK BITS: writes {plain,fused}-{fp32,int8}.onnx, with int8 weights of BITS bits.

Each has its weights in a file of their own, which ONNX Runtime maps: that runs as fast, starts
sooner and takes less memory.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model

from convert.network import Network, load

DISTILBERT_TO_BERT = [
    (r"^distilbert\.transformer", "bert.encoder"),
    (r"^distilbert", "bert"),
    ("q_lin", "self.query"),
    ("k_lin", "self.key"),
    ("v_lin", "self.value"),
    ("out_lin", "output.dense"),
    ("sa_layer_norm", "attention.output.LayerNorm"),
    ("ffn.lin1", "intermediate.dense"),
    ("ffn.lin2", "output.dense"),
    ("output_layer_norm", "output.LayerNorm"),
    ("pre_classifier", "bert.pooler.dense"),
]


def as_bert(distilbert: Any) -> Any:
    """The same classifier in BERT's modules, since the optimizer misses DistilBERT's attention."""
    old = distilbert.config
    config = transformers.AutoConfig.for_model(
        "bert",
        vocab_size=old.vocab_size,
        hidden_size=old.dim,
        num_hidden_layers=old.n_layers,
        num_attention_heads=old.n_heads,
        intermediate_size=old.hidden_dim,
        num_labels=old.num_labels,
    )
    kind: Any = transformers.AutoModelForSequenceClassification
    bert = kind.from_config(config, attn_implementation="eager")
    bert.bert.pooler.activation = torch.nn.ReLU()
    weights = {"bert.embeddings.token_type_embeddings.weight": torch.zeros(2, old.dim)}
    for name, weight in distilbert.state_dict().items():
        for pattern, replacement in DISTILBERT_TO_BERT:
            name = re.sub(pattern, replacement, name)
        weights[name] = weight
    bert.load_state_dict(weights)
    return bert


def export(source: Path, task: str, path: Path) -> Any:
    """Returns the model's config."""
    # The optimizer's patterns are written for eager attention, as the tracing exporter gives it.
    model = load(source, task, "eager")
    network = Network(as_bert(model) if model.config.model_type == "distilbert" else model)
    axes = {name: {0: "batch", 1: "tokens"} for name in [*network.inputs, "output"]}
    if task == "label":
        axes["output"] = {0: "batch"}
    torch.onnx.export(
        network,
        network.example(),
        path,
        input_names=network.inputs,
        output_names=["output"],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    return network.model.config


def fuse(path: Path, config: Any) -> Any:
    """The optimizer's model. One whose layers stayed unfused would be too easy to beat."""
    options = FusionOptions("bert")
    options.use_raw_attention_mask(False)  # A length for each row is cheaper than a mask.
    model = optimize_model(
        str(path), "bert", config.num_attention_heads, config.hidden_size, options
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
    return model


def save_mapped(model: onnx.ModelProto, path: Path) -> None:
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data")


def main(source: str, out: str, task: str, bits: str) -> None:
    traced = Path(out, "traced.onnx")
    config = export(Path(source), task, traced)
    save_mapped(fuse(traced, config).model, Path(out, "fused-fp32.onnx"))
    save_mapped(onnx.load(traced), Path(out, "plain-fp32.onnx"))
    traced.unlink()
    for form in ("fused", "plain"):
        quantize_dynamic(
            Path(out, f"{form}-fp32.onnx"),
            Path(out, f"{form}-int8.onnx"),
            per_channel=True,
            reduce_range=bits == "7",
            use_external_data_format=True,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
