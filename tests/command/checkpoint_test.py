"""Opening TensorFlow's checkpoints, and stripping them."""

import json
import shutil
import struct
import subprocess
import unittest

from graph_defs import varint
from support import FIXTURES, THAW, CommandTest, small_disk, thaw

CHECKPOINTS = FIXTURES / "checkpoints"
NAMES = sorted(path.name.split(".")[0] for path in CHECKPOINTS.glob("*.tensors.json"))
SHARD = "model-1.data-00001-of-00002"


def expected(name):
    return json.loads((CHECKPOINTS / f"{name}.tensors.json").read_text())


def without_state(name):
    return {key: facts for key, facts in expected(name).items() if facts["role"] != "optimizer"}


def tensors(model):
    listed = json.loads(thaw("inspect", model, "--json", "--checksums").stdout)["tensors"]
    return {
        key: {field: facts[field] for field in ("role", "sha256") if field in facts}
        for key, facts in listed.items()
    }


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 4
    path.write_bytes(content)


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def with_snappy_blocks(table):
    """The same table, which must have one data block, with each block as Snappy literals."""
    low, high = table[-48:-46]
    data_size = (low & 127 | high << 7) - 5
    out = bytearray()

    def add(block):
        pieces = [block[at : at + 60] for at in range(0, len(block), 60)]
        packed = varint(len(block)) + b"".join(bytes([len(p) - 1 << 2]) + p for p in pieces)
        handle = varint(len(out)) + varint(len(packed))
        out.extend(packed + b"\1" + masked_crc(packed + b"\1"))
        return handle

    restarts = struct.pack("<II", 0, 1)
    data = add(table[:data_size])
    footer = add(restarts) + add(bytes([0, 1, len(data)]) + b"\xff" + data + restarts)
    return bytes(out) + footer.ljust(40, b"\0") + table[-8:]


class CheckpointCase(CommandTest):
    def copy(self, name):
        return shutil.copytree(CHECKPOINTS / name, self.scratch / name)


class OpenTest(CheckpointCase):
    def test_every_layout(self):
        self.assertGreater(len(NAMES), 7)
        for name in NAMES:
            with self.subTest(name):
                variables = CHECKPOINTS / name / "variables"
                model = variables if variables.exists() else CHECKPOINTS / name
                self.assertEqual(tensors(model), expected(name))

    def test_every_way_to_name_one(self):
        for name in ("model-1", "model-1.index", "model-1.meta", SHARD, "checkpoint"):
            with self.subTest(name):
                self.assertEqual(tensors(CHECKPOINTS / "sharded" / name), expected("sharded"))

    def test_snappy_blocks(self):
        for name, file in (("columns", "model-1.index"), ("single", "model-1")):
            with self.subTest(name):
                table = self.copy(name) / file
                table.write_bytes(with_snappy_blocks(table.read_bytes()))
                self.assertEqual(tensors(table), expected(name))

    def test_choice_in_a_folder(self):
        folder = self.copy("columns")
        for file in (CHECKPOINTS / "tiles").iterdir():
            shutil.copy(file, folder / file.name.replace("-1.", "-10."))
        for noted in ("model-1", "/gone/model-1", r"C:\\runs\\model-1", r"\155odel-1"):
            (folder / "checkpoint").write_text(f'model_checkpoint_path: "{noted}"\r\n')
            self.assertEqual(tensors(folder), expected("columns"), noted)
        (folder / "checkpoint").unlink()
        self.assertEqual(tensors(folder), expected("tiles"))
        shutil.copy(folder / "model-1.index", folder / "best.index")
        self.assertIn("several checkpoints", thaw("inspect", folder, status=1).stderr)

    def test_weights_only(self):
        model, converted = CHECKPOINTS / "columns", self.scratch / "weights.thaw"
        thaw("convert", model, "-o", converted)
        self.assertEqual(tensors(converted), without_state("columns"))
        for words in (("predict", model, "text"), ("run", converted, "--inputs", "-")):
            self.assertRegex(thaw(*words, stdin="{}", status=1).stderr, "weights only.*--base")


