"""Opening, running, describing and saving a model."""

from __future__ import annotations

import json
import sys
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thaw._arrays import Array, Inputs, as_array, is_rows_of_numbers, to_arrays, to_tensors
from thaw._errors import ArgumentError, OutOfMemoryError
from thaw._examples import Data, as_examples
from thaw._hooks import Hooks
from thaw._lib import native
from thaw._memory import count_in
from thaw._options import (
    Cancel,
    CompileOptions,
    Format,
    LoadOptions,
    Loss,
    OnNotice,
    OnProgress,
    StrPath,
    Task,
    iconv_name,
    parse_size,
)
from thaw._predictions import Prediction, make_prediction
from thaw._reports import Evaluation, Memory, Stats, TensorSpec, TraceEvent, parse_evaluation
from thaw._resource import Resource
from thaw._sources import BinaryFile, as_name
from thaw._texts import Text, encode_pair, split_pair

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from thaw._lib._native import Handle
    from thaw._trainer import Trainer

ROWS_PER_RUN = 128  # Bounds the buffers of predict() on arrays.

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    """What a model hands on to those that are trained from it."""

    name: str
    threads: int | None = None
    notice: OnNotice | None = None
    trace: Callable[[TraceEvent], object] | None = None
    account: object = field(default_factory=object)  # Stands for the count of memory they share.

    def hooks(self, cancel: Cancel | None = None, progress: OnProgress | None = None) -> Hooks:
        return Hooks(self.notice, cancel, progress, self.trace)


def _print_report(report: object) -> None:
    print(f"thaw: {report}", file=sys.stderr)


def _listener(option: str, value: Any) -> Callable[[Any], object] | None:
    if value is None or isinstance(value, bool):
        return _print_report if value else None
    if not callable(value):
        raise TypeError(f"{option} takes a bool or a function, not {value!r}")
    return value  # type: ignore[no-any-return]


def _read_stats(handle: Handle) -> Stats:
    return Stats(*native.model_stats(handle), Memory(*native.model_memory(handle)))


def _report_stats(handle: Handle, listener: Callable[[Stats], object]) -> None:
    if not handle.is_closed():
        listener(_read_stats(handle))


def _types(ports: dict[str, Any]) -> dict[str, TensorSpec]:
    return {
        name: TensorSpec(port["dtype"], None if port["shape"] is None else tuple(port["shape"]))
        for name, port in ports.items()
    }


def _only(names: Iterable[str], what: str, advice: str) -> str:
    listed = list(names)
    if len(listed) != 1:
        raise ArgumentError(f"the model has the {what} {listed}: {advice}")
    return listed[0]


