"""The ways in which exporters differ, each on a graph small enough to work out by hand."""

import json

from graph_defs import BOOL, FLOAT, INT32, constant, field, node, node_def, placeholder, shape
from support import FIXTURES, CommandTest, json_lines, thaw

VOCAB = FIXTURES / "vocab.txt"
TEXT = "Anna lives in Paris"
DOUBLE = placeholder("x") + node("y", "Add", "x", "x")


def saved_model(graph, tag="serve", signature="serving_default", fed="x:0"):
    """Its one signature takes a vector `in`, and gives the graph's y as `out`."""

    def port(number, key, tensor):
        info = field(1, tensor) + field(2, FLOAT) + field(3, shape([-1]))
        return field(number, field(1, key) + field(2, info))

    entry = field(1, signature) + field(2, port(1, "in", fed) + port(2, "out", "y:0"))
    return field(1, 1) + field(2, field(1, field(4, tag)) + field(2, graph) + field(5, entry))


def token_graph(ids, mask, segments):
    """Gives each token [n, -n] as y, with n = id + 1000 mask + 7 segment. Nothing but their names
    tells the inputs apart."""
    graph = constant("last", [-1]) + constant("signs", [1.0, -1.0], [2])
    for index, (name, factor) in enumerate([(segments, 7.0), (ids, 1.0), (mask, 1000.0)]):
        graph += placeholder(name, (-1, -1), INT32) + constant(f"factor{index}", [factor])
        graph += node(f"float{index}", "Cast", name, DstT=field(6, FLOAT))
        graph += node(f"term{index}", "Mul", f"float{index}", f"factor{index}")
    graph += node("n", "AddN", "term0", "term1", "term2")
    return graph + node("column", "ExpandDims", "n", "last") + node("y", "Mul", "column", "signs")


class HabitTest(CommandTest):
    def run_model(self, model, inputs, *words, status=0):
        done = thaw("run", model, "--inputs", "-", *words, stdin=json.dumps(inputs), status=status)
        return done.stderr if status else json.loads(done.stdout)

    def describe(self, model, *words):
        return json.loads(thaw("inspect", model, "--json", *words).stdout)

    def folder_with(self, content):
        (self.scratch / "export").mkdir(exist_ok=True)
        return self.write("export/saved_model.pb", content).parent


class FilesTest(HabitTest):
    def test_a_saved_model_is_one_under_any_name(self):
        model = self.write("frozen_graph.pb", saved_model(DOUBLE))
        self.assertEqual(self.run_model(model, {"in": [3]}), {"out": [6.0]})

    def test_a_frozen_graph_is_one_under_a_saved_models_name(self):
        folder = self.folder_with(DOUBLE)
        for model in (folder, folder / "saved_model.pb"):
            self.assertEqual(self.run_model(model, {"x": [3]}), {"y": [6.0]})

    def test_a_lone_tag_and_signature_are_taken_whatever_their_names(self):
        model = self.folder_with(saved_model(DOUBLE, tag="mine", signature="twice"))
        self.assertEqual(self.run_model(model, {"in": [3]}), {"out": [6.0]})

    def test_a_signature_may_feed_an_inner_tensor(self):
        graph = placeholder("raw") + node("x", "Unheard", "raw") + node("y", "Add", "x", "x")
        model = self.folder_with(saved_model(graph))
        self.assertEqual(self.run_model(model, {"in": [3]}), {"out": [6.0]})
        facts = self.describe(model)
        self.assertIsNone(facts["problem"])
        self.assertEqual(facts["ops"]["after"]["add"], 1)
        self.assertGreater(facts["memory"]["total"], 0)
        self.assert_agrees(facts["unsupported"], [{"op": "Unheard", "needed": False}])