class DamageTest(CheckpointCase):
    def assert_refused(self, model, *mentions):
        for words in (("inspect", "--checksums"), ("strip", "-o", self.scratch / "new/deep/m")):
            message = thaw(*words, model, status=1).stderr
            for text in mentions:
                self.assertIn(text, message)
        self.assertFalse((self.scratch / "new").exists())

    def test_missing_files(self):
        folder = self.copy("sharded")
        (folder / SHARD).unlink()
        self.assert_refused(folder, SHARD, "missing")
        (folder / "model-1.index").unlink()
        self.assert_refused(folder / "model-1.data-00000-of-00002", "model-1.index", "missing")

    def test_an_older_checkpoint_does_not_stand_in_for_one_that_lost_its_index(self):
        folder = self.copy("columns")
        shutil.copy(folder / "model-1.data-00000-of-00001", folder / "model-2.data-00000-of-00001")
        (folder / "checkpoint").write_text('model_checkpoint_path: "/gone/model-2"\n')
        self.assert_refused(folder, "model-2.index", "missing")

    def test_short_shard(self):
        shard = self.copy("sharded") / SHARD
        shard.write_bytes(shard.read_bytes()[:-1])
        self.assert_refused(shard, SHARD, "cut short")

    def test_a_flipped_bit_anywhere(self):
        files = ("columns/model-1.data-00000-of-00001", "keras3/model-1.index", "single/model-1")
        for file in files:
            path = self.copy(file.split("/")[0]).parent / file
            for offset in range(0, path.stat().st_size - 48, 97):
                with self.subTest(file, offset=offset):
                    flip(path, offset)
                    self.assert_refused(path, "checksum", path.name)
                    flip(path, offset)

    def test_full_disk(self):
        for name, most in (("columns", 300), ("sharded", 2000), ("saved_model", 2000)):
            command = [THAW, "strip", CHECKPOINTS / name, "-o", self.scratch / "new/model"]
            done = subprocess.run(command, check=False, **small_disk(most))
            self.assertEqual(done.returncode, 1, name)
            self.assertIn(b"cannot write", done.stderr)
            self.assertEqual(list(self.scratch.iterdir()), [])


