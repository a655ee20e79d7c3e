"""The inputs that scaling.py measures, each of which can be made at any size."""

import json
import math
import random
import re
import shutil
import struct
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import graph_defs

FIXTURES = Path(__file__).parent.parent / "tests/fixtures"
TAGGER, CLASSIFIER = FIXTURES / "hf/tagger", FIXTURES / "hf/classifier"
VOCAB = FIXTURES / "vocab.txt"
SENTENCE = "Anna lives in Paris and Peter is in Berlin. "
ONE_THREAD = ["--threads", 1]


@dataclass(frozen=True)
class Step:
    name: str
    words: list[object]
    is_right: Callable[[str], bool] = lambda output: True


@dataclass(frozen=True)
class Case:
    title: str
    size: int
    unit: str
    steps: Callable[[Path, int], list[Step]]


def write(path: Path, text: str) -> Path:
    path.write_text(text, encoding="utf-8")
    return path


def shift_layers(node: bytes, by: int) -> bytes:
    def shift(text: bytes) -> bytes:
        return re.sub(rb"(?<=/layer_)\d+", lambda found: b"%d" % (int(found[0]) + by), text)

    name_or_input = (1, 3)
    parts = [(n, shift(part) if n in name_or_input else part) for n, part in graph_defs.parts(node)]
    return b"".join(graph_defs.field(*part) for part in parts)


def frozen_bert(path: Path, layers: int) -> Path:
    """A graph that TensorFlow froze with two layers, and more copies of the second."""
    with path.open("wb") as out:
        for number, node in graph_defs.parts((FIXTURES / "frozen/classifier.pb").read_bytes()):
            if number != 1 or b"/layer_1/" not in node:
                copies = [node]
            elif b"/layer_1/" in dict(graph_defs.parts(node))[1]:
                copies = [shift_layers(node, by) for by in range(layers - 1)]
            else:
                copies = [shift_layers(node, layers - 2)]
            out.writelines(graph_defs.field(number, copy) for copy in copies)
    return path


def graph(folder: Path, layers: int) -> list[Step]:
    model = [frozen_bert(folder / "bert.pb", layers), "--vocab", VOCAB]
    data = ["--data", write(folder / "rows.csv", "text,label\nAnna,a\nParis,b\n"), "--steps", 1]
    output = ["-o", folder / "a.thaw", "--force"]

    def is_all_fused(report: str) -> bool:
        return bool(json.loads(report)["ops"]["after"]["attention"] == layers)

    return [
        Step("`convert`", ["convert", *model, *output]),
        Step("`inspect`", ["inspect", *model, "--json"], is_all_fused),
        Step("`predict`", ["predict", *model, *ONE_THREAD, "Anna"]),
        Step("`train`, one step", ["train", *model, *data, *output, *ONE_THREAD]),
    ]


def vocabulary(folder: Path, count: int) -> list[Step]:
    letters = random.Random(1)
    words = ["".join(letters.choices("abcdefghijklmnopqrstuvwxyz", k=8)) for _ in range(count)]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words][:count]
    plain = write(folder / "vocab.txt", "\n".join(tokens))
    settings = json.loads((TAGGER / "tokenizer.json").read_text(encoding="utf-8"))
    settings["model"]["vocab"] = {token: index for index, token in enumerate(tokens)}
    (folder / "json").mkdir()
    whole = write(folder / "json/tokenizer.json", json.dumps(settings))
    return [
        Step(
            f"open `{path.name}`",
            ["tokenize", path, "--casing", "lower", "--json", tokens[-1]],
            lambda out: count - 1 in json.loads(out)["ids"],
        )
        for path in (plain, whole)
    ]


