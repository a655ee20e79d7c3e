"""Records the references' answers in a folder: predictions.json, and three files for each run."""

import json

import numpy as np
import transformers
from reference import pipelines, tf1

BATCH = 16


def save_run(folder, number, inputs, outputs, stride=1):
    """Of each output, keeps the shape and every `stride`-th element."""
    (folder / f"{number:03}.inputs.json").write_text(json.dumps(inputs))
    kept = {name: np.ravel(value)[::stride] for name, value in outputs.items()}
    np.savez(folder / f"{number:03}.outputs.npz", **kept)
    shapes = {name: np.shape(value) for name, value in outputs.items()}
    (folder / f"{number:03}.layout.json").write_text(
        json.dumps({"shapes": shapes, "stride": stride})
    )


def record_model(folder, source, task, rows, count):
    """Runs the first `count` rows in padded batches, and the last, a long one, alone."""
    model, tokenizer = pipelines.load(source, task)
    by_length = sorted(rows[:count], key=lambda row: len(str(row)))
    batches = [by_length[start : start + BATCH] for start in range(0, count, BATCH)] + [rows[-1:]]
    # A masked model's logits come to gigabytes. A prime stride reaches every position of every
    # row, at different tokens of the vocabulary.
    stride = 61 if task == "fill" else 1
    for number, batch in enumerate(batches):
        inputs = pipelines.encode(tokenizer, batch)
        save_run(folder, number, inputs, pipelines.forward(model, inputs), stride)
    predictions = pipelines.predict(task, model, tokenizer, rows)
    (folder / "predictions.json").write_text(json.dumps(predictions))


def record_graph(folder, graph, rows, count, tokens):
    """Runs the first `count` rows, and each window that transformers makes of the others."""
    tokenizer = transformers.BertTokenizerFast(
        graph / "vocab.txt", do_lower_case=False, model_max_length=tokens
    )
    windows = {"return_overflowing_tokens": True, "stride": tokens // 4}
    batch = pipelines.encode(tokenizer, rows, padding="max_length", **windows)
    columns = zip(batch["input_ids"], batch["attention_mask"], batch["token_type_ids"], strict=True)
    feeds = [{"input_ids": [i], "input_mask": [m], "segment_ids": [s]} for i, m, s in columns]
    runs = tf1.run(graph / "ner.pb", feeds, ["logits"])
    for number, run in enumerate(runs[: count + 1]):
        save_run(folder, number, run["inputs"], run["outputs"])
    model = pipelines.Replay(runs, (graph / "labels.txt").read_text().split())
    (folder / "predictions.json").write_text(
        json.dumps(pipelines.predict("tag", model, tokenizer, rows))
    )
