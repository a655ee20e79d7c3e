"""bf16 and int8: the stored files, what reads them, and what a precision costs."""

import json
import math
import random
import shutil
import struct
import unittest
from array import array

from support import FIXTURES, CommandTest, json_lines, thaw

NARROW = ("bf16", "int8")
TAGGER = FIXTURES / "hf/tagger"
TABLE = "bert.embeddings.word_embeddings.weight"
QUERY = "bert.encoder.layer.0.attention.self.query.weight"
TEXTS = "Anna lives in Paris\nParis\nin Paris Anna lives , in Paris\n"


def read_tensors(path):
    """The dtype, shape and bytes of each tensor, and the metadata."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    metadata = header.pop("__metadata__", {})
    body = data[start:]
    return {
        name: (entry["dtype"], entry["shape"], body[slice(*entry["data_offsets"])])
        for name, entry in header.items()
    }, metadata


def write_tensors(path, tensors, metadata):
    header, body = {"__metadata__": metadata}, b""
    for name, (dtype, shape, data) in tensors.items():
        offsets = [len(body), len(body) + len(data)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        body += data
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)


def crc32c(data, crc=0):
    crc ^= 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def write_sealed(path, tensors, metadata):
    """As docs/file-format.md says, so that only the change itself can be found at fault."""
    checksums, seal = [], 0
    for name in sorted(set(tensors) - {"__thaw__/checksums"}):
        dtype, shape, data = tensors[name]
        checksums.append(crc32c(data))
        facts = struct.pack(f"<B{len(shape)}qI", len(shape), *shape, checksums[-1])
        seal = crc32c(f"{name}\0{dtype}\0".encode() + facts, seal)
    table = array("I", [*checksums, seal]).tobytes()
    write_tensors(path, {**tensors, "__thaw__/checksums": ("U8", [len(table)], table)}, metadata)


def values_of(tensors, name):
    """The numbers that a stored tensor stands for; for int8, a matrix."""
    dtype, shape, data = tensors[name]
    if dtype == "F32":
        return list(array("f", data))
    if dtype == "BF16":
        return list(array("f", array("I", [bits << 16 for bits in array("H", data)]).tobytes()))
    _, (rows, _), scales = tensors[f"__thaw__/scales/{name}"]
    scales, width = array("f", scales), shape[1]
    return [
        number * scales[i // width if rows > 1 else i % width]
        for i, number in enumerate(array("b", data))
    ]


class PrecisionTest(CommandTest):
    def convert(self, model, precision, *args, **place):
        out = self.scratch / f"{precision}-{len(list(self.scratch.iterdir()))}.thaw"
        thaw("convert", model, *args, "--precision", precision, "-o", out, **place)
        return out

    def changed_tagger(self, change):
        folder = shutil.copytree(TAGGER, self.scratch / "changed", dirs_exist_ok=True)
        tensors, metadata = read_tensors(TAGGER / "model.safetensors")
        config = json.loads((TAGGER / "config.json").read_text())
        change(tensors, config)
        write_tensors(folder / "model.safetensors", tensors, metadata)
        (folder / "config.json").write_text(json.dumps(config))
        return folder

    def tagger_with_a_large_table(self, first=b""):
        def change(tensors, config):
            _, (rows, width), data = tensors[TABLE]
            config["vocab_size"] = rows * 220
            tensors[TABLE] = ("F32", [rows * 220, width], first + (data * 220)[len(first) :])

        return self.changed_tagger(change)

    def logits(self, model, *args, status=0):
        inputs = self.write("inputs.json", json.dumps({"input_ids": [[2, 0, 35, 94, 25, 13, 3]]}))
        done = thaw("run", model, "--inputs", inputs, *args, status=status)
        return done.stderr if status else json.loads(done.stdout)["logits"]

    def test_a_stored_file_answers_as_its_source_does_in_that_precision(self):
        for path in sorted(FIXTURES.glob("*/*.expected.json")):
            expected = json.loads(path.read_text(encoding="utf-8"))
            if not expected["predictions"]:
                continue
            source, place = [expected["model"], *expected["args"]], {"cwd": path.parent}
            rows = self.write_rows("rows.jsonl", [one["row"] for one in expected["predictions"]])
            ask = ["--json", "--data", rows]
            for precision in NARROW:
                with self.subTest(fixture=str(path.relative_to(FIXTURES)), precision=precision):
                    stored = self.convert(source[0], precision, *source[1:], **place)
                    want = thaw("predict", *source, *ask, "--precision", precision, **place).stdout
                    self.assertEqual(thaw("predict", stored, *ask).stdout, want)

    def test_a_large_table_is_narrowed_and_stays_in_its_file(self):
        source = self.tagger_with_a_large_table()
        size = (source / "model.safetensors").stat().st_size
        exact = self.logits(source)
        for precision, share in (("bf16", 0.52), ("int8", 0.31)):
            stored = self.convert(source, precision)
            self.assertLess(stored.stat().st_size, share * size)
            self.assertEqual(self.logits(stored), self.logits(source, "--precision", precision))
            self.assertNotEqual(self.logits(stored), exact)
            self.assert_agrees(self.logits(stored), exact, atol=0.1)
            facts = json.loads(thaw("inspect", stored, "--json").stdout)
            self.assertEqual(facts["precision"], precision)
            self.assertLess(facts["memory"]["weights"], size / 20)

    def test_the_stored_numbers_are_the_nearest(self):
        kernel = "bert/encoder/layer_0/intermediate/dense/kernel"
        cases = [(TAGGER, QUERY, [24, 1]), (FIXTURES / "frozen/tagger.pb", kernel, None)]
        for source, name, scales_shape in cases:
            plain, _ = read_tensors(self.convert(source, "fp32"))
            half, _ = read_tensors(self.convert(source, "bf16"))
            quarter, _ = read_tensors(self.convert(source, "int8"))
            (_, shape, _), exact = plain[name], values_of(plain, name)
            self.assertEqual([half[name][:2], quarter[name][:2]], [("BF16", shape), ("I8", shape)])
            self.assertEqual(quarter[f"__thaw__/scales/{name}"][1], scales_shape or [1, shape[1]])
            self.assert_agrees(values_of(half, name), exact, atol=0, rtol=2**-8)
            width, rounded = shape[1], values_of(quarter, name)
            rows = [slice(i * width, (i + 1) * width) for i in range(shape[0])]
            for channel in rows if scales_shape else [slice(i, None, width) for i in range(width)]:
                step = max(map(abs, exact[channel])) / 127
                self.assert_agrees(rounded[channel], exact[channel], atol=step / 2, rtol=1e-7)
            thin = [
                key for key, (_, sizes, _) in plain.items() if len(sizes) < 2 or min(sizes) < 16
            ]
            for key in (key for key in thin if not key.startswith("__thaw__/")):
                self.assertEqual(quarter[key], plain[key])

    def test_all_else_sees_the_values_that_the_numbers_stand_for(self):
        for precision in NARROW:
            stored = self.convert(TAGGER, precision)
            values = values_of(read_tensors(stored)[0], QUERY)
            widened, folder = self.convert(stored, "fp32"), self.scratch / precision
            thaw("convert", stored, "--to", "safetensors", "-o", folder)
            for path in (widened, folder / "model.safetensors"):
                tensors, _ = read_tensors(path)
                self.assertEqual((tensors[QUERY][0], values_of(tensors, QUERY)), ("F32", values))
            self.assertEqual(self.logits(stored, "--precision", "fp32"), self.logits(widened))
            self.assertEqual(
                json.loads(thaw("diff", stored, widened, "--json").stdout)["different"], []
            )

    def test_training_starts_from_those_values(self):
        stored = self.convert(FIXTURES / "hf/classifier", "int8")
        rows = [{"text": "Paris", "label": "positive"}, {"text": "Anna", "label": "negative"}]
        how = ["--data", self.write_rows("rows.jsonl", rows), "--steps", "2", "--force"]
        trained = []
        for model in (stored, self.convert(stored, "fp32")):
            thaw("train", model, *how, "-o", self.scratch / "trained.thaw")
            trained.append((self.scratch / "trained.thaw").read_bytes())
        self.assertEqual(*trained)

    def test_damage_to_a_table_that_stays_in_its_file_is_found(self):
        stored = self.convert(self.tagger_with_a_large_table(), "int8")
        tensors, metadata = read_tensors(stored)
        _, shape, data = tensors[TABLE]
        tensors[TABLE] = ("I8", shape, data[:-1] + bytes([data[-1] ^ 2]))
        write_tensors(stored, tensors, metadata)
        self.assertIn(f'checksum of tensor "{TABLE}"', self.logits(stored, status=1))

    def test_storing_again_changes_nothing(self):
        for precision in NARROW:
            stored, again = self.convert(TAGGER, precision), self.scratch / f"again-{precision}"
            thaw("convert", stored, "-o", again)
            self.assertEqual(again.read_bytes(), stored.read_bytes())
            through_fp32 = self.convert(self.convert(stored, "fp32"), precision)
            self.assertEqual(through_fp32.read_bytes(), stored.read_bytes())

    def test_int8_refuses_a_weight_that_is_not_finite(self):
        for number, cause in ((math.nan, "a NaN"), (-math.inf, "an infinity")):
            bad = struct.pack("<f", number)

            def change(tensors, _, bad=bad):
                tensors[QUERY] = (*tensors[QUERY][:2], tensors[QUERY][2][:-4] + bad)

            for name in (QUERY, TABLE):
                large = name == TABLE
                source = (
                    self.tagger_with_a_large_table(bad) if large else self.changed_tagger(change)
                )
                words, out = f'"{name}" has {cause}', self.scratch / "new/out.thaw"
                self.assertIn(words, self.logits(source, "--precision", "int8", status=1))
                done = thaw("convert", source, "--precision", "int8", "-o", out, status=1)
                self.assertIn(words, done.stderr)
                self.assertFalse(out.parent.exists())

    def test_numbers_and_scales_that_thaw_never_writes_are_refused(self):
        tensors, metadata = read_tensors(self.convert(TAGGER, "int8"))
        key, (_, shape, numbers) = f"__thaw__/scales/{QUERY}", tensors[QUERY]
        scales = tensors[key][2]
        for change, cause in [
            ({QUERY: ("I8", shape, b"\x80" + numbers[1:])}, "-128"),
            ({QUERY: ("U8", shape, numbers)}, "neither int8"),
            ({key: ("F32", [24, 1], struct.pack("<f", math.nan) + scales[4:])}, "out of range"),
            ({key: ("F32", [12, 2], scales)}, "do not fit"),
            ({key: ("I32", [24, 1], scales)}, "do not fit"),
        ]:
            write_sealed(self.scratch / "bad.thaw", {**tensors, **change}, metadata)
            self.assertIn(cause, self.logits(self.scratch / "bad.thaw", status=1))

    def test_diff_says_what_a_precision_costs(self):
        source, texts = FIXTURES / "hf/embedder", self.write("texts.txt", TEXTS)
        stored, ask = self.convert(source, "int8"), ["--data", texts, "--json"]
        vectors = [
            [row["embedding"] for row in json_lines(thaw("predict", model, *ask).stdout)]
            for model in (source, stored)
        ]
        gap = max(
            abs(x - y) for a, b in zip(*vectors, strict=True) for x, y in zip(a, b, strict=True)
        )
        self.assertGreater(gap, 0)
        int8 = ["--precision", "int8"]
        for words in ([source, stored], [source, source, *int8], [source, *int8]):
            answers = json.loads(thaw("diff", *words, *ask).stdout)["answers"]
            want = {"precisions": ["fp32", "int8"], "texts": 3, "largest": gap}
            self.assert_agrees(answers, want, atol=1e-7)
        shown = thaw("diff", source, *int8, "--data", texts).stdout
        self.assertTrue(shown.startswith("fp32 against int8: the vectors of 3 texts"), shown)
        self.assertIn("needs --data", thaw("diff", source, *int8, status=2).stderr)

    def test_diff_counts_the_scores_of_labels_that_change_places(self):
        ask, models, scores = ["--data", self.write("texts.txt", "Paris\n"), "--json"], [], []
        tensors, metadata = read_tensors(self.convert(FIXTURES / "hf/classifier", "fp32"))
        for bias in ([9, 0, -9], [0, 9, -9]):
            models.append(self.scratch / f"{len(models)}.thaw")
            tensors["classifier.bias"] = ("F32", [3], array("f", bias).tobytes())
            write_sealed(models[-1], tensors, metadata)
            scores.append(json.loads(thaw("predict", models[-1], *ask).stdout)["scores"])
        gap = max(abs(scores[0][label] - scores[1][label]) for label in scores[0])
        self.assertGreater(gap, 0.9)
        answers = json.loads(thaw("diff", *models, *ask).stdout)["answers"]
        self.assert_agrees(answers, {"same": 0, "largest": gap}, atol=1e-6)

    def test_diff_does_not_pass_a_precision_on_no_texts(self):
        words = ["--precision", "int8", "--data", self.write("none.txt", "")]
        self.assertIn("has no texts", thaw("diff", TAGGER, *words, status=1).stderr)

    def test_what_cannot_be_stored_narrow_says_why(self):
        words = ["--precision", "bf16", "-o", self.scratch / "out"]
        done = thaw("convert", TAGGER, "--to", "safetensors", *words, status=2)
        self.assertIn("only a .thaw file", done.stderr)
        done = thaw("convert", FIXTURES / "checkpoints/keras2", *words, status=1)
        self.assertIn("only a model that can run can be stored in bf16", done.stderr)

    def test_convert_makes_the_folders_it_needs(self):
        thaw("convert", TAGGER, "-o", self.scratch / "a/b/model.thaw")
        self.assertEqual([path.name for path in (self.scratch / "a/b").iterdir()], ["model.thaw"])

    def test_the_memory_that_inspect_states_is_about_what_a_run_needs(self):
        size = ["--batch", "200", "--tokens", "40"]
        for precision in ("fp32", *NARROW):
            stored = self.convert(TAGGER, precision)
            need = json.loads(thaw("inspect", stored, "--json", *size).stdout)["memory"]["total"]
            bench = ["bench", stored, *size, "--runs", "1", "--json", "--max-memory"]
            self.assertEqual(
                json.loads(thaw(*bench, int(need * 1.1)).stdout)["precision"], precision
            )
            self.assertIn("needs at least", thaw(*bench, int(need * 0.9), status=1).stderr)

    def test_an_answer_depends_on_neither_its_neighbours_nor_the_threads(self):
        words = (FIXTURES / "vocab.txt").read_text(encoding="utf-8").split()[5:]
        dice = random.Random(1)
        texts = [" ".join(dice.choices(words, k=dice.randint(1, 14))) for _ in range(300)]
        frozen = [FIXTURES / "frozen/encoder.pb", "--vocab", FIXTURES / "vocab.txt"]
        models = [[FIXTURES / "hf/classifier"], [FIXTURES / "hf/embedder"], [self.wide()], frozen]
        for model in models:
            for precision in ("fp32", *NARROW):

                def answers(rows, threads, model=model, precision=precision):
                    how = ["--precision", precision, "--threads", threads, "--json"]
                    return thaw("predict", *model, *how, "--", *rows).stdout.splitlines()

                with self.subTest(model=model[0].name, precision=precision):
                    want = answers(texts, 1)
                    self.assertEqual(len(want), len(texts))
                    self.assertEqual(answers(texts[::-1], 3)[::-1], want)
                    self.assertEqual(answers(texts[5:12], 2), want[5:12])
                    self.assertEqual(answers(texts[:1], 4), want[:1])

    def wide(self):
        """The tagger with layers that are wide enough to fill several tiles and share out."""
        sizes, dice = {24: 192, 36: 336}, random.Random(2)

        def change(tensors, config):
            config.update(hidden_size=sizes[24], intermediate_size=sizes[36])
            for name, (dtype, shape, _) in tensors.items():
                wider = [sizes.get(size, size) for size in shape]
                centre = 1 if name.endswith("LayerNorm.weight") else 0
                data = array(
                    "f", (centre + dice.uniform(-0.1, 0.1) for _ in range(math.prod(wider)))
                )
                tensors[name] = (dtype, wider, data.tobytes())

        folder = self.changed_tagger(change)
        thaw("convert", folder, "--task", "embed", "-o", self.scratch / "wide.thaw")
        return self.scratch / "wide.thaw"


if __name__ == "__main__":
    unittest.main()
