"""Frozen graphs built by Google's modeling.py, under TensorFlow 1.14 and Python 3.7.

As a script, `google_bert.py CONFIG.json WEIGHTS.npz OUT.pb` freezes a tagger fixed at 1 x 128.
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from bert import modeling


def erf_gelu(x):
    """The exact GELU of BERT's first release. The package has only the later tanh form."""
    return x * (0.5 * (1.0 + tf.erf(x / tf.sqrt(2.0))))


def placeholders(shape, names=("input_ids", "input_mask", "segment_ids")):
    return [tf.placeholder(tf.int32, shape, name) for name in names]


def encoder(config, inputs, activation, one_hot=False):
    settings = modeling.BertConfig.from_dict({**config, "hidden_act": activation})
    return modeling.BertModel(settings, False, *inputs, use_one_hot_embeddings=one_hot)


def tagging_head(model, label_count):
    """Adds `logits` and `probabilities`, each with a row for every token."""
    states = model.get_sequence_output()
    _, tokens, width = states.shape.as_list()
    weights = tf.get_variable("output_weights", [label_count, width])
    bias = tf.get_variable("output_bias", [label_count])
    scores = tf.matmul(tf.reshape(states, [-1, width]), weights, transpose_b=True)
    logits = tf.reshape(tf.nn.bias_add(scores, bias), [-1, tokens, label_count], name="logits")
    tf.nn.softmax(logits, name="probabilities")


def freeze(path, outputs, value_of):
    """Writes what `outputs` need of the default graph; `value_of(name, shape)` gives weights."""
    with tf.Session() as session:
        for variable in tf.global_variables():
            variable.load(value_of(variable.op.name, variable.shape.as_list()), session)
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, outputs)
    Path(path).write_bytes(frozen.SerializeToString(deterministic=True))


def main(config_path, weights_path, out):
    config = json.loads(Path(config_path).read_text())
    weights = np.load(weights_path)
    tagging_head(encoder(config, placeholders([1, 128]), erf_gelu), len(config["id2label"]))
    freeze(out, ["probabilities"], lambda name, _: weights[name])


if __name__ == "__main__":
    main(*sys.argv[1:])
