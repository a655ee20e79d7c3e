"""Between NumPy's arrays and the library's tensors."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thaw._texts import encode

if TYPE_CHECKING:
    from thaw._lib._native import Tensor

Array: TypeAlias = NDArray[Any]
Inputs: TypeAlias = ArrayLike | Mapping[str, ArrayLike]
STRINGS = (str, bytes, bytearray)


def _first_element(value: object) -> object:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return value


def _starts_with_string(value: object) -> bool:
    return isinstance(_first_element(value), STRINGS)


def is_rows_of_numbers(value: object) -> bool:
    """Whether it is a list of lists of numbers."""
    is_nested = isinstance(value, list) and bool(value) and isinstance(value[0], list | tuple)
    return is_nested and isinstance(_first_element(value), Real)


def _as_bytes(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_bytes(item) for item in value]
    if isinstance(value, STRINGS):
        return encode(value) if isinstance(value, str) else bytes(value)
    raise TypeError(f"a tensor of strings cannot hold {value!r:.100}")


def as_array(value: object) -> Array:
    """Strings become objects of bytes, since NumPy's own strings lose their trailing NULs."""
    if not _starts_with_string(value):
        array = np.asarray(value)
        if array.dtype.kind not in "OSUT":
            return array
        value = np.asarray(value, object).tolist()  # NumPy would turn numbers among them to text.
        if array.size == 0:
            return array.astype(object)
        if not _starts_with_string(value):
            return _as_numbers(value)
    strings = np.array(_as_bytes(value), dtype=object)
    if any(isinstance(item, list) for item in strings.flat):
        raise ValueError("the lists of a tensor of strings must be of one length")
    return strings


def _as_numbers(lists: object) -> Array:
    array = np.asarray(lists)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"a tensor holds either numbers or strings, not {lists!r:.100}")
    return array


def to_tensor(name: str, value: object) -> Tensor:
    array = as_array(value)
    if array.dtype.kind == "O":
        return name, "string", array.shape, array.ravel().tolist()
    plain = array.astype(array.dtype.newbyteorder("="), order="C", copy=False)
    return name, plain.dtype.name, plain.shape, plain.reshape(-1).view(np.uint8)


def to_tensors(values: Mapping[str, object]) -> list[Tensor]:
    return [to_tensor(name, value) for name, value in values.items()]


def _to_array(dtype: str, elements: Any) -> Array:
    if dtype == "string":
        return np.array(elements, dtype=object)
    if dtype == "bfloat16":  # NumPy has none. It is the upper half of a float32.
        return (np.frombuffer(elements, np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(elements, dtype)


def to_arrays(tensors: list[Tensor]) -> dict[str, Array]:
    return {name: _to_array(dtype, data).reshape(shape) for name, dtype, shape, data in tensors}
