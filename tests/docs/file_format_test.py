"""A reader written from docs/file-format.md alone gets through the kept files of format 1."""

import io
import json
import math
import re
import unittest

import pages

PAGE = pages.read("file-format.md")
KEPT = pages.ROOT / "tests/compatibility/format1"
# The records that are a plain run of fields.
PLAIN = {
    "source precision task pooling scores loss optimizer unfollowed run frozen": "text",
    "subgraph outputs_are_vectors spares_attention_output": "",
    "initial_deviation learning_rate": "real",
    "tensor": "optional_text text text number",
    "narrow": "optional_text text text number optional_text",
    "end": "numbers",
    "max_tokens": "number",
    "role": "text text",
    "labels": "texts",
    "dropout": "real real real",
}
FIELDS = {kind: fields.split() for kinds, fields in PLAIN.items() for kind in kinds.split()}


class Records(io.BytesIO):
    """Skips through `__thaw__/graph`, and notes its kinds of records and attributes."""

    def number(self):
        byte = self.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * self.number()

    def real(self):
        self.read(8)

    def text(self):
        return bytes(iter(lambda: self.read(1)[0], 0)).decode()

    def optional_text(self):
        return self.text() if self.number() else None

    def items(self, item):
        return [item() for _ in range(self.number())]

    def numbers(self):
        self.items(self.number)

    def texts(self):
        self.items(self.text)

    def type(self):
        return self.text(), [self.number() - 1 for _ in range(self.number() - 1)]

    def literal(self):
        self.optional_text(), self.text()
        dtype, shape = self.type()
        width = 1 if dtype in ("bool", "string") else int(re.search(r"\d+", dtype)[0]) // 8
        for _ in range(math.prod(shape)):
            self.read(self.number() if dtype == "string" else width)

    def attribute(self):
        _, kind = self.text(), self.text()
        self.attribute_kinds.add(kind)
        value = {"int": "real", "float": "real", "tensor": "number"}.get(kind, kind)
        if kind != "graph":
            getattr(self, value)()

    def node(self):
        self.optional_text(), self.text(), self.numbers()
        self.items(self.attribute), self.items(self.optional_text)

    def signature(self):
        self.optional_text()
        self.ports = sum(len(self.items(lambda: (self.text(), self.number()))) for _ in range(2))

    def declared(self):
        self.text()
        for _ in range(self.ports):
            if self.optional_text() is not None:
                self.type()

    def walk(self):
        self.kinds, self.attribute_kinds = set(), set()
        while self.tell() < len(self.getbuffer()):
            kind = self.text()
            self.kinds.add(kind)
            for field in FIELDS.get(kind, [kind]):
                getattr(self, field)()
        return self


def graph_of(path):
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    offsets = json.loads(content[8:start])["__thaw__/graph"]["data_offsets"]
    return content[start:][slice(*offsets)]


def table(header):
    return set(pages.first_cells(PAGE.split(f"\n{header}\n")[1].split("\n\n")[0]))


class FileFormatTest(unittest.TestCase):
    def test_the_page_has_the_readers_records_and_words(self):
        sources = pages.ROOT / "src/formats/thaw"
        kinds = re.findall(r'\{"(\w+)", read_\w+\}', (sources / "graph_reader.c").read_text())
        self.assertEqual(table("| kind | fields | meaning |"), set(kinds))
        words = re.findall(r'\] = "(\w+)"', (sources / "layout.c").read_text())
        self.assertTrue(words)
        self.assertEqual([word for word in words if f"`{word}`" not in PAGE], [])

    def test_the_kept_files_read_as_it_says_and_have_every_kind(self):
        paths = [*KEPT.glob("*.thaw"), *KEPT.glob("*.checkpoint")]
        files = [Records(graph_of(path)).walk() for path in paths]
        kinds = {kind for file in files for kind in file.kinds}
        self.assertEqual(kinds, table("| kind | fields | meaning |"))
        kinds = {kind for file in files for kind in file.attribute_kinds}
        self.assertEqual(kinds, table("| kind | value |"))
