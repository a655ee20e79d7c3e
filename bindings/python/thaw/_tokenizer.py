"""WordPiece on its own."""

from __future__ import annotations

from dataclasses import dataclass

from thaw._hooks import Hooks
from thaw._lib import native
from thaw._options import Cancel, Casing, OnNotice, OnProgress, StrPath, iconv_name
from thaw._resource import Resource
from thaw._sources import BinaryFile, as_name
from thaw._texts import Offsets, encode_pair, split_pair


@dataclass(frozen=True)
class Tokens:
    """Lists with an item for each token, [CLS] and [SEP] included.

    A segment is 0 in the text and 1 in its pair. Offsets count that segment's code points.
    """

    tokens: list[str]
    ids: list[int]
    segments: list[int]
    offsets: list[tuple[int, int]]


class Tokenizer(Resource):
    """Any number of threads may use one."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("a tokenizer comes from thaw.Tokenizer.load()")

    @classmethod
    def load(
        cls,
        source: StrPath | BinaryFile,
        *,
        vocab: StrPath | None = None,
        vocab_encoding: str | None = None,
        casing: Casing | None = None,
        base: StrPath | None = None,
        repository: StrPath | None = None,
        notice: OnNotice | None = None,
        progress: OnProgress | None = None,
        cancel: Cancel | None = None,
    ) -> Tokenizer:
        """Opens a vocabulary file, or a model's tokenizer without fetching its weights."""
        options = {
            "vocab": vocab,
            "vocab_encoding": iconv_name(vocab_encoding),
            "casing": casing,
            "base": base,
            "repository": repository,
        }
        hooks = Hooks(notice, cancel, progress)
        tokenizer = cls.__new__(cls)
        with as_name(source, hooks) as name:
            tokenizer._handle = native.tokenizer_open(name, options, hooks)
        return tokenizer

    def tokenize(self, text: str, pair: str | None = None) -> Tokens:
        """Splits the whole text, however long."""
        encoded = encode_pair(*split_pair(text, pair))
        found = native.tokenize(self._handle, encoded)
        points = [Offsets(part or b"") for part in encoded]
        return Tokens(
            [token[0] for token in found],
            [token[1] for token in found],
            [token[2] for token in found],
            [(points[segment](start), points[segment](end)) for *_, segment, start, end in found],
        )