class StripTest(CheckpointCase):
    def strip(self, source, *words):
        return json.loads(thaw("strip", source, "--json", *words).stdout)

    def test_only_the_optimizer_goes(self):
        for name in set(NAMES) - {"saved_model"}:
            with self.subTest(name):
                report = self.strip(CHECKPOINTS / name, "-o", self.scratch / name / "model")
                self.assertEqual(tensors(self.scratch / name), without_state(name))
                self.assertEqual({*report["dropped"]}, {*expected(name)} - {*without_state(name)})

    def test_report(self):
        done = thaw("strip", CHECKPOINTS / "sharded", "-o", self.scratch / "model")
        slots = 4 * (2 * 12 * 14 + 2 * 14 + 2)
        for text in ("opt/kernel/Adam_1", f"Dropped 6 tensors: {slots} bytes", "init_checkpoint"):
            self.assertIn(text, done.stdout)

    def test_graph_loses_its_training(self):
        source, out = CHECKPOINTS / "sharded", self.scratch / "model"
        self.strip(source, "-o", out)
        graph = out.with_suffix(".meta").read_bytes()
        for word in (b"Adam", b"gradients", b"beta1_power", b"train_op"):
            self.assertIn(word, (source / "model-1.meta").read_bytes())
            self.assertNotIn(word, graph)
        self.assert_same_answers(source, out, 12, "--output", "y")

    def assert_same_answers(self, source, out, width, *words):
        inputs = self.write("inputs.json", json.dumps({"x": [[1.5] * width]}))
        before, after = (thaw("run", m, "--inputs", inputs, *words).stdout for m in (source, out))
        self.assertEqual(after, before)

    def test_saved_model(self):
        source, out = self.copy("saved_model"), self.scratch / "out"
        (source / "assets").mkdir()
        (source / "assets/words.txt").write_text("word")
        self.strip(source / "saved_model.pb", "-o", out)
        self.assertEqual(tensors(out / "variables"), without_state("saved_model"))
        self.assertEqual((out / "assets/words.txt").read_text(), "word")
        self.assert_same_answers(source, out, 3)

    def test_a_model_inside_a_folder(self):
        for name, place, inner in (("saved_model", "17", "variables"), ("keras3", "run", "")):
            with self.subTest(name):
                shutil.copytree(CHECKPOINTS / name, self.scratch / name / place)
                out = self.scratch / f"small-{name}"
                self.strip(self.scratch / name, "-o", f"{out}/")
                self.assertEqual(tensors(out / inner).keys(), without_state(name).keys())

    def test_keep_and_drop(self):
        words = ("--keep", "*/Adam", "--drop", "speaker/*", "--drop", "labels", "--keep", "typo")
        done = thaw("strip", CHECKPOINTS / "columns", "-o", self.scratch / "m", *words)
        kept = {"kernel", "kernel/Adam", "speaker/adam_v/Adam", "global_step"}
        self.assertEqual({*tensors(self.scratch)}, kept)
        self.assertIn('matches "typo"', done.stderr)

    def test_dry_run(self):
        dry = self.strip(CHECKPOINTS / "keras3", "--dry-run", "-o", self.scratch / "new/m")
        self.assertEqual(list(self.scratch.iterdir()), [])
        self.assertEqual(dry, self.strip(CHECKPOINTS / "keras3", "-o", self.scratch / "new/m"))
        self.assertIn("Would drop", thaw("strip", CHECKPOINTS / "keras3", "--dry-run").stdout)
        thaw("strip", CHECKPOINTS / "keras3", status=2)

    def test_thaw_file(self):
        whole, out = self.scratch / "whole.thaw", self.scratch / "out.thaw"
        thaw("convert", CHECKPOINTS / "sharded", "-o", whole)
        self.strip(whole, "-o", out)
        self.assertEqual(out.read_bytes(), whole.read_bytes())
        refusal = thaw("strip", whole, "--dry-run", "--drop", "kernel", status=1)
        self.assertIn("computes with", refusal.stderr)
        thaw("convert", CHECKPOINTS / "columns", "-o", whole, "--force")
        self.strip(whole, "-o", out, "--force", "--drop", "kernel")
        self.assertEqual({*tensors(out)}, {"speaker/adam_v", "labels", "global_step"})

    def test_source_is_never_changed(self):
        bundle, single, saved = map(self.copy, ("sharded", "single", "saved_model"))
        native = self.scratch / "model.thaw"
        thaw("convert", single, "-o", native)
        (self.scratch / "link").symlink_to(bundle)
        before = snapshot(self.scratch)
        for source, out in (
            (bundle, bundle / "model-1"),
            (bundle, bundle),
            (bundle, self.scratch / "link/model-1"),
            (single, single / "model-1"),
            (saved, saved),
            (saved, saved / "small"),
            (native, native),
        ):
            with self.subTest(out=out):
                self.assertIn(
                    "source", thaw("strip", source, "-o", out, "--force", status=1).stderr
                )
                self.assertEqual(snapshot(self.scratch), before)

    def test_beside_the_source(self):
        folder = self.copy("sharded")
        before = snapshot(folder)
        self.assertTrue(self.strip(folder, "-o", folder / "small")["state_file_left"])
        self.assertIn("--force", thaw("strip", folder, "-o", folder / "small", status=1).stderr)
        self.strip(folder, "-o", folder / "small", "--force")
        self.assertEqual({path: path.read_bytes() for path in before}, before)
        self.assertEqual(len(snapshot(folder)), len(before) + 3)


if __name__ == "__main__":
    unittest.main()
