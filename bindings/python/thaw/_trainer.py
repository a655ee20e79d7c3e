"""Training."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from thaw._errors import CancelledError
from thaw._examples import Data, Examples, as_examples, as_held_out
from thaw._hooks import Hooks
from thaw._lib import native
from thaw._model import Model
from thaw._options import Cancel, CompileOptions, FitOptions, Format, StrPath
from thaw._reports import Memory, Step
from thaw._resource import Resource

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Watcher:
    """Hears each step of one fit."""

    def __init__(self, callback: Callable[[Step], object] | None) -> None:
        self.callback = callback
        self.history: list[Step] = []
        self.stopped = False

    def __call__(self, step: Step) -> bool:
        reply = None if self.callback is None else self.callback(step)
        self.stopped = reply is False or reply is np.False_
        if step.ends_epoch or self.stopped:
            self.history.append(step)
        return self.stopped


class Trainer(Resource):
    """A changing copy of a model's weights, with its optimizer's state. Threads take turns."""

    def __init__(self, model: Model, options: CompileOptions) -> None:
        """Use `Model.compile`."""
        self._settings = model._settings
        given: dict[str, object] = dict(options)
        if given.get("threads") is None:
            given["threads"] = self._settings.threads
        self._handle = native.model_compile(model._handle, given, self._settings.hooks())
        self._source = self.model()  # No copy yet. It keeps the trainer's memory counted.

    def close(self) -> None:
        super().close()
        self._source.close()

    def fit(
        self, x: Data, y: Iterable[Any] | None = None, **options: Unpack[FitOptions]
    ) -> list[Step]:
        """Trains on a file of examples, or on whatever `thaw.Examples` takes.

        It returns the last step of each epoch. A later fit goes on from this one, even if an
        exception ended it. `thaw.FitOptions` lists the options.
        """
        watcher = _Watcher(options.get("callback"))
        hooks = Hooks(self._settings.notice, options.get("cancel"), step=watcher)
        examples, rest = self._gather(x, y, options)
        try:
            native.trainer_fit(self._handle, examples._handle, rest, hooks)
        except CancelledError:
            if not watcher.stopped:
                raise
        return watcher.history

    def check_result(
        self, path: StrPath, x: Data, y: Iterable[Any] | None = None, **options: Unpack[FitOptions]
    ) -> None:
        """For a program that was killed, and finds its result at `path` but no checkpoint.

        It returns if that was saved at the end of this very fit, which must have had a
        `checkpoint`, and otherwise raises DataError with what differs. It does not train.
        """
        hooks = self._settings.hooks(options.get("cancel"))
        examples, rest = self._gather(x, y, options)
        native.trainer_check_result(self._handle, examples._handle, rest, path, hooks)

    def _gather(
        self, x: Data, y: Iterable[Any] | None, options: FitOptions
    ) -> tuple[Examples, dict[str, Any]]:
        """A fit's examples, and its options as the extension takes them."""
        rest: dict[str, Any] = dict(options)
        rest.pop("callback", None)
        notice, cancel = self._settings.notice, rest.pop("cancel", None)
        examples = as_examples(x, y, notice, cancel)
        if rest.get("eval") is not None:
            rest["eval"] = as_held_out(rest["eval"], notice, cancel)._handle
        return examples, rest

    def memory(self) -> Memory:
        """The one count that it shares with its model and with the models that it gives."""
        return self._source.memory()

    def model(self) -> Model:
        """A copy with the weights as they are now. A fit's callback may ask for it."""
        return Model._of(native.trainer_model(self._handle, self._settings.hooks()), self._settings)

    def save(
        self,
        path: StrPath,
        *,
        format: Format = "thaw",
        replace: bool = False,
        cancel: Cancel | None = None,
    ) -> None:
        """As `model().save(...)`, but with no copy of the weights in memory."""
        options = {"format": format, "replace": replace}
        native.trainer_save(self._handle, path, options, self._settings.hooks(cancel))