class Model(Resource):
    """A model that never changes. Any number of threads may call it at once."""

    _settings: Settings
    _known_facts: dict[str, Any] | None = None
    _last_report: Callable[[], object] | None = None

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("a model comes from thaw.Model.load()")

    @classmethod
    def _of(cls, handle: Handle, settings: Settings) -> Model:
        native.model_configure(handle, {"threads": settings.threads}, settings.trace is not None)
        model = cls.__new__(cls)
        model._handle, model._settings = handle, settings
        count_in(model)
        return model

    @classmethod
    def load(cls, source: StrPath | BinaryFile, **options: Unpack[LoadOptions]) -> Model:
        """Opens whatever the command takes, or the rest of a binary file object.

        That is a file, a folder, its archive, `hf:OWNER/NAME[@REVISION]` or a name in the
        repository. Weights are read when first needed, so the files must not be written to.
        `thaw.LoadOptions` lists the options.
        """
        rest: dict[str, Any] = dict(options)
        threads, notice = rest.pop("threads", None), rest.pop("notice", None)
        trace, stats = (_listener(key, rest.pop(key, None)) for key in ("trace", "stats"))
        hooks = Hooks(notice, rest.pop("cancel", None), rest.pop("progress", None))
        rest["max_memory"] = parse_size(rest.get("max_memory"))
        for key in ("vocab_encoding", "labels_encoding"):
            rest[key] = iconv_name(rest.get(key))
        if not isinstance(rest.get("tags"), str | None):
            rest["tags"] = ",".join(rest["tags"])
        with as_name(source, hooks) as name:
            handle = native.model_open(name, rest, hooks)
        model = cls._of(handle, Settings(name, threads, notice, trace))
        if stats is not None:
            model._last_report = weakref.finalize(model, _report_stats, handle, stats)
        return model

    def close(self) -> None:
        try:
            if self._last_report:
                self._last_report()
        finally:
            super().close()

    def __repr__(self) -> str:
        return f"<thaw.Model {self._settings.name!r}{', closed' * self.closed}>"

    def _with_room(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """The buffers of idle sessions count against `max_memory`, but can go."""
        try:
            return call(*args, **kwargs)
        except OutOfMemoryError:
            if native.model_free_idle_sessions(self._handle) == 0:
                raise
        return call(*args, **kwargs)

    def prepare(self, *, cancel: Cancel | None = None) -> None:
        """Compiles the model and reads its weights now, as the first call otherwise would."""
        self._with_room(native.model_prepare, self._handle, self._settings.hooks(cancel))

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, x: str, /, *, pair: str | None = None, cancel: Cancel | None = None
    ) -> Prediction: ...
    @overload
    def predict(  # type: ignore[overload-overlap]
        self,
        x: NDArray[np.number[Any] | np.bool_] | Mapping[str, ArrayLike],
        /,
        *,
        cancel: Cancel | None = None,
    ) -> Array: ...
    @overload
    def predict(
        self, x: Iterable[Text], /, *, pair: str | None = None, cancel: Cancel | None = None
    ) -> list[Prediction]: ...
    def predict(self, x: Any, /, *, pair: str | None = None, cancel: Cancel | None = None) -> Any:
        """Does the model's task on one str, or on each of several texts or pairs of texts.

        `pair` gives every text the same second text, such as the context of questions.
        Given an array of numbers, or arrays by name, it returns the model's one output.
        """
        if isinstance(x, str):
            return self._predict_texts([x], pair, cancel)[0]
        if isinstance(x, bytes | bytearray) or not isinstance(x, Iterable):
            raise TypeError(f"predict takes texts or arrays, not {type(x).__name__}")
        if hasattr(x, "__array__"):
            x = np.asarray(x)  # A table would iterate over its column names.
            if x.dtype.kind in "OSUT":
                return self.predict(x.tolist(), pair=pair, cancel=cancel)
        if not isinstance(x, np.ndarray | Mapping) and not is_rows_of_numbers(x):
            return self._predict_texts(x, pair, cancel)
        if pair is not None:
            raise TypeError("pair goes only with texts")
        return self._predict_arrays(x, cancel)

    def _predict_texts(
        self, texts: Iterable[object], pair: str | None, cancel: Cancel | None
    ) -> list[Prediction]:
        given = [split_pair(text, pair) for text in texts]
        sent = [encode_pair(*text) for text in given]
        hooks = self._settings.hooks(cancel)
        task, rows = self._with_room(native.model_predict, self._handle, sent, hooks)
        return [make_prediction(task, *each) for each in zip(rows, given, sent, strict=True)]

    def _predict_arrays(self, inputs: Inputs, cancel: Cancel | None) -> Array:
        output = _only(self._facts["outputs"], "outputs", "use run(), or load it with outputs=")
        arrays = {name: as_array(value) for name, value in self._by_name(inputs).items()}
        lengths = {array.shape[:1] for array in arrays.values()}
        if len(lengths) != 1 or lengths == {()}:
            raise ArgumentError("predict needs a row of each input for each example: use run()")
        [(rows,)] = lengths
        if rows <= ROWS_PER_RUN or not self._goes_row_by_row():
            return self.run(arrays, cancel=cancel)[output]
        parts = []
        for start in range(0, rows, ROWS_PER_RUN):
            batch = {name: array[start : start + ROWS_PER_RUN] for name, array in arrays.items()}
            parts.append(self.run(batch, cancel=cancel)[output])
            if parts[-1].shape[:1] != (min(ROWS_PER_RUN, rows - start),):
                return self.run(arrays, cancel=cancel)[output]
        return np.concatenate(parts)

    def _goes_row_by_row(self) -> bool:
        """Whether the first axis of every input and output may be the batch."""
        types = [*self.inputs.values(), *self.outputs.values()]
        return all(one.shape is None or one.shape[:1] == (None,) for one in types)

    def _by_name(self, inputs: Inputs, signature: str | None = None) -> Mapping[str, ArrayLike]:
        if isinstance(inputs, Mapping):
            return inputs
        named = (one for one in self._facts["signature_defs"] if one["name"] == signature)
        wanted = self._facts if signature is None else next(named, self._facts)
        return {_only(wanted["inputs"], "inputs", "give a dict of them by name"): inputs}

    def run(
        self,
        inputs: Inputs,
        outputs: str | Iterable[str] = (),
        *,
        signature: str | None = None,
        cancel: Cancel | None = None,
    ) -> dict[str, Array]:
        """Feeds tensors by name, or a model's only input, and computes `outputs` or its own.

        Any named tensor of the graph may be fed or fetched. Numbers are converted to the model's
        types, unless that would change a whole number or drop a fraction. Strings come back as
        arrays of bytes objects, and bfloat16 as float32. `signature` runs another of the model's
        `signatures`, on the same weights.
        """
        tensors = to_tensors(self._by_name(inputs, signature))
        names = [outputs] if isinstance(outputs, str) else list(outputs)
        hooks = self._settings.hooks(cancel)
        return to_arrays(
            self._with_room(native.model_run, self._handle, signature, tensors, names, hooks)
        )

    def evaluate(
        self,
        x: Data,
        y: Iterable[Any] | None = None,
        *,
        loss: Loss | None = None,
        progress: OnProgress | None = None,
        cancel: Cancel | None = None,
    ) -> Evaluation:
        """Scores the model on a file of examples, or on whatever `thaw.Examples` takes."""
        examples = as_examples(x, y, self._settings.notice, cancel, for_evaluation=True)
        hooks, reports = self._settings.hooks(cancel, progress), progress is not None
        found = self._with_room(
            native.model_evaluate, self._handle, examples._handle, {"loss": loss}, reports, hooks
        )
        return parse_evaluation(found)

    def compile(self, **options: Unpack[CompileOptions]) -> Trainer:
        """Makes a trainer with its own weights. `thaw.CompileOptions` lists the options."""
        from thaw._trainer import Trainer  # Which makes models in turn.

        return Trainer(self, options)

    def save(
        self,
        path: StrPath,
        *,
        format: Format = "thaw",
        replace: bool = False,
        cancel: Cancel | None = None,
    ) -> None:
        """Writes the model with its vocabulary, labels and settings, whole or not at all."""
        options = {"format": format, "replace": replace}
        native.model_save(self._handle, path, options, self._settings.hooks(cancel))

    def inspect(
        self, *, checksums: bool = False, batch: int | None = None, tokens: int | None = None
    ) -> dict[str, Any]:
        """The fields of `thaw inspect --json`, even of a model that cannot run."""
        options = {"checksums": checksums, "batch": batch, "tokens": tokens}
        facts: dict[str, Any] = json.loads(native.model_inspect(self._handle, options))
        return facts

    def dot(self) -> str:
        """The graph in Graphviz's language."""
        return native.model_inspect(self._handle, {"dot": True})

    def diff(self, other: Model) -> dict[str, Any]:
        """Compares the two models' tensors by name, and gives the fields of `thaw diff --json`."""
        report: dict[str, Any] = json.loads(native.model_diff(self._handle, other._handle))
        return report

    def memory(self) -> Memory:
        return Memory(*native.model_memory(self._handle))

    def stats(self) -> Stats:
        return _read_stats(self._handle)

    @property
    def _facts(self) -> dict[str, Any]:
        # Before Python 3.12, cached_property has one lock for all models, which a fork can inherit.
        if self._known_facts is None:
            facts = self.inspect()
            keys = ("task", "labels", "signatures", "signature_defs", "inputs", "outputs")
            self._known_facts = {key: facts[key] for key in keys}
        return self._known_facts

    @property
    def task(self) -> Task | None:
        """What `predict` does with text, if anything."""
        task: Task | None = self._facts["task"]
        return task

    @property
    def labels(self) -> list[str]:
        return list(self._facts["labels"])

    @property
    def signatures(self) -> list[str]:
        """The names that `load` and `run` take as `signature`."""
        return list(self._facts["signatures"])

    @property
    def inputs(self) -> dict[str, TensorSpec]:
        return _types(self._facts["inputs"])

    @property
    def outputs(self) -> dict[str, TensorSpec]:
        return _types(self._facts["outputs"])
