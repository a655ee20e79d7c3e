"""Real models give the answers of transformers, and the full-size graph those of TensorFlow."""

import json
import shutil

import numpy as np
from support import differences, json_lines, thaw
from texts import COUNT

TOLERANCE = 1e-3


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def floats(got, want):
    """Yields the pairs of floats that stand at the same place in both."""
    if isinstance(want, dict):
        for key in want.keys() & got.keys():
            yield from floats(got[key], want[key])
    elif isinstance(want, list):
        for pair in zip(got, want, strict=False):
            yield from floats(*pair)
    elif isinstance(want, float):
        yield got, want


def predict(case, rows, scratch):
    """thaw's answers and the reference's for a slice of the rows, and thaw's notices."""
    recorded = read_json(case.answers / "predictions.json")[rows]
    data = scratch / "rows.jsonl"
    data.write_text("".join(json.dumps(one["row"]) + "\n" for one in recorded))
    done = thaw("predict", case.model, *case.args, "--json", "--data", data, timeout=1800)
    return json_lines(done.stdout), [one["expect"] for one in recorded], done.stderr


def assert_same(got, want):
    found = list(differences(got, want, TOLERANCE))
    assert not found, "\n".join([f"{len(found)} differences:", *found[:20]])


def test_predict(case, tmp_path, record_property):
    got, want, _ = predict(case, slice(COUNT), tmp_path)
    assert len(want) == COUNT
    if gaps := [abs(a - b) for a, b in floats(got, want)]:
        record_property(f"{case.name}: predict", f"{max(gaps):.1e}")
    assert_same(got, want)


def test_run(case, tmp_path, record_property):
    gaps = []
    for inputs in sorted(case.answers.glob("*.inputs.json")):
        number = inputs.name.split(".")[0]
        layout = read_json(case.answers / f"{number}.layout.json")
        wanted = np.load(case.answers / f"{number}.outputs.npz")
        outputs = [word for name in wanted for word in ("--output", name)]
        folder = tmp_path / number
        thaw("run", case.model, "--inputs", inputs, *outputs, "--out-dir", folder, timeout=600)
        for name, want in wanted.items():
            got = np.load(folder / f"{name}.npy", mmap_mode="r")
            assert list(got.shape) == layout["shapes"][name], f"{name} of {inputs}"
            gaps.append(np.abs(got.ravel()[:: layout["stride"]] - want).max())
        shutil.rmtree(folder)
    worst = np.max(gaps)  # NaN, if any is.
    record_property(f"{case.name}: run", f"{worst:.1e}")
    assert worst <= TOLERANCE


def test_long_texts(case, tmp_path):
    got, want, notices = predict(case, slice(COUNT, None), tmp_path)
    assert want
    assert_same(got, want)
    assert case.task in ("tag", "answer") or notices, "text was cut without a notice"
