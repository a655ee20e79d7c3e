"""What TensorFlow 2 and both Kerases make of stripped models. A unittest module."""

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from strip_support import ScratchTest, run_strip, strip

X = np.random.RandomState(1).randn(4, 6).astype(np.float32)
OPTIMIZERS = {
    "legacy": (tf_keras, tf_keras.optimizers.legacy.Adam),
    "keras2": (tf_keras, tf_keras.optimizers.Adam),
    "keras3": (keras, keras.optimizers.Adam),
}


def new_model(library, optimizer=None):
    layers = library.layers
    model = library.Sequential(
        [library.Input([6]), layers.Dense(5), layers.BatchNormalization(), layers.Dense(3)]
    )
    if optimizer:
        model.compile(optimizer(), "mse")
        model.train_on_batch(X, X[:, :3])
    return model


class Learner(tf.Module):
    def __init__(self):
        self.kernel = tf.Variable(X.T)
        self.solver = tf_keras.optimizers.legacy.Adam()

    @tf.function(input_signature=[tf.TensorSpec([None, 6])])
    def answer(self, x):
        return {"y": x @ self.kernel}

    @tf.function(input_signature=[tf.TensorSpec([None, 6])])
    def learn(self, x):
        self.solver.minimize(lambda: tf.reduce_sum(x @ self.kernel), [self.kernel])
        return {"step": self.solver.iterations}


class StripTest(ScratchTest):
    def assert_same_weights(self, got, want):
        for one, other in zip(got.get_weights(), want.get_weights(), strict=True):
            np.testing.assert_array_equal(one, other)

    def test_checkpoints(self):
        for name, (library, optimizer) in OPTIMIZERS.items():
            with self.subTest(name):
                model, out = new_model(library, optimizer), self.scratch / name / "ckpt"
                source = tf.train.Checkpoint(model=model, opt=model.optimizer).save(
                    self.scratch / f"{name}-source/ckpt"
                )
                slots = 2 * sum(np.asarray(w).nbytes for w in model.trainable_weights)
                self.assertGreater(strip(source, out)["dropped_bytes"], slots)
                bare, fresh = new_model(library), new_model(library, optimizer)
                tf.train.Checkpoint(model=bare).restore(str(out)).expect_partial()
                self.assert_same_weights(bare, model)
                latest = tf.train.latest_checkpoint(out.parent)
                root = tf.train.Checkpoint(model=fresh, opt=fresh.optimizer)
                root.restore(latest).assert_consumed()
                self.assert_same_weights(fresh, model)

    def test_what_thaw_cannot_read_is_copied(self):
        def state(scale):
            rows = iter(tf.data.Dataset.range(9))
            words, wave = tf.Variable([b"a\0" * scale, b""]), tf.Variable([1 + scale * 1j])
            return tf.train.Checkpoint(rows=rows, words=words, wave=wave)

        saved, restored, out = state(200), state(1), str(self.scratch / "out/ckpt")
        next(saved.rows)
        strip(saved.save(self.scratch / "ckpt"), out)
        restored.restore(out).assert_consumed()
        self.assertEqual(next(restored.rows), 1)
        np.testing.assert_array_equal(restored.words, saved.words)
        np.testing.assert_array_equal(restored.wave, saved.wave)

    def assert_serves(self, folder, answer):
        """In Python, and through the graph's own saver, as TensorFlow Serving loads it."""
        loaded = tf.saved_model.load(str(folder))
        (got,) = loaded.signatures["serving_default"](tf.constant(X)).values()
        np.testing.assert_allclose(got, answer, atol=1e-6)
        with tf.compat.v1.Session(graph=tf.Graph()) as session:
            meta = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
            signature = meta.signature_def["serving_default"]
            (x,), (y,) = signature.inputs.values(), signature.outputs.values()
            np.testing.assert_allclose(session.run(y.name, {x.name: X}), answer, atol=1e-6)
            saver = meta.saver_def
            session.run(saver.save_tensor_name, {saver.filename_tensor_name: f"{folder}-again"})

    def test_saved_models(self):
        for name in ("legacy", "keras2"):
            with self.subTest(name):
                model, out = new_model(*OPTIMIZERS[name]), self.scratch / f"{name}-out"
                model.save(self.scratch / name)
                self.assertGreater(len(strip(self.scratch / name, out)["dropped"]), 12)
                self.assert_serves(out, model(X))
                loaded = tf_keras.models.load_model(out)
                self.assert_same_weights(loaded, model)
                loaded.train_on_batch(X, X[:, :3])
                tf.saved_model.save(tf.saved_model.load(str(out)), f"{out}-resaved")

    def test_a_signature_that_trains(self):
        module, out = Learner(), self.scratch / "out"
        module.learn(X)
        both = {"serving_default": module.answer, "learn": module.learn}
        tf.saved_model.save(module, str(self.scratch / "both"), both)
        self.assertIn('"learn"', run_strip(self.scratch / "both", out).stderr)
        tf.saved_model.save(module, str(self.scratch / "one"), module.answer)
        self.assertEqual(len(strip(self.scratch / "one", out)["kept"]), 2)
        self.assert_serves(out, module.answer(X)["y"])
