"""Labelled data."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sized
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from thaw._arrays import Inputs, as_array, is_rows_of_numbers, to_tensor, to_tensors
from thaw._errors import CancelledError, DataError
from thaw._hooks import Hooks
from thaw._lib import native
from thaw._options import Cancel, OnNotice, StrPath, iconv_name
from thaw._resource import Resource
from thaw._texts import encode_pair, split_pair

FORMS = "(text, label), (text, pair, label), (words, tags) or (inputs, target)"
KEYS = (("text", "text_pair", "label"), ("text", "label"), ("tokens", "tags"))


def _label(label: object) -> str:
    if isinstance(label, bool | np.bool_):
        return str(int(label))
    if isinstance(label, Real) and not math.isfinite(label):
        raise ValueError(f"the label is {label}")  # As an empty cell of a table is.
    if isinstance(label, str | Real):
        return str(label)
    raise TypeError(f"a label must be a str or a number, not {label!r:.100}")


def _is_several(value: object) -> bool:
    return isinstance(value, list | tuple) or np.ndim(value) > 0  # type: ignore[arg-type]


def _holds_text(value: object) -> bool:
    if isinstance(value, list | tuple | np.ndarray) and _is_several(value):
        return len(value) > 0 and isinstance(value[0], str)
    return isinstance(value, str)


def _is_numeric(x: object) -> bool:
    """Whether `x` is whole tensors, as opposed to something to take row by row."""
    if isinstance(x, Mapping):
        return True
    return hasattr(x, "__array__") and np.asarray(x).dtype.kind not in "OUT"


def _cells(row: Any) -> tuple[Any, ...]:
    if isinstance(row, Mapping):
        for keys in KEYS:
            if all(key in row for key in keys):
                return tuple(row[key] for key in keys)
        raise ValueError(f"a mapping needs the keys {' or '.join(map(str, KEYS))}, not {[*row]}")
    cells = () if isinstance(row, str | bytes) or not isinstance(row, Iterable) else tuple(row)
    if len(cells) not in (2, 3):
        raise TypeError(f"an example is {FORMS}, not {row!r:.100}")
    return cells


def _rows(x: Any) -> Iterable[Any]:
    """A table would iterate over its header. That may also say which columns to take."""
    if not hasattr(x, "__array__"):
        return x  # type: ignore[no-any-return]
    header = set(getattr(x, "columns", ()))
    keys = next((keys for keys in KEYS if header.issuperset(keys)), None)
    rows: list[Any] = np.asarray(x if keys is None else x[list(keys)]).tolist()
    return rows


def _by_name(inputs: Any) -> Mapping[str, Any]:
    return inputs if isinstance(inputs, Mapping) else {"x": inputs}


class Examples(Resource, Sized):
    """Labelled data, copied into native memory. It never changes, so threads may share it."""

    def __init__(
        self,
        x: Iterable[Any] | Inputs,
        y: Iterable[Any] | None = None,
        *,
        cancel: Cancel | None = None,
    ) -> None:
        """Takes inputs `x` with their labels or targets `y`, or any iterable of examples.

        An example is (text, label), (text, pair, label), (words, tags) or (inputs, target); or a
        mapping with "text", "label" and perhaps "text_pair", or with "tokens" and "tags".
        """
        self._handle = native.examples_create()
        if y is not None and (_is_numeric(x) or is_rows_of_numbers(x)):
            self._add_tensors(_by_name(x), y if hasattr(y, "__array__") else list(y))
            return
        if isinstance(x, str | bytes | Mapping) or _is_numeric(x) or not isinstance(x, Iterable):
            raise TypeError(
                f"give inputs and their targets, or an iterable of {FORMS}; not {x!r:.100}"
            )
        if isinstance(y, str | bytes):
            raise TypeError(f"y must hold a label for each input, and not be {y!r:.100}")
        rows = _rows(x)
        for number, row in enumerate(rows if y is None else zip(rows, y, strict=True), 1):
            if cancel is not None and cancel.is_set():
                raise CancelledError(f"the call was cancelled at example {number}")
            try:
                self._add(*_cells(row))
            except DataError:
                raise  # The library names the example itself.
            except (TypeError, ValueError) as error:
                raise DataError(f"example {number}: {error}") from error

    @classmethod
    def read(
        cls,
        path: StrPath,
        *,
        text_column: str | None = None,
        pair_column: str | None = None,
        label_column: str | None = None,
        encoding: str | None = None,
        limit: int | None = None,
        for_evaluation: bool = False,
        notice: OnNotice | None = None,
        cancel: Cancel | None = None,
    ) -> Examples:
        """Reads CSV, TSV, JSON lines, CoNLL, TFRecords or `.npz`, gzipped or not.

        `encoding` is a name such as "cp1252" or "latin-1"; by default UTF-8.
        Of a `.npz` with several parts, `for_evaluation` takes `x_test` and not `x_train`.
        """
        options = {
            "text_column": text_column,
            "pair_column": pair_column,
            "label_column": label_column,
            "encoding": iconv_name(encoding),
            "limit": limit,
            "for_evaluation": for_evaluation,
        }
        examples = cls(())
        examples._handle = native.examples_read(path, options, Hooks(notice, cancel))
        return examples

    def __len__(self) -> int:
        return native.examples_count(self._handle)

    def _add(self, *cells: Any) -> None:
        given, label = cells[0] if len(cells) == 2 else cells[:2], cells[-1]
        if not _holds_text(given) and (len(cells) == 3 or given is None):
            raise TypeError(f"a text must be a str, not {cells[0]!r:.100}")
        if not _holds_text(given):
            inputs = {name: as_array(one)[None] for name, one in _by_name(given).items()}
            self._add_tensors(inputs, as_array(label)[None])
        elif _is_several(label) and not isinstance(given, str):
            words = [encode_pair(*split_pair(word)) for word in given]
            native.examples_add_words(self._handle, words, [_label(tag) for tag in label])
        else:
            native.examples_add_text(self._handle, encode_pair(*split_pair(given)), _label(label))

    def _add_tensors(self, inputs: Mapping[str, Any], targets: object) -> None:
        native.examples_add_tensors(self._handle, to_tensors(inputs), [to_tensor("y", targets)])


Data: TypeAlias = Examples | StrPath | Iterable[Any] | Inputs


def as_examples(
    x: Data,
    y: Iterable[Any] | None,
    notice: OnNotice | None,
    cancel: Cancel | None,
    for_evaluation: bool = False,
) -> Examples:
    if y is None and isinstance(x, Examples):
        return x
    if y is None and isinstance(x, str | os.PathLike):
        return Examples.read(x, for_evaluation=for_evaluation, notice=notice, cancel=cancel)
    return Examples(x, y, cancel=cancel)  # type: ignore[arg-type]


def as_held_out(data: Any, notice: OnNotice | None, cancel: Cancel | None) -> Examples:
    """Also takes the tuple (x, y), as Keras's `validation_data` is."""
    if isinstance(data, tuple) and len(data) == 2:
        return Examples(*data, cancel=cancel)
    return as_examples(data, None, notice, cancel, for_evaluation=True)
