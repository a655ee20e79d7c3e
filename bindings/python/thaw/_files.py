"""From one model's files to another's."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from thaw._hooks import Hooks
from thaw._lib import native
from thaw._model import Model
from thaw._options import Cancel, Format, LoadOptions, StrPath
from thaw._sources import BinaryFile

if TYPE_CHECKING:
    from typing_extensions import Unpack


def convert(
    source: StrPath | BinaryFile,
    out: StrPath,
    *,
    format: Format = "thaw",
    replace: bool = False,
    **options: Unpack[LoadOptions],
) -> None:
    """Loads a model with these options, and saves it with them."""
    with Model.load(source, **options) as model:
        model.save(out, format=format, replace=replace, cancel=options.get("cancel"))


def strip(
    source: StrPath,
    out: StrPath | None = None,
    *,
    keep: str | Iterable[str] = (),
    drop: str | Iterable[str] = (),
    dry_run: bool = False,
    replace: bool = False,
    repository: StrPath | None = None,
    cancel: Cancel | None = None,
) -> dict[str, Any]:
    """Writes a checkpoint, a SavedModel or a `.thaw` file again without its optimizer's state.

    `drop` and `keep` are globs on tensors' names. It returns the fields of `thaw strip --json`.
    """
    options = {
        "keep": keep,
        "drop": drop,
        "dry_run": dry_run,
        "replace": replace,
        "repository": repository,
    }
    report: dict[str, Any] = json.loads(native.strip(source, out, options, Hooks(cancel=cancel)))
    return report