def text(folder: Path, size: int) -> list[Step]:
    def one_row(name: str, piece: str) -> list[object]:
        return ["--data", write(folder / f"{name}.txt", piece * (size // len(piece.encode())))]

    tokenize = ["tokenize", VOCAB, "--casing", "lower"]
    return [
        Step("tag in windows", ["predict", TAGGER, *ONE_THREAD, *one_row("prose", SENTENCE)]),
        Step("tokenize one word", [*tokenize, *one_row("word", "é")]),
        Step("tokenize combining marks", [*tokenize, *one_row("marks", "\u0301\u0316")]),
    ]


def data_file(folder: Path, rows: int) -> list[Step]:
    lines = (f'"Anna, {row}",{"ab"[row % 2]}\n' for row in range(rows))
    data = ["--data", write(folder / "rows.csv", "text,label\n" + "".join(lines)), *ONE_THREAD]
    one_step = ["--steps", 1, "-o", folder / "a.thaw", "--force"]
    return [
        Step("`predict`", ["predict", CLASSIFIER, *data], lambda out: out.count("\n") == rows),
        Step("`train`, one step", ["train", FIXTURES / "hf/embedder", *data, *one_step]),
    ]


def named_tensors(folder: Path, count: int) -> list[Step]:
    model = folder / "wide.pb"
    model.write_bytes(
        b"".join(
            graph_defs.placeholder(f"x{i}") + graph_defs.node(f"y{i}", "Neg", f"x{i}")
            for i in range(count)
        )
    )
    inputs = write(folder / "x.json", json.dumps({f"x{i}": [i] for i in range(count)}))
    wanted = {f"y{i}": [-i] for i in range(count)}
    words = ["run", model, "--inputs", inputs, *ONE_THREAD]
    return [Step("`run`", words, lambda out: json.loads(out) == wanted)]


@dataclass(frozen=True)
class Trial:
    """A model, with inputs whose answer is known."""

    model: Path
    inputs: object
    is_right: Callable[[str], bool]

    def step(self, name: str, model: Path) -> Step:
        inputs = write(self.model.parent / "x.json", json.dumps(self.inputs))
        return Step(name, ["run", model, "--inputs", inputs, *ONE_THREAD], self.is_right)


def run_and_convert(trial: Trial) -> list[Step]:
    converted = trial.model.parent / "a.thaw"
    return [
        trial.step("`run`", trial.model),
        Step("`convert`", ["convert", trial.model, "-o", converted, "--force"]),
        trial.step("`run` the result", converted),
    ]


def large_matrix(folder: Path, megabytes: int) -> list[Step]:
    """A sparse file: the matrix is 0 but for one element in each row."""
    columns = 10000
    rows = megabytes * 10**6 // (4 * columns)
    x, y = [row % 7 for row in range(rows)], [0] * columns
    model = folder / "matrix.pb"
    with model.open("wb") as out:
        out.write(graph_defs.placeholder("x", [-1, rows]))
        out.write(graph_defs.node("y", "MatMul", "x", "w"))
        out.write(graph_defs.start_of_matrix("w", rows, columns))
        start = out.tell()
        for row in range(rows):
            column, number = row * 37 % columns, row % 5
            y[column] += x[row] * number
            out.seek(start + 4 * (row * columns + column))
            out.write(struct.pack("<f", number))
        out.truncate(start + 4 * rows * columns)
    return run_and_convert(Trial(model, {"x": [x]}, lambda out: json.loads(out) == {"y": [y]}))


def widen_table(weights: Path, name: str, size: int) -> int:
    """Moves a table to the end of a sparse file, after rows of zeros; returns how many."""
    content = weights.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    listed, elements = json.loads(content[8:end]), content[end:]
    listed["unused"] = dict(listed[name])
    first, last = listed[name]["data_offsets"]
    height, width = listed[name]["shape"]
    added = size // (4 * width)
    place = [len(elements), len(elements) + 4 * width * (added + height)]
    listed[name].update(shape=[added + height, width], data_offsets=place)
    header = json.dumps(listed).encode()
    with weights.open("wb") as out:
        out.write(struct.pack("<Q", len(header)) + header + elements)
        out.seek(4 * width * added, 1)
        out.write(elements[first:last])
    return int(added)


def wide_tagger(folder: Path, megabytes: int) -> Trial:
    """The tagger with its words at the far end of their table; transformers gave the answer."""
    model = folder / "tagger"
    model.mkdir()
    weights = Path(shutil.copy(TAGGER / "model.safetensors", model))
    added = widen_table(weights, "bert.embeddings.word_embeddings.weight", megabytes * 10**6)
    config = json.loads((TAGGER / "config.json").read_text(encoding="utf-8"))
    config["vocab_size"] += added
    write(model / "config.json", json.dumps(config))
    known = json.loads(TAGGER.with_suffix(".expected.json").read_text(encoding="utf-8"))["runs"][0]
    ids = [[added + token for token in row] for row in known["inputs"]["input_ids"]]

    def is_right(output: str) -> bool:
        got, wanted = (chain(*x["logits"][0]) for x in (json.loads(output), known["outputs"]))
        return all(math.isclose(a, b, abs_tol=2e-5) for a, b in zip(got, wanted, strict=True))

    return Trial(model, {**known["inputs"], "input_ids": ids}, is_right)


def large_table(folder: Path, megabytes: int) -> list[Step]:
    return run_and_convert(wide_tagger(folder, megabytes))


def large_zip(folder: Path, megabytes: int) -> list[Step]:
    """The config comes last, so that its offset is as large as the weights."""
    trial = wide_tagger(folder, megabytes)
    with zipfile.ZipFile(folder / "tagger.zip", "w") as archive:
        for name in ("model.safetensors", "config.json"):
            archive.write(trial.model / name, name)
    return [trial.step("unpack and `run`", folder / "tagger.zip")]


CASES = {
    "graph": Case("a frozen BERT, 16 wide", 24, "layers", graph),
    "vocabulary": Case("a vocabulary", 30_000, "tokens", vocabulary),
    "text": Case("one text", 500_000, "bytes", text),
    "data": Case("a CSV file", 50_000, "rows", data_file),
    "tensors": Case("inputs and outputs", 2_000, "of each", named_tensors),
    "matrix": Case("a GraphDef of one matrix", 230, "MB", large_matrix),
    "table": Case("a BERT's word table, in safetensors", 230, "MB", large_table),
    "zip": Case("the same in a zip, stored", 440, "MB", large_zip),
}
