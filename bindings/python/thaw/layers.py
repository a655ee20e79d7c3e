"""The layers of a `thaw.Sequential`, with Keras's names, arguments and defaults."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, TypeAlias

from thaw._errors import ArgumentError
from thaw._model import Model

__all__ = [
    "Activation",
    "AveragePooling1D",
    "AveragePooling2D",
    "BatchNormalization",
    "Conv1D",
    "Conv2D",
    "Dense",
    "Dropout",
    "Embedding",
    "Encoder",
    "Flatten",
    "GlobalAveragePooling1D",
    "GlobalAveragePooling2D",
    "GlobalMaxPooling1D",
    "GlobalMaxPooling2D",
    "Layer",
    "LayerNormalization",
    "MaxPooling1D",
    "MaxPooling2D",
    "Rescaling",
]

_Sizes: TypeAlias = int | Iterable[int]
_Padding: TypeAlias = Literal["valid", "same"]


def _sizes(option: str, value: _Sizes | None) -> tuple[int, ...] | None:
    if value is None:
        return None
    sizes = tuple(value) if isinstance(value, Iterable) else (value,)
    if len(sizes) not in (1, 2) or min(sizes) < 1:
        raise ArgumentError(f"{option} takes one or two sizes above 0, not {value!r}")
    return sizes


def _is_same(padding: _Padding) -> bool:
    if padding not in ("valid", "same"):
        raise ArgumentError(f"padding takes 'valid' or 'same', not {padding!r}")
    return padding == "same"


class Layer:
    """Describes a layer, and holds no weights."""

    def __init__(self, *, name: str | None = None) -> None:
        kind = next(cls for cls in type(self).__mro__ if cls.__module__ == __name__)
        self._fields: dict[str, object] = {"kind": kind.__name__, "name": name}  # Of thaw_layer.


class Encoder(Layer):
    """A BERT-class model without its heads, as the first layer.

    It gives one vector for a text, or with `per_token` one for each token.
    """

    def __init__(self, model: Model, *, per_token: bool = False) -> None:
        super().__init__()
        self._model = model
        self._fields.update(encoder=model._handle, per_token=per_token)


class Dense(Layer):
    def __init__(
        self,
        units: int,
        activation: str | None = None,
        *,
        use_bias: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name)
        self._fields.update(units=units, activation=activation, no_bias=not use_bias)


class Flatten(Layer):
    pass


class Dropout(Layer):
    def __init__(self, rate: float, *, name: str | None = None) -> None:
        super().__init__(name=name)
        self._fields.update(rate=rate)


class Activation(Layer):
    def __init__(self, activation: str, *, name: str | None = None) -> None:
        super().__init__(name=name)
        self._fields.update(activation=activation)


class Embedding(Layer):
    def __init__(self, input_dim: int, output_dim: int, *, name: str | None = None) -> None:
        super().__init__(name=name)
        self._fields.update(vocabulary=input_dim, units=output_dim)


class _Convolution(Layer):
    def __init__(
        self,
        filters: int,
        kernel_size: _Sizes,
        strides: _Sizes | None = None,
        padding: _Padding = "valid",
        *,
        activation: str | None = None,
        use_bias: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name)
        self._fields.update(
            units=filters,
            window=_sizes("kernel_size", kernel_size),
            strides=_sizes("strides", strides),
            same_padding=_is_same(padding),
            activation=activation,
            no_bias=not use_bias,
        )


class Conv1D(_Convolution):
    pass


class Conv2D(_Convolution):
    pass


class _Pooling(Layer):
    def __init__(
        self,
        pool_size: _Sizes = 2,
        strides: _Sizes | None = None,
        padding: _Padding = "valid",
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name)
        self._fields.update(
            window=_sizes("pool_size", pool_size),
            strides=_sizes("strides", strides),
            same_padding=_is_same(padding),
        )


class MaxPooling1D(_Pooling):
    pass


class MaxPooling2D(_Pooling):
    pass


class AveragePooling1D(_Pooling):
    pass


class AveragePooling2D(_Pooling):
    pass


class GlobalMaxPooling1D(Layer):
    pass


class GlobalMaxPooling2D(Layer):
    pass


class GlobalAveragePooling1D(Layer):
    pass


class GlobalAveragePooling2D(Layer):
    pass


class BatchNormalization(Layer):
    def __init__(
        self, *, momentum: float = 0.99, epsilon: float = 0.001, name: str | None = None
    ) -> None:
        super().__init__(name=name)
        self._fields.update(momentum=momentum, epsilon=epsilon)


class LayerNormalization(Layer):
    def __init__(self, *, epsilon: float = 0.001, name: str | None = None) -> None:
        super().__init__(name=name)
        self._fields.update(epsilon=epsilon)


class Rescaling(Layer):
    def __init__(self, scale: float, offset: float = 0.0, *, name: str | None = None) -> None:
        super().__init__(name=name)
        self._fields.update(scale=scale, offset=offset)
