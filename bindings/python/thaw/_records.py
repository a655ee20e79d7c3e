"""TFRecord files of tf.train.Example."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal

from numpy.typing import ArrayLike

from thaw._arrays import Array, to_arrays, to_tensors
from thaw._lib import native
from thaw._options import StrPath
from thaw._resource import Resource


class RecordReader(Resource, Iterator[dict[str, Array]]):
    """Yields each example's features, as vectors of int64, float32 or bytes objects.

    It reads in constant memory, verifies checksums, and tells compression from the content.
    """

    def __init__(self, path: StrPath) -> None:
        self._handle = native.reader_open(path)

    def __next__(self) -> dict[str, Array]:
        features = native.reader_next(self._handle)
        if features is None:
            raise StopIteration
        return to_arrays(features)


class RecordWriter(Resource):
    """The file appears, whole, at `close` or at the end of a `with` block.

    A writer that is dropped, or whose block ends in an exception, leaves nothing behind.
    Compression is by default gzip for a name that ends in .gz, and zlib for .zlib or .zz.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        compression: Literal["none", "gzip", "zlib"] | None = None,
        replace: bool = False,
    ) -> None:
        self._handle = native.writer_open(path, {"compression": compression, "replace": replace})

    def write(self, features: Mapping[str, ArrayLike]) -> None:
        """Appends an example, flattened: ints and bools as int64, other numbers as float32."""
        native.writer_add(self._handle, to_tensors(features))

    def close(self) -> None:
        """Finishes the file."""
        try:
            if not self.closed:
                native.writer_finish(self._handle)
        finally:
            self._handle.close()

    def __exit__(self, *exception: object) -> None:
        if exception[0] is None:
            self.close()
        else:
            self._handle.close()
