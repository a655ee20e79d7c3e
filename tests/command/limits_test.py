"""Past each limit of docs/limits.md the refusal is clear, under caps on memory, CPU time and stack.

The numbers are read from that page, so it cannot depart from the code.
"""

import gzip
import io
import json
import os
import re
import struct
import subprocess
import tarfile
import unittest
import zipfile
from pathlib import Path

from checkpoint_test import masked_crc
from graph_defs import (
    BOOL,
    INT32,
    constant,
    field,
    function,
    named,
    node,
    node_def,
    placeholder,
    start_of_matrix,
    tensor,
)
from support import FIXTURES, THAW, CommandTest

PAGE = (Path(__file__).parents[2] / "docs/limits.md").read_text(encoding="utf-8")
UNITS = {"": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "MB": 10**6}
TAGGER = FIXTURES / "hf/tagger"

# A sanitizer reserves terabytes of addresses and makes frames larger. Like the counting of lines,
# it also makes code several times slower.
IS_INSTRUMENTED = re.search(rb"__[at]san_init|__gcov_init", THAW.read_bytes()) is not None


def limit(subject):
    """The first number in the page's row on `subject`."""
    row = re.search(rf"^\| {re.escape(subject)} \| ([\d,]+)(?:\^(\d+))? ?([KMG]i?B)?", PAGE, re.M)
    return int(row[1].replace(",", "")) ** int(row[2] or 1) * UNITS[row[3] or ""]


