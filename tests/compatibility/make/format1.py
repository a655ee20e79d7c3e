"""format1.py BUILD FOLDER: how thaw 0.1.0 made format1/. It needs PyTorch and transformers.

What it made is never made again. No answer is thaw's: each is that of the source's fixture, or
PyTorch's on the weights that the safetensors library reads from the file.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn import functional
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertForSequenceClassification,
    BertForTokenClassification,
)

ROOT = Path(__file__).resolve().parents[3]
FIXTURES = ROOT / "tests/fixtures"
BUILD, OUT = (Path(word).resolve() for word in sys.argv[1:])
sys.path.append(str(FIXTURES / "make"))
from material import rounded  # noqa: E402

CONVERTED = {
    "classifier": "hf/classifier",
    "embedder": "hf/embedder",
    "answerer": "hf/answerer",
    "masked": "hf/masked",
    "frozen_tagger": "frozen/tagger",
    "ops": "frozen/ops",
    "array_ops": "frozen/array_ops",
    "layers": "frozen/layers",
    "images": "frozen/images",
    "flow": "frozen/flow",
    "functions": "frozen/functions",
    "strings": "saved/strings",
    "tables": "saved/tables",
    "recurrent": "keras/keras3",
    "partly_frozen": "keras/partly_frozen",
}


def thaw(*words, cwd=None, status=0):
    done = subprocess.run([BUILD / "thaw", *words], cwd=cwd, check=False)
    assert done.returncode == status


def read(name):
    return json.loads((FIXTURES / name).read_text("utf-8"))


def write(name, **fields):
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    (OUT / f"{name}.json").write_text(text + "\n", "utf-8")


def convert(name, source):
    expected = read(f"{source}.expected.json")
    line = [expected["model"], *expected["args"], "-o", OUT / f"{name}.thaw"]
    thaw("convert", *line, cwd=(FIXTURES / source).parent)
    write(name, runs=expected["runs"], predictions=expected["predictions"])


def signatures():
    known = read("saved/signatures.json")
    thaw("convert", FIXTURES / "saved/signatures", "-o", OUT / "signatures.thaw")
    several = {"mixed": known["mixed"], "tag": known["rows"]["tag"]}
    signal = {"signal": known["rows"]["signal"]}
    runs = [
        {"signature": "several", "inputs": known["rows"], "outputs": several},
        {"signature": "total", "inputs": signal, "outputs": {"total": known["total"]}},
    ]
    write("signatures", runs=runs, predictions=[])


def text_settings(scratch):
    """A head of one logit, which takes a sigmoid; and its encoder, with the pooling stored."""
    source, folder, text = FIXTURES / "hf/masked", scratch / "binary", "Anna lives in Paris"
    torch.manual_seed(0)
    model = BertForSequenceClassification.from_pretrained(
        source, num_labels=1, initializer_range=0.3
    )
    tokenizer = AutoTokenizer.from_pretrained(source)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    found = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)

    def keep(name, expect, *line):
        thaw("convert", *line, "-o", OUT / f"{name}.thaw")
        write(name, runs=[], predictions=[{"row": {"text": text}, "expect": rounded(expect)}])

    keep("binary", {"score": found.logits[0, 0].sigmoid()}, folder)
    vector = found.hidden_states[-1][0].amax(0)
    keep("pooled", {"embedding": vector}, source, "--task", "embed", "--pooling", "max")


def vectors():
    """A classifier whose logits were chosen for embedding."""
    source, text = FIXTURES / "hf/classifier", "Anna lives in Paris"
    thaw("convert", source, "--output", "logits", "--task", "embed", "-o", OUT / "vectors.thaw")
    model = AutoModelForSequenceClassification.from_pretrained(source)
    logits = model(**AutoTokenizer.from_pretrained(source)(text, return_tensors="pt")).logits
    expect = rounded({"embedding": logits[0]})
    write("vectors", runs=[], predictions=[{"row": {"text": text}, "expect": expect}])


def regularized():
    """It stores the settings that training does not follow."""
    path = OUT / "regularized.thaw"
    thaw("convert", FIXTURES / "keras/regularized.keras", "-o", path)
    stored, x = load_file(path), torch.tensor([[1.0, -2.0, 0.5]])
    lower = x @ stored["lower/kernel"] + stored["lower/bias"]
    upper = lower @ stored["upper/kernel"] + stored["upper/bias"]
    run = rounded({"inputs": {"x": x}, "outputs": {"upper": upper}})
    write("regularized", runs=[run], predictions=[])


def narrow(precision):
    path, source = OUT / f"{precision}.thaw", FIXTURES / "hf/tagger"
    thaw("convert", source, "--precision", precision, "-o", path)
    stored, model = load_file(path), BertForTokenClassification.from_pretrained(source)
    for name, weight in model.named_parameters():
        weight.copy_(stored[name].float() * stored.get(f"__thaw__/scales/{name}", 1))
    inputs = read("hf/tagger.expected.json")["runs"][0]["inputs"]
    logits = model(**{name: torch.tensor(rows) for name, rows in inputs.items()}).logits
    run = {"inputs": inputs, "outputs": {"logits": rounded(logits)}}
    write(precision, runs=[run], predictions=[])


def sequential(scratch):
    path, program = OUT / "sequential.thaw", scratch / "sequential"
    link = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lthaw"]
    subprocess.run(
        ["cc", Path(__file__).with_name("sequential.c"), *link, "-o", program], check=True
    )
    subprocess.run([program, path], check=True)

    stored = load_file(path)

    def weights(layer, *names):
        return [stored[f"{layer}/{name}"] for name in names]

    ids = torch.tensor([[1, 2, 3, 4, 5, 6, 7, 8], [9, 0, 0, 3, 3, 1, 7, 2]])
    x = stored["embedding/embeddings"][ids]
    x = functional.layer_norm(x, [4], *weights("layer_normalization", "gamma", "beta"), eps=1e-3)
    kernel, bias = weights("conv1d", "kernel", "bias")
    x = functional.conv1d(x.mT, kernel.permute(2, 1, 0), bias).relu()
    norm = weights("batch_normalization", "moving_mean", "moving_variance", "gamma", "beta")
    x = functional.max_pool1d(functional.batch_norm(x, *norm, eps=1e-3), 2).mT.flatten(1)
    kernel, bias = weights("dense", "kernel", "bias")
    outputs = {"dense": (x @ kernel + bias).softmax(-1)}
    run = rounded({"inputs": {"input_layer": ids}, "outputs": outputs})
    write("sequential", runs=[run], predictions=[])


def training(scratch):
    """TensorFlow's four steps, as one from its checkpoint and then a run of two from that."""
    known, data = read("slots/google.json"), scratch / "examples.jsonl"
    data.write_text("".join(json.dumps(row) + "\n" for row in known["examples"]))
    at = known["args"].index("--task")
    args = [*known["args"][at:], "--steps", "2", "--schedule", "constant"]
    first, line = OUT / "first.checkpoint", [*args, "--data", data]
    # A log that cannot be written stops a run after one step, and so leaves its checkpoint.
    stop = [*line, "--log", "/dev/full", "-o"]
    slots = FIXTURES / "slots"
    thaw("train", "google", *known["args"][:at], *stop, OUT / "first", cwd=slots, status=1)
    thaw("train", first, *stop, OUT / "second", status=1)
    thaw("train", first, *line, "-o", OUT / "training.thaw")
    write("training", args=args, examples=known["examples"], losses=known["losses"])


OUT.mkdir()
with tempfile.TemporaryDirectory() as folder, torch.no_grad():
    for kept, fixture in CONVERTED.items():
        convert(kept, fixture)
    signatures()
    text_settings(Path(folder))
    vectors()
    regularized()
    narrow("bf16")
    narrow("int8")
    sequential(Path(folder))
    training(Path(folder))
