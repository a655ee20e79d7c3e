"""ONNX_FOLDER OUT TASK ROWS: writes {fp32,fp16,int8}.xml, named for their weights.

It reads the unfused ONNX file, since OpenVINO finds its own fusions. NNCF calibrates int8 on ROWS,
a JSON list of rows of token ids.
"""

import json
import sys
from pathlib import Path

import nncf
import numpy as np
import openvino


def quantize(model: openvino.Model, rows: list[list[int]]) -> openvino.Model:
    def feed(row: list[int]) -> dict[str, object]:
        ids = np.array([row], np.int64)
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}

    return nncf.quantize(
        model,
        nncf.Dataset(rows, feed),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(rows),
    )


def main(source: str, out: str, _task: str, rows: str) -> None:
    model = openvino.convert_model(Path(source, "plain-fp32.onnx"))
    openvino.save_model(model, Path(out, "fp32.xml"), compress_to_fp16=False)
    openvino.save_model(model, Path(out, "fp16.xml"), compress_to_fp16=True)
    quantized = quantize(model, json.loads(rows))
    openvino.save_model(quantized, Path(out, "int8.xml"), compress_to_fp16=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
