"""Every fixture gives the answers of transformers or TensorFlow."""

import base64
from dataclasses import asdict

import numpy as np
import pytest
from common import FIXTURES, assert_agrees, read_json

import thaw

EXPECTED = sorted(FIXTURES.glob("*/*.expected.json"))


def keywords(args):
    options = {}
    for flag, value in zip(args[::2], args[1::2], strict=True):
        if flag == "--output":
            options.setdefault("outputs", []).append(value)
        elif flag == "--role":
            role, _, name = value.partition("=")
            options[f"{role}_input"] = name
        else:
            options[flag[2:].replace("-", "_")] = int(value) if value.isdigit() else value
    return options


def from_json(value):
    if isinstance(value, list):
        return [from_json(item) for item in value]
    if isinstance(value, dict):
        return base64.b64decode(value["b64"])
    return value.encode() if isinstance(value, str) else value


def as_json(found):
    if found.task == "classify":
        return {"label": found.label, "score": found.score, "scores": found.scores}
    if found.task == "regress":
        return {"value": found.value}
    if found.task == "tag":
        return {"entities": [asdict(entity) for entity in found.entities]}
    if found.task == "answer":
        return {"answer": found.answer.text, **asdict(found.answer)}
    if found.task == "fill":
        masks = [asdict(mask) for mask in found.masks]
        return {"candidates": masks[0]["candidates"], "masks": masks}
    return {"embedding": found.embedding.tolist()}


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_answers(path, monkeypatch):
    expected = read_json(path)
    monkeypatch.chdir(path.parent)
    model = thaw.Model.load(expected["model"], **keywords(expected["args"]))
    for run in expected["runs"]:
        inputs = {name: from_json(value) for name, value in run["inputs"].items()}
        got = model.run(inputs, run["outputs"])
        assert all(isinstance(array, np.ndarray) for array in got.values())
        assert_agrees(
            {name: array.tolist() for name, array in got.items()},
            {name: from_json(value) for name, value in run["outputs"].items()},
        )
    if cases := expected["predictions"]:
        rows = [tuple(case["row"].values()) for case in cases]
        found = model.predict(row if len(row) == 2 else row[0] for row in rows)
        assert_agrees([as_json(one) for one in found], [case["expect"] for case in cases])


def test_there_are_fixtures():
    assert len(EXPECTED) > 20
