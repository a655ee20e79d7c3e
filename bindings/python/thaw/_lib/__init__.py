"""The extension module. In a wheel, the command and the libraries of both lie beside it."""

import os
import platform
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING


def _explain(cause: ImportError) -> str:
    file = Path(__file__).with_name("_native.abi3.so")
    libc = " ".join(platform.libc_ver()).strip() or "an unknown C library"
    system = f"{platform.system()} {platform.machine()} with {libc}"
    problem = f"loading {file} failed: {cause}" if file.exists() else f"there is no {file}"
    return (
        f"thaw cannot load its native library on {system}: {problem}. Install a libthaw wheel "
        "that was built for this platform, or build one here with `pip install .` in a checkout."
    )


if TYPE_CHECKING:
    from thaw._lib import _native as native
else:
    try:
        native = import_module("thaw._lib._native")
    except ImportError as error:
        raise ImportError(_explain(error), name="thaw") from error

os.register_at_fork(after_in_child=native.after_fork)

__all__ = ["native"]
