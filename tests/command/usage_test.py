"""The command as people use and misuse it."""

import io
import json
import os
import pty
import struct
import subprocess
import zipfile

from support import FIXTURES, THAW, CommandTest, json_lines, thaw

VOCAB = ("--vocab", FIXTURES / "vocab.txt")
LABELS = ("--labels", FIXTURES / "frozen/tagger.labels.txt")
TAGGER = FIXTURES / "frozen/tagger.pb"
ENCODER = FIXTURES / "frozen/encoder.pb"
SENTENCE = "Anna lives in Paris"


def zipped(*names):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as entries:
        for name in names:
            entries.writestr(name, "x")
    return archive.getvalue()


def ids_of(text):
    return json.loads(thaw("tokenize", VOCAB[1], "--json", text).stdout)["ids"]


def padded_inputs(text, length, names=("input_ids", "input_mask", "segment_ids")):
    ids = ids_of(text)
    padding = [0] * (length - len(ids))
    rows = (ids + padding, [1] * len(ids) + padding, [0] * length)
    return {name: [row] for name, row in zip(names, rows, strict=True)}


class GraphTest(CommandTest):
    def patched(self, graph, *changes):
        data = graph.read_bytes()
        for old, new in changes:
            self.assertIn(old, data)
            data = data.replace(old, new)
        return self.write("patched.pb", data)

    def run_graph(self, graph, inputs, *words, status=0):
        return thaw("run", graph, "--inputs", "-", *words, stdin=json.dumps(inputs), status=status)

    def assert_mentions(self, done, *words):
        for word in words:
            self.assertIn(word, done.stderr)


