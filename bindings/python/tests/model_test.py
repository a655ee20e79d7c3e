"""Opening, describing and saving."""

import io
import json
import pickle
import shutil
import tempfile
from pathlib import Path

import pytest
import support
from common import FIXTURES, SENTENCE, TAGGER, VOCAB

import thaw

FROZEN = FIXTURES / "frozen/tagger.pb"
BARE = {"vocab": VOCAB, "labels": FIXTURES / "frozen/tagger.labels.txt"}


def command_json(*words):
    return json.loads(support.thaw(*words, "--json").stdout)


def test_a_file_object_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = thaw.Model.load(io.BytesIO(FROZEN.read_bytes()), **BARE)
    assert list(tmp_path.iterdir()) == []
    want = thaw.Model.load(str(FROZEN), **BARE).predict(SENTENCE)
    assert model.predict(SENTENCE) == want
    model.save(tmp_path / "é.thaw")
    with open(tmp_path / "é.thaw", "rb") as file:
        again = thaw.Model.load(file)
    assert again.predict(SENTENCE) == want


def test_an_archive_in_a_file_object_leaves_nothing_in_the_cache(tagger, tmp_path, monkeypatch):
    content = Path(shutil.make_archive(tmp_path / "model", "zip", TAGGER)).read_bytes()
    (tmp_path / "model.zip").unlink()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = thaw.Model.load(io.BytesIO(content))
    tokenizer = thaw.Tokenizer.load(io.BytesIO(content))
    assert list(tmp_path.iterdir()) == []
    assert model.predict(SENTENCE) == tagger.predict(SENTENCE)
    assert tokenizer.tokenize(SENTENCE) == thaw.Tokenizer.load(TAGGER).tokenize(SENTENCE)


@pytest.mark.parametrize("name", ["keras2.h5", "keras3.keras"])
def test_keras_from_a_file_object(name):
    path = FIXTURES / "keras" / name
    streamed = thaw.Model.load(io.BytesIO(path.read_bytes()))
    assert streamed.diff(thaw.Model.load(path))["different"] == []


def test_a_name_in_a_repository(tagger, tmp_path):
    shutil.copytree(TAGGER, tmp_path / "models/ner/3")
    model = thaw.Model.load("ner@3", repository=tmp_path / "models")
    assert model.predict(SENTENCE) == tagger.predict(SENTENCE)


@pytest.mark.parametrize(
    ("source", "options", "kind", "words"),
    [
        ("./absent", {}, FileNotFoundError, "absent"),
        (VOCAB, {}, thaw.ModelError, "vocab.txt"),
        (io.StringIO(), {}, TypeError, "binary file"),
        (b"bytes", {}, TypeError, "binary file"),
        (f"{TAGGER}\0", {}, ValueError, "null"),
        (TAGGER, {"treads": 1}, TypeError, "treads"),
        (TAGGER, {"threads": 0}, ValueError, "threads takes a number above 0"),
        (TAGGER, {"threads": 2**40}, ValueError, "threads"),
        (TAGGER, {"max_tokens": "8"}, TypeError, "max_tokens takes an int"),
        (TAGGER, {"precision": "fp16"}, ValueError, "'fp32', 'bf16', 'int8', not 'fp16'"),
        (TAGGER, {"labels": ["O"]}, TypeError, "labels takes a path"),
        (TAGGER, {"max_memory": "lots"}, ValueError, "512MiB"),
        (TAGGER, {"max_memory": -1}, ValueError, "max_memory"),
        (TAGGER, {"max_memory": "1KiB"}, MemoryError, "limit"),
    ],
)
def test_a_failed_load_says_why(source, options, kind, words):
    with pytest.raises(kind, match=words) as caught:
        thaw.Model.load(source, **options)
    assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)


@pytest.mark.parametrize("kind", [thaw.Model, thaw.Tokenizer])
def test_a_constructor_points_to_load(kind):
    with pytest.raises(TypeError, match=f"thaw.{kind.__name__}.load"):
        kind(TAGGER)


def test_a_message_gives_the_keyword_for_a_flag(tagger, tmp_path):
    path, notices = tmp_path / "a--lr --unknown", []
    tagger.save(path)
    with pytest.raises(thaw.FileError, match=r"replace it \(In Python, --force is replace=True\)$"):
        tagger.save(path)
    thaw.Model.load(
        FIXTURES / "frozen/tagger.pb", vocab=FIXTURES / "vocab.txt", notice=notices.append
    ).prepare()
    assert any(notice.endswith("(In Python, --labels is labels=)") for notice in notices)


