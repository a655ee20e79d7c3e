"""Work and memory that `predict` and `run` must not spend."""

import json
import re
import subprocess
import unittest

from support import FIXTURES, THAW, CommandTest, thaw

VOCAB = ["--vocab", FIXTURES / "vocab.txt"]
LENGTHS = [7, 3, 5]
IDS = [[2, 11, 35, 94, 25, 13, 3], [2, 13, 3], [2, 12, 36, 41, 3]]


def attention_rows(trace):
    """How many tokens each attention op gave a result for."""
    shapes = re.findall(r" ms  attention +float32 (\[.*?\])", trace)
    return [
        sizes[0] * sizes[1] if len(sizes) == 3 else sizes[0] for sizes in map(json.loads, shapes)
    ]


def padded(rows, length):
    return [row + [0] * (length - len(row)) for row in rows]


class PaddingTest(CommandTest):
    def run_traced(self, model, inputs, *outputs):
        words = [word for name in outputs for word in ("--output", name)]
        path = self.write("inputs.json", json.dumps(inputs))
        done = thaw("run", FIXTURES / model, "--inputs", path, *words, "--trace")
        return json.loads(done.stdout), attention_rows(done.stderr)

    def test_a_graph_of_fixed_size_predicts_on_real_tokens_only(self):
        texts = ["in Paris", "Paris", "in Paris in Paris"]
        tagger, encoder = FIXTURES / "frozen/tagger.pb", FIXTURES / "frozen/encoder.pb"
        trace = thaw("predict", tagger, *VOCAB, "--trace", *texts).stderr
        self.assertEqual(attention_rows(trace), [13, 13])
        trace = thaw("predict", encoder, *VOCAB, "--pooling", "cls", "--trace", *texts).stderr
        self.assertEqual(attention_rows(trace), [13, 3])

    def test_pooled_outputs_are_run_on_real_tokens_and_last_on_the_first(self):
        hidden = "bert/encoder/layer_1/output/LayerNorm/batchnorm/add_1"
        google = ["input_ids", "input_mask", "segment_ids"]
        fixed = ["Placeholder", "Placeholder_1", "Placeholder_2"]
        hugging = ["input_ids", "attention_mask", "token_type_ids"]
        for model, names, rows, pooled, every_token in [
            ("frozen/classifier.pb", google, 3, ["loss/BiasAdd", "loss/Softmax"], hidden),
            ("frozen/encoder.pb", fixed, 2, ["bert/pooler/dense/Tanh"], hidden),
            ("hf/embedder", hugging, 3, ["pooler_output"], "last_hidden_state"),
        ]:
            with self.subTest(model):
                ones = [[1] * length for length in LENGTHS]
                second = [[0, 0] + [1] * (length - 2) for length in LENGTHS]
                arrays = [padded(x[:rows], 16) for x in (IDS, ones, second)]
                inputs = dict(zip(names, arrays, strict=True))
                got, work = self.run_traced(model, inputs, *pooled)
                self.assertEqual(work, [sum(LENGTHS[:rows]), rows])
                want, work = self.run_traced(model, inputs, *pooled, every_token)
                self.assertEqual(work, [16 * rows] * 2)
                self.assertEqual(got, {name: want[name] for name in pooled})

    def test_rows_that_are_not_tokens_and_then_padding_are_run_whole(self):
        ids = [[2, 11, 35, 3, 0, 0]]
        for mask in ([1, 0, 1, 1, 0, 0], [0, 0, 1, 1, 1, 1], [0] * 6, [1, 1, 1, 0, 0, 0], None):
            with self.subTest(mask=mask):
                inputs = {"input_ids": ids} | ({"attention_mask": [mask]} if mask else {})
                got, _ = self.run_traced("hf/embedder", inputs, "pooler_output")
                want, _ = self.run_traced(
                    "hf/embedder", inputs, "pooler_output", "last_hidden_state"
                )
                self.assertEqual(got["pooler_output"], want["pooler_output"])


class StreamTest(CommandTest):
    def peak_megabytes(self, rows):
        path = self.write("rows.txt", "Paris\nin\n" * (rows // 2))
        words = [THAW, "predict", FIXTURES / "hf/classifier", "--data", path, "--stats"]
        stats = subprocess.run(
            words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True
        ).stderr
        self.assertRegex(stats, rf"texts +{rows}\n")
        return float(re.search(r"process peak +([\d.]+) MB", stats)[1])

    def test_a_million_rows_take_no_more_memory_than_ten_thousand(self):
        if b"__asan_init" in THAW.read_bytes():
            self.skipTest("AddressSanitizer holds on to freed memory")
        self.assertLess(self.peak_megabytes(1_000_000), self.peak_megabytes(10_000) + 1)

    def test_batches_are_evenly_full_over_a_long_file(self):
        path = self.write("rows.txt", "in Paris in Paris in Paris in\n" * 3000)
        trace = thaw("predict", FIXTURES / "hf/tagger", "--data", path, "--trace").stderr
        batches = attention_rows(trace)[::2]
        self.assertEqual(sum(batches), 3000 * 9)
        least = 1024 * 7 // 8 - 9  # Seven eighths, to the nearest row.
        self.assertTrue(all(least <= tokens <= 1024 for tokens in batches), batches)


if __name__ == "__main__":
    unittest.main()
