"""`eval` on each kind of data file, against figures worked out here from `run`'s scores."""

import gzip
import io
import json
import math
import struct
import zipfile

from support import FIXTURES, CommandTest, json_lines, thaw

VOCAB = FIXTURES / "vocab.txt"
CLASSIFIER = FIXTURES / "hf" / "classifier"
TAGGER = FIXTURES / "hf" / "tagger"
KERAS = FIXTURES / "keras" / "trained.keras"  # Four floats to a softmax of two.
CLASSES = ["negative", "neutral", "positive"]
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
REVIEWS = [('"The film', 2), ('very bad"', 0), ("not good", 0), ("We like Paris", 2), ("a", 1)]
SENTENCES = [
    [("Anna", 1), ("lives", 0), ("in", 0), ("Paris", 3)],
    [("Peter", 2), ("Anna", 2), ("walked", 0), ("Berlin", 3), ("London", 4)],
]


def evaluate(model, data, *words):
    return json.loads(thaw("eval", model, "--data", data, "--json", *words).stdout)


def refusal(model, data, *words):
    return thaw("eval", model, "--data", data, *words, status=1).stderr


def tokenize(*texts):
    return [row["ids"] for row in json_lines(thaw("tokenize", VOCAB, "--json", *texts).stdout)]


def run(model, output, **inputs):
    done = thaw("run", model, "--inputs", "-", "--output", output, stdin=json.dumps(inputs))
    return json.loads(done.stdout)[output]


def pad(row, filler=0):
    return row + [filler] * (16 - len(row))


def logits(model, rows):
    mask = [pad([1] * len(row)) for row in rows]
    return run(model, "logits", input_ids=[pad(row) for row in rows], attention_mask=mask)


def figures(scores, truths):
    pairs = list(zip(scores, truths, strict=True))
    losses = [math.log(sum(map(math.exp, row))) - row[truth] for row, truth in pairs]
    hits = [row.index(max(row)) == truth for row, truth in pairs]
    return {"loss": sum(losses) / len(pairs), "accuracy": sum(hits) / len(pairs)}


