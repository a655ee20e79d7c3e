"""Building a model from layers, as Keras's Sequential does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace as replace_fields
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thaw._arrays import Array
from thaw._errors import StateError
from thaw._examples import Data, as_examples
from thaw._lib import native
from thaw._model import Model, Settings
from thaw._options import (
    Cancel,
    CompileOptions,
    FitOptions,
    Format,
    OnProgress,
    StrPath,
    parse_size,
)
from thaw._predictions import Prediction
from thaw._reports import Evaluation, Memory, Step
from thaw._resource import Resource
from thaw._texts import Text
from thaw._trainer import Trainer
from thaw.layers import Encoder, Layer

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Sequential(Resource):
    """Layers in order. Use it from one thread at a time; `model()` is for many.

    The weights are made from `seed`, once `input_shape`, an Encoder or the first fit's examples
    show the size of the input. The shape is of one example, and None leaves a size open.
    `max_memory` caps the weights, their training and their calls together; layers on an Encoder
    share that model's cap instead.
    """

    def __init__(
        self,
        layers: Iterable[Layer] = (),
        *,
        input_shape: Iterable[int | None] | None = None,
        seed: int = 0,
        max_memory: int | str | None = None,
    ) -> None:
        self._handle = native.sequential_create()
        self._shape = None if input_shape is None else [-1 if n is None else n for n in input_shape]
        self._seed = seed
        self._max_memory = parse_size(max_memory)
        self._settings = Settings("Sequential")
        self._has_encoder = False
        self._options: CompileOptions = {"seed": seed}
        self._trainer: Trainer | None = None
        self._latest: Model | None = None  # Has the weights as they are now, unless it is None.
        for layer in layers:
            self.add(layer)

    def add(self, layer: Layer) -> None:
        if not isinstance(layer, Layer):
            raise TypeError(f"a layer must be one of thaw.layers, not {layer!r}")
        if self._trainer or self._latest:
            raise StateError("the Sequential has its weights already, and takes no more layers")
        native.sequential_add(self._handle, layer._fields)
        if isinstance(layer, Encoder):
            self._has_encoder = True
            self._settings = replace_fields(layer._model._settings, name="Sequential")

    def compile(self, **options: Unpack[CompileOptions]) -> None:
        """Sets how it learns. The weights stay, and the optimizer starts afresh."""
        if unknown := options.keys() - CompileOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        options = {"seed": self._seed, **options}
        if self._trainer or self._latest:
            self._trainer = self._current().compile(**options)
        self._options = options

    def fit(
        self, x: Data, y: Iterable[Any] | None = None, **options: Unpack[FitOptions]
    ) -> list[Step]:
        """As `Trainer.fit`. Without `compile`, the loss and the optimizer suit the examples."""
        examples = as_examples(x, y, self._settings.notice, options.get("cancel"))
        if not self._trainer:
            self._trainer = self._current(examples._handle).compile(**self._options)
        options["callback"] = self._forgetting(options.get("callback"))
        try:
            return self._trainer.fit(examples, **options)
        finally:
            self._latest = None

    def _forgetting(self, callback: Callable[[Step], object] | None) -> Callable[[Step], object]:
        def after_step(step: Step) -> object:
            self._latest = None
            return None if callback is None else callback(step)

        return after_step

    def _current(self, examples: object = None) -> Model:
        if not self._latest:
            self._latest = self._trainer.model() if self._trainer else self._build(examples)
        return self._latest

    def _build(self, examples: object) -> Model:
        if self._shape is not None or self._has_encoder:
            examples = None
        elif examples is None:
            raise StateError("the Sequential has no weights yet: fit it, or give it an input_shape")
        options = {
            "input_shape": self._shape,
            "examples": examples,
            "seed": self._seed,
            "max_memory": self._max_memory,
        }
        settings = self._settings if self._has_encoder else Settings("Sequential")
        return Model._of(native.sequential_build(self._handle, options), settings)

    def memory(self) -> Memory:
        """As `Trainer.memory`; all 0 while it has no weights."""
        holder = self._trainer or self._latest
        return holder.memory() if holder else Memory(0, 0, 0, 0)

    def model(self) -> Model:
        """A model with the weights as they are now, which later fits do not change."""
        return self._trainer.model() if self._trainer else self._build(None)

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, x: str, /, *, cancel: Cancel | None = None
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
        self, x: Iterable[Text], /, *, cancel: Cancel | None = None
    ) -> list[Prediction]: ...
    def predict(self, x: Any, /, *, cancel: Cancel | None = None) -> Any:
        """As `Model.predict`: an array for an array, and with an Encoder predictions for texts."""
        return self._current().predict(x, cancel=cancel)

    def evaluate(
        self,
        x: Data,
        y: Iterable[Any] | None = None,
        *,
        progress: OnProgress | None = None,
        cancel: Cancel | None = None,
    ) -> Evaluation:
        loss = self._options.get("loss")
        return self._current().evaluate(x, y, loss=loss, progress=progress, cancel=cancel)

    def save(
        self,
        path: StrPath,
        *,
        format: Format = "thaw",
        replace: bool = False,
        cancel: Cancel | None = None,
    ) -> None:
        """Writes a model for `Model.load`, whole or not at all."""
        holder = self._trainer or self._current()
        holder.save(path, format=format, replace=replace, cancel=cancel)

    def close(self) -> None:
        for part in (self._trainer, self._latest):
            if part:
                part.close()
        super().close()
