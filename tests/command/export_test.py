"""What `convert --to` writes gives the source's answers when thaw opens it again."""

import json
import shutil
import struct
import subprocess
import unittest

from support import FIXTURES, THAW, CommandTest, json_lines, small_disk, thaw

FORMATS = ("safetensors", "checkpoint", "saved-model")
BERTS = {
    "frozen/classifier": "BertForSequenceClassification",
    "frozen/encoder": "BertModel",
    "frozen/squad": "BertForQuestionAnswering",
    "frozen/tagger": "BertForTokenClassification",
    "hf/answerer": "BertForQuestionAnswering",
    "hf/classifier": "DistilBertForSequenceClassification",
    "hf/embedder": "BertModel",
    "hf/masked": "BertForMaskedLM",
    "hf/tagger": "BertForTokenClassification",
}
TAGGER = FIXTURES / "hf" / "tagger"


def expected_of(fixture):
    return json.loads((FIXTURES / f"{fixture}.expected.json").read_text(encoding="utf-8"))


def read_safetensors(path):
    """From each name to the tensor's shape and bytes."""
    content = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    header = json.loads(content[8:start])
    header.pop("__metadata__", None)
    return {
        name: (entry["shape"], content[start:][slice(*entry["data_offsets"])])
        for name, entry in header.items()
    }


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class ExportTest(CommandTest):
    def export(self, fixture, to, *more):
        expected = expected_of(fixture)
        out = self.scratch / fixture / to
        words = [expected["model"], *expected["args"], *more, "-o", f"{out}/", "--to", to]
        thaw("convert", *words, cwd=(FIXTURES / fixture).parent)
        return out

    def check_predictions(self, fixture, model, *args):
        predictions = expected_of(fixture)["predictions"]
        rows = self.write_rows("rows.jsonl", [one["row"] for one in predictions])
        done = thaw("predict", model, *args, "--json", "--data", rows)
        self.assert_agrees(json_lines(done.stdout), [one["expect"] for one in predictions])

    def run_model(self, model, inputs, *args):
        path = self.write("inputs.json", json.dumps(inputs))
        return json.loads(thaw("run", model, "--inputs", path, *args).stdout)

    def tensor_names(self, model):
        report = json.loads(thaw("inspect", model, "--json", "--checksums").stdout)
        return set(report["tensors"])


class SafetensorsTest(ExportTest):
    def test_every_bert_keeps_its_class_and_its_answers(self):
        for fixture, architecture in BERTS.items():
            with self.subTest(fixture):
                out = self.export(fixture, "safetensors")
                config = json.loads((out / "config.json").read_text(encoding="utf-8"))
                self.assertEqual(config["architectures"], [architecture])
                if fixture != "frozen/encoder":
                    self.check_predictions(fixture, out)

    def test_a_bare_encoder_keeps_its_pooler(self):
        out = self.export("frozen/encoder", "safetensors")
        for run in expected_of("frozen/encoder")["runs"]:
            names = ["input_ids", "attention_mask", "token_type_ids"]
            got = self.run_model(out, dict(zip(names, run["inputs"].values(), strict=True)))
            self.assert_agrees([got["pooler_output"]], list(run["outputs"].values()))

    def test_a_pooler_that_no_output_uses_is_kept(self):
        source, out = FIXTURES / "hf" / "embedder", self.export("hf/embedder", "safetensors")
        for name in ("model.safetensors", "2_Dense/model.safetensors"):
            self.assertEqual(read_safetensors(out / name), read_safetensors(source / name))

    def test_a_fixed_graph_gives_back_its_whole_position_table(self):
        tensors = read_safetensors(
            self.export("frozen/tagger", "safetensors") / "model.safetensors"
        )
        self.assertEqual(tensors["bert.embeddings.position_embeddings.weight"][0], [32, 16])

    def test_weights_come_back_bit_for_bit_through_both_of_tensorflows_formats(self):
        for to in ("checkpoint", "saved-model"):
            with self.subTest(to):
                back = self.scratch / f"from-{to}"
                thaw("convert", self.export("hf/tagger", to), "-o", back, "--to", "safetensors")
                self.assertEqual(
                    read_safetensors(back / "model.safetensors"),
                    read_safetensors(TAGGER / "model.safetensors"),
                )

    def test_an_earlier_output_leaves_the_head_out(self):
        out = self.export("hf/classifier", "safetensors", "--output", "last_hidden_state")
        self.assertIn('"DistilBertModel"', (out / "config.json").read_text(encoding="utf-8"))


class CheckpointTest(ExportTest):
    def test_berts_keep_their_answers(self):
        for fixture in BERTS.keys() - {"frozen/encoder", "hf/classifier", "hf/embedder"}:
            with self.subTest(fixture):
                args = ["--task", "fill"] if fixture == "hf/masked" else []
                self.check_predictions(fixture, self.export(fixture, "checkpoint"), *args)

    def test_out_is_a_prefix(self):
        thaw("convert", TAGGER, "-o", self.scratch / "new" / "ner.ckpt", "--to", "checkpoint")
        self.assertEqual(
            sorted(path.name for path in (self.scratch / "new").iterdir()),
            [
                "bert_config.json",
                "checkpoint",
                "ner.ckpt.data-00000-of-00001",
                "ner.ckpt.index",
                "tokenizer_config.json",
                "vocab.txt",
            ],
        )

    def test_a_model_that_googles_code_cannot_hold_keeps_its_own_names(self):
        source, out = FIXTURES / "hf" / "classifier", self.scratch / "model.ckpt"
        done = thaw("convert", source, "-o", out, "--to", "checkpoint")
        self.assertIn('"pre_classifier"', done.stderr)
        self.assertEqual(self.tensor_names(out), self.tensor_names(source))


