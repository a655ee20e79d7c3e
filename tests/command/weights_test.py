"""--weights runs one model with the weights of another, or says why they do not fit."""

import json
import shutil
import struct

from support import FIXTURES, CommandTest, json_lines, thaw

TEXT = "Anna lives in Paris"
TAGGER = FIXTURES / "hf/tagger"


def edit_tensors(path, edit):
    """Calls edit(header, data) on a safetensors file, and writes it back."""
    content = path.read_bytes()
    end = 8 + struct.unpack("<Q", content[:8])[0]
    header, data = json.loads(content[8:end]), bytearray(content[end:])
    edit(header, data)
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def favour_last_label(header, data):
    end = header["classifier.bias"]["data_offsets"][1]
    data[end - 4 : end] = struct.pack("<f", 50)


def predict(*words):
    return json_lines(thaw("predict", *words, "--json", TEXT).stdout)


class WeightsTest(CommandTest):
    def copy_tagger(self, name="other", **settings):
        folder = shutil.copytree(TAGGER, self.scratch / name)
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps({**config, **settings}))
        return folder

    def refusal(self, model, weights, *more):
        return thaw("predict", model, "--weights", weights, *more, TEXT, status=1).stderr

    def test_the_answers_are_those_of_the_weights_in_any_form(self):
        other, saved = self.copy_tagger(), self.scratch / "other.thaw"
        edit_tensors(other / "model.safetensors", favour_last_label)
        thaw("convert", other, "-o", saved)
        wanted = predict(other)
        self.assertNotEqual(predict(TAGGER), wanted)
        for weights in (other, other / "model.safetensors", saved):
            self.assertEqual(predict(TAGGER, "--weights", weights), wanted)

        merged = self.scratch / "merged.thaw"
        thaw("convert", TAGGER, "--weights", saved, "-o", merged)
        saved.unlink()
        self.assertEqual(predict(merged), wanted)

    def test_a_checkpoint_without_a_config_serves_a_model_of_its_names(self):
        base = ["--base", FIXTURES / "bert/base"]
        model, bare = self.scratch / "model.thaw", self.scratch / "bare"
        thaw("convert", FIXTURES / "bert/squad", *base, "-o", model)
        shutil.copytree(FIXTURES / "bert/squad", bare)
        compared = thaw("inspect", model, "--weights", bare, "--checksums", "--json").stdout
        plain = thaw("inspect", model, "--checksums", "--json").stdout
        self.assertEqual(json.loads(compared)["tensors"], json.loads(plain)["tensors"])

    def test_every_kind_of_misfit_is_listed(self):
        def rename_and_reshape(header, _):
            header["head.bias"] = header.pop("classifier.bias")
            header["classifier.weight"]["shape"].reverse()

        weights = self.scratch / "weights.safetensors"
        shutil.copy(TAGGER / "model.safetensors", weights)
        edit_tensors(weights, rename_and_reshape)
        message = self.refusal(TAGGER, weights)
        self.assertIn("missing: classifier.bias\n", message)
        self.assertIn("unexpected: head.bias\n", message)
        self.assertRegex(message, r"classifier.weight is \[24, (\d+)\] and should be \[\1, 24\]")

    def test_the_weights_of_another_family_are_counted(self):
        message = self.refusal(TAGGER, FIXTURES / "hf/classifier")
        self.assertRegex(message, r"missing: bert\..* and \d+ more\n")
        self.assertRegex(message, r"unexpected: distilbert\..* and \d+ more\n")
        self.assertIn("for the task classify, and the model is for tag", message)

    def test_weights_of_the_same_shapes_must_be_for_the_same_settings(self):
        labels = json.loads((TAGGER / "config.json").read_text())["id2label"]
        cases = {
            "1 attention heads": {"num_attention_heads": 1},
            "another activation": {"hidden_act": "relu"},
            "an epsilon of 0.001": {"layer_norm_eps": 1e-3},
            'label 1 is "B-CAT"': {"id2label": {**labels, "1": "B-CAT"}},
        }
        for number, (words, settings) in enumerate(cases.items()):
            self.assertIn(words, self.refusal(TAGGER, self.copy_tagger(str(number), **settings)))

        other = self.copy_tagger()
        (other / "tokenizer.json").unlink()
        words = (other / "vocab.txt").read_text(encoding="utf-8")
        (other / "vocab.txt").write_text(words.replace("Anna", "Anne"), encoding="utf-8")
        self.assertIn("another vocabulary", self.refusal(TAGGER, other))

    def test_a_missing_file_is_named(self):
        self.assertRegex(self.refusal(TAGGER, self.scratch / "absent"), "the weights: .*absent")
