"""The new heads are those of transformers: by name, in how they start, and in their answers."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file
from support import FIXTURES, differences, json_lines, thaw

TEXTS = ["good film", "very bad play", "the film was not very good", "Anna in Paris"]
ROWS = {
    "classify": [{"text": text, "label": text[0]} for text in TEXTS],
    "regress": [{"text": text, "label": len(text) / 8} for text in TEXTS],
    "tag": [{"tokens": ["Anna", "in", "Paris"], "tags": ["B-A", "B-B", "B-C"]}],
}
FOLDERS = [f"hf/{name}" for name in ("answerer", "classifier", "embedder", "masked", "tagger")]
VOCAB, BASE = ["--vocab", FIXTURES / "vocab.txt"], ["--base", FIXTURES / "bert/base"]
SOURCES = {
    **{folder: [] for folder in FOLDERS},
    **{f"frozen/{name}.pb": VOCAB for name in ("classifier", "encoder", "tagger")},
    **{f"bert/{name}": BASE for name in ("classifier", "squad", "garden_classifier")},
    "bert/transformers_h5": VOCAB,
}


def train(source, task, folder, *more):
    data, out = folder / "rows.jsonl", folder / "trained.thaw"
    data.write_text("".join(json.dumps(row) + "\n" for row in ROWS[task]))
    thaw("train", FIXTURES / source, *SOURCES[source], "--data", data, "-o", out, *more)
    return out


def class_for(task):
    if task == "tag":
        return transformers.AutoModelForTokenClassification
    return transformers.AutoModelForSequenceClassification


def answer_of(model, tokenizer, task, text):
    with torch.no_grad():
        logits = model(**tokenizer(text, return_tensors="pt")).logits[0]
    if task == "regress":
        return {"value": logits.item()}
    names, scores = model.config.id2label, logits.softmax(-1)
    if task == "classify":
        return {"scores": {names[i]: score for i, score in enumerate(scores.tolist())}}
    best = [(names[row.argmax().item()], row.max().item()) for row in scores[1:-1]]
    return {"entities": [{"label": name[2:], "score": score} for name, score in best]}


@pytest.mark.parametrize("task", ROWS)
@pytest.mark.parametrize("source", SOURCES)
def test_an_exported_head_answers_as_in_thaw(source, task, tmp_path):
    trained, folder = train(source, task, tmp_path, "--steps", 4, "--lr", 0.01), tmp_path / "hf"
    thaw("convert", trained, "--to", "safetensors", "-o", folder)
    model, report = class_for(task).from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    wanted = [answer_of(model.eval(), tokenizer, task, text) for text in TEXTS]
    got = json_lines(thaw("predict", trained, "--json", *TEXTS).stdout)
    assert not list(differences(got, wanted, 2e-5, 2e-5))[:10]


@pytest.mark.parametrize("task", ROWS)
@pytest.mark.parametrize("source", FOLDERS)
def test_a_new_head_starts_as_in_transformers(source, task, tmp_path):
    stored = load_file(train(source, task, tmp_path, "--steps", 1, "--lr", 1e-12))
    labels = {"classify": 4, "regress": 1, "tag": 3}[task]
    model, report = class_for(task).from_pretrained(
        FIXTURES / source, num_labels=labels, ignore_mismatched_sizes=True, output_loading_info=True
    )
    scope = model.base_model_prefix + "."
    ours = {name.removeprefix(scope): t for name, t in stored.items() if "__thaw__" not in name}
    theirs = {name.removeprefix(scope): t.detach() for name, t in model.named_parameters()}
    assert {n: t.shape for n, t in ours.items()} == {n: t.shape for n, t in theirs.items()}

    fresh = {name.removeprefix(scope) for name in report["missing_keys"]}
    for name, tensor in ours.items():
        if name not in fresh and "classifier" not in name:
            torch.testing.assert_close(tensor.float(), theirs[name].float(), atol=1e-8, rtol=0)
        elif name.endswith("bias"):
            assert tensor.abs().max() < 1e-8
        else:
            spread = tensor.square().mean().sqrt() / model.config.initializer_range
            assert abs(spread - 1) < 3 / (2 * tensor.numel()) ** 0.5
