"""Between Python's strings and the library's UTF-8."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypeAlias

Text: TypeAlias = str | tuple[str, str]
SURROGATE = re.compile("[\ud800-\udfff]")


def encode(text: str) -> bytes:
    """A surrogate becomes U+FFFD, which is one code point too, so that offsets hold."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return SURROGATE.sub("\ufffd", text).encode()


def split_pair(item: object, pair: str | None = None) -> tuple[str, str | None]:
    if isinstance(item, str) and isinstance(pair, str | None):
        return item, pair
    if isinstance(item, Sequence) and len(item) == 2 and pair is None:
        if isinstance(item[0], str) and isinstance(item[1], str):
            return item[0], item[1]
    with_pair = "" if pair is None else f" with the pair {pair!r:.100}"
    raise TypeError(f"a text must be a str or a pair of them, not {item!r:.100}{with_pair}")


def encode_pair(text: str, pair: str | None = None) -> tuple[bytes, bytes | None]:
    return encode(text), None if pair is None else encode(pair)


class Offsets:
    """Turns offsets in a text's UTF-8 into code points, each from the one before."""

    def __init__(self, encoded: bytes) -> None:
        self._encoded = encoded
        self._byte = self._point = 0

    def __call__(self, byte: int) -> int:
        if byte >= self._byte:
            self._point += len(self._encoded[self._byte : byte].decode())
        else:
            self._point -= len(self._encoded[byte : self._byte].decode())
        self._byte = byte
        return self._point
