"""What TensorFlow 1.14 makes of stripped models. A unittest module, for Python 3.7."""

import numpy as np
import tensorflow as tf
from bert import modeling, optimization
from strip_support import ScratchTest, strip

X = np.random.RandomState(1).randn(4, 6).astype(np.float32)


def dense_net():
    x = tf.placeholder(tf.float32, [None, 6], "x")
    hidden = tf.layers.batch_normalization(tf.layers.dense(x, 5, name="hidden"), name="norm")
    return tf.layers.dense(tf.tanh(hidden), 3, name="out")


def looping_net():
    x = tf.placeholder(tf.float32, [None, 6], "x")
    _, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(3), x[:, :, None], dtype=tf.float32)
    return tf.cond(tf.reduce_sum(x) < 99, lambda: tf.layers.dense(state, 3), lambda: state)


def bert_net():
    x = tf.placeholder(tf.float32, [None, 6], "x")
    config = modeling.BertConfig(16, 8, 1, 2, 16, max_position_embeddings=8)
    return modeling.BertModel(config, False, tf.cast(tf.abs(x) * 2, tf.int32)).get_pooled_output()


def using(optimizer):
    return lambda loss: optimizer().minimize(loss, tf.train.get_global_step())


adam = using(tf.train.AdamOptimizer)


def scoped_adam(loss):
    with tf.variable_scope("opt"):
        return adam(loss)


def berts_adam(loss):
    return optimization.create_optimizer(loss, 0.01, 10, 1, False)


def new_session():
    return tf.Session(graph=tf.Graph(), config=tf.ConfigProto(device_count={"CPU": 4}))


def tensors_of(prefix):
    reader = tf.train.NewCheckpointReader(str(prefix))
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}


def train(session, net, minimize, device=None, **scope):
    """Gives the trained model's answer, and the keys that there were before the optimizer."""
    with tf.device(device), tf.variable_scope(tf.get_variable_scope(), **scope):
        y = tf.identity(net(), "y")
    tf.train.get_or_create_global_step()
    model = {
        (v._save_slice_info.full_name if v._save_slice_info else v.op.name)
        for v in tf.global_variables()
    }
    with tf.device(device):
        step = minimize(tf.reduce_mean(tf.square(y), name="loss"))
    session.run(tf.global_variables_initializer())
    for _ in range(3):
        session.run(step, {"x:0": X})
    return session.run(y, {"x:0": X}), model


def export(session, folder, **options):
    x, y = (session.graph.get_tensor_by_name(name) for name in ("x:0", "y:0"))
    signature = tf.saved_model.predict_signature_def({"x": x}, {"y": y})
    builder = tf.saved_model.Builder(str(folder))
    builder.add_meta_graph_and_variables(
        session, ["serve"], {"serving_default": signature}, **options
    )
    builder.save()


