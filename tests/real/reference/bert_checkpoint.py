"""Saves a BERT-base classifier after one step of Google's Adam, under TensorFlow 1.14.

As a script: `bert_checkpoint.py FOLDER`.
"""

import sys
from pathlib import Path

import tensorflow as tf
from bert import modeling, optimization


def main(folder):
    tf.set_random_seed(1)
    config = modeling.BertConfig(vocab_size=30522, type_vocab_size=2)
    ids = tf.placeholder(tf.int32, [1, 8], "input_ids")
    pooled = modeling.BertModel(config, True, ids, scope="bert").get_pooled_output()
    weights = tf.get_variable("output_weights", [2, config.hidden_size])
    logits = tf.matmul(pooled, weights, transpose_b=True) + tf.get_variable("output_bias", [2])
    loss = -tf.nn.log_softmax(logits)[0, 0]
    step = optimization.create_optimizer(loss, 2e-5, 100, 0, False)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        session.run(step, {ids: [range(8)]})
        tf.train.Saver().save(session, f"{folder}/model.ckpt")
    Path(folder, "bert_config.json").write_text(config.to_json_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
