"""export_onnx.py MODEL_FOLDER OUT_FOLDER: exports a tagger to ONNX, fused for ONNX Runtime.

Writes it twice: whole.onnx, and mapped.onnx with its weights in a file of their own.
"""

import sys
from pathlib import Path

import onnx

from convert.to_onnx import export, fuse, save_mapped


def main(source: str, out: str) -> None:
    traced = Path(out, "traced.onnx")
    fused = fuse(traced, export(Path(source), "tag", traced)).model
    onnx.save(fused, Path(out, "whole.onnx"))
    save_mapped(fused, Path(out, "mapped.onnx"))
    traced.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