class CappedTest(CommandTest):
    def capped(self, *words, status=0, megabytes=1000):
        caps = f"-t 20; ulimit -v {megabytes * 1000}; ulimit -s {limit('stack') // 1024}"
        script = f'ulimit {"-t 120" if IS_INSTRUMENTED else caps}; exec "$@"'
        done = subprocess.run(
            ["sh", "-ec", script, "sh", THAW, *map(str, words)],
            env={**os.environ, "XDG_CACHE_HOME": str(self.scratch / "cache")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr[:2000])
        return done

    def assert_refused(self, message, *words, **caps):
        self.assertIn(message, self.capped(*words, status=1, **caps).stderr)

    def sparse(self, name, size):
        path = self.write(name, b"")
        os.truncate(path, size)
        return path

    def words_to_run(self, graph, **inputs):
        model = self.write("graph.pb", graph)
        given = self.write("inputs.json", json.dumps(inputs))
        return ["run", model, "--inputs", given, "--output", "y", "--threads", "1"]

    def assert_gives(self, y, graph, **inputs):
        """Also after a conversion, since a .thaw file has readers and writers of its own."""
        words = self.words_to_run(graph, **inputs)
        self.assertEqual(json.loads(self.capped(*words).stdout), {"y": y})
        self.capped("convert", words[1], "-o", self.scratch / "graph.thaw", "--force")
        words[1] = self.scratch / "graph.thaw"
        self.assertEqual(json.loads(self.capped(*words).stdout), {"y": y})

    def assert_stops(self, message, graph, **inputs):
        self.assert_refused(message, *self.words_to_run(graph, **inputs))


def call_def(name, callee, argument):
    return node_def(name, "PartitionedCall", argument, f=named(callee))


def nested_functions(depth, calls_each=1, innermost=()):
    """Each function calls the one below, and the last negates."""
    graph = function("f1", ["a"], [*innermost, node_def("n", "Neg", "a")], ["n:y:0"])
    for level in range(2, depth + 1):
        values = ["a", *(f"c{index}:output:0" for index in range(calls_each))]
        calls = [call_def(f"c{i}", f"f{level - 1}", values[i]) for i in range(calls_each)]
        graph += function(f"f{level}", ["a"], calls, values[-1:])
    return graph


def nested_calls(depth, *more):
    call = field(1, call_def("y", f"f{depth}", "x"))
    return placeholder("x") + call + nested_functions(depth, *more)


def nested_conds(depth, op="Neg", **attrs):
    """TensorFlow 1's form: op(x) if all the conditions hold, else x."""
    graph, inner = placeholder("x") + placeholder("p", [], BOOL), "n"
    x, p = "x", "p"
    for level in range(depth):
        graph += node(f"x{level}", "Switch", x, p) + node(f"p{level}", "Switch", p, p)
        x, p = f"x{level}:1", f"p{level}:1"
    graph += node("n", op, x, **attrs)
    for level in reversed(range(depth)):
        graph += node(f"m{level}", "Merge", f"x{level}", inner)
        inner = f"m{level}"
    return graph + node("y", "Identity", inner)


def nested_loops(depth):
    """TensorFlow 1's form. While x is negative, each runs the next; the last negates it."""
    graph, x = placeholder("x", []), "x"
    for level in range(depth):
        enter, merge, test, go_on, switch = (f"{part}{level}" for part in "emtgs")
        graph += node(enter, "Enter", x, frame_name=field(2, f"loop{level}"))
        graph += node(merge, "Merge", enter, f"n{level}")
        graph += node(f"z{level}", "Const", f"^{merge}", **tensor([0.0]))
        graph += node(test, "Less", merge, f"z{level}") + node(go_on, "LoopCond", test)
        graph += node(switch, "Switch", merge, go_on)
        x = f"{switch}:1"
    graph += node("flip", "Neg", x)
    for level in range(depth):
        inner = f"out{level + 1}" if level + 1 < depth else "flip"
        graph += node(f"n{level}", "NextIteration", inner) + node(
            f"out{level}", "Exit", f"s{level}"
        )
    return graph + node("y", "Identity", "out0")


def forking_ifs(depth):
    """Both branches of each If are the function below."""
    graph = function("f0", ["p", "a"], [], ["a"])
    for level in range(1, depth + 1):
        below = dict.fromkeys(["then_branch", "else_branch"], named(f"f{level - 1}"))
        choice = node_def("c", "If", "p", "p", "a", **below)
        graph += function(f"f{level}", ["p", "a"], [choice], ["c:output:0"])
    call = node("y", "PartitionedCall", "p", "x", f=named(f"f{depth}"))
    return placeholder("x") + placeholder("p", [], BOOL) + call + graph


def counting_loop(*also):
    """Counts from 0 to the input n. `also` goes into the body."""
    step = [node_def("one", "Const", **tensor([1])), node_def("s", "AddV2", "i", "one:output:0")]
    controls = [f"^{name}" for name, _ in also]
    keep = node_def("k", "Identity", "s:z:0", *controls)
    return (
        placeholder("n", [], INT32)
        + constant("zero", [0])
        + node("y", "While", "zero", "n", cond=named("test"), body=named("step"))
        + function("test", ["i", "n"], [node_def("t", "Less", "i", "n")], ["t:z:0"])
        + function("step", ["i", "n"], [*step, *dict(also).values(), keep], ["k:output:0", "n"])
    )


def splits(tensors, source):
    """Named node_defs with more than that many outputs in all."""
    most = limit("outputs of a node")
    made = [("axis", node_def("axis", "Const", **tensor([0])))]
    for index in range(tensors // most + 1):
        made.append(
            (f"s{index}", node_def(f"s{index}", "Split", *source, num_split=field(3, most)))
        )
    return made


class GraphTest(CappedTest):
    def test_nested_branches(self):
        most = limit("branches and loops within each other")
        self.assert_gives([-2.0], nested_conds(most), x=[2.0], p=True)
        self.assert_stops(f"at most {most} deep", nested_conds(most + 1), x=[2.0], p=True)

    def test_nested_loops(self):
        most = limit("branches and loops within each other")
        self.assert_gives(2.0, nested_loops(most), x=-2.0)
        self.assert_stops(f"at most {most} deep", nested_loops(most + 1), x=-2.0)

    def test_nested_calls(self):
        most = limit("function calls within each other")
        self.assert_gives([-2.0], nested_calls(most), x=[2.0])
        self.assert_stops(f"at most {most} deep", nested_calls(most + 1), x=[2.0])

    def test_the_deepest_calls_in_the_deepest_branch(self):
        calls = limit("function calls within each other")
        branches = limit("branches and loops within each other")
        graph = nested_conds(branches, "PartitionedCall", f=named(f"f{calls}"))
        self.assert_gives([-2.0], graph + nested_functions(calls), x=[2.0], p=True)

    def test_calls_that_double_at_each_level(self):
        message = f"more than {limit('nodes of functions, over all calls')} nodes"
        self.assert_gives([2.0], nested_calls(10, 2), x=[2.0])
        self.assert_stops(message, nested_calls(40, 2), x=[2.0])
        wide = node_def("wide", "NoOp", *["^a"] * 20000)
        self.assert_stops(message, nested_calls(40, 2, [wide]), x=[2.0])

    def test_branches_that_double_at_each_level(self):
        self.assert_gives([2.0], forking_ifs(8), x=[2.0], p=True)
        message = f"more than {limit('subgraphs')} subgraphs"
        self.assert_stops(message, forking_ifs(40), x=[2.0], p=True)

    def test_tensors_of_a_graph(self):
        most = limit("tensors of a graph")
        made = dict(splits(most, ["axis", "x"]))
        nodes = b"".join(field(1, one) for one in made.values()) + node("y", "Neg", [*made][-1])
        self.assert_stops(f"more than {most} tensors", placeholder("x") + nodes, x=[])

    def test_tensors_of_loops(self):
        most = limit("tensors in branches and loops")
        empty = ("none", node_def("none", "Const", **tensor([0], [0])))
        graph = counting_loop(empty, *splits(most, ["axis:output:0", "none:output:0"]))
        self.assert_stops(f"more than {most} tensors", graph, n=1)

    def test_outputs_of_a_node(self):
        most = limit("outputs of a node")
        graph = placeholder("x") + node("y", "Unpack", "x", num=field(3, most + 1))
        self.assert_stops(f"more than {most} outputs", graph, x=[2.0])

    def test_long_chains_take_no_stack(self):
        for op, more in [("Identity", []), ("Neg", []), ("Maximum", ["x"]), ("Reshape", ["flat"])]:
            names = ["x", *(f"n{index}" for index in range(19999)), "y"]
            chain = [node(b, op, a, *more) for a, b in zip(names, names[1:], strict=False)]
            graph = b"".join([*reversed(chain), placeholder("x"), constant("flat", [-1], [1])])
            self.assert_gives([2.0], graph, x=[2.0])

    def test_rank(self):
        most = limit("axes of a tensor")
        x = json.loads("[" * most + "2.0" + "]" * most)
        self.assert_gives(x, placeholder("x", [1] * most) + node("y", "Abs", "x"), x=x)
        higher = placeholder("x", [1] * most) + constant("first", [0])
        self.assert_stops(f"{most} axes", higher + node("y", "ExpandDims", "x", "first"), x=x)
        self.assert_stops(
            f"{most} axes", placeholder("x", [1] * (most + 1)) + node("y", "Abs", "x")
        )

    def test_a_few_bytes_that_ask_for_a_huge_tensor(self):
        side = int(limit("elements of a tensor") ** 0.5)
        one = constant("one", [1.0]) + constant("cell", [1.0], [1, 1])
        for y in [
            node("y", "Fill", "sizes", "one"),
            node("y", "Tile", "cell", "sizes"),
            node("y", "BroadcastTo", "one", "sizes"),
        ]:
            for sizes, message in [
                ([side, side], "and the machine or container has"),
                ([side, side + 1], f"2^{limit('elements of a tensor').bit_length() - 1} elements"),
            ]:
                self.assert_stops(message, constant("sizes", sizes, [2]) + one + y)
                self.assert_stops(message, placeholder("sizes", [2], INT32) + one + y, sizes=sizes)
        ends = constant("zero", [0.0]) + constant("end", [2.0**39])
        self.assert_stops("container has", ends + one + node("y", "Range", "zero", "end", "one"))
        self.assert_stops("container has", constant("y", [1.0], [side, side]))

    def test_a_tensor_out_of_proportion(self):
        given = 4  # Three inputs, and the constant that is the axis of the Gather.
        most = limit("elements of a tensor that a run makes") + 1000 * given
        graph = placeholder("size", [1], INT32) + placeholder("x", [], BOOL)
        graph += placeholder("at", [], INT32) + node("many", "Fill", "size", "x")
        graph += node("y", "Gather", "many", "at")
        self.assert_gives(True, graph, size=[most], x=True, at=0)
        words = self.words_to_run(graph, size=[most + 1], x=True, at=0)
        self.assert_refused(f"allow {most} elements", *words)
        self.assertIn("true", self.capped(*words, "--max-memory", "100M").stdout)

    def test_a_model_may_pass_4_gib(self):
        rows, last = 2**28 + 1, [1.0, 2.0, 3.0, 4.0]
        words = self.words_to_run(start_of_matrix("table", rows, len(last)), at=rows - 1)
        with words[1].open("r+b") as file:  # All the other rows are a hole in the file.
            file.seek((rows - 1) * 4 * len(last), os.SEEK_END)
            file.write(struct.pack("<4f", *last))
            file.write(placeholder("at", [], INT32) + node("y", "Gather", "table", "at"))
        self.assertEqual(json.loads(self.capped(*words).stdout), {"y": last})

    def test_empty_lists(self):
        most = limit("empty lists in a tensor's JSON")
        graph = placeholder("sizes", [2], INT32) + constant("one", [1.0])
        graph += node("y", "Fill", "sizes", "one")
        self.assert_gives([], graph, sizes=[0, 2**31 - 1])
        self.assert_gives([[]] * most, graph, sizes=[most, 0])
        self.assert_stops(f"more than {most} empty lists", graph, sizes=[most + 1, 0])

    def test_constants_that_list_few_of_their_elements(self):
        most = limit("elements that a file's constants leave out")
        halves = [constant(name, [1, 2], [most // 2 + 2]) for name in "ab"]
        total = constant("all", [0]) + node("y", "Sum", "b", "all")
        self.assertIn(
            str(most + 3), self.capped(*self.words_to_run(b"".join(halves) + total)).stdout
        )
        many = b"".join(constant(f"c{index}", [1, 2], [most]) for index in range(1000))
        self.assert_stops(f"at most {most} in all", many + constant("y", [1, 2], [most]))

    def test_loop_turns(self):
        most = limit("turns of all loops in a run")
        self.assert_gives(1000, counting_loop(), n=1000)
        self.assert_stops(f"turned {most} times", counting_loop(), n=most + 1)

    def test_items_of_a_list(self):
        most = limit("items of a list, and writes to lists in a run")
        made = node("list", "TensorListReserve", "any", "n", element_dtype=field(6, INT32))
        graph = placeholder("n", [], INT32) + constant("any", [-1]) + made
        graph += node("y", "TensorListLength", "list")
        self.assert_gives(most, graph, n=most)
        self.assert_stops(f"cannot have {most + 1} items", graph, n=most + 1)

    def test_nested_text_format(self):
        most = limit("messages within each other, in a text graph")
        text = 'node { name: "y" op: "NoOp" ' + "more { " * most + "} " * (most + 1)
        self.assert_refused(f"more than {most} deep", "inspect", self.write("graph.pbtxt", text))


def keras_layer(name, kind, **config):
    return {"class_name": kind, "name": name, "config": {"name": name, **config}}


def keras_model(inner, calls):
    """A functional model in Keras 2's form, which calls `inner` that many times over."""
    name = inner["name"]
    first = int(inner["class_name"] == "Functional")
    sources = [["x", 0, 0, {}], *([name, first + call, 0, {}] for call in range(calls))]
    return keras_layer(
        "m",
        "Functional",
        layers=[
            keras_layer("x", "InputLayer", batch_input_shape=[None, 1], dtype="float32"),
            {**inner, "inbound_nodes": [[source] for source in sources[:-1]]},
        ],
        input_layers=[sources[0][:3]],
        output_layers=[sources[-1][:3]],
    )


class ModelTest(CappedTest):
    def nested_keras(self, depth, calls):
        model = keras_layer("relu", "ReLU")
        for _ in range(depth):
            model = keras_model(model, calls)
        path = self.scratch / "model.keras"
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("metadata.json", json.dumps({"keras_version": "2.15.0"}))
            archive.writestr("config.json", json.dumps(model))
            archive.write(FIXTURES / "keras/plain.h5", "model.weights.h5")
        return ["run", path, "--inputs", self.write("x.json", '{"x": [[-2.0], [3.0]]}')]

    def test_nested_keras_models(self):
        deepest = limit("levels of JSON") // 3 - 3
        found = json.loads(self.capped(*self.nested_keras(deepest, 1)).stdout)
        self.assertEqual(list(found.values()), [[[0.0], [3.0]]])
        self.assert_refused("too large a graph", *self.nested_keras(deepest, 2))

    def deep_bert(self, layers):
        """The tagger, with its first layer that many times."""
        folder = self.scratch / f"bert-{layers}"
        folder.mkdir()
        content = (TAGGER / "model.safetensors").read_bytes()
        end = 8 + int.from_bytes(content[:8], "little")
        listed, elements = {}, bytearray()
        for name, facts in json.loads(content[8:end]).items():
            if name == "__metadata__" or ".layer.1." in name:
                continue
            first, last = facts["data_offsets"]
            for layer in range(layers if ".layer.0." in name else 1):
                place = [len(elements), len(elements) + last - first]
                listed[name.replace(".0.", f".{layer}.")] = {**facts, "data_offsets": place}
                elements += content[end + first : end + last]
        header = json.dumps(listed).encode()
        (folder / "model.safetensors").write_bytes(
            struct.pack("<Q", len(header)) + header + elements
        )
        config = {**json.loads((TAGGER / "config.json").read_text()), "num_hidden_layers": layers}
        (folder / "config.json").write_text(json.dumps(config))
        return [folder, "--vocab", FIXTURES / "vocab.txt"]

    def test_layers_of_a_bert(self):
        most = limit("layers of a BERT")
        model = self.deep_bert(200)
        self.assertIn(
            "entities", self.capped("predict", *model, "--json", "--threads", "1", "Anna").stdout
        )
        self.assertTrue(json.loads(self.capped("inspect", *model, "--json").stdout)["packed_rows"])
        config = model[0] / "config.json"
        config.write_text(config.read_text().replace('layers": 200', f'layers": {most + 1}'))
        self.assert_refused(f"layers is more than the limit of {most}", "predict", *model, "Anna")

    def test_a_keras_config(self):
        most = limit("a Keras config")
        path = self.scratch / "model.keras"
        with zipfile.ZipFile(path, "w") as archive:
            for name in ("metadata.json", "model.weights.h5", "config.json"):
                archive.writestr(name, "{}")
            archive.filelist[-1].file_size = most + 1
        self.assert_refused(f"config.json has more than {most} bytes", "inspect", path)

    def test_threads(self):
        most = limit("threads of a session")
        self.assert_refused(f"from 1 to {most}", "predict", TAGGER, "a", "--threads", most + 1)

    def test_open_sizes_of_an_export(self):
        most = limit("open sizes of the inputs")
        for count in (most, most + 1):
            names = [f"x{index}" for index in range(count)]
            graph = b"".join(map(placeholder, names)) + node("y", "AddN", *names)
            words = [self.write("a.pb", graph), "--to", "saved-model"]
            out = self.scratch / f"out-{count}"
            done = self.capped("convert", *words, "-o", out, status=count - most)
        self.assertIn(f"more than {most} open sizes", done.stderr)


class ArchiveTest(CappedTest):
    def test_unpacked_size(self):
        size = limit("unpacked size") + 10**7
        zipped, tarred = self.scratch / "model.zip", self.scratch / "model.tgz"
        with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("zeros", bytes(size))
        with tarfile.open(tarred, "w:gz") as archive:
            archive.add(self.sparse("zeros", size), "zeros")
        keras = self.scratch / "model.keras"
        with zipfile.ZipFile(keras, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("metadata.json", "{}")
            archive.writestr("config.json", "{}")
            archive.writestr("model.weights.h5", bytes(size))
        for path in (zipped, tarred, keras):
            most = limit("unpacked size") + 100 * path.stat().st_size
            self.assert_refused(f"unpacks to more than {most // 10**6} MB", "inspect", path)

    def test_nested_folders(self):
        most = limit("folders within each other")
        path = self.scratch / "model.zip"
        for depth in (most, most + 1):
            with zipfile.ZipFile(path, "w") as archive:
                for file in TAGGER.iterdir():
                    archive.write(file, "a/" * depth + file.name)
            done = self.capped("inspect", path, status=depth - most)
        self.assertIn(f"more than {most} folders deep", done.stderr)


class DataTest(CappedTest):
    def bomb(self, name, start, piece, mebibytes):
        """A gzip file may be any number of members."""
        member = gzip.compress(piece * (2**20 // len(piece)))
        return self.write(name, gzip.compress(start) + member * mebibytes)

    def assert_rows_refused(self, message, path):
        self.assert_refused(message, "tokenize", TAGGER, "--data", path)

    def test_a_line_without_end(self):
        message = f"longer than the limit of {limit('a row') >> 20} MiB"
        for name, start in [("a.txt", b"Anna\n"), ("a.csv", b"text\n"), ("a.jsonl", b'{"text": "')]:
            self.assert_rows_refused(message, self.bomb(name + ".gz", start, b"a", 10000))

    def test_a_row_just_within(self):
        path = self.write("a.jsonl", b'{"text": "Anna"}'.ljust(limit("a row")) + b"\n")
        self.assertIn("Anna", self.capped("tokenize", TAGGER, "--data", path).stdout)

    def test_a_quoted_cell_without_end(self):
        path = self.bomb("a.csv.gz", b'id,text\n1,"', b"a" * 63 + b"\n", 10000)
        self.assert_rows_refused("line 2: a quote opens a cell that never closes", path)

    def test_a_row_of_delimiters(self):
        path = self.bomb("a.csv.gz", b"id,text\n1,a", b",", (limit("a row") >> 20) - 1)
        self.assert_rows_refused("line 2: the row has", path)

    def test_json_that_is_larger_parsed_than_written(self):
        for subject, piece in [("values", b"0,"), ("objects", b"{},")]:
            most = limit(f"{subject} of JSON")
            for start in (b'{"text": "a", "more": [', b'{"text": "a", /* " */ "more": ['):
                path = self.write("a.jsonl", start + piece * most + b"0]}\n")
                self.assert_rows_refused(f"more than {most} {subject}", path)

    def test_what_is_in_strings_is_not_counted(self):
        path = self.write_rows("a.jsonl", [{"text": "a", "more": '"{' * 2**21}])
        self.capped("tokenize", TAGGER, "--data", path)

    def test_nested_json(self):
        most = limit("levels of JSON")
        rows = ['{"text": "a", "more": ' + "[" * n + "]" * n + "}\n" for n in (most - 1, most)]
        path = self.write("a.jsonl", "".join(rows))
        self.assert_rows_refused(f"line 2: the JSON is too deep: it may nest at most {most}", path)

    def test_files_that_are_read_whole(self):
        for subject, words in [
            ("a JSON file", ["run", TAGGER, "--inputs", "{}"]),
            ("an array, or a file given as one string", ["run", TAGGER, "--input", "input_ids={}"]),
            ("a vocabulary's or a label list's file", ["predict", TAGGER, "a", "--labels", "{}"]),
        ]:
            path = self.sparse("large", limit(subject) + 1)
            words = [str(word).replace("{}", str(path)) for word in words]
            self.assert_refused(f"the {limit(subject)} bytes", *words, megabytes=200)

    def test_tokens_of_a_vocabulary(self):
        most = limit("tokens of a vocabulary")
        path = self.write("vocab.txt", "a\n" * (most + 1))
        self.assert_refused(f"{most + 1} tokens", "tokenize", path, "a")

    def npz_that_claims(self, count, size):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for index in range(count):
                archive.writestr(f"a{index}.npy", b"")
                archive.filelist[-1].file_size = size
        return ["run", TAGGER, "--inputs", self.write("a.npz", content.getvalue())]

    def test_npz_archives(self):
        most = limit("an array, or a file given as one string")
        self.assert_refused(f"limit of {most} bytes", *self.npz_that_claims(1, most + 1))
        self.assert_refused("and the machine or container has", *self.npz_that_claims(9999, most))

    def test_a_record(self):
        length = struct.pack("<Q", limit("a TFRecord") + 1)
        path = self.bomb("a.tfrecord.gz", length + masked_crc(length), b"\0", 2000)
        self.assert_refused(f"{limit('a TFRecord') >> 30} GiB", "records", "dump", path)


if __name__ == "__main__":
    unittest.main()
