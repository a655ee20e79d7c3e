import json
import sqlite3
import threading

import numpy as np
import pytest
import support
from common import CLASSIFIER, FIXTURES, REVIEWS, SENTENCE, blobs, passes, read_json

import thaw
from thaw import layers


@pytest.fixture
def base():
    return thaw.Model.load(CLASSIFIER)


def losses(trainer, *data, **options):
    steps = []
    trainer.fit(*data, callback=steps.append, **options)
    return [step.loss for step in steps]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("compiling", "fitting", "flags"),
    [
        ({}, {}, ""),
        (
            {"weight_decay": 0, "clip_norm": 0, "dropout": 0, "seed": 5, "freeze": "*embed*"},
            {"warmup_steps": 0, "shuffle": False},
            "--weight-decay 0 --clip-norm 0 --dropout 0 --seed 5 --freeze *embed* "
            "--warmup-steps 0 --no-shuffle",
        ),
    ],
)
def test_it_trains_as_the_command_does(base, tmp_path, compiling, fitting, flags):
    data = write_rows(tmp_path / "a.jsonl", [{"text": t, "label": n} for t, n in REVIEWS])
    out = tmp_path / "out.thaw"
    support.thaw("train", CLASSIFIER, "--data", data, "-o", out, "--batch-size", 4, *flags.split())
    trainer = base.compile(**compiling)
    history = trainer.fit(data, batch_size=4, **fitting)
    assert [(step.epoch, step.step) for step in history] == [(1, 4), (2, 8), (3, 12)]
    assert trainer.model().diff(thaw.Model.load(out))["different"] == []

    want = json.loads(support.thaw("eval", out, "--data", data, "--json").stdout)
    got = trainer.model().evaluate(REVIEWS)
    assert (got.examples, got.loss, got.accuracy) == (16, want["loss"], want["accuracy"])
    assert got.confusion.tolist() == want["confusion"]["counts"]
    assert got.labels["pet"].support == 8 and np.isnan(got.correlation)


class Table:
    """As much of a pandas DataFrame as thaw uses."""

    def __init__(self, **columns):
        self.columns = columns

    def __getitem__(self, names):
        return Table(**{name: self.columns[name] for name in names})

    def __iter__(self):
        return iter(self.columns)

    def __array__(self, dtype=None, copy=None):
        return np.array(list(self.columns.values()), object).T


def test_every_form_of_examples_is_the_same(base):
    database = sqlite3.connect(":memory:")
    database.execute("create table reviews (text, label)")
    database.executemany("insert into reviews values (?, ?)", REVIEWS)
    texts, labels = zip(*REVIEWS, strict=True)
    want = losses(base.compile(), REVIEWS)
    for data in (
        [database.execute("select * from reviews")],
        [({"text": text, "label": label} for text, label in REVIEWS)],
        [texts, labels],
        [np.array(texts), np.array(labels)],
        [np.array(REVIEWS)],
        [Table(label=labels, author=labels, text=texts)],
        [thaw.Examples(REVIEWS)],
    ):
        assert losses(base.compile(), *data) == want
    database.close()


def test_pairs_words_and_numbers(base, tmp_path):
    pairs = [{"text": "Anna", "text_pair": "in Paris", "label": n} for n in (0.25, 1.5)]
    words = [{"tokens": ["Anna", "lives"], "tags": ["B-PER", "O"]}]
    for rows, task in ((pairs, "regress"), (words, "tag")):
        trainer = base.compile()
        got = losses(trainer, [tuple(row.values()) for row in rows])
        assert got == losses(base.compile(), write_rows(tmp_path / "a.jsonl", rows))
        assert got == losses(base.compile(), rows)
        assert trainer.model().predict(SENTENCE).task == task


@pytest.mark.parametrize(
    "row",
    [
        "ab",
        ("a", None),
        ("a", np.nan),
        (None, "pet"),
        ("a", "b\0"),
        (["a", "b"], ["O"]),
        {"txt": "a"},
    ],
)
def test_a_bad_example_is_named(row):
    with pytest.raises(thaw.DataError, match="example 2"):
        thaw.Examples([REVIEWS[0], row])


