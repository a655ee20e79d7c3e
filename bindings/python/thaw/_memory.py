"""The native memory of all open models."""

from __future__ import annotations

import weakref
from contextlib import suppress
from typing import TYPE_CHECKING

from thaw._errors import StateError

if TYPE_CHECKING:
    from thaw._model import Model

# Not a WeakSet, which cannot be copied while another thread adds to it.
_models: set[weakref.ref[Model]] = set()


def count_in(model: Model) -> None:
    _models.add(weakref.ref(model, _models.discard))


def native_memory() -> int:
    """The bytes that all open models and trainers hold, by thaw's own count."""
    by_account: dict[object, int] = {}
    for reference in _models.copy():
        if model := reference():
            with suppress(StateError):
                by_account[model._settings.account] = model.memory().total
    return sum(by_account.values())