class RefusalTest(GraphTest):
    def test_a_file_that_is_no_model_is_named_for_what_it_is(self):
        for content, cause in [
            (b"", "empty"),
            (TAGGER.read_bytes()[:9000], "cut short"),
            (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
            (b"<!DOCTYPE html><html>", "web page"),
            (b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19.", "pickle"),
            (zipped("traced/data/0", "traced/data.pkl", "traced/constants.pkl"), "TorchScript"),
            (b"DJL@\0\0\0\1\0\4bert", "DJL"),
            (b"\x08\x08\x12\x07pytorch\x1a\x052.1.0:\x00", "ONNX"),
            (b"[PAD]\n[UNK]\n", "text"),
        ]:
            with self.subTest(cause):
                done = thaw("inspect", self.write("model.pb", content), status=1)
                self.assert_mentions(done, "model.pb", cause)

    def test_all_needed_unknown_ops_are_listed_and_the_rest_still_runs(self):
        graph = self.patched(
            TAGGER, (b"\x12\x03Erf", b"\x12\x03Foo"), (b"\x12\x07Softmax", b"\x12\x07Hardmax")
        )
        inputs = padded_inputs(SENTENCE, 16)
        self.assert_mentions(self.run_graph(graph, inputs, status=1), "Foo", "Hardmax", "layer_0")
        self.run_graph(graph, inputs, "--output", "bert/embeddings/LayerNorm/batchnorm/add_1")
        facts = json.loads(thaw("inspect", graph, "--json").stdout)
        self.assertEqual({row["op"] for row in facts["unsupported"]}, {"Foo", "Hardmax"})

    def test_inputs_that_do_not_fit(self):
        good = padded_inputs(SENTENCE, 16)
        for inputs, words in [
            (padded_inputs(SENTENCE, 17), ("input_ids", "[1, 17]", "[1, 16]")),
            ({**good, "input_ids": [[99999] * 16]}, ("99999", "out of range")),
            ({**good, "input_ids": [[0.5] * 16]}, ("input_ids", "0.5", "int32")),
            ({**good, "input_ids": [[2**32] * 16]}, ("4294967296", "int32")),
            ({"input_ids": good["input_ids"]}, ("input_mask", "segment_ids")),
            ({**good, "ids": [1]}, ('"ids"', '"input_ids"')),
        ]:
            with self.subTest(words):
                self.assert_mentions(self.run_graph(TAGGER, inputs, status=1), *words)

    def test_what_a_model_lacks_for_text(self):
        two = self.write("two.txt", "yes\nno\n")
        large = self.write(
            "large.txt", VOCAB[1].read_text() + "".join(f"x{i}\n" for i in range(500))
        )
        for words, cause in [
            ((TAGGER,), "--vocab"),
            ((TAGGER, "--vocab", large), "trained with"),
            ((TAGGER, *VOCAB, "--labels", two), "2 labels"),
            ((TAGGER, *VOCAB, "--max-tokens", 17), "at most 16"),
            ((TAGGER, *VOCAB, "--task", "classify"), "no head"),
            ((ENCODER, *VOCAB, "--labels", two), "no head"),
            ((FIXTURES / "hf/embedder", "--task", "tag"), "no head"),
            ((FIXTURES / "hf/tagger", "--max-memory", "60K"), "needs at least"),
        ]:
            with self.subTest(words):
                done = thaw("predict", *words, SENTENCE, status=1)
                self.assert_mentions(done, cause)
                self.assertNotIn("text 1", done.stderr)

    def test_a_wrong_command_line_is_status_2(self):
        for words in [
            (),
            ("melt", TAGGER),
            ("predict",),
            ("convert", TAGGER),
            ("run", TAGGER, "--x"),
        ]:
            with self.subTest(words):
                self.assertEqual(thaw(*words, status=2).stdout, "")

    def test_convert_replaces_a_file_only_when_told(self):
        out = self.write("out.thaw", "precious")
        self.assert_mentions(thaw("convert", TAGGER, "-o", out, status=1), "--force")
        self.assertEqual(out.read_text(), "precious")
        thaw("convert", TAGGER, "-o", out, "--force")
        self.assertEqual(os.listdir(self.scratch), ["out.thaw"])
        self.assertEqual(json.loads(thaw("inspect", out, "--json").stdout)["task"], "tag")


class PredictTest(GraphTest):
    def vectors(self, graph, *words):
        return json_lines(thaw("predict", graph, *VOCAB, "--json", *words).stdout)

    def test_every_bert_fixture_is_fused_and_packed(self):
        graphs = [FIXTURES / f"frozen/{n}.pb" for n in ("tagger", "classifier", "encoder", "squad")]
        for model in [*graphs, FIXTURES / "hf/classifier", FIXTURES / "hf/embedder"]:
            with self.subTest(model.name):
                facts = json.loads(thaw("inspect", model, "--json").stdout)
                after = facts["ops"]["after"]
                self.assertEqual((after["attention"], after["layer_norm"]), (2, 5))
                self.assertFalse({"matmul", "transpose", "erf", "gelu", "one_hot"} & set(after))
                self.assertTrue(facts["packed_rows"])

    def test_every_spelling_of_an_encoder_is_fused_and_packed(self):
        graph = FIXTURES / "spellings/encoders.pb"
        for name in ("keras2", "keras3", "albert", "einsums", "selects"):
            with self.subTest(name):
                facts = json.loads(
                    thaw("inspect", graph, "--output", f"{name}_out", "--json").stdout
                )
                after = facts["ops"]["after"]
                self.assertEqual(after["attention"], 1)
                unfused = {"matmul", "transpose", "mul", "div", "reduce_mean", "gelu", "gelu_tanh"}
                self.assertFalse(unfused & set(after))
                self.assertTrue(facts["packed_rows"])
                inputs = padded_inputs("Anna lives", 9, ("ids", "mask", "segments"))
                del inputs["segments"]
                ran = json.loads(self.run_graph(graph, inputs, "--output", f"{name}_out").stdout)
                wanted = {"embeddings": ran[f"{name}_out"][0][: len(ids_of("Anna lives"))]}
                words = ("--output", f"{name}_out", "--pooling", "none", SENTENCE, "Anna lives")
                self.assert_agrees(self.vectors(graph, *words)[1], wanted)

    def test_a_graph_with_no_head_gives_token_vectors_and_their_poolings(self):
        names = ("Placeholder", "Placeholder_1", "Placeholder_2")
        last = "bert/encoder/layer_1/output/LayerNorm/batchnorm/add_1"
        ran = self.run_graph(ENCODER, padded_inputs(SENTENCE, 16, names), "--output", last)
        tokens = json.loads(ran.stdout)[last][: len(ids_of(SENTENCE))]
        columns = list(zip(*tokens, strict=True))
        for pooling, wanted in [
            ("none", {"embeddings": tokens}),
            ("cls", {"embedding": tokens[0]}),
            ("max", {"embedding": [max(column) for column in columns]}),
            ("mean", {"embedding": [sum(column) / len(column) for column in columns]}),
        ]:
            with self.subTest(pooling):
                self.assert_agrees(self.vectors(ENCODER, "--pooling", pooling, SENTENCE), [wanted])

    def test_inspect_names_the_pooling(self):
        for wanted, *words in [
            ("mean", TAGGER, "--task", "embed"),
            ("none", ENCODER, "--pooling", "none"),
            ("own", ENCODER),
            (None, TAGGER),
        ]:
            facts = json.loads(thaw("inspect", *words, "--json").stdout)
            self.assertEqual(facts["pooling"], wanted)

    def test_a_graph_whose_padding_counts_is_run_padded(self):
        graph = self.patched(TAGGER, (struct.pack("<f", -10000), struct.pack("<f", -1)))
        self.assertFalse(json.loads(thaw("inspect", graph, "--json").stdout)["packed_rows"])
        last = "bert/encoder/layer_1/output/LayerNorm/batchnorm/add_1"
        texts, wanted = (SENTENCE, "Paris"), []
        for text in texts:
            ran = self.run_graph(graph, padded_inputs(text, 16), "--output", last)
            wanted.append({"embeddings": json.loads(ran.stdout)[last][: len(ids_of(text))]})
        self.assert_agrees(self.vectors(graph, "--pooling", "none", *texts), wanted)

    def test_long_text_is_windowed_for_tagging_and_otherwise_cut_with_a_notice(self):
        text = " ".join([SENTENCE] * 30)
        tagged = thaw("predict", TAGGER, *VOCAB, *LABELS, "--json", text)
        self.assertGreater(json.loads(tagged.stdout)["entities"][-1]["start"], len(text) * 0.8)
        self.assertNotIn("cut", tagged.stderr)
        self.assert_mentions(thaw("predict", FIXTURES / "hf/classifier", text), "cut")

    def test_each_line_is_answered_before_the_next_is_sent(self):
        command = [THAW, "predict", FIXTURES / "hf/tagger", "--json"]
        wanted = thaw(*command[1:], SENTENCE).stdout
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as process:
            for _ in range(2):
                print(SENTENCE, file=process.stdin, flush=True)
                self.assertEqual(process.stdout.readline(), wanted)

    def test_a_terminal_shows_entities_in_place_and_no_raw_control_character(self):
        words = ["predict", FIXTURES / "hf/tagger", SENTENCE + " \x1b]0;title\x07"]
        entity = json.loads(thaw(*words, "--json").stdout)["entities"][0]
        ours, theirs = pty.openpty()
        subprocess.run(
            [THAW, *words], stdout=theirs, env={**os.environ, "NO_COLOR": "1"}, check=True
        )
        shown = os.read(ours, 4096).decode()
        os.close(ours)
        os.close(theirs)
        self.assertIn(f"[{entity['text']} {entity['label']}]", shown)
        self.assertNotIn("\x1b", shown)

    def test_a_bad_row_is_named_after_the_rows_before_it_are_answered(self):
        rows = self.write_rows("rows.jsonl", [{"text": "in [MASK]"}, {"text": "no mask"}])
        done = thaw("predict", FIXTURES / "hf/masked", "--json", "--data", rows, status=1)
        self.assertEqual(len(json_lines(done.stdout)), 1)
        self.assert_mentions(done, "line 2", "[MASK]")


class MeasureTest(GraphTest):
    def test_bench_takes_the_size_of_a_fixed_graph(self):
        figures = json.loads(
            thaw("bench", TAGGER, "--json", "--runs", 3, env={"THAW_ISA": "portable"}).stdout
        )
        self.assert_agrees(figures, {"batch": 1, "tokens": 16, "runs": 3, "kernels": "portable"})
        self.assertTrue(0 < figures["min_ms"] <= figures["median_ms"] <= figures["max_ms"])
        self.assert_mentions(thaw("bench", TAGGER, "--tokens", 8, status=1), "fixed at 16")

    def test_stats_and_trace(self):
        done = thaw("predict", TAGGER, *VOCAB, *LABELS, "--stats", "--trace", SENTENCE)
        self.assert_mentions(done, "load weights", "process peak", "attention", "layer_1")

    def test_trace_names_the_first_op_to_overflow(self):
        graph = self.patched(TAGGER, (struct.pack("<f", 1e-12), struct.pack("<f", -1e12)))
        done = self.run_graph(graph, padded_inputs(SENTENCE, 16), "--trace")
        self.assertIn("bert/embeddings/LayerNorm", done.stderr.splitlines()[-1])
