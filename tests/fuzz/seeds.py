"""The targets, and the inputs that each starts from. All are made from tests/fixtures."""

import gzip
import hashlib
import io
import json
import re
import struct
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphs import Graph, as_text, node_name, parts

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"

Files = dict[str, bytes]  # The first is what the target opens.
Seeds = Iterator[Files]


def pack(files: Files) -> bytes:
    """The form that pack.h describes."""
    return b"".join(b"\n@@@ " + name.encode() + b"\n" + content for name, content in files.items())


def compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def fixture(path: str, under: str = "model", without: str = "$^") -> Files:
    """A file or a folder. JSON loses its spaces, so that fewer changes fall on them."""
    source = FIXTURES / path
    if source.is_file():
        return {under + source.suffix: source.read_bytes()}
    return {
        f"{under}/{file.relative_to(source)}": (
            compact(json.loads(file.read_bytes())) if file.suffix == ".json" else file.read_bytes()
        )
        for file in sorted(source.rglob("*"))
        if file.is_file() and not re.search(without, file.name)
    }


def inputs_of(name: str) -> Files:
    expected = FIXTURES / f"{name}.expected.json"
    if not expected.exists():
        return {}
    return {"inputs.json": compact(json.loads(expected.read_bytes())["runs"][0]["inputs"])}


def zipped(files: Files, compression: int = zipfile.ZIP_STORED) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(zipfile.ZipInfo(name), content, compression)
    return archive.getvalue()


