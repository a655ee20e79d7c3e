"""TensorFlow's side of export_test.py, for either generation and for Python 3.7 too.

`export_in_tf.py FUNCTION` reads a JSON list of that function's arguments, calls it on each, and
prints a JSON list of the results.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf


def run_saved_model(folder, feeds):
    if tf.__version__.startswith("2."):
        loaded = tf.saved_model.load(folder)
        serve = loaded.signatures["serving_default"]
        specs = serve.structured_input_signature[1]
        return [
            serve(**{name: tf.constant(feed[name], spec.dtype) for name, spec in specs.items()})
            for feed in feeds
        ]
    with tf.Session(graph=tf.Graph()) as session:
        serve = tf.saved_model.loader.load(session, ["serve"], folder).signature_def
        inputs, outputs = serve["serving_default"].inputs, serve["serving_default"].outputs
        fetches = {name: outputs[name].name for name in outputs}
        return [session.run(fetches, {inputs[k].name: feed[k] for k in inputs}) for feed in feeds]


def google_classifier(config, labels):
    """Gives the inputs, the loss and the logits of run_classifier.py's model."""
    from bert import modeling, run_classifier

    inputs = [tf.placeholder(tf.int32, [None, None]) for _ in range(3)]
    classes = tf.zeros(tf.shape(inputs[0])[:1], tf.int32)
    settings = modeling.BertConfig.from_json_file(str(config))
    loss, _, logits, _ = run_classifier.create_model(
        settings, False, *inputs, classes, labels, False
    )
    return inputs, loss, logits


def start_from(prefix):
    """As Google's scripts take `init_checkpoint`, but that every variable must be there."""
    from bert import modeling

    wanted = tf.trainable_variables()
    names, _ = modeling.get_assignment_map_from_checkpoint(wanted, prefix)
    assert len(names) == len(wanted), [v.op.name for v in wanted if v.op.name not in names]
    tf.train.init_from_checkpoint(prefix, names)


def fine_tune(prefix, labels, feed, out):
    """Gives the logits at the start, and after the steps that lead to the checkpoint `out`."""
    from bert import optimization

    with tf.Session(graph=tf.Graph()) as session:
        config = Path(prefix).with_name("bert_config.json")
        inputs, loss, logits = google_classifier(config, labels)
        start_from(prefix)
        step = optimization.create_optimizer(loss, 0.01, 10, 0, False)
        session.run(tf.global_variables_initializer())
        fed = dict(zip(inputs, feed))  # noqa: B905 (Python 3.7)
        before = session.run(logits, fed)
        for _ in range(2):
            session.run(step, fed)
        tf.train.Saver().save(session, out)
        shutil.copy(str(config), str(Path(out).parent))
        return before, session.run(logits, fed)


if __name__ == "__main__":
    function = {"run_saved_model": run_saved_model, "fine_tune": fine_tune}[sys.argv[1]]
    results = [function(*arguments) for arguments in json.load(sys.stdin)]
    json.dump(results, sys.stdout, default=lambda tensor: np.asarray(tensor).tolist())
