"""Real models learn real data with the default settings, and as well as they do in PyTorch."""

import hashlib
import json
import os
import re
import statistics
from pathlib import Path

import pytest
import texts
import transformers
from reference import fine_tuning, ner_graph, tf1
from reference.cache import cached, download, versions
from support import THAW, json_lines, thaw

ENCODER = "distilbert/distilbert-base-uncased"
DATA = Path(os.environ["THAW_TEST_DATA"])
HOURS = 4 * 3600


@pytest.fixture
def report(record_property):
    def record(what, figure):
        print(f"{what}: {figure:.4f}")
        record_property(what, f"{figure:.4f}")

    return record


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def trained(data):
    """Kept for as long as the command is the same, so that each test can be run alone."""
    source = download(ENCODER)

    def make(folder):
        words = ["--data", DATA / data, "-o", folder / "model.thaw", "--log", folder / "log.jsonl"]
        print(thaw("train", source, *words, timeout=HOURS).stderr)

    facts = [digest(THAW), digest(DATA / data), source.name]
    return cached(f"trained/{Path(data).parent}", make, [], facts) / "model.thaw"


def scores(model, data):
    return json.loads(thaw("eval", model, "--data", data, "--json", timeout=HOURS).stdout)


def exported(model, folder, kind):
    thaw("convert", model, "--to", "safetensors", "-o", folder)
    loaded, faults = kind.from_pretrained(folder, output_loading_info=True)
    assert not any(faults.values()), faults
    return loaded.eval(), transformers.AutoTokenizer.from_pretrained(folder)


def sentences(name):
    blocks = re.split(r"\n\s*\n", texts.read_data(name).strip())
    columns = (zip(*(line.split("\t") for line in b.split("\n")), strict=True) for b in blocks)
    return [(list(words), list(tags)) for words, tags in columns]


def test_sst2_accuracy(report):
    accuracy = scores(trained("sst2/train.tsv"), DATA / "sst2/dev.tsv")["accuracy"]
    report("sst2: accuracy", accuracy)
    assert accuracy >= 0.88


def test_sst2_export(report, tmp_path):
    model = trained("sst2/train.tsv")
    rows = [line.split("\t") for line in texts.read_data("sst2/dev.tsv").splitlines()[1:]]
    loaded = exported(model, tmp_path / "out", transformers.AutoModelForSequenceClassification)
    accuracy = fine_tuning.accuracy(*loaded, rows)
    report("sst2: accuracy of the export, in transformers", accuracy)
    assert accuracy == pytest.approx(scores(model, DATA / "sst2/dev.tsv")["accuracy"], abs=1e-6)


def pytorch_f1(seed):
    source, train, dev = download(ENCODER), "wnut17/train.conll", "wnut17/dev.conll"

    def make(folder):
        tagger = fine_tuning.train_tagger(source, sentences(train), seed)
        (folder / "f1").write_text(str(fine_tuning.entity_f1(*tagger, sentences(dev))))

    facts = [
        source.name,
        digest(DATA / train),
        digest(DATA / dev),
        versions("torch", "transformers"),
    ]
    folder = cached(f"trained/wnut17-pytorch-{seed}", make, [Path(fine_tuning.__file__)], facts)
    return float((folder / "f1").read_text())


def test_wnut17_f1(report):
    """The two programs cannot share a seed, so PyTorch's score is the mean of three."""
    ours = scores(trained("wnut17/train.conll"), DATA / "wnut17/dev.conll")["f1"]
    report("wnut17: entity F1", ours)
    runs = [pytorch_f1(seed) for seed in range(3)]
    for seed, f1 in enumerate(runs):
        report(f"wnut17: entity F1 of PyTorch's training with seed {seed}", f1)
    assert ours > 0
    assert abs(ours - statistics.mean(runs)) <= 0.03


def test_wnut17_export(report, tmp_path):
    """So the two F1s above are on one scale. Only thaw reads a long sentence in windows."""
    model = trained("wnut17/train.conll")
    loaded = exported(model, tmp_path / "out", transformers.AutoModelForTokenClassification)
    f1 = fine_tuning.entity_f1(*loaded, sentences("wnut17/dev.conll"))
    report("wnut17: entity F1 of the export, in transformers", f1)
    assert f1 == pytest.approx(scores(model, DATA / "wnut17/dev.conll")["f1"], abs=0.003)


def write_characters(path, lines):
    """Each character is a word, and each run of vowels an entity."""
    rows = []
    for line in lines:
        characters = re.sub("[^a-z]", "", line.lower())[:40] or "a"
        for before, character in zip(" " + characters, characters, strict=False):
            tag = "O" if character not in "aeiou" else "I-V" if before in "aeiou" else "B-V"
            rows.append(f"{character}\t{tag}\n")
        rows.append("\n")
    path.write_text("".join(rows))
    return path


def test_frozen_graph_takes_a_tagging_head(report, tmp_path):
    source, graph = ner_graph.ner_graph(), tmp_path / "encoder.pb"
    tf1.call(tf1.HERE / "cut_head.py", source / "ner.pb", graph)
    vocab = ("--vocab", source / "vocab.txt")
    facts = json.loads(thaw("inspect", graph, *vocab, "--json").stdout)
    assert facts["inputs"]["input_ids"]["shape"][0] == 1
    assert "output_weights" not in facts["tensors"]

    train = write_characters(tmp_path / "train.conll", texts.reviews()[:640])
    dev = write_characters(tmp_path / "dev.conll", texts.reviews()[640:740])
    out, log = tmp_path / "tagger.thaw", tmp_path / "log.jsonl"
    recipe = ("--batch-size", "16", "--epochs", "1", "--lr", "1e-4")
    thaw("train", graph, *vocab, "--data", train, *recipe, "--log", log, "-o", out, timeout=HOURS)
    steps, accuracy = json_lines(log.read_text()), scores(out, dev)["accuracy"]
    report("frozen graph: first loss", steps[0]["loss"])
    report("frozen graph: last loss", steps[-1]["loss"])
    report("frozen graph: accuracy on characters", accuracy)
    assert [step["examples"] for step in steps] == [16] * 40
    assert accuracy >= 0.9  # All O scores about 0.62.
