"""Describes the public headers as a compiled program depends on them, one fact to a line.

It reads only the plain forms of C that the headers use. Offsets and values are the compiler's, and
are the same on x86-64 and 64-bit Arm.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
CC = [os.environ["CC"], "-I", INCLUDE, "-x", "c", "-"]
UMBRELLA = "#include <thaw/thaw.h>\n"
MACROS = ("THAW_MAX_RANK", "THAW_DEFAULT")


def _output(command, stdin=""):
    return subprocess.check_output(command, input=stdin, text=True)


def _declarations():
    return " ".join(_output([*CC, "-E", "-P"], UMBRELLA).split()).replace("_Bool", "bool")


def _prototype(result, parameters):
    unnamed = re.sub(r"(?<=[ *])\w+(?=,|$)", "", parameters).replace(" ,", ",").strip()
    return f"{result.strip()} ({unnamed})"


def _evaluate(expressions):
    prints = "".join(f'printf("%ld\\n", (long)({one}));' for one in expressions)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "values")
        _output([*CC, "-o", program], f"{UMBRELLA}#include <stdio.h>\nint main(void) {{{prints}}}")
        return dict(zip(expressions, map(int, _output([program]).split()), strict=True))


def _fields(body):
    """The name and the type of each, from such as `int window[2]; size_t start, end;`."""
    for declaration in body.split(";")[:-1]:
        kind, names = re.fullmatch(r" (.*?)((?:\w+, )*\w+(?:\[\d+\])?)", declaration).groups()
        for name, length in re.findall(r"(\w+)(\[\d+\])?", names):
            yield name, kind.strip() + length


def _layout(struct, fields, values):
    """Padding is a fact too: an older caller leaves it unset, so no later field may lie in it."""
    starts = [values[f"offsetof({struct}, {name})"] for name, _ in fields]
    limits = [*starts[1:], values[f"sizeof({struct})"]]
    for (name, kind), start, limit in zip(fields, starts, limits, strict=True):
        yield f"{struct}.{name} at {start}: {kind}"
        end = start + values[f"sizeof((({struct} *)0)->{name})"]
        if end < limit:
            yield f"{struct} has padding from {end} to {limit}"


def prototypes():
    """Of the functions, by name."""
    found = re.findall(r'"default"\)\)\) ([\w *]+?)(thaw_\w+)\((.*?)\);', _declarations())
    return {name: _prototype(result, parameters) for result, name, parameters in found}


def types():
    """The layouts of the structs, the values of the constants, and the types of the callbacks."""
    text = _declarations()
    constants = [*re.findall(r"\bTHAW_\w+", text), *MACROS]
    structs = re.findall(r"struct (thaw_\w+) \{(.*?)\}", text)
    structs = {struct: list(_fields(body)) for struct, body in structs}
    measures = [f"sizeof({struct})" for struct in structs]
    for struct, fields in structs.items():
        measures += [f"offsetof({struct}, {name})" for name, _ in fields]
        measures += [f"sizeof((({struct} *)0)->{name})" for name, _ in fields]
    values = _evaluate(constants + measures)

    yield from (f"{name} = {values[name]}" for name in constants)
    for struct, fields in structs.items():
        yield from _layout(struct, fields, values)
    for struct in ("thaw_error", "thaw_text"):  # Callers make these, with no `struct_size`.
        yield f"{struct} has {values[f'sizeof({struct})']} bytes"
    for result, name, parameters in re.findall(r"(\w+) \(\*(thaw_\w+)\)\((.*?)\);", text):
        yield f"{name}: {_prototype(result, parameters)}"