def test_the_library_knows_every_typed_option(tagger):
    thaw.Model.load(TAGGER, **dict.fromkeys(thaw.LoadOptions.__annotations__))
    trainer = tagger.compile(**dict.fromkeys(thaw.CompileOptions.__annotations__))
    history = trainer.fit(["a", "b"], [0, 1], **dict.fromkeys(thaw.FitOptions.__annotations__))
    assert len(history) == 3


def test_a_model_that_cannot_run_is_still_described():
    model = thaw.Model.load(FIXTURES / "keras/unsupported.keras")
    assert model.inspect()["unsupported"]
    with pytest.raises(thaw.UnsupportedError):
        model.prepare()


def test_descriptions(tagger):
    want = command_json("inspect", TAGGER, "--checksums", "--batch", "2")
    got = tagger.inspect(checksums=True, batch=2)
    assert got["tensors"] == want["tensors"] and got["memory"]["batch"] == 2
    assert (tagger.task, tagger.labels) == ("tag", want["labels"])
    assert tagger.outputs == {
        "logits": thaw.TensorSpec("float32", (None, None, len(want["labels"])))
    }
    assert tagger.dot().startswith("digraph")


def test_signatures_and_tags():
    path = FIXTURES / "saved/undecided"
    assert thaw.Model.load(path, tags="eval").signatures == ["double", "negate"]
    for name, y in (("double", 6), ("negate", -3)):
        model = thaw.Model.load(path, tags=["gpu", "eval"], signature=name)
        assert model.run({"x": [3]})["y"].tolist() == [y]


def test_one_model_runs_all_its_signatures():
    model = thaw.Model.load(FIXTURES / "saved/undecided", tags="eval")
    assert model.run({"x": [3]}, signature="double")["y"].tolist() == [6]
    assert model.run([3], "y", signature="negate")["y"].tolist() == [-3]
    with pytest.raises(thaw.Error, match="negate"):
        model.run({"x": [3]}, signature="absent")


def test_convert_and_diff(tagger, tmp_path):
    ours, theirs = tmp_path / "ours.thaw", tmp_path / "theirs.thaw"
    thaw.convert(TAGGER, ours, precision="bf16", max_tokens=12)
    support.thaw("convert", TAGGER, "-o", theirs, "--precision", "bf16", "--max-tokens", "12")
    assert ours.read_bytes() == theirs.read_bytes()
    assert tagger.diff(thaw.Model.load(ours)) == command_json("diff", TAGGER, ours)
    with pytest.raises(thaw.FileError, match="exists"):
        tagger.save(ours)
    tagger.save(ours, replace=True)
    tagger.save(tmp_path / "folder", format="safetensors")
    assert (tmp_path / "folder/model.safetensors").exists()


def test_strip(tmp_path):
    source = FIXTURES / "checkpoints/single"
    planned = thaw.strip(source, dry_run=True)
    assert planned["dropped"] == command_json("strip", source, "--dry-run")["dropped"] != {}
    kept = next(iter(planned["dropped"]))
    report = thaw.strip(source, tmp_path / "out", keep=kept)
    assert set(report["dropped"]) == set(planned["dropped"]) - {kept}
    assert kept in command_json("inspect", tmp_path / "out")["tensors"]


def test_memory_is_counted_and_capped(tagger):
    assert tagger.memory().weights == 0
    tagger.prepare()
    assert tagger.memory().weights > 0
    tagger.predict(SENTENCE)
    capped = thaw.Model.load(TAGGER, max_memory=3 * tagger.memory().total)
    with pytest.raises(thaw.OutOfMemoryError, match="limit"):
        capped.run(dict.fromkeys(capped.inputs, [[1] * 16] * 10_000))
    assert capped.predict(SENTENCE) == tagger.predict(SENTENCE)


def test_stats_and_trace(capsys):
    reports, events = [], []
    with thaw.Model.load(TAGGER, threads=3, stats=reports.append, trace=events.append) as model:
        model.predict([SENTENCE] * 2)
        assert reports == []
    [stats] = reports
    assert (stats.texts, stats.threads, stats.precision) == (2, 3, "fp32")
    assert events[-1].shape[-1] == len(thaw.Model.load(TAGGER).labels)
    assert "attention" in {event.op for event in events} and events[-1].min < events[-1].max

    thaw.Model.load(TAGGER, stats=True, trace=True).predict(SENTENCE)
    printed = capsys.readouterr().err
    assert "op='attention'" in printed and "texts=1" in printed
