"""What the classes that hold native memory share."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from typing_extensions import Self

    from thaw._lib._native import Handle


class Resource:
    """Is freed when nothing refers to it any more, or earlier by `close` or a `with` block."""

    _handle: Handle

    def close(self) -> None:
        """Refuses new calls, waits for those of other threads, and frees the native memory.

        From a callback of one of its own calls, it raises StateError.
        """
        self._handle.close()

    @property
    def closed(self) -> bool:
        return self._handle.is_closed()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"a thaw.{type(self).__name__} cannot be pickled or copied: open it in each process, "
            "or before a fork"
        )
