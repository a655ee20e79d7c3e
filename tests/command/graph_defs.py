"""Writes TensorFlow GraphDefs with the standard library. A graph is its nodes and functions, joined
as bytes."""

import io
import struct

FLOAT, INT32, BOOL = 1, 3, 10


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def head(number, size):
    """What comes before the `size` bytes of a field."""
    return varint(number << 3 | 2) + varint(size)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    content = value.encode() if isinstance(value, str) else value
    return head(number, len(content)) + content


def parts(message):
    """The numbers and contents of a message's fields, none of which may be a number."""
    stream = io.BytesIO(message)

    def read_varint():
        byte = stream.read(1)[0]
        return byte if byte < 128 else byte & 127 | read_varint() << 7

    while stream.tell() < len(message):
        yield read_varint() >> 3, stream.read(read_varint())


def shape(sizes):
    return b"".join(field(2, field(1, size)) for size in sizes)


def node_def(name, op, *inputs, **attrs):
    """Each attribute is an encoded AttrValue."""
    pairs = (field(5, field(1, key) + field(2, value)) for key, value in attrs.items())
    return b"".join([field(1, name), field(2, op), *(field(3, x) for x in inputs), *pairs])


def node(name, op, *inputs, **attrs):
    return field(1, node_def(name, op, *inputs, **attrs))


def placeholder(name, sizes=(-1,), dtype=FLOAT):
    return node(name, "Placeholder", dtype=field(6, dtype), shape=field(7, shape(sizes)))


def tensor(listed, sizes=()):
    """The attributes of a Const of ints or floats. The last that is listed fills the rest."""
    if isinstance(listed[0], int):
        dtype, elements = INT32, field(7, b"".join(map(varint, listed)))
    else:
        dtype, elements = FLOAT, field(5, struct.pack(f"<{len(listed)}f", *listed))
    content = field(1, dtype) + field(2, shape(sizes)) + elements
    return {"dtype": field(6, dtype), "value": field(8, content)}


def constant(name, listed, sizes=()):
    return node(name, "Const", **tensor(listed, sizes))


def start_of_matrix(name, rows, columns):
    """A float32 Const up to its elements, which the caller writes."""
    size = rows * columns * 4
    start = b""
    for before, number in [
        (field(1, FLOAT) + field(2, shape([rows, columns])), 4),
        (b"", 8),
        (field(1, "value"), 2),
        (node_def(name, "Const", dtype=field(6, FLOAT)), 5),
        (b"", 1),
    ]:
        start = before + head(number, len(start) + size) + start
    return start


def named(function_name):
    """An attribute that names a function."""
    return field(10, field(1, function_name))


def function(name, parameters, node_defs, results):
    outputs = [f"out{index}" for index in range(len(results))]
    signature = field(1, name) + b"".join(
        field(number, field(1, argument))
        for number, arguments in ((2, parameters), (3, outputs))
        for argument in arguments
    )
    returns = (field(4, field(1, a) + field(2, b)) for a, b in zip(outputs, results, strict=True))
    body = b"".join([field(1, signature), *(field(3, one) for one in node_defs), *returns])
    return field(2, field(1, body))
