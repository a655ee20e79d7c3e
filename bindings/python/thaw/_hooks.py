"""The Python end of the library's callbacks, which native/call.c calls by name."""

from __future__ import annotations

import sys
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from thaw._errors import CancelledError, Notice
from thaw._flags import explain_flags
from thaw._options import Cancel, OnNotice, OnProgress
from thaw._reports import Step, TraceEvent, parse_evaluation


def warn(message: str) -> None:
    """Attributes the notice to the line that called thaw."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, Notice, stacklevel=level)


@dataclass(slots=True)
class Hooks:
    """For one call. A method that returns True stops the work."""

    notice: OnNotice | None = None
    cancel: Cancel | None = None
    progress: OnProgress | None = None
    trace: Callable[[TraceEvent], object] | None = None
    step: Callable[[Step], bool] | None = None

    def __post_init__(self) -> None:
        if self.on_poll():
            raise CancelledError("the call was cancelled before it began")

    @property
    def polls(self) -> bool:
        """Whether anything could stop the call. Only the main thread hears of signals."""
        return self.cancel is not None or threading.get_ident() == threading.main_thread().ident

    def on_poll(self) -> bool:
        return self.cancel is not None and bool(self.cancel.is_set())

    def on_notice(self, message: str) -> None:
        (warn if self.notice is None else self.notice)(explain_flags(message))

    def on_progress(self, what: str, done: int, total: int) -> bool:
        if self.progress is not None:
            self.progress(what, done, total)
        return self.on_poll()

    def on_trace(self, fields: tuple[Any, ...]) -> None:
        name, op, dtype, shape, *rest = fields
        if self.trace is not None:
            self.trace(TraceEvent(name, op, dtype, tuple(shape), *rest))

    def on_step(self, fields: tuple[Any, ...], evaluation: str | None) -> bool:
        values: tuple[Any, ...] = (*fields, parse_evaluation(evaluation) if evaluation else None)
        return (self.step is not None and self.step(Step(*values))) or self.on_poll()