class SavedModelTest(ExportTest):
    def test_graphs_keep_their_names_and_their_answers(self):
        for fixture in [*BERTS, "frozen/ops"]:
            with self.subTest(fixture):
                runs = expected_of(fixture)["runs"]
                outputs = [word for name in runs[0]["outputs"] for word in ("--output", name)]
                out = self.export(fixture, "saved-model", *outputs)
                for run in runs:
                    self.assert_agrees(self.run_model(out, run["inputs"]), run["outputs"])

    def test_berts_predict_and_fuse_again(self):
        for fixture in BERTS:
            with self.subTest(fixture):
                out = self.export(fixture, "saved-model")
                self.check_predictions(fixture, out)
                ops = json.loads(thaw("inspect", out, "--json").stdout)["ops"]["after"]
                self.assertEqual(ops["attention"], 2)
                self.assertFalse({"matmul", "rsqrt", "erf", "pow"} & ops.keys())

    def test_what_the_graph_cannot_say_comes_back(self):
        several = shutil.copytree(FIXTURES / "hf/classifier", self.scratch / "several")
        config = json.loads((several / "config.json").read_text(encoding="utf-8"))
        config["problem_type"] = "multi_label_classification"
        (several / "config.json").write_text(json.dumps(config), encoding="utf-8")
        encoder = (FIXTURES / "frozen/encoder.pb", "--vocab", FIXTURES / "vocab.txt")
        out = self.scratch / "out"
        for source in ((several,), (TAGGER, "--pooling", "max"), encoder):
            with self.subTest(source):
                thaw("convert", *source, "--to", "saved-model", "-o", out, "--force")
                got, want = (thaw("predict", *m, "--json", "Anna").stdout for m in ((out,), source))
                self.assert_agrees(json_lines(got), json_lines(want))


class RefusalTest(ExportTest):
    def test_other_graphs_are_refused_by_the_op_that_stops_them(self):
        source = FIXTURES / "frozen" / "layers.pb"
        for to in ("safetensors", "saved-model"):
            words = [source, "--output", "out/Conv2D_same", "-o", self.scratch / "out", "--to", to]
            self.assertIn("the op conv,", thaw("convert", *words, status=1).stderr)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_an_output_that_no_class_gives_is_refused(self):
        source, inner = FIXTURES / "frozen" / "classifier.pb", "bert/pooler/dense/BiasAdd"
        words = [source, "--output", inner, "-o", self.scratch / "out", "--to", "safetensors"]
        self.assertIn("is not a pooler", thaw("convert", *words, status=1).stderr)

    def test_a_head_that_was_chosen_for_its_vectors_is_not_dropped(self):
        words = ("--output", "logits", "--pooling", "mean", "--to", "safetensors")
        done = thaw("convert", TAGGER, *words, "-o", self.scratch / "out", status=1)
        self.assertIn("only as a head", done.stderr)

    def test_files_are_replaced_only_with_force(self):
        for to in FORMATS:
            with self.subTest(to):
                out = self.export("hf/answerer", to)
                before = files_in(out)
                words = ["convert", TAGGER, "-o", out, "--to", to]
                self.assertIn("--force", thaw(*words, status=1).stderr)
                self.assertEqual(files_in(out), before)
                thaw(*words, "--force")
                self.check_predictions("hf/tagger", out)

    def test_force_leaves_nothing_that_would_change_the_new_model(self):
        out = self.export("hf/embedder", "safetensors")
        thaw("convert", TAGGER, "-o", out, "--to", "safetensors", "--force")
        self.check_predictions("hf/tagger", out)

    def test_the_source_is_never_written_over(self):
        sources = [self.export("hf/tagger", to) for to in FORMATS]
        before = files_in(self.scratch)
        for source, to in zip(sources, FORMATS, strict=True):
            done = thaw("convert", source, "-o", source, "--to", to, "--force", status=1)
            self.assertIn("source", done.stderr)
        self.assertEqual(files_in(self.scratch), before)

    def test_a_damaged_weight_leaves_nothing(self):
        source = self.export("hf/tagger", "checkpoint")
        data = source / "model.ckpt.data-00000-of-00001"
        content = bytearray(data.read_bytes())
        content[len(content) // 2] ^= 1
        data.write_bytes(content)
        for to in FORMATS:
            done = thaw("convert", source, "-o", self.scratch / "new" / "out", "--to", to, status=1)
            self.assertIn("checksum", done.stderr)
            self.assertFalse((self.scratch / "new").exists())

    def test_a_full_disk_leaves_nothing(self):
        for to in FORMATS:
            command = [THAW, "convert", TAGGER, "-o", self.scratch / "new" / "out", "--to", to]
            done = subprocess.run(command, check=False, **small_disk(8192))
            self.assertEqual(done.returncode, 1)
            self.assertIn(b"cannot write", done.stderr)
            self.assertEqual(list(self.scratch.iterdir()), [])


if __name__ == "__main__":
    unittest.main()
