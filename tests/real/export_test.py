"""transformers and both generations of TensorFlow take what `thaw convert --to` writes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from support import FIXTURES, differences, json_lines, thaw

# For a frozen graph, the output of transformers that each of its own should equal.
BERTS = {
    "frozen/classifier": {"loss/BiasAdd": "logits"},
    "frozen/encoder": {"bert/pooler/dense/Tanh": "pooler_output"},
    "frozen/squad": {"unstack:0": "start_logits", "unstack:1": "end_logits"},
    "frozen/tagger": {"logits": "logits"},
    **{f"hf/{name}": None for name in ("answerer", "classifier", "embedder", "masked", "tagger")},
}
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


def expected_of(fixture):
    return json.loads((FIXTURES / f"{fixture}.expected.json").read_text(encoding="utf-8"))


def export(fixture, to, out, *more):
    expected = expected_of(fixture)
    words = [expected["model"], *expected["args"], *more, "-o", out, "--to", to]
    thaw("convert", *words, cwd=(FIXTURES / fixture).parent)
    return out


def assert_agrees(got, want):
    assert not list(differences(got, want, 2e-5, 2e-5))[:10]


def in_tensorflow(generation, function, calls):
    script = Path(__file__).with_name("export_in_tf.py")
    command = [os.environ[f"THAW_{generation.upper()}_PYTHON"], script, function]
    request = json.dumps(calls, default=str)
    done = subprocess.run(command, input=request, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def load(folder):
    architecture = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    model, report = getattr(transformers, architecture).from_pretrained(
        folder, output_loading_info=True
    )
    assert not any(report.values()), report
    return model.eval()


def run_torch(model, inputs):
    with torch.no_grad():
        outputs = model(**{name: torch.tensor(ids) for name, ids in inputs.items()})
    return {name: tensor.tolist() for name, tensor in outputs.items()}


@pytest.mark.parametrize("fixture", BERTS)
def test_export_to_transformers(fixture, tmp_path):
    model, renames = load(export(fixture, "safetensors", tmp_path)), BERTS[fixture]
    for run in expected_of(fixture)["runs"]:
        inputs, want = run["inputs"], run["outputs"]
        if renames:
            inputs = dict(zip(INPUTS, inputs.values(), strict=True))
            want = {theirs: want[own] for own, theirs in renames.items()}
        assert_agrees(run_torch(model, inputs), want)

    texts = ["Ada met [MASK] in Café 北京!", "unknowable WORDS"]
    ids = [row["ids"] for row in json_lines(thaw("tokenize", tmp_path, "--json", *texts).stdout)]
    for fast in (True, False):
        tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path, use_fast=fast)
        assert tokenizer(texts)["input_ids"] == ids
    if not renames:
        source = transformers.AutoTokenizer.from_pretrained(FIXTURES / fixture)
        assert source(texts)["input_ids"] == ids


def test_export_to_sentence_transformers(tmp_path):
    model = SentenceTransformer(str(export("hf/embedder", "safetensors", tmp_path)), device="cpu")
    for one in expected_of("hf/embedder")["predictions"]:
        assert_agrees(model.encode(one["row"]["text"]).tolist(), one["expect"]["embedding"])


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    """Google's code starts from an exported checkpoint and trains; thaw strips what it saves.

    Gives the stripped checkpoint, inputs for it, and the logits that TensorFlow gave.
    """
    folder, run = tmp_path_factory.mktemp("google"), expected_of("frozen/classifier")["runs"][0]
    start = export("frozen/classifier", "checkpoint", folder / "start" / "model.ckpt")
    trained, small = folder / "trained" / "model.ckpt", folder / "small" / "model.ckpt"
    call = [start, 3, list(run["inputs"].values()), trained]
    [(before, after)] = in_tensorflow("tf1", "fine_tune", [call])
    assert_agrees(before, run["outputs"]["loss/BiasAdd"])
    assert list(differences(after, before, 0.01)), "training should have changed the logits"
    thaw("strip", trained, "-o", small)
    shutil.copy(trained.with_name("bert_config.json"), small.parent)
    return small, run["inputs"], after


def test_export_of_a_stripped_checkpoint_to_transformers(stripped, tmp_path):
    checkpoint, inputs, logits = stripped
    thaw("convert", checkpoint, "-o", tmp_path, "--to", "safetensors")
    got = run_torch(load(tmp_path), dict(zip(INPUTS, inputs.values(), strict=True)))
    assert_agrees(got, {"logits": logits})


@pytest.mark.parametrize("generation", ["tf1", "tf2"])
def test_export_to_saved_model(generation, stripped, tmp_path):
    checkpoint, inputs, logits = stripped
    thaw("convert", checkpoint, "-o", tmp_path / "stripped", "--to", "saved-model")
    calls, wanted = [[tmp_path / "stripped", [inputs]]], [[{"logits": logits}]]
    for fixture in [*BERTS, "frozen/ops"]:
        runs = expected_of(fixture)["runs"]
        outputs = [word for name in runs[0]["outputs"] for word in ("--output", name)]
        folder = export(fixture, "saved-model", tmp_path / fixture, *outputs)
        calls.append([folder, [run["inputs"] for run in runs]])
        wanted.append([run["outputs"] for run in runs])
    assert_agrees(in_tensorflow(generation, "run_saved_model", calls), wanted)
