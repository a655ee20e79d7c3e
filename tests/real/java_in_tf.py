"""TensorFlow's side of java_test.py. Reads FOLDER/points.tfrecord.gz, and writes beside it."""

import json
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

FEATURES = {
    "point": tf.io.FixedLenFeature([4], tf.float32),
    "label": tf.io.FixedLenFeature([], tf.int64),
    "note": tf.io.FixedLenFeature([], tf.string),
}
FURTHER_STEPS = 4


def train_on_records(folder: Path) -> dict[str, object]:
    records = tf.data.TFRecordDataset(str(folder / "points.tfrecord.gz"), "GZIP")
    rows = records.map(lambda record: tf.io.parse_single_example(record, FEATURES))
    examples = rows.map(lambda row: (row["point"], row["label"]))
    points, labels = map(np.stack, zip(*examples.as_numpy_iterator(), strict=True))

    keras.utils.set_random_seed(1)
    layers = [keras.layers.Dense(16, "relu"), keras.layers.Dense(3, "softmax")]
    model = keras.Sequential([keras.Input((4,)), *layers])
    model.compile(keras.optimizers.SGD(0.25), "sparse_categorical_crossentropy")
    model.fit(examples.batch(16), epochs=5, verbose=0)
    model.save(folder / "points.keras")
    model.export(folder / "points", verbose=False)

    probabilities = model.predict(points, verbose=0)
    further = model.fit(points, labels, batch_size=len(labels), epochs=FURTHER_STEPS, verbose=0)
    return {
        "notes": [row["note"].decode() for row in rows.as_numpy_iterator()],
        "accuracy": float(np.mean(probabilities.argmax(axis=1) == labels)),
        "probabilities": probabilities.ravel().tolist(),
        "losses": further.history["loss"],
    }


def save_image_model(folder: Path) -> None:
    @tf.function(input_signature=[tf.TensorSpec([], tf.string, "png")])
    def serve(png: tf.Tensor) -> dict[str, tf.Tensor]:
        pixels = tf.io.decode_png(png)
        return {"same": tf.identity(png), "pixels": pixels, "again": tf.io.encode_png(pixels)}

    tf.saved_model.save(tf.Module(), str(folder / "image"), serve)
    pixels = np.random.default_rng(2).integers(0, 256, (96, 64, 3), np.uint8)
    (folder / "image.png").write_bytes(tf.io.encode_png(pixels).numpy())
    (folder / "image.pixels").write_bytes(pixels.tobytes())


if __name__ == "__main__":
    where = Path(sys.argv[1])
    save_image_model(where)
    (where / "tensorflow.json").write_text(json.dumps(train_on_records(where)))
