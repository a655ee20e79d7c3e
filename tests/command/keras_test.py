"""Keras files: their other forms, their weights' names, and what is refused."""

import json
import unittest
import zipfile

from support import FIXTURES, CommandTest, thaw

KERAS = FIXTURES / "keras"
TRAINED = json.loads((KERAS / "trained.expected.json").read_text())["runs"][0]


class KerasTest(CommandTest):
    def unpack(self, name, change=None):
        """Unzips a fixture, letting `change` edit the list of its layers."""
        folder = self.scratch / "unzipped"
        with zipfile.ZipFile(KERAS / name) as archive:
            archive.extractall(folder)
        if change:
            config = json.loads((folder / "config.json").read_text())
            change(config["config"]["layers"])
            (folder / "config.json").write_text(json.dumps(config))
        return folder

    def run_model(self, model, inputs, *words, status=0):
        inputs = self.write("inputs.json", json.dumps(inputs))
        return thaw("run", model, "--inputs", inputs, *words, status=status)

    def roles(self, model):
        tensors = json.loads(thaw("inspect", model, "--json").stdout)["tensors"]
        return {name: tensor["role"] for name, tensor in tensors.items()}

    def test_an_unzipped_model_runs(self):
        done = self.run_model(self.unpack("trained.keras"), TRAINED["inputs"])
        self.assert_agrees(json.loads(done.stdout), TRAINED["outputs"])

    def test_a_flipped_bit_in_stored_weights_is_noticed(self):
        weights = zipfile.ZipFile(FIXTURES / "keras/keras3.keras").read("model.weights.h5")
        stored = self.scratch / "stored.keras"
        with (
            zipfile.ZipFile(FIXTURES / "keras/keras3.keras") as old,
            zipfile.ZipFile(stored, "w") as new,
        ):
            for name in old.namelist():
                new.writestr(name, old.read(name))
        thaw("inspect", stored)
        data = bytearray(stored.read_bytes())
        data[data.index(weights) + len(weights) - 1] ^= 1
        done = thaw("inspect", self.write("flipped.keras", bytes(data)), status=1)
        self.assertIn("model.weights.h5 is damaged", done.stderr)

    def test_weights_are_named_after_their_layers(self):
        roles = self.roles(KERAS / "trained.keras")
        weights = {name for name, role in roles.items() if role == "weight"}
        self.assertEqual(weights, {"probs/kernel", "probs/bias"})
        self.assertEqual(roles["optimizer/vars/2"], "optimizer")
        for model in "keras2.h5", "keras3.keras":
            self.assertIn("sequential/batch_normalization/moving_mean", self.roles(KERAS / model))

    def test_weights_alone_are_listed_but_do_not_run(self):
        weights = self.unpack("trained.keras") / "model.weights.h5"
        self.assertIn("layers/dense/vars/0", self.roles(weights))
        self.assertIn("weights only", self.run_model(weights, TRAINED["inputs"], status=1).stderr)

    def test_every_unsupported_layer_is_listed_and_no_other(self):
        model, inputs = KERAS / "unsupported.keras", {"x": [[[1, 2]] * 3]}
        message = self.run_model(model, inputs, status=1).stderr
        for words in "Doubler", '"custom"', "Lambda", '"code"', "option stateful":
            self.assertIn(words, message)
        self.assertNotIn("BatchNormalization", message)
        self.run_model(model, inputs, "--output", "first")

    def test_an_unknown_option_is_not_ignored(self):
        folder = self.unpack("trained.keras", lambda layers: layers[2]["config"].update(twist=2))
        self.assertIn("option twist", self.run_model(folder, TRAINED["inputs"], status=1).stderr)

    def test_weights_must_fit_the_config(self):
        for change in {"units": 3}, {"use_bias": False}:
            folder = self.unpack("trained.keras", lambda ls, c=change: ls[2]["config"].update(c))
            self.assertIn('"probs"', self.run_model(folder, TRAINED["inputs"], status=1).stderr)

    def test_a_layer_that_reads_itself_is_refused(self):
        def loop(layers):
            tensor = layers[1]["inbound_nodes"][0]["args"][0]
            tensor["config"]["keras_history"][0] = layers[1]["name"]

        done = thaw("inspect", self.unpack("unsupported.keras", loop), status=1)
        self.assertIn("depends on itself", done.stderr)


if __name__ == "__main__":
    unittest.main()
