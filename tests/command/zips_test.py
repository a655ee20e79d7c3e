"""The forms that a zip may take, for each kind of file that is one, as zipfile writes them."""

import io
import json
import struct
import unittest
import zipfile
from unittest import mock

from graph_defs import node, placeholder
from support import FIXTURES, CommandTest, thaw

FOLDER, KERAS = FIXTURES / "hf/tagger", FIXTURES / "keras/keras3.keras"
NPY_HEADER = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }\n"
NPY = b"\x93NUMPY\1\0" + struct.pack("<H", len(NPY_HEADER)) + NPY_HEADER + struct.pack("<2f", 1, -2)
ARRAYS = {"stored.npy": NPY, "a/b:0.npy": NPY}


class Pipe(io.BytesIO):
    """Into one, sizes and CRCs are written after each entry, and not before."""

    def seek(self, *_):
        raise OSError


def pack(files, method=zipfile.ZIP_STORED, into=io.BytesIO, comment=b"", zip64_from=2**31):
    content = into()
    with (
        mock.patch("zipfile.ZIP64_LIMIT", zip64_from - 1),
        zipfile.ZipFile(content, "w", method) as archive,
    ):
        archive.comment = comment
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def forms(files):
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        yield pack(files, method, Pipe)
        yield pack(files, method, comment=b"PK\5\6" + b"\xff" * 65531)
        for size in (3, 100, 2000):  # All of an entry's numbers in Zip64's form, or only some.
            yield pack(files, method, zip64_from=size)


class ZipsTest(CommandTest):
    def checksums(self, model):
        env = {"XDG_CACHE_HOME": str(self.scratch)}
        tensors = json.loads(thaw("inspect", model, "--json", "--checksums", env=env).stdout)
        self.assertTrue(tensors["tensors"])
        return tensors["tensors"]

    def add_arrays(self, content, status=0):
        graph = placeholder("stored") + placeholder("a/b") + node("y", "Add", "stored", "a/b")
        model, inputs = self.write("add.pb", graph), self.write("inputs", content)
        return thaw("run", model, "--inputs", inputs, status=status)

    def test_models(self):
        with zipfile.ZipFile(KERAS) as keras:
            parts = {name: keras.read(name) for name in keras.namelist()}
        files = {"empty": b"", **{path.name: path.read_bytes() for path in FOLDER.iterdir()}}
        for model, entries in [(FOLDER, files), (KERAS, parts)]:
            wanted = self.checksums(model)
            for index, content in enumerate(forms(entries)):
                self.assertEqual(self.checksums(self.write(f"{index}", content)), wanted)

    def test_arrays(self):
        for content in forms(ARRAYS):
            self.assertEqual(json.loads(self.add_arrays(content).stdout), {"y": [2, -4]})

    def test_damage(self):
        whole = pack(ARRAYS)
        last_entry = whole.rindex(b"PK\1\2")
        shorter_list = struct.pack("<I", last_entry - whole.index(b"PK\1\2"))
        for content, place in [
            (whole[:200], "inputs"),
            (whole[:-10] + shorter_list + whole[-6:], "inputs"),
            (whole.replace(struct.pack("<f", -2), struct.pack("<f", -3), 1), "stored.npy"),
        ]:
            message = self.add_arrays(content, status=1).stderr
            self.assertIn(f"{place}: the .npz archive is damaged", message)

    def test_entries_may_not_share_their_bytes(self):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("stored.npy", NPY + bytes(1000))
            archive.filelist *= 2
        self.assertIn("is damaged", self.add_arrays(content.getvalue(), status=1).stderr)


if __name__ == "__main__":
    unittest.main()