def npz(**arrays):
    """Of nested lists, as float64."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, rows in arrays.items():
            shape, flat = (len(rows),), rows
            while isinstance(flat[0], list):
                shape, flat = (*shape, len(flat[0])), [item for row in flat for item in row]
            header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}\n".encode()
            start = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header
            archive.writestr(name + ".npy", start + struct.pack(f"<{len(flat)}d", *flat))
    return content.getvalue()


class DataTest(CommandTest):
    def records(self, rows, name="data"):
        path = self.scratch / name
        thaw("records", "write", "--data", self.write_rows("rows", rows), "-o", path, "--force")
        return path


class TextsTest(DataTest):
    @classmethod
    def setUpClass(cls):
        cls.ids = tokenize(*(text for text, _ in REVIEWS))
        cls.truths = [label for _, label in REVIEWS]
        cls.wanted = {"examples": 5, **figures(logits(CLASSIFIER, cls.ids), cls.truths)}

    def test_unquoted_gzipped_reviews(self):
        header = [
            "marketplace",
            "star_rating",
            *"abcdefghij",
            "review_headline",
            "review_body",
            "z",
        ]
        rows = [["US", str(label), *'0123456"89', '"Wow', text, "x"] for text, label in REVIEWS]
        table = "".join("\t".join(row) + "\n" for row in [header, *rows])
        path = self.write("reviews.tsv.gz", gzip.compress(table.encode()))
        self.assert_agrees(evaluate(CLASSIFIER, path), self.wanted)

    def test_many_batches_count_each_example_once(self):
        rows = [{"text": text, "label": CLASSES[label]} for text, label in REVIEWS] * 150
        got = evaluate(CLASSIFIER, self.write_rows("a.jsonl", rows))
        self.assert_agrees(got, {**self.wanted, "examples": 750})
        self.assertEqual([sum(row) for row in got["confusion"]["counts"]], [300, 150, 300])

    def test_predict_does_not_take_conll_for_lines(self):
        data = self.write("dev.conll", "Anna\tB-PER\nlives\tO\n")
        self.assertIn("CoNLL", thaw("predict", TAGGER, "--data", data, status=1).stderr)
        done = thaw("predict", TAGGER, "--data", data, "--data-format", "lines", "--json")
        self.assertEqual(len(json_lines(done.stdout)), 2)

    def test_records_of_text(self):
        path = self.records([{"text": text, "label": label} for text, label in REVIEWS], "a.gz")
        self.assert_agrees(evaluate(CLASSIFIER, path), self.wanted)

    def google_rows(self):
        return [
            {
                "input_ids": pad(ids),
                "input_mask": pad([1] * len(ids)),
                "segment_ids": pad([]),
                "label_ids": label,
                "is_real_example": 1,
            }
            for ids, label in zip(self.ids, self.truths, strict=True)
        ]

    def test_records_of_run_classifier(self):
        rows = self.google_rows()
        padding = {**rows[0], "input_ids": pad([]), "input_mask": pad([]), "is_real_example": 0}
        self.assert_agrees(evaluate(CLASSIFIER, self.records([*rows, padding])), self.wanted)

    def test_an_archive_of_token_ids(self):
        path = self.write("a.npz", npz(input_ids=[pad(row) for row in self.ids], y=self.truths))
        self.assert_agrees(evaluate(CLASSIFIER, path), self.wanted)

    def test_bad_records_are_named(self):
        long = {"input_ids": [2] * 41, "input_mask": [1] * 41, "segment_ids": [0] * 41}
        for change, words in [
            ({"input_ids": pad([2, 102, 3])}, "token 102, but the model knows only 102"),
            ({"input_ids": pad([2, -1, 3])}, "-1 is not a token id"),
            ({"input_mask": pad([1, 0, 1])}, "ones and then zeros"),
            ({"input_mask": [1, 1]}, "the mask should be 16 numbers"),
            ({"segment_ids": pad([0, 2])}, "zeros and then ones"),
            ({"label_ids": 3}, 'no label "3"'),
            ({"label_ids": pad([])}, "a label for each token"),
            (long, "41 tokens, but the model takes at most 40"),
        ]:
            with self.subTest(words):
                rows = self.google_rows()
                rows[1] |= change
                self.assertRegex(refusal(CLASSIFIER, self.records(rows)), f"record 2: .*{words}")

    def test_a_label_that_the_model_lacks(self):
        message = refusal(CLASSIFIER, self.write("a.csv", "text,label\na,neutral\nb,mixed\n"))
        self.assertIn('a.csv: line 3: the model has no label "mixed"', message)


class WordsTest(DataTest):
    @classmethod
    def setUpClass(cls):
        cls.ids, cls.targets = [], []
        for sentence in SENTENCES:
            ids, targets = [2], [-100]
            pieces = tokenize(*(word for word, _ in sentence))
            for word, (_, tag) in zip(pieces, sentence, strict=True):
                ids += word[1:-1]
                targets += [tag] + [-100] * (len(word) - 3)
            cls.ids.append([*ids, 3])
            cls.targets.append([*targets, -100])
        rows = zip(logits(TAGGER, cls.ids), cls.targets, strict=True)
        words = [(row[i], tag) for row, tags in rows for i, tag in enumerate(tags) if tag >= 0]
        cls.wanted = {"examples": 2, **figures(*zip(*words, strict=True))}

    def conll(self, sentences=SENTENCES):
        lines = ["".join(f"{word} NN {TAGS[tag]}\n" for word, tag in row) for row in sentences]
        return self.write("eng.testa", "\n".join(["-DOCSTART- -X- O\n", *lines]))

    def test_every_form_gives_the_same_figures(self):
        got = evaluate(TAGGER, self.conll())
        self.assert_agrees(got, self.wanted)
        self.assertEqual(
            {row["label"]: row["support"] for row in got["labels"]}, {"PER": 2, "LOC": 2}
        )
        rows = [{"tokens": [w for w, _ in s], "tags": [TAGS[t] for _, t in s]} for s in SENTENCES]
        self.assertEqual(evaluate(TAGGER, self.write_rows("a.jsonl", rows)), got)
        self.assertEqual(evaluate(TAGGER, self.records(rows)), got)
        pairs = zip(self.ids, self.targets, strict=True)
        rows = [{"input_ids": pad(ids), "label_ids": pad(targets)} for ids, targets in pairs]
        self.assertEqual(evaluate(TAGGER, self.records(rows)), got)

    def test_markers_in_records_are_not_words(self):
        labels = self.write("labels.txt", "O\nB-PER\nI-PER\nX\n[CLS]")
        row = {"input_ids": [2, 11, 41, 12, 3], "label_ids": [4, 1, 3, 2, 4]}
        got = evaluate(TAGGER, self.records([row]), "--labels", labels)
        self.assertEqual(sum(map(sum, got["confusion"]["counts"])), 2)
        self.assertEqual([entity["support"] for entity in got["labels"]], [1])
        wanted = figures(logits(TAGGER, [row["input_ids"]])[0][:5], row["label_ids"])
        self.assert_agrees(got["loss"], wanted["loss"])

    def test_a_long_sentence_loses_no_word(self):
        got = evaluate(TAGGER, self.conll([SENTENCES[0] * 300]))
        self.assertEqual(sum(map(sum, got["confusion"]["counts"])), 1200)
        self.assertEqual([row["support"] for row in got["labels"]], [300, 300])

    def test_a_crf_is_held_to_its_decoded_tags(self):
        tags = ["O", "B-PER", "B-LOC", "B-ORG", "X", "[CLS]", "[SEP]"]
        graph = FIXTURES / "frozen" / "crf_fixed.pb"
        options = ("--vocab", VOCAB, "--labels", self.write("labels.txt", "\n".join(tags)))
        words = ["Anna", "Peter", "Paris", "Berlin", "London"]
        ids = tokenize(" ".join(words))[0]
        decoded = run(graph, "pred_ids", input_ids=[pad(ids)], input_mask=[pad([1] * 7)])[0][1:6]
        truths = [tag if tag < 4 else 0 for tag in decoded]
        truths[0] = (truths[0] + 1) % 4
        rows = [{"tokens": words, "tags": [tags[tag] for tag in truths]}] * 2
        got = evaluate(graph, self.write_rows("a.jsonl", rows), *options)
        self.assertEqual(got["accuracy"], sum(map(int.__eq__, truths, decoded)) / 5)
        self.assertNotIn("loss", got)


class TensorsTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.x = [[math.sin(4 * i + k) for k in range(4)] for i in range(70)]
        cls.y = [i % 3 % 2 for i in range(70)]
        cls.probabilities = run(KERAS, "probs", ids=cls.x)
        scores = [list(map(math.log, row)) for row in cls.probabilities]
        cls.wanted = {"examples": 70, **figures(scores, cls.y)}

    def evaluate(self, content, loss="sparse_categorical_crossentropy"):
        return evaluate(KERAS, self.write("a.npz", content), "--loss", loss)

    def test_archives_by_their_usual_names(self):
        other = {"x_train": self.x[:3], "y_train": self.y[:3]}
        for content in (
            npz(x=self.x, y=self.y),
            gzip.compress(npz(x=self.x, y=[[label] for label in self.y])),
            npz(ids=self.x, unused=self.y, labels=self.y),
            npz(train_images=self.x, train_labels=self.y),
        ):
            self.assert_agrees(self.evaluate(content), self.wanted)
        both = self.write("b.npz", npz(**other, x_test=self.x, y_test=self.y))
        words = ("--loss", "sparse_categorical_crossentropy")
        self.assert_agrees(evaluate(KERAS, both, *words), self.wanted)
        self.assertEqual(evaluate(KERAS, both, *words, "--label-column", "y_train")["examples"], 3)

    def test_a_target_for_each_score(self):
        one_hot = [[1 - label, label] for label in self.y]
        content = npz(x=self.x, y=one_hot)
        self.assert_agrees(self.evaluate(content, "categorical_crossentropy"), self.wanted)
        errors = [abs(row[1] - y) for row, y in zip(self.probabilities, self.y, strict=True)]
        wanted = {"loss": sum(e * e for e in errors) / 70, "mean_absolute_error": sum(errors) / 70}
        self.assert_agrees(self.evaluate(content, "mean_squared_error"), wanted)

    def test_inputs_by_name_and_ids_within_their_embedding(self):
        model = FIXTURES / "keras" / "keras3.keras"
        inputs = {"ids": [[1, 2, 3, 4, 5], [5, 1, 1, 2, 3]], "image": [[[[0.5, 1]] * 3] * 4] * 2}
        (first,), (second,) = run(model, "dot", **inputs)
        path = self.write("a.npz", npz(**inputs, y=[1, 3]))
        wanted = {"loss": ((first - 1) ** 2 + (second - 3) ** 2) / 2}
        self.assert_agrees(evaluate(model, path, "--output", "dot"), wanted)
        self.assertIn("name it with --output", refusal(model, path))
        inputs["ids"][1][2] = 6
        message = refusal(model, self.write("a.npz", npz(**inputs, y=[1, 3])), "--output", "dot")
        self.assertIn('example 2: the input "ids" holds 6, but its embedding takes ids', message)

    def test_misfits_are_named(self):
        x, y = self.x[:2], self.y[:2]
        for arrays, words in [
            ({"x": x, "y": [0, 2]}, "example 2: its target is 2, but"),
            ({"x": x, "y": [0.5, 1]}, "example 1: its target is 0.5, but"),
            ({"x": x, "y": [0, math.nan]}, "example 2: its target is nan"),
            ({"x": x, "y": [[0, 1], [1, 0]]}, "--loss categorical_crossentropy"),
            ({"x": [x[0], [0, 0, math.inf, 0]], "y": y}, 'example 2: the input "ids" holds inf'),
            ({"x": [[1, 2], [3, 4]], "y": y}, "takes float32 [?, 4], but the examples are"),
            ({"x": x, "y": [0]}, "the first axis of both"),
            ({"a": x, "b": x, "y": y}, 'nothing named "ids"'),
            ({"x": x, "answers": y}, "--label-column"),
        ]:
            with self.subTest(words):
                path = self.write("a.npz", npz(**arrays))
                loss = ("--loss", "sparse_categorical_crossentropy")
                self.assertIn(words, refusal(KERAS, path, *loss))