class StripTest(ScratchTest):
    def assert_serves(self, folder, answer):
        with new_session() as session, session.graph.as_default():
            tf.saved_model.load(session, ["serve"], str(folder))
            np.testing.assert_array_equal(session.run("y:0", {"x:0": X}), answer)

    def assert_holds(self, stripped, source, keys):
        before, after = tf.train.NewCheckpointReader(str(source)), tensors_of(stripped)
        self.assertEqual(set(after), keys)
        for key in keys:
            np.testing.assert_array_equal(after[key], before.get_tensor(key), key)

    def assert_no_training(self, graph):
        words = ("adam", "gradients", "momentum", "beta1", "beta2", "apply")
        left = [
            op.name for op in graph.get_operations() if any(w in op.name.lower() for w in words)
        ]
        self.assertEqual(left, [])
        self.assertEqual(graph.get_collection("train_op"), [])

    def check(self, minimize=adam, net=dense_net, saving=None, **options):
        source, out = self.scratch / "in/model.ckpt", self.scratch / "out/model.ckpt"
        source.parent.mkdir()
        with new_session() as session, session.graph.as_default():
            answer, keys = train(session, net, minimize, **options)
            tf.train.Saver(**(saving or {})).save(session, str(source))
        strip(source, out)
        self.assert_holds(out, source, keys)
        self.assertEqual(tf.train.latest_checkpoint(str(out.parent)), str(out))
        self.check_graph(out, answer, keys)

    def check_graph(self, out, answer, keys):
        with new_session() as session, session.graph.as_default():
            saver = tf.train.import_meta_graph(f"{out}.meta")
            self.assert_no_training(session.graph)
            session.run("init")
            saver.restore(session, str(out))
            session.run("loss:0", {"x:0": X})
            np.testing.assert_array_equal(session.run("y:0", {"x:0": X}), answer)
            self.assert_holds(saver.save(session, str(self.scratch / "again")), out, keys)
            export(session, self.scratch / "export")
        self.assert_serves(self.scratch / "export", answer)

    def test_adam(self):
        self.check()

    def test_adam_in_a_scope(self):
        self.check(scoped_adam)

    def test_resource_variables(self):
        self.check(use_resource=True)

    def test_momentum(self):
        self.check(using(lambda: tf.train.MomentumOptimizer(0.01, 0.9)))

    def test_partitioned_variables(self):
        self.check(partitioner=tf.fixed_size_partitioner(2))

    def test_partitioned_variables_and_a_scope(self):
        self.check(scoped_adam, partitioner=tf.fixed_size_partitioner(2))

    def test_single_file(self):
        self.check(saving={"write_version": 1})

    def test_loops_and_branches(self):
        self.check(net=looping_net)

    def test_berts_optimizer(self):
        self.check(berts_adam, bert_net)

    def test_a_shard_that_holds_only_slots(self):
        def adam_elsewhere(loss):
            with tf.device("/cpu:2"):
                tf.get_variable("spare/beta1_power", [])
            return adam(loss)

        def place(op):
            return op.device or f"/cpu:{int(op.name.startswith('out'))}"

        self.check(adam_elsewhere, saving={"sharded": True}, device=place)
        shards = [
            len(list(self.scratch.glob(f"{name}.data-*"))) for name in ("in/model.ckpt", "again")
        ]
        self.assertEqual(shards[1], shards[0] - 1)
        self.assertGreater(shards[1], 1)

    def test_a_graph_that_still_asks_for_slots(self):
        source, out = self.scratch / "model", self.scratch / "out/model"
        with new_session() as session, session.graph.as_default():
            answer, keys = train(session, dense_net, adam)
            tf.train.Saver().export_meta_graph(f"{source}.meta")
            weights = [v for v in tf.global_variables() if v.op.name in keys]
            tf.train.Saver(weights).save(session, str(source), write_meta_graph=False)
        strip(source, out)
        self.check_graph(out, answer, keys)

    def test_saved_model(self):
        source, out = self.scratch / "in", self.scratch / "out"
        with new_session() as session, session.graph.as_default():
            answer, keys = train(session, dense_net, adam)
            export(session, source, strip_default_attrs=True)
        strip(source, out)
        self.assert_holds(out / "variables/variables", source / "variables/variables", keys)
        self.assert_serves(out, answer)

    def test_estimator_trains_on(self):
        def model_fn(features, mode, params):
            loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 3, name="out")))
            if params:
                tf.train.init_from_checkpoint(params["init_checkpoint"], {"out/": "out/"})
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=berts_adam(loss))

        def rows():
            return tf.data.Dataset.from_tensors(X).repeat()

        first, out = self.scratch / "first", str(self.scratch / "out/model.ckpt")
        tf.estimator.Estimator(model_fn, str(first)).train(rows, steps=3)
        report = strip(first, out)
        self.assertEqual(set(report["kept"]), {"global_step", "out/kernel", "out/bias"})
        with new_session() as session, session.graph.as_default():
            tf.train.import_meta_graph(f"{out}.meta").restore(session, out)
            self.assert_no_training(session.graph)
            self.assertEqual(session.run(tf.train.get_global_step()), 3)
        second = self.scratch / "second"
        tf.estimator.Estimator(model_fn, str(second), params={"init_checkpoint": out}).train(
            rows, steps=1
        )
        np.testing.assert_array_equal(
            tensors_of(second / "model.ckpt-0")["out/kernel"], tensors_of(out)["out/kernel"]
        )
