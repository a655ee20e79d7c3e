"""Files in other encodings, and paths with spaces, accents and missing folders."""

import gzip
import json
import shutil

from support import FIXTURES, CommandTest, json_lines, thaw

CLASSIFIER = FIXTURES / "hf" / "classifier"
FROZEN = FIXTURES / "frozen" / "classifier.pb"
VOCAB = FIXTURES / "vocab.txt"
TABLE = "Text;Catégorie\r\nthe café – good;très\r\n“bad” film;méchant\r\n"
TOKENS = "[PAD]\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\nçà\r\nœ\r\n"
COLUMN = ("--label-column", "CATÉGORIE")


def refusal(*words):
    return thaw(*words, status=1).stderr


class EncodingsTest(CommandTest):
    def tokenize(self, content, *words):
        data = self.write("rows.txt", content)
        vocab = self.write("vocab.txt", TOKENS + "😀\n")
        command = ("tokenize", vocab, "--casing", "keep", "--json", "--data", data)
        return [row["ids"] for row in json_lines(thaw(*command, *words).stdout)]

    def test_rows_in_each_encoding(self):
        for name in ("cp1252", "utf-8", "UTF-16", "utf-16be", "utf-32", "gb18030"):
            content = "çà œ\r\n\r\nœ".encode(name)
            for stored in (content, gzip.compress(content)):
                got = self.tokenize(stored, "--encoding", name)
                self.assertEqual(got, [[2, 4, 5, 3], [2, 3], [2, 5, 3]], name)

    def test_a_character_may_lie_across_two_reads(self):
        content = (" " * 32766 + "😀\nœ\n").encode("utf-16")
        self.assertEqual(self.tokenize(content, "--encoding", "utf-16"), [[2, 6, 3], [2, 5, 3]])

    def test_bad_bytes_name_the_line_after_the_rows_before_it(self):
        cases = [
            (b"a\nb\ncaf\xe9\n", (), 2, "line 3: byte 4 .* --encoding cp1252"),
            (b"a\rb\rc\x81\rd", ("--encoding", "cp1252"), 2, r"line 3: .*0x81\) is not cp1252"),
            ("a\nb".encode("utf-16")[:-1], ("--encoding", "utf-16"), 1, "line 2: .* not utf-16"),
            ("a\r\n".encode("utf-16"), (), 0, "line 1: this is UTF-16.* --encoding utf-16"),
            ("a\r\n".encode("utf-16le"), (), 0, "line 1: .* --encoding utf-16"),
            ("a\r\n".encode("utf-16"), ("--encoding", "cp1252"), 0, "line 1: .*UTF-16"),
            ("é\n".encode("utf-8-sig"), ("--encoding", "cp1252"), 0, "it is not cp1252"),
            (b"a\n", ("--encoding", "runes"), 0, 'no encoding is named "runes"'),
            (b"a\n", ("--encoding", "//IGNORE"), 0, "no encoding is named"),
        ]
        for content, words, rows, message in cases:
            data = self.write("rows.txt", content)
            done = thaw("tokenize", VOCAB, "--json", "--data", data, *words, status=1)
            self.assertRegex(done.stderr, message)
            self.assertEqual(len(json_lines(done.stdout)), rows, message)

    def train(self, name):
        data, out = self.write(f"{name}.csv", TABLE.encode(name)), self.scratch / f"{name}.thaw"
        reading = ("--data", data, "--encoding", name, *COLUMN)
        thaw("train", CLASSIFIER, *reading, "--eval", data, "--steps", 1, "-o", out)
        scores = json.loads(thaw("eval", out, *reading, "--json").stdout)
        self.assertEqual(scores["confusion"]["labels"], ["méchant", "très"])
        return scores

    def test_train_and_eval(self):
        clean = self.train("utf-8")
        self.assertEqual([self.train("cp1252"), self.train("utf-16")], [clean, clean])

    def test_labels_match_in_the_cases_of_any_alphabet(self):
        data = self.write("a.csv", "text,label\ngood,été\nbad,ÉTÉ\n")
        message = refusal("train", CLASSIFIER, "--data", data, "-o", self.scratch / "out.thaw")
        self.assertIn("differ only in case", message)

    def test_conll_with_mixed_line_endings_is_not_one_word(self):
        data = self.write("a.conll", "Anna B-PER\rlives O\rin O\n")
        message = refusal("eval", FIXTURES / "hf" / "tagger", "--data", data)
        self.assertIn("line 1: some lines end in CR", message)

    def test_each_kind_of_file_has_its_own_encoding(self):
        vocab = self.write("vocab.txt", TOKENS)
        data = self.write("rows.txt", "çà œ".encode("cp1252"))
        command = ("tokenize", vocab, "--casing", "keep", "--json", "--data", data)
        command += ("--encoding", "cp1252")
        self.assertEqual(json.loads(thaw(*command).stdout)["ids"], [2, 4, 5, 3])
        vocab.write_bytes(TOKENS.encode("utf-16"))
        self.assertRegex(refusal(*command), "vocab.txt: line 1: .* --encoding vocab=utf-16")
        done = thaw(*command, "--encoding", "vocab=utf-16")
        self.assertEqual(json.loads(done.stdout)["ids"], [2, 4, 5, 3])

    def test_labels(self):
        labels = self.write("labels.txt", "bof\r\nméchant\r\ntrès\r\n".encode("cp1252"))
        command = ("predict", FROZEN, "--vocab", VOCAB, "--labels", labels, "--json", "good")
        self.assertRegex(
            refusal(*command, "--encoding", "cp1252"), "line 2: .* --encoding labels=cp1252"
        )
        answer = json.loads(thaw(*command, "--encoding", "labels=cp1252").stdout)
        self.assertEqual(set(answer["scores"]), {"bof", "méchant", "très"})

    def test_json_for_tensors_and_records(self):
        rows = self.write("rows.jsonl", '{"word": "très"}\r\n'.encode("cp1252"))
        out = self.scratch / "new folder" / "rows.tfrecord"
        command = ("records", "write", "--data", rows, "-o", out)
        self.assertIn("--encoding", refusal(*command))
        self.assertFalse(out.parent.exists())
        thaw(*command, "--encoding", "cp1252")
        self.assertEqual(json.loads(thaw("records", "dump", out).stdout), {"word": ["très"]})

        text = '{"input_ids": [[2, 7, 3]], "attention_mask": [[1, 1, 1]]}'
        command = ("run", CLASSIFIER, "--inputs", self.write("in.json", text.encode("utf-16")))
        self.assertIn("--encoding utf-16", refusal(*command))
        clean = thaw("run", CLASSIFIER, "--inputs", "-", stdin=text).stdout
        self.assertEqual(thaw(*command, "--encoding", "utf-16").stdout, clean)

    def test_a_config_must_be_utf8(self):
        model = shutil.copytree(CLASSIFIER, self.scratch / "model")
        config = json.loads((model / "config.json").read_text())
        config["id2label"]["0"] = "méchant"
        text = json.dumps(config, indent=1, ensure_ascii=False)
        line = text[: text.index("é")].count("\n") + 1
        (model / "config.json").write_bytes(text.encode("cp1252"))
        self.assertRegex(refusal("predict", model, "good"), f"config.json: line {line}: .*UTF-8")


