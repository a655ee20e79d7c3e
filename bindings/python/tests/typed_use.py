"""The types that users see. mypy checks this file; nothing runs it."""

from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import assert_type

import thaw

with open("model.thaw", "rb") as file, thaw.Model.load(file, vocab=Path("v"), trace=print) as model:
    assert_type(model.predict("text", cancel=Event()).label, str)
    assert_type(model.predict(["text"])[0].entities, list[thaw.Entity])
    assert_type(model.predict([("question", "context")]), list[thaw.Prediction])
    assert_type(model.predict(np.zeros((1, 2), np.float32)), NDArray[Any])
    assert_type(model.run({"ids": [[1]], "png": [b""]})["y"], NDArray[Any])
    assert_type(model.compile(dropout=0).fit([("text", "label")], epochs=1), list[thaw.Step])

thaw.Model.load("name", precision="fp16")  # type: ignore[arg-type]
thaw.Model.load("name", treads=1)  # type: ignore[call-arg]
