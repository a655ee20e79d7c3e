"""`cut_head.py IN.pb OUT.pb` leaves only the encoder of Google's frozen BERT. Python 3.7."""

import re
import sys
from pathlib import Path

import tensorflow as tf

graph = tf.GraphDef.FromString(Path(sys.argv[1]).read_bytes())
states = [n.name for n in graph.node if re.fullmatch(r"bert/encoder/Reshape_\d+", n.name)]
encoder = tf.graph_util.extract_sub_graph(graph, states[-1:])
Path(sys.argv[2]).write_bytes(encoder.SerializeToString(deterministic=True))