@pytest.mark.parametrize(
    "options", [{"epochs": 0}, {"batch_size": -1}, {"warmup_steps": -1}, {"schedule": "cosine"}]
)
def test_a_bad_option_is_not_taken_for_the_default(base, options):
    with pytest.raises(thaw.ArgumentError, match=next(iter(options))):
        base.compile().fit(REVIEWS, **options)


def test_lists_may_mix_ints_and_floats():
    x, y = [[1, 2], [0.5, 1]], [1, 0.5]
    plain, arrays = (thaw.Sequential([layers.Dense(1)]) for _ in range(2))
    assert losses(plain, x, y) == losses(arrays, np.array(x), np.array(y))


def test_it_goes_on_from_keras():
    want = read_json(FIXTURES / "slots/keras3.json")
    model = thaw.Model.load(FIXTURES / "slots/keras3")
    trainer = model.compile(optimizer="adam", learning_rate=0.05, epsilon=1e-7)
    x, y = (np.array(want["examples"][name]) for name in "xy")
    assert losses(trainer, x, y, steps=4) == pytest.approx(want["losses"], abs=1e-5)


def test_a_callback_can_save_and_stop_and_the_fit_resumes(base, tmp_path):
    options = {"steps": 6, "checkpoint": tmp_path / "checkpoint"}
    want = losses(base.compile(), REVIEWS, steps=6)
    trainer = base.compile()

    def after_step(step):
        trainer.save(tmp_path / f"{step.step}.thaw")
        assert trainer.model().predict(SENTENCE).label in ("home", "pet")
        for forbidden in (trainer.close, lambda: trainer.fit(REVIEWS)):
            with pytest.raises(thaw.StateError, match="its own calls"):
                forbidden()
        return step.step < 2

    assert trainer.fit(REVIEWS, callback=after_step, **options)[-1].step == 2
    assert thaw.Model.load(tmp_path / "2.thaw").diff(trainer.model())["different"] == []
    assert losses(base.compile(), REVIEWS, resume=True, **options) == want[2:]


def test_a_result_is_known_for_that_of_its_fit(base, tmp_path):
    options, result = {"steps": 2, "checkpoint": tmp_path / "checkpoint"}, tmp_path / "a.thaw"
    trainer = base.compile()
    trainer.fit(REVIEWS, **options)
    trainer.save(result)
    base.compile().check_result(result, REVIEWS, **options)
    with pytest.raises(thaw.DataError):
        base.compile(seed=1).check_result(result, REVIEWS, **options)


def test_the_cap_covers_a_sequentials_training():
    x, y = blobs(8)
    wide = [layers.Flatten(), layers.Dense(16_000), layers.Dense(4)]
    model = thaw.Sequential(wide, max_memory="5MB")  # 1.3 MB of weights.
    with pytest.raises(thaw.OutOfMemoryError, match="limit is 5.00 MB"):
        model.fit(x, y)
    assert model.predict(x).shape == (8, 4) and 0 < model.memory().total <= 5e6


def test_cancelling_a_fit(base):
    stop, trainer = threading.Event(), base.compile()
    with pytest.raises(thaw.CancelledError, match="after step 1 "):
        trainer.fit(REVIEWS, cancel=stop, callback=lambda step: stop.set())
    assert trainer.fit(REVIEWS, epochs=1, eval=REVIEWS)[0].evaluation.examples == 16


def test_a_sequential_learns_and_reloads_in_a_new_process(tmp_path):
    x, y = blobs()
    model = thaw.Sequential(
        [layers.Flatten(), layers.Dense(16, "relu"), layers.Dense(4, "softmax")]
    )
    with pytest.raises(thaw.StateError, match="input_shape"):
        model.predict(x)
    model.compile(optimizer="adam", learning_rate=0.02)
    seen = []
    history = model.fit(
        x, y, epochs=12, eval=(x, y), callback=lambda step: seen.append(model.predict(x[:1]))
    )
    assert not np.array_equal(seen[0], seen[1])
    assert history[-1].evaluation.accuracy == model.evaluate(x, y).accuracy == 1
    assert (model.predict(x).argmax(1) == y).all()
    model.save(tmp_path / "a.thaw")
    script = "print(thaw.Model.load(sys.argv[1]).predict(blobs()[0]).tolist())"
    assert json.loads(passes(script, tmp_path / "a.thaw")) == model.predict(x).tolist()

    before = model.model()
    model.compile(optimizer="sgd")
    assert model.model().diff(before)["different"] == []
    model.fit(zip(x, y, strict=True))
    assert model.model().diff(before)["different"] != []
    model.close()
    assert before.predict(x).shape == (96, 4)
    with pytest.raises(thaw.StateError, match="closed"):
        model.predict(x)