class StateFileTest(CommandTest):
    def setUp(self):
        super().setUp()
        for part in (FIXTURES / "checkpoints" / "keras2").glob("model-1.*"):
            shutil.copy(part, self.scratch)
        for part in (FIXTURES / "checkpoints" / "legacy").glob("model-1.*"):
            shutil.copy(part, self.scratch / part.name.replace("model-1", "model-2"))

    def tensors(self, path):
        return json.loads(thaw("inspect", path, "--json", "--checksums").stdout)["tensors"]

    def test_a_line_that_is_commented_out_does_not_count(self):
        lines = '\ufeff# model_checkpoint_path: "model-2"\r\nmodel_checkpoint_path: "model-1"\r\n'
        self.write("checkpoint", lines)
        self.assertNotEqual(*(self.tensors(self.scratch / f"model-{n}") for n in (1, 2)))
        self.assertEqual(self.tensors(self.scratch), self.tensors(self.scratch / "model-1"))

    def test_one_that_cannot_be_read_does_not_mean_the_last_step(self):
        self.write("checkpoint", 'model_checkpoint_path: "model-1"'.encode("utf-16"))
        self.assertIn("checkpoint: line 1: this is UTF-16", refusal("inspect", self.scratch))
        self.write("checkpoint", "model_checkpoint_path: “model-1”")
        self.assertIn("has no line such as", refusal("inspect", self.scratch))


class OutputFoldersTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.data = self.write("données 1.csv", TABLE)
        self.models = self.scratch / "mes modèles"

    def train(self, *words, **how):
        return thaw("train", CLASSIFIER, "--data", self.data, "--steps", 1, *words, **how)

    def test_training_straight_into_a_repository(self):
        log = self.scratch / "logs" / "été" / "log.jsonl"
        self.train(*COLUMN, "-o", f"{self.models}/m/1/", "--log", log, env={"LC_ALL": "C"})
        self.assertEqual(len(json_lines(log.read_text())), 1)
        thaw("convert", "m", "--repository", self.models, "-o", f"{self.models}/m/2/")
        self.train(*COLUMN, "-o", self.models / "m/3/tuned.thaw")
        files = sorted(str(path.relative_to(self.models)) for path in self.models.glob("m/*/*"))
        self.assertEqual(files, ["m/1/model.thaw", "m/2/model.thaw", "m/3/tuned.thaw"])
        done = thaw("predict", "m@1", "--repository", self.models, "--json", "good")
        self.assertEqual(set(json.loads(done.stdout)["scores"]), {"méchant", "très"})

    def test_a_refusal_leaves_no_folder(self):
        outputs = ("-o", self.models / "m/1/model.thaw", "--log", self.models / "logs/log")
        self.train(*outputs, status=1)
        self.train(*outputs, *COLUMN, "--max-memory", "100K", status=1)
        self.train(*outputs, *COLUMN, "--freeze", "nothing*", status=1)
        self.assertFalse(self.models.exists())
