"""TensorFlow parses what `thaw records write` writes, with each compression."""

import json
import os
import subprocess

from support import thaw

ROWS = [
    {"ids": [101, -7, 2**63 - 1], "text": ["北京\0café"], "weight": [0.5, -2.0]},
    {"ids": [], "text": [""], "weight": [3, 0.25]},
]

PARSE = """
import json, sys
import tensorflow as tf
kinds = {"ids": tf.io.RaggedFeature(tf.int64), "text": tf.io.FixedLenFeature([1], tf.string),
         "weight": tf.io.FixedLenFeature([2], tf.float32)}
for path, compression in zip(sys.argv[1:], ["", "GZIP", "ZLIB"]):
    for record in tf.data.TFRecordDataset(path, compression):
        row = {k: v.numpy().tolist() for k, v in tf.io.parse_single_example(record, kinds).items()}
        print(json.dumps(row, default=bytes.decode))
"""


def test_records(tmp_path):
    lines = "".join(json.dumps(row) + "\n" for row in ROWS)
    files = [tmp_path / name for name in ("none", "gzip", "zlib")]
    for file in files:
        thaw("records", "write", "--data", "-", "-o", file, "--compression", file.name, stdin=lines)
    parsed = subprocess.check_output([os.environ["THAW_TF2_PYTHON"], "-c", PARSE, *files])
    assert [json.loads(line) for line in parsed.splitlines()] == ROWS * len(files)
