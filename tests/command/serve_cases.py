"""serve_cases.py FOLDER...: checks conformance cases of the kind `run` through `:predict`.

Each model is served as it is and as a `.thaw` file, and asked in column form and, where the
tensors allow it, in row form. THAW names the command.
"""

import json
import sys
import tempfile
from pathlib import Path

from serving import Server
from support import differences, thaw


def as_rows(columns):
    """None unless the tensors share a first axis."""
    lengths = {len(column) if isinstance(column, list) else 0 for column in columns.values()}
    if len(lengths) != 1 or lengths == {0}:
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def exchanges(case, output_names):
    """Yields each request with the answer that it must get."""

    def named(outputs):
        return outputs if len(output_names) > 1 else outputs[output_names[0]]

    yield {"inputs": case["inputs"]}, {"outputs": named(case["expect"])}
    instances, predictions = as_rows(case["inputs"]), as_rows(case["expect"])
    if instances and predictions:
        yield {"instances": instances}, {"predictions": [named(row) for row in predictions]}


def faults(case, model):
    args = case.get("args", [])
    options = dict(zip(args[::2], args[1::2], strict=True))
    signature = options.pop("--signature", "serving_default")
    words = [word for option in options.items() for word in option]
    with Server(model, "--name", "model", *words) as server:
        metadata = server.get("/v1/models/model/metadata").json["metadata"]
        outputs = metadata["signature_def"]["signature_def"][signature]["outputs"]
        for request, want in exchanges(case, list(outputs)):
            reply = server.post(
                "/v1/models/model:predict", {"signature_name": signature, **request}
            )
            if reply.status != 200:
                yield f"status {reply.status}: {reply.body.decode()}"
            else:
                yield from differences(
                    reply.json, want, case.get("atol", 1e-5), case.get("rtol", 1e-4)
                )


def passes(path, case):
    model = path.parent / case["model"]
    with tempfile.TemporaryDirectory() as scratch:
        converted = Path(scratch, "model.thaw")
        thaw("convert", model, *case.get("args", []), "-o", converted)
        found = [
            f"{one.name}: {fault}" for one in (model, converted) for fault in faults(case, one)
        ]
    print("\n  ".join([f"{'FAIL' if found else 'ok'} {path.name}", *found]))
    return not found


def main(folders):
    paths = sorted(path for folder in folders for path in Path(folder).rglob("*.case.json"))
    cases = {path: json.loads(path.read_text("utf-8")) for path in paths}
    results = [passes(path, case) for path, case in cases.items() if case["kind"] == "run"]
    print(f"{sum(results)} of {len(results)} cases passed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
