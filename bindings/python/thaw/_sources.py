"""From what `Model.load` is given to a name that the library can open."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from thaw._errors import CancelledError
from thaw._hooks import Hooks
from thaw._lib import native
from thaw._options import StrPath

PIECE_BYTES = 1 << 20


class BinaryFile(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


@contextmanager
def as_name(source: StrPath | BinaryFile, hooks: Hooks) -> Iterator[str]:
    """A file object is copied, and an archive in it unpacked, until the block ends.

    The library keeps open what it still needs then.
    """
    if isinstance(source, str | os.PathLike):
        yield os.fspath(source)
        return
    if not hasattr(source, "read") or not isinstance(source.read(0), bytes):
        raise TypeError(f"a model is a name, a path or a binary file, not {type(source).__name__}")
    with tempfile.TemporaryDirectory(prefix="thaw-", ignore_cleanup_errors=True) as folder:
        path = os.path.join(folder, "stream")
        with open(path, "wb") as copy:
            while piece := source.read(PIECE_BYTES):
                if hooks.on_poll():
                    raise CancelledError("the call was cancelled while it copied the model")
                copy.write(piece)
        yield native.archive_unpack(path, os.path.join(folder, "unpacked"), hooks)
