"""tf1_run.py GRAPH OUTPUT...: a JSON list of feeds in, a JSON list of results out. Python 3.7."""

import importlib
import json
import sys
from pathlib import Path

import tensorflow as tf


def main(graph, *outputs):
    graph_def = tf.GraphDef.FromString(Path(graph).read_bytes())
    if any("Block" in node.op for node in graph_def.node):
        importlib.import_module("tensorflow.contrib.rnn")  # It brings the block cells' kernels.
    tf.import_graph_def(graph_def, name="")
    # With the optimizers off, the answer is that of the graph as written, and comes sooner.
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    fetches = {name: name if ":" in name else name + ":0" for name in outputs}
    with tf.Session(config=config) as session:
        results = [
            session.run(fetches, {name + ":0": value for name, value in feed.items()})
            for feed in json.load(sys.stdin)
        ]
    json.dump(results, sys.stdout, default=lambda array: array.tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
