"""Records the references' answers in a folder: predictions.json, and three files for each run."""

import copy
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


def tag_in_windows(tokenizer, rows, labels, logits_of):
    """Tags long texts in thaw's windows, since a tag depends on its window and transformers places
    its own otherwise. Windows are full, and overlap by half or 128 tokens; a token takes its logits
    from the window whose middle is nearest. `logits_of` runs a list of windows.
    """
    room = tokenizer.model_max_length - 2
    runs = []
    for row in rows:
        first, *ids, last = tokenizer(row["text"])["input_ids"]
        starts = [*range(0, len(ids) - room, room - min(room // 2, 128)), len(ids) - room]
        logits = logits_of([[first, *ids[start : start + room], last] for start in starts])
        middles = np.array(starts) + (room - 1) / 2
        nearest = [np.abs(middles - at).argmin() for at in range(len(ids))]
        joined = [logits[window][1 + at - starts[window]] for at, window in enumerate(nearest)]
        whole = [logits[0][0], *joined, logits[-1][-1]]
        runs.append({"inputs": full_row([first, *ids, last]), "outputs": {"logits": [whole]}})
    uncut = copy.deepcopy(tokenizer)
    uncut.model_max_length = 1 << 20
    return pipelines.predict("tag", pipelines.Replay(runs, labels), uncut, rows)


def full_row(ids):
    return {"input_ids": [ids], "input_mask": [[1] * len(ids)], "segment_ids": [[0] * len(ids)]}


def record_model(folder, source, task, rows, count):
    """Rows past the first `count` are long. The last of them is run too, cut to fit."""
    model, tokenizer = pipelines.load(source, task)
    by_length = sorted(rows[:count], key=lambda row: len(str(row)))
    batches = [by_length[start : start + BATCH] for start in range(0, count, BATCH)] + [rows[-1:]]
    # A masked model's logits come to gigabytes. A prime stride reaches every position of every
    # row, at different tokens of the vocabulary.
    stride = 61 if task == "fill" else 1
    for number, batch in enumerate(batches):
        inputs = pipelines.encode(tokenizer, batch)
        save_run(folder, number, inputs, pipelines.forward(model, inputs), stride)

    def logits_of(windows):
        return pipelines.forward(model, {"input_ids": windows})["logits"].tolist()

    predictions = pipelines.predict(task, model, tokenizer, rows[:count])
    if task == "tag":
        labels = [model.config.id2label[index] for index in range(model.num_labels)]
        predictions += tag_in_windows(tokenizer, rows[count:], labels, logits_of)
    else:
        predictions += pipelines.predict(task, model, tokenizer, rows[count:])
    (folder / "predictions.json").write_text(json.dumps(predictions))


def record_graph(folder, graph, rows, count, tokens):
    """The same, a row at a time, with TensorFlow's logits."""
    tokenizer = transformers.BertTokenizerFast(
        graph / "vocab.txt", do_lower_case=False, model_max_length=tokens
    )
    feeds = [pipelines.graph_feed(tokenizer, [row], tokens) for row in rows[:count] + rows[-1:]]
    runs = tf1.run(graph / "ner.pb", feeds, ["logits"])
    for number, run in enumerate(runs):
        save_run(folder, number, run["inputs"], run["outputs"])

    def logits_of(windows):
        done = tf1.run(graph / "ner.pb", [full_row(ids) for ids in windows], ["logits"])
        return [run["outputs"]["logits"][0] for run in done]

    labels = (graph / "labels.txt").read_text().split()
    predictions = pipelines.predict("tag", pipelines.Replay(runs, labels), tokenizer, rows[:count])
    predictions += tag_in_windows(tokenizer, rows[count:], labels, logits_of)
    (folder / "predictions.json").write_text(json.dumps(predictions))