@pytest.mark.parametrize(
    ("layer", "before", "after"),
    [
        (layers.Conv1D(3, 2, strides=2), (8, 2), (4, 3)),
        (layers.Conv2D(3, (3, 1)), (8, 6, 2), (6, 6, 3)),
        (layers.Conv2D(3, 3, padding="same", use_bias=False), (8, 6, 2), (8, 6, 3)),
        (layers.MaxPooling1D(), (8, 2), (4, 2)),
        (layers.MaxPooling2D(3, 1), (8, 6, 2), (6, 4, 2)),
        (layers.AveragePooling1D(4), (8, 2), (2, 2)),
        (layers.AveragePooling2D(), (8, 6, 2), (4, 3, 2)),
        (layers.GlobalMaxPooling1D(), (8, 2), (2,)),
        (layers.GlobalMaxPooling2D(), (8, 6, 2), (2,)),
        (layers.GlobalAveragePooling1D(), (8, 2), (2,)),
        (layers.GlobalAveragePooling2D(), (8, 6, 2), (2,)),
        (layers.Embedding(9, 5), (8,), (8, 5)),
        (layers.BatchNormalization(), (8,), (8,)),
        (layers.LayerNormalization(name="norm"), (8,), (8,)),
        (layers.Dropout(0.5), (8,), (8,)),
        (layers.Activation("tanh"), (8,), (8,)),
    ],
)
def test_layers(layer, before, after):
    model = thaw.Sequential([layer], input_shape=before)
    assert model.predict(np.ones((1, *before))).shape == (1, *after)


def test_layers_on_an_encoder(base):
    model = thaw.Sequential([layers.Encoder(base), layers.Dense(2, "softmax")])
    base.close()
    model.compile(learning_rate=0.01)
    model.fit(REVIEWS, epochs=15)
    assert [one.label for one in model.predict([text for text, _ in REVIEWS[:2]])] == [
        "home",
        "pet",
    ]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf_16_le", "euc_jp", "ISO_8859-1"])
def test_an_encoding_may_be_spelled_as_in_python(base, tmp_path, encoding):
    (tmp_path / "a.csv").write_text("text,label\nAnna,§\ndog,°\n", encoding)
    trainer = base.compile()
    trainer.fit(thaw.Examples.read(tmp_path / "a.csv", encoding=encoding), steps=1)
    assert trainer.model().labels == ["§", "°"]


def test_each_file_has_its_own_encoding(base, tmp_path):
    data, labels, vocab = (tmp_path / name for name in ("a.csv", "labels.txt", "vocab.txt"))
    data.write_text("text;label\ngood;très\ncafé;bof\n", "cp1252")
    labels.write_text("bof\nméchant\ntrès\n", "cp1252")
    vocab.write_text("[UNK]\n[CLS]\n[SEP]\nœ\n", "utf-16")
    with pytest.raises(thaw.DataError, match="line 2"):
        thaw.Examples.read(data)
    want = losses(base.compile(), [("good", "très"), ("café", "bof")])
    assert losses(base.compile(), thaw.Examples.read(data, encoding="cp1252")) == want
    model = thaw.Model.load(CLASSIFIER, labels=labels, labels_encoding="cp1252")
    assert list(model.labels) == ["bof", "méchant", "très"]
    tokenizer = thaw.Tokenizer.load(vocab, vocab_encoding="utf-16", casing="keep")
    assert tokenizer.tokenize("œ").ids == [1, 3, 2]
