"""records, diff and inspect --dot."""

import gzip
import json
import re
import struct
import zlib

from support import FIXTURES, CommandTest, json_lines, thaw

TAGGER = FIXTURES / "frozen/tagger.pb"
ROWS = [
    {"ids": [101, -1, 2**63 - 1], "text": ["café\0", {"b64": "/wA="}], "weight": [0.5]},
    {},
    {"ids": [], "text": [""], "weight": [2.0, -1e30]},
]


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def record(data):
    length = struct.pack("<Q", len(data))
    return length + masked_crc(length) + data + masked_crc(data)


# Example{features{feature{key: "n", value{int64_list{value: [1, 300]}}}}}
EXAMPLE = bytes.fromhex("0a0e 0a0c 0a016e 1207 1a05 0a03 01ac02")


class RecordsTest(CommandTest):
    def written(self, rows, name="out.tfrecord", *words, status=0):
        out = self.scratch / name
        data = self.write_rows("rows.jsonl", rows)
        done = thaw("records", "write", "--data", data, "-o", out, *words, status=status)
        return done.stderr if status else out

    def test_the_bytes_are_those_of_the_format(self):
        self.assertEqual(self.written([{"n": [1, 300]}]).read_bytes(), record(EXAMPLE))
        for packing in (bytes, gzip.compress, zlib.compress):
            file = self.write("in", packing(record(EXAMPLE) * 2))
            self.assertEqual(thaw("records", "dump", file).stdout, '{"n": [1, 300]}\n' * 2)

    def test_rows_come_back_through_each_compression(self):
        plain = self.written(ROWS * 2000)
        for unpack, file in [
            (bytes, plain),
            (gzip.decompress, self.written(ROWS * 2000, "out.gz")),
            (zlib.decompress, self.written(ROWS * 2000, "out", "--compression", "zlib")),
        ]:
            self.assertEqual(unpack(file.read_bytes()), plain.read_bytes())
            self.assertEqual(json_lines(thaw("records", "dump", file).stdout), ROWS * 2000)

    def test_a_feature_keeps_one_kind(self):
        file = self.written([{"x": 0.5}, {"x": 2}])
        self.assertEqual(thaw("records", "dump", file).stdout, '{"x": [0.5]}\n{"x": [2.0]}\n')
        for later in (0.5, "two"):
            self.assertIn("line 2: x", self.written([{"x": 2}, {"x": later}], "bad", status=1))
        self.assertEqual(list(self.scratch.glob("bad*")), [])

    def test_damage_is_named_by_record(self):
        whole = record(EXAMPLE) * 2
        for content, cause in [
            (whole[:-3], "record 2: the file is cut short"),
            (whole[:-6] + b"x" + whole[-5:], "record 2: its checksum"),
            (b"text that is no TFRecord file", "is this a TFRecord file"),
            (record(b"\x0a\x7f"), "no tf.train.Example"),
        ]:
            self.assertIn(
                cause, thaw("records", "dump", self.write("in", content), status=1).stderr
            )


class DiffTest(CommandTest):
    def changed_tagger(self, name, changes):
        """A copy of the tagger in which elements of one tensor are moved by `changes`."""
        source = FIXTURES / "hf/tagger"
        for file in source.iterdir():
            self.write(file.name, file.read_bytes())
        data = bytearray((source / "model.safetensors").read_bytes())
        size = int.from_bytes(data[:8], "little")
        start, end = json.loads(data[8 : 8 + size])[name]["data_offsets"]
        values = memoryview(data)[8 + size + start : 8 + size + end].cast("f")
        norm = sum(x * x for x in values) ** 0.5
        for index, change in changes.items():
            values[index] += change
        self.write("model.safetensors", bytes(data))
        return source, norm

    def test_tensors_and_answers_that_differ(self):
        source, norm = self.changed_tagger("classifier.bias", {0: 40.0, 2: -30.0})
        texts = self.write("texts.txt", "\nAnna lives in Paris\n")
        report = json.loads(thaw("diff", source, self.scratch, "--json", "--data", texts).stdout)
        row = {"name": "classifier.bias", "differing": 2, "largest": 40.0, "relative": 50 / norm}
        answers = {"texts": 2, "same": 1, "first_different_lines": [2]}
        self.assert_agrees(report, {"different": [row], "answers": answers})
        self.assertIn("classifier.bias\t2 of", thaw("diff", source, self.scratch).stdout)

    def test_a_converted_model_is_the_same(self):
        source, out = FIXTURES / "hf/embedder", self.scratch / "out.thaw"
        thaw("convert", source, "-o", out)
        report = json.loads(
            thaw("diff", source, out, "--json", "--data", "-", stdin="Anna\n").stdout
        )
        self.assert_agrees(
            report, {"different": [], "answers": {"least_cosine": 1.0, "largest": 0.0}}
        )
        self.assertGreater(report["same"], 30)

    def test_tensors_of_only_one_side(self):
        shown = thaw("diff", TAGGER, FIXTURES / "hf/tagger").stdout
        self.assertIn("bert/embeddings/word_embeddings\tonly in A", shown)
        self.assertIn("classifier.bias\tonly in B", shown)

    def test_weights_with_no_graph(self):
        source, out = FIXTURES / "checkpoints/keras3", self.scratch / "small"
        stripped = json.loads(thaw("strip", source, "-o", out, "--json").stdout)
        report = json.loads(thaw("diff", source, out, "--json").stdout)
        missing = {row["name"] for row in report["different"] if row["b"] is None}
        self.assertEqual(missing, set(stripped["dropped"]))
        self.assertGreater(report["same"], 1)


class DotTest(CommandTest):
    def test_edges_join_nodes_that_exist(self):
        drawn = thaw("inspect", TAGGER, "--dot").stdout
        nodes = dict(re.findall(r'^  (n\d+) \[label="(\w+)', drawn, re.MULTILINE))
        edges = re.findall(r"(n\d+) -> (n\d+)", drawn)
        self.assertEqual(list(nodes.values()).count("attention"), 2)
        self.assertEqual({end for edge in edges for end in edge}, set(nodes))

    def test_loops_show_their_bodies(self):
        drawn = thaw("inspect", FIXTURES / "frozen/crf.pb", "--dot").stdout
        nodes = re.findall(r"^  (n\d+) \[label=", drawn, re.MULTILINE)
        edges = re.findall(r"(n\d+) -> (n\d+)", drawn)
        self.assertEqual(len(nodes), len(set(nodes)))
        self.assertLessEqual({end for edge in edges for end in edge}, set(nodes))
        self.assertEqual(drawn.count('label="while: body"'), 4)

    def test_an_unknown_op_is_red_and_its_name_stays_text(self):
        graph = TAGGER.read_bytes().replace(b"\x12\x07Softmax", b'\x12\x07S"];\\&\n')
        drawn = thaw("inspect", self.write("m.pb", graph), "--dot").stdout
        self.assertRegex(drawn, re.escape(r'[label="S\"];\\&amp;?\n') + ".*color=red")