class GraphsTest(HabitTest):
    def test_an_empty_shape_is_any_shape_only_in_an_old_graph(self):
        graph = placeholder("x", ()) + node("y", "Add", "x", "x")
        old, new = (self.write(f"{v}.pb", graph + field(4, field(1, v))) for v in (21, 22))
        self.assertIsNone(self.describe(old)["inputs"]["x"]["shape"])
        self.assertEqual(self.run_model(old, {"x": [[1, 2]]}), {"y": [[2.0, 4.0]]})
        self.assertEqual(self.describe(new)["inputs"]["x"]["shape"], [])
        self.assertIn("[1, 2]", self.run_model(new, {"x": [[1, 2]]}, status=1))

    def test_unknown_sizes_stay_unknown_and_unrelated_also_after_converting(self):
        graph = placeholder("a", (-1, 1)) + placeholder("b") + node("y", "Mul", "a", "b")
        source, converted = self.write("outer.pb", graph), self.scratch / "outer.thaw"
        thaw("convert", source, "-o", converted)
        for model in (source, converted):
            self.assertEqual(self.describe(model)["outputs"]["y"]["shape"], [None, None])
            got = self.run_model(model, {"a": [[1], [2]], "b": [1, 2, 3]})
            self.assertEqual(got, {"y": [[1.0, 2.0, 3.0], [2.0, 4.0, 6.0]]})

    def test_devices_and_a_saver_are_passed_over(self):
        placed = node_def("y", "Add", "x", "x", _class=field(1, field(2, "loc:@x")))
        graph = placeholder("x") + field(1, placed + field(4, "/job:worker/device:GPU:3"))
        graph += placeholder("save/filename") + node("save/SaveV2", "SaveV2", "save/filename", "x")
        graph += node("save/control_dependency", "Identity", "save/filename", "^save/SaveV2")
        model = self.write("placed.pb", graph)
        self.assertEqual(self.run_model(model, {"x": [3]}, "--output", "y"), {"y": [6.0]})


class TextInputsTest(HabitTest):
    def predict(self, graph, *words, output="y", status=0):
        how = ("--vocab", VOCAB, "--output", output, "--pooling", "none", "--json")
        return thaw("predict", self.write("text.pb", graph), *how, *words, TEXT, status=status)

    def assert_fed_rightly(self, done):
        ids = json.loads(thaw("tokenize", VOCAB, "--json", TEXT).stdout)["ids"]
        wanted = [[n + 1000.0, -n - 1000.0] for n in ids]
        self.assert_agrees(json_lines(done.stdout), [{"embeddings": wanted}])

    def test_the_usual_names_are_known(self):
        for names in [
            ("input_ids", "input_mask", "segment_ids"),
            ("input_ids_1", "attention_mask_1", "token_type_ids_1"),
            ("input_word_ids", "input_masks", "input_type_ids"),
            ("token_ids", "padding_mask", "segments"),
            ("bert/Input-Token", "bert/Input-Mask", "bert/Input-Segment"),
            ("serving_default_input_ids", "serving_default_input_mask", "serving_default_type_ids"),
        ]:
            with self.subTest(names):
                self.assert_fed_rightly(self.predict(token_graph(*names)))

    def test_other_names_are_listed_and_can_be_given(self):
        graph = token_graph("a", "b", "c")
        self.assertRegex(self.predict(graph, status=1).stderr, '--role ids=NAME.*"c", "a", "b"')
        roles = ("--role", "ids=a", "--role", "mask=b", "--role", "segments=c")
        self.assert_fed_rightly(self.predict(graph, *roles))

    def test_a_given_role_outranks_a_name(self):
        graph = token_graph("input_ids", "segment_ids", "input_mask")
        roles = ("--role", "mask=segment_ids", "--role", "segments=input_mask")
        self.assert_fed_rightly(self.predict(graph, *roles))

    def test_a_switch_for_training_is_turned_off(self):
        for name in ("is_training", "dropout_1/keras_learning_phase"):
            graph = token_graph("ids", "mask", "segments") + placeholder(name, (), BOOL)
            graph += node("switch", "Switch", "y", name) + node("learning", "Neg", "switch:1")
            graph += node("out", "Merge", "switch:0", "learning")
            with self.subTest(name):
                self.assert_fed_rightly(self.predict(graph, output="out"))