def written_by(thaw: Path, given: Files, *words: str, out: str = "out") -> bytes:
    """Runs the command among the files, and returns the file that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in given.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        subprocess.run([thaw, *words], cwd=folder, capture_output=True)
        return Path(folder, out).read_bytes()


VOCABULARY = fixture("vocab.txt", "vocab")
SENTENCES = {"examples": b"text,label\nAnna lives,yes\nin Paris,no\n"}
WORDS = {"examples": b"Anna B-PER\nlives O\n\nParis B-LOC\n"}


def npy(descr: str, shape: str, data: bytes, fortran: bool = False) -> bytes:
    header = f"{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}".ljust(117)
    return b"\x93NUMPY\1\0" + struct.pack("<H", 118) + header.encode() + b"\n" + data


ARRAYS = {
    "x_train.npy": npy("<f4", "(2, 3)", struct.pack("<6f", *range(6))),
    "y_train.npy": npy("<i8", "(2,)", struct.pack("<2q", 0, 1)),
    "x_test.npy": npy(">f8", "(2, 3)", struct.pack(">6d", *range(6)), fortran=True),
    "y_test.npy": npy("|b1", "(2,)", b"\0\1"),
    "text.npy": npy("<U2", "(2,)", "aé東\0".encode("utf-32-le")),
    "label.npy": npy("|S2", "(2,)", b"noa\0"),
}
VECTORS = {"examples": zipped({name: ARRAYS[name] for name in ("x_train.npy", "y_train.npy")})}


# ---- Models ----


def cuts(graph: Graph, outputs: list[str], inputs: dict[str, object]) -> Seeds:
    for output in outputs:
        graph_def, names = graph.cut(output)
        fed = {name: value for name, value in inputs.items() if node_name(name) in names}
        yield {"model.pb": graph_def, "inputs.json": compact(fed)}


def small_graphs() -> Seeds:
    """A graph for each output of the fixtures that try many ops."""
    for name in ("ops", "array_ops", "layers", "images", "flow", "functions", "functions_lowered"):
        run = json.loads((FIXTURES / f"frozen/{name}.expected.json").read_bytes())["runs"][0]
        graph = Graph((FIXTURES / f"frozen/{name}.pb").read_bytes())
        yield from cuts(graph, run["outputs"], run["inputs"])

    run = json.loads((FIXTURES / "saved/strings.expected.json").read_bytes())["runs"][0]
    (meta,) = parts((FIXTURES / "saved/strings/saved_model.pb").read_bytes(), 2)
    fed, fetched = (
        {
            parts(port, 1)[0].decode(): parts(port, 2, 1)[0].decode()
            for port in parts(meta, 5, 2, side)
        }
        for side in (1, 2)
    )
    inputs = {fed[name]: value for name, value in run["inputs"].items()}
    yield from cuts(Graph(parts(meta, 2)[0]), list(fetched.values()), inputs)


def distinct_graphs() -> Seeds:
    """Those that bring an op which no earlier one has."""
    seen: set[bytes] = set()
    for files in small_graphs():
        if not (ops := set(parts(files["model.pb"], 1, 2))) <= seen:
            seen |= ops
            yield files


def graph_seeds(thaw: Path) -> Seeds:
    yield from small_graphs()
    for files in distinct_graphs():
        yield {"model.pbtxt": as_text(files.pop("model.pb"), "Graph").encode(), **files}
    for name in ("tagger", "exported", "crf"):
        yield fixture(f"frozen/{name}.pb") | VOCABULARY
    yield fixture("frozen/tagger.pb") | VOCABULARY | fixture("frozen/tagger.labels.txt", "labels")
    yield fixture("frozen/tagger.pb") | VOCABULARY | WORDS


def saved_model_seeds(thaw: Path) -> Seeds:
    for name in ("served", "signatures", "tables", "training", "undecided", "vectorized"):
        yield fixture(f"saved/{name}") | inputs_of(f"saved/{name}")
    for name in ("checkpoints/saved_model", "checkpoints/sharded", "slots/tf1", "slots/legacy"):
        yield fixture(name, without="fingerprint")
    for name in ("legacy", "keras2", "keras3"):
        yield fixture(f"slots/{name}", without="fingerprint") | VECTORS
    yield fixture("slots/tf1/model.ckpt.meta")
    yield fixture("bert/mean_pooled") | fixture("bert/base", "base")
    for name in ("undecided", "signatures"):
        files = fixture(f"saved/{name}")
        text = as_text(files.pop("model/saved_model.pb"), "SavedModel")
        yield {"model/saved_model.pbtxt": text.encode(), **files}


def checkpoint_seeds(thaw: Path) -> Seeds:
    for name in ("columns", "keras2", "keras3", "legacy", "sharded", "single", "tiles"):
        yield fixture(f"checkpoints/{name}", without="meta")
    yield fixture("checkpoints/single/model-1")
    yield fixture("saved/tables/variables")
    yield fixture("slots/google") | fixture("bert/base", "base")
    yield fixture("slots/google") | fixture("bert/base", "base") | SENTENCES
    for name in ("tagger", "squad", "garden_answerer", "garden_classifier", "transformers_tagger"):
        yield fixture(f"bert/{name}", without="meta") | fixture("bert/base", "base")


def unzipped(path: Path) -> Files:
    with zipfile.ZipFile(path) as archive:
        return {f"model/{name}": archive.read(name) for name in archive.namelist()}


def alone(layer: dict[str, Any], files: Files) -> Files:
    """A model of one layer, with an input for each tensor that the layer was called on."""
    inputs: list[dict[str, Any]] = []

    def reconnect(part: dict[str, Any]) -> dict[str, Any]:
        if "keras_history" in part:
            name = f"in{len(inputs)}"
            config = {"name": name, "batch_shape": part["shape"], "dtype": part["dtype"]}
            inputs.append({"class_name": "InputLayer", "name": name, "config": config})
            part["keras_history"] = [name, 0, 0]
        return {key: part[key] for key in part if not re.search("izer$|constraint$", key)}

    layer = json.loads(compact(layer), object_hook=reconnect)
    config = {
        "name": "model",
        "layers": [*inputs, layer],
        "input_layers": [[each["name"], 0, 0] for each in inputs],
        "output_layers": [[layer["name"], 0, 0]],
    }
    model = {"module": "keras", "class_name": "Functional", "config": config}
    return files | {"model/config.json": compact(model)}


FLOAT_TENSOR = {"dtype": "float32", "keras_history": []}
MERGES = "Add|Subtract|Average|Multiply|M..imum|Concatenate|Dot|Attention"
OPTIONS: dict[str, dict[str, Any]] = {
    "(Max|Average)Pooling": {"pool_size": [2, 2], "strides": [1, 2], "padding": "same"},
    "UpSampling": {"size": [2, 2], "interpolation": "bilinear"},
    "Resizing": {"height": 2, "width": 5, "interpolation": "nearest"},
    "Rescaling": {"scale": 2, "offset": 1},
    "Permute": {"dims": [2, 1]},
    "Activation": {"activation": "gelu"},
    "GroupNorm": {"groups": 2, "center": False, "scale": False},
    "Softmax|UnitNorm|Concatenate": {"axis": -1},
}


def lone_layers() -> Seeds:
    """Each layer of a fixture, and then every class that thaw names, with the usual options."""
    large, small = (
        unzipped(FIXTURES / f"keras/{name}.keras") for name in ("keras3", "regularized")
    )
    for layer in json.loads(large["model/config.json"])["config"]["layers"]:
        if layer["inbound_nodes"]:
            yield alone(layer, large if b"initializer" in compact(layer) else small)
    for name in filter(re.compile("[A-Z][a-z]|ELU").match, TARGETS["keras"].words()):
        is_window = re.search("(Pooling|Padding|Sampling|Cropping|Conv)$", name)
        shape = {"shape": [None, 4, *[3] * bool(is_window or name == "Resizing"), 2]}
        tensor = {"class_name": "__keras_tensor__", "config": shape | FLOAT_TENSOR}
        call = {"args": [[tensor, tensor] if re.fullmatch(MERGES, name) else tensor], "kwargs": {}}
        config = {"name": "layer"} | next((o for n, o in OPTIONS.items() if re.match(n, name)), {})
        layer = {"class_name": name + "2D" * bool(is_window), "name": "layer", "config": config}
        yield alone({"module": "keras.layers", **layer, "inbound_nodes": [call]}, small)


def keras_seeds(thaw: Path) -> Seeds:
    yield from lone_layers()
    for path in sorted((FIXTURES / "keras").glob("*.h5")):
        yield fixture(f"keras/{path.name}") | inputs_of(f"keras/{path.stem}")
    for path in sorted((FIXTURES / "keras").glob("*.keras")):
        yield unzipped(path) | inputs_of(f"keras/{path.stem}")
    small = unzipped(FIXTURES / "keras/regularized.keras")
    yield small | VECTORS
    files = {name.removeprefix("model/"): small[name] for name in small}
    yield {"model.keras": zipped(files)}
    yield {"model.keras": zipped(files, zipfile.ZIP_DEFLATED)}


def hf_seeds(thaw: Path) -> Seeds:
    for name in ("answerer", "classifier", "embedder", "masked", "tagger"):
        yield fixture(f"hf/{name}", without=r"tokenizer\.json|special")
    yield fixture("hf/masked", without="vocab")
    yield fixture("bert/transformers_h5") | VOCABULARY
    tagger = fixture("hf/tagger", without=r"tokenizer\.json|special")
    yield tagger | WORDS
    names = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    for labels in (names, dict(enumerate(names)), {name: i for i, name in enumerate(names)}):
        yield tagger | {"labels.txt": compact(labels)}
    yield tagger | {"labels.txt": "".join(f"{n}\t{i}\n" for i, n in enumerate(names)).encode()}


def with_graph_last(native: bytes) -> bytes:
    """A `.thaw` file as mutate.c wants it, so that its records can change their length."""
    start = 8 + struct.unpack_from("<Q", native)[0]
    header, data = json.loads(native[8:start]), b""
    graph = header.pop("__thaw__/graph")
    for entry in [entry for entry in header.values() if "dtype" in entry] + [graph]:
        first, end = entry["data_offsets"]
        entry["data_offsets"] = [len(data), len(data) + end - first]
        data += native[start + first : start + end]
    first, end = graph["data_offsets"]
    text = b'{"__thaw__/graph":{"dtype":"U8","shape":[%9d],"data_offsets":[%9d,%9d]},'
    text = text % (end - first, first, end) + compact(header)[1:]
    return struct.pack("<Q", len(text)) + text + data


def native_seeds(thaw: Path) -> Seeds:
    def converted(files: Files, *options: str) -> Files:
        model = "./" + next(iter(files)).split("/")[0]
        native = written_by(thaw, files, "convert", model, "-o", "out", *options)
        inputs = {name: files[name] for name in files if name == "inputs.json"}
        return {"model.thaw": with_graph_last(native), **inputs}

    yield from map(converted, distinct_graphs())
    for name in ("saved/served", "saved/signatures", "saved/tables", "hf/masked"):
        yield converted(fixture(name) | inputs_of(name))
    for name in ("keras3.keras", "trained.keras", "partly_frozen.h5"):
        yield converted(fixture(f"keras/{name}"))
    yield converted(fixture("hf/classifier"), "--precision", "int8")
    files = fixture("keras/regularized.keras") | VECTORS
    words = ["train", "./model.keras", "--data", "examples", "--steps", "2", "-o", "out"]
    # The log fails after one step, which leaves a checkpoint.
    checkpoint = written_by(thaw, files, *words, "--log", "/dev/full", out="out.checkpoint")
    yield files | {"resume.thaw": checkpoint}


# ---- Text and data ----

TEXT = "Anna lives in [MASK], Zoë's\tcafé: 東京 İ\u0301 ΣΑΣ 한글 \u200b😀 paris.".encode()


def text_seeds(thaw: Path) -> Seeds:
    text = {"text": TEXT}
    yield VOCABULARY | text
    yield fixture("hf/tagger/tokenizer.json") | text
    words = VOCABULARY["vocab.txt"].decode().split()
    for name in ("answerer", "embedder"):
        yield fixture(f"hf/{name}", without="safetensors") | text
    yield {"vocab.txt": "\r\n".join(words).encode("utf-16"), "utf-16": b""} | text
    added = {"model/added_tokens.json": compact({"café": len(words)})}
    yield fixture("hf/answerer", without="safetensors|config") | added | text
    yield {"head": b"768,relu,dropout:0.1"}


EXAMPLES = (
    b'{"text": "Anna lives", "label": "yes", "weight": 0.5, "raw": {"b64": "/w=="}}\n' * 2,
    b'{"input_ids": [2, 3], "input_mask": [1, 1], "segment_ids": [0, 0], "label_ids": 1}\n',
    b'{"tokens": ["Anna", "lives"], "ner_tags": ["B-PER", "O"]}\n',
    b'{"x": [0.5, 1.5], "y": 1}\n' * 2,
)


def binary_data(thaw: Path) -> Seeds:
    yield {"data.npz": zipped(dict(list(ARRAYS.items())[:4]))}
    yield {"data.npz": zipped(dict(list(ARRAYS.items())[4:]), zipfile.ZIP_DEFLATED)}
    yield {"data.npz": zipped({"x.npy": ARRAYS["text.npy"], "y.npy": ARRAYS["y_train.npy"]})}
    for lines in EXAMPLES:
        yield {"data.jsonl": lines}
        records = written_by(thaw, {"in": lines}, "records", "write", "--data", "in", "-o", "out")
        yield {"data.tfrecord": records}
    yield {"data.gz": gzip.compress(records, 0, mtime=0)}
    yield {"data.zz": zlib.compress(records)}


def tensor_files() -> Seeds:
    yield from ({name: content} for name, content in ARRAYS.items())
    for name in ("saved/strings", "saved/tables", "frozen/flow"):
        yield inputs_of(name)
    yield {"data.json": b'{"a": [[true], [false]], "b": [NaN, -1e400, 1], "c": "\\ud83d\\ude00"}'}


def data_seeds(thaw: Path) -> Seeds:
    yield from binary_data(thaw)
    yield from tensor_files()
    table = 'sentence1,sentence2,label\r\n"Anna, ""who""\nlives",in Paris,1\r\n\r\nZoë,,0\r\n'
    for name, text in {
        "data.csv": "\ufeff" + table,
        "semicolons.csv": "Survey\nText ;Label\nAnna lives;0,5\nParis;1\n",
        "data.tsv": 'text\tlabel\n"Anna lives\tyes\nin Paris\tno\n',
        "data.txt": "Anna lives\n\nin Paris",
        "data.conll": "-DOCSTART- -X- O\n\nAnna NNP B-PER\nlives VBZ O\n\nParis NNP B-LOC\n",
        "data": '{"question": "Who?", "context": "Anna\\u00e9", "label": 1.5}\n',
    }.items():
        yield {name: text.encode()}
        yield {"data": text.encode()}
    for encoding in ("utf-16", "cp1252"):
        yield {"data.csv": table.encode(encoding), encoding: b""}
    yield {"data.csv.gz": gzip.compress(table.encode(), 0, mtime=0)}


# ---- Archives, the hub and the server ----


def tarred(files: Files, form: int) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=form) as writer:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            writer.addfile(entry, io.BytesIO(content))
    return archive.getvalue()


def hub_answer(body: bytes) -> bytes:
    """The form that store.c describes."""
    head = f'200\nX-Repo-Commit:{"a" * 40}\nETag:"{zlib.crc32(body):x}"\nContent-Length:{len(body)}'
    return head.encode() + b"\n\n" + body


def store_seeds(thaw: Path) -> Seeds:
    for name in ("owner/name@refs/pr/1", 'W/"0a1b"', "ner@12"):
        yield {"name": name.encode()}
    folder = {"model/config.json": b"{}", "model/1_Pooling/é.json": b"{}" * 40, "__MACOSX/a": b""}
    yield {"model.zip": zipped(folder)}
    yield {"model.zip": zipped(folder, zipfile.ZIP_DEFLATED)}
    yield {"model.tar": tarred(folder, tarfile.PAX_FORMAT)}
    yield {"model.tar.gz": gzip.compress(tarred(folder, tarfile.GNU_FORMAT), mtime=0)}

    hub = {f"hub/{name}": hub_answer(b"{}") for name in ("config.json", "vocab.txt")}
    modules = compact(json.loads((FIXTURES / "hf/embedder/modules.json").read_bytes()))
    index = compact({"weight_map": {"a": "1.safetensors"}})
    linked = f'X-Linked-Etag:"{hashlib.sha256(b"{}").hexdigest()}"\nX-Linked-Size:2'
    for answers in (
        {"modules.json": hub_answer(modules), "model.safetensors": hub_answer(b"{}")},
        {"model.safetensors.index.json": hub_answer(index), "1.safetensors": hub_answer(b"{}")},
        {
            "model.safetensors": f"302\nLocation:https://cdn.invalid/blob\n{linked}".encode(),
            "blob": b"206\nContent-Range:bytes 0-1/2\n\n{}",
        },
        {"pytorch_model.bin": hub_answer(b"{}")},
        {"config.json": b"429\nRetry-After:3\nX-Error-Code:GatedRepo\nX-Error-Message:no"},
    ):
        yield hub | {f"hub/{name}": answer for name, answer in answers.items()}


def request_seeds(thaw: Path) -> Seeds:
    def post(model: str, verb: str, /, **body: object) -> Files:
        path = f"/v1/models/m/versions/1:{verb}" if verb else "/v1/embeddings"
        return {model: f"POST {path}".encode(), "body": json.dumps(body).encode()}

    known = json.loads((FIXTURES / "saved/signatures.json").read_bytes())
    rows = [{name: column[i] for name, column in known["rows"].items()} for i in (0, 1)]
    values = {"bool": [True], "string": [["é😀"], [{"b64": "/w=="}]], "uint64": [2**64 - 1, 2**70]}
    for name, signature in known["signature_def"].items():
        named, verb = {"signature_name": name}, signature["method_name"].split("/")[-1]
        if verb != "predict":
            yield post("signatures", verb, **named, context={"x": 1.5}, examples=known["examples"])
        elif len(signature["inputs"]) > 1:
            yield post("signatures", verb, **named, inputs=known["rows"])
            yield post("signatures", verb, **named, instances=rows)
        else:
            yield post("signatures", verb, **named, instances=values.get(name, [[1, -2], [3, 4]]))
    yield post("tagger", "analyze", rows=["Anna", "in Paris"])
    yield post("answerer", "analyze", rows=[{"question": "Anna?", "context": "in Paris"}])
    yield post("embedder", "", model="m@1", input=["Anna"], encoding_format="base64", dimensions=8)
    yield post("embedder", "", input="Anna")
    for path in ("/v1/models", "/v1/models/m/versions/1", "/v1/models/m/metadata"):
        yield {"signatures": f"GET {path}".encode(), "body": b""}
    for headers in (
        {"Host": b"[::1]:8501", "Origin": b"http://[::1]:8501"},
        {"Authorization": b"Bearer key"},
    ):
        yield {"signatures": b"GET /v1/models", "body": b"", **headers}


@dataclass(frozen=True)
class Target:
    program: str
    seeds: Callable[[Path], Seeds]  # Is given the command.
    sources: tuple[str, ...]  # Globs of the files whose strings are the words to try.

    def words(self) -> list[str]:
        code = "".join(path.read_text() for glob in self.sources for path in ROOT.glob(glob))
        return sorted(set(re.findall(r'(?<!include )"([\w.:/-]{2,40})"', code, re.ASCII)))


def formats(*folders: str) -> tuple[str, ...]:
    return tuple(f"src/formats/{folder}/*.c" for folder in folders)


TARGETS = {
    "graph": Target("model", graph_seeds, formats("tensorflow")),
    "saved_model": Target("model", saved_model_seeds, formats("saved_model", "tensorflow")),
    "checkpoint": Target("model", checkpoint_seeds, formats("checkpoint", "bert*")),
    "keras": Target("model", keras_seeds, formats("keras")),
    "hf": Target("model", hf_seeds, formats("hf", "bert", "safetensors")),
    "native": Target("model", native_seeds, (*formats("thaw"), "src/ops/*.c", "src/graph/*.c")),
    "text": Target("text", text_seeds, ("src/text/*.c", "src/train/building/head_layers.c")),
    "data": Target("data", data_seeds, ("src/data/*.c",)),
    "store": Target("store", store_seeds, ("src/store/*.c",)),
    "server": Target("server", request_seeds, ("server/tensorflow/*.c", "server/text/*.c")),
}


def write_seeds(name: str, folder: Path, thaw: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number, files in enumerate(TARGETS[name].seeds(thaw)):
        paths.append(folder / f"seed-{number}")
        paths[-1].write_bytes(pack(files))
    return paths
