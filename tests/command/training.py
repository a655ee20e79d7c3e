"""What the tests of `thaw train` and `thaw eval` share: small examples that can be learnt."""

import json
import random
import shutil
import struct
import zipfile

from support import FIXTURES, CommandTest, json_lines, thaw

CLASSIFIER, TAGGER, ENCODER = (FIXTURES / "hf" / n for n in ("classifier", "tagger", "masked"))
VOCAB = ("--vocab", FIXTURES / "vocab.txt")
# The fixtures' weights are random, so they need more than a pretrained model's recipe.
LEARN = ("--lr", "0.01", "--epochs", "50", "--batch-size", "8", "--dropout", "0")
FILLERS = "the and in to from is was film work play".split()


def sentence(draw, word):
    words = [*draw.sample(FILLERS, draw.randint(1, 3)), word]
    draw.shuffle(words)
    return words


def reviews(labels, count=48):
    """Rows whose label one word gives away."""
    draw, clues = random.Random(1), ["bad", "not", "good"]
    kinds = [index % len(labels) for index in range(count)]
    return [{"text": " ".join(sentence(draw, clues[k])), "label": labels[k]} for k in kinds]


def conll(count=48):
    draw, tags = random.Random(2), {"Anna": "B-WHO", "Peter": "B-WHO", "Paris": "B-WHERE"}
    sentences = [sentence(draw, list(tags)[index % 3]) for index in range(count)]
    return "".join("".join(f"{w}\t{tags.get(w, 'O')}\n" for w in s) + "\n" for s in sentences)


def npy(values):
    matrix = isinstance(values[0], list)
    flat = [number for row in values for number in row] if matrix else values
    shape = (len(values), len(values[0])) if matrix else (len(values),)
    kind, code = ("<f4", "f") if isinstance(flat[0], float) else ("<i8", "q")
    header = f"{{'descr': '{kind}', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    elements = struct.pack(f"<{len(flat)}{code}", *flat)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + elements


def with_positions(count, folder):
    """The tagger, with a table of that many positions, all zeros."""
    shutil.copytree(TAGGER, folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "max_position_embeddings": count}))
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    content = (folder / "model.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    header, elements = json.loads(content[8:start]), b""
    header.pop("__metadata__", None)
    for name, tensor in header.items():
        piece = content[start:][slice(*tensor["data_offsets"])]
        if "position_embeddings" in name:
            piece = bytes(len(piece) // tensor["shape"][0] * count)
            tensor["shape"][0] = count
        tensor["data_offsets"] = [len(elements), len(elements) + len(piece)]
        elements += piece
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + elements)
    return folder


def printed(*words):
    return json.loads(thaw(*words, "--json").stdout)


class TrainTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.out, self.log = self.scratch / "out.thaw", self.scratch / "log.jsonl"
        self.checkpoint = self.scratch / "out.thaw.checkpoint"
        self.data = self.write_rows("reviews.jsonl", reviews(["poor", "fine"]))

    def write_arrays(self, **arrays):
        with zipfile.ZipFile(self.scratch / "arrays.npz", "w") as archive:
            for name, values in arrays.items():
                archive.writestr(f"{name}.npy", npy(values))
        return self.scratch / "arrays.npz"

    def line(self, model, *more):
        return ["train", model, "--data", self.data, "-o", self.out, "--log", self.log, *more]

    def train(self, model, *more, status=0):
        return thaw(*self.line(model, *more), status=status).stderr

    def steps(self):
        return json_lines(self.log.read_text())

    def logged(self, field):
        return [step[field] for step in self.steps()]

    def scores(self):
        return printed("eval", self.out, "--data", self.data)

    def files(self):
        return sorted(path.name for path in self.scratch.iterdir() if path != self.data)
