"""Just enough of TensorFlow's protobuf messages to cut a graph small, and to write it as text."""

import struct
from collections.abc import Iterator

Field = tuple[int, int | bytes]


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while True:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return number, at


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def fields(message: bytes) -> Iterator[Field]:
    at = 0
    while at < len(message):
        key, at = read_varint(message, at)
        if key & 7 == 0:
            number, at = read_varint(message, at)
            yield key >> 3, number
        else:
            size, at = read_varint(message, at) if key & 7 == 2 else ({1: 8, 5: 4}[key & 7], at)
            yield key >> 3, message[at : at + size]
            at += size


def parts(message: bytes, *path: int) -> list[bytes]:
    """The strings or messages at the end of a path of field numbers."""
    if not path:
        return [message]
    found = [v for number, v in fields(message) if number == path[0] and isinstance(v, bytes)]
    return [part for value in found for part in parts(value, *path[1:])]


def field(number: int, value: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(value)) + value


def node_name(tensor: str) -> str:
    return tensor.lstrip("^").split(":")[0]


class Graph:
    def __init__(self, graph_def: bytes) -> None:
        self.nodes = {parts(n, 1)[0].decode(): n for n in parts(graph_def, 1)}
        self.functions = {parts(f, 1, 1)[0]: f for f in parts(graph_def, 2, 1)}
        self.inputs = {name: parts(n, 3) for name, n in self.nodes.items()}

    def cut(self, output: str) -> tuple[bytes, set[str]]:
        """The GraphDef of what one output needs, and the names of its nodes."""
        names: set[str] = set()
        waiting = [node_name(output)]
        while waiting:
            if (name := waiting.pop()) not in names:
                names.add(name)
                waiting += [node_name(tensor.decode()) for tensor in self.inputs[name]]
        nodes = b"".join(field(1, node) for name, node in self.nodes.items() if name in names)
        library, unused = b"", dict(self.functions)
        while called := [name for name in unused if name in nodes or name in library]:
            library += b"".join(field(1, unused.pop(name)) for name in called)
        return nodes + (field(2, library) if library else b""), names


# For each message, its fields: a number, a name and a type.
SCHEMA = {
    "SavedModel": "1 saved_model_schema_version int, 2 meta_graphs MetaGraph",
    "MetaGraph": "1 meta_info_def Info, 2 graph_def Graph, 3 saver_def Saver, "
    "5 signature_def Named",
    "Info": "4 tags bytes",
    "Saver": "1 filename_tensor_name bytes, 3 restore_op_name bytes, 7 version int",
    "Named": "1 key bytes, 2 value Signature",
    "Signature": "1 inputs Port, 2 outputs Port, 3 method_name bytes",
    "Port": "1 key bytes, 2 value TensorInfo",
    "TensorInfo": "1 name bytes, 2 dtype type, 3 tensor_shape Shape",
    "Graph": "1 node Node, 2 library Library",
    "Library": "1 function Function",
    "Function": "1 signature Op, 3 node_def Node, 4 ret Pair",
    "Op": "1 name bytes, 2 input_arg Argument, 3 output_arg Argument",
    "Argument": "1 name bytes, 3 type type",
    "Pair": "1 key bytes, 2 value bytes",
    "Node": "1 name bytes, 2 op bytes, 3 input bytes, 5 attr Attr",
    "Attr": "1 key bytes, 2 value Value",
    "Value": "1 list List, 2 s bytes, 3 i int, 4 f float, 5 b bool, 6 type type, 7 shape Shape, "
    "8 tensor Tensor, 10 func Call",
    "List": "2 s bytes, 3 i int, 4 f float, 6 type type, 7 shape Shape",
    "Call": "1 name bytes",
    "Shape": "2 dim Dim, 3 unknown_rank bool",
    "Dim": "1 size int",
    "Tensor": "1 dtype type, 2 tensor_shape Shape, 4 tensor_content bytes, 5 float_val float, "
    "6 double_val double, 7 int_val int, 8 string_val bytes, 10 int64_val int, 11 bool_val bool",
}
TYPES = {1: "DT_FLOAT", 3: "DT_INT32", 7: "DT_STRING", 9: "DT_INT64", 10: "DT_BOOL"}


def scalars(kind: str, value: int | bytes) -> list[str]:
    if isinstance(value, int):
        named = {"bool": {0: "false", 1: "true"}, "type": TYPES}.get(kind, {})
        return [named.get(value, str(value - (value >> 63 << 64)))]
    if kind == "bytes":
        plain = set(range(32, 127)) - set(b'"\\')
        return ['"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in value) + '"']
    if kind in ("float", "double"):
        return [f"{number:g}" for (number,) in struct.iter_unpack("<" + kind[0], value)]
    numbers, at = [], 0
    while at < len(value):
        number, at = read_varint(value, at)
        numbers += scalars(kind, number)
    return numbers


def as_text(message: bytes, kind: str) -> str:
    known = {int(n): (name, of) for n, name, of in map(str.split, SCHEMA[kind].split(","))}
    text = ""
    for number, value in fields(message):
        name, of = known.get(number, ("", ""))
        if of in SCHEMA and isinstance(value, bytes):
            text += f"{name} {{ {as_text(value, of)}}}\n"
        elif name:
            items = scalars(of, value)
            text += f"{name}: {items[0] if len(items) == 1 else '[' + ', '.join(items) + ']'} "
    return text
