"""The repository of named models: `thaw models`, and names in every command."""

import json
import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from support import FIXTURES, THAW, CommandTest, json_lines, small_disk, thaw

TAGGER = FIXTURES / "hf/tagger"
CLASSIFIER = FIXTURES / "hf/classifier"
GRAPH = FIXTURES / "frozen/tagger.pb"
VOCAB = FIXTURES / "vocab.txt"
CHECKPOINT = FIXTURES / "bert/classifier"
SENTENCE = "Anna lives in Paris"
TEXT_GRAPH = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "y" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
"""


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


class RepositoryTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.root = self.scratch / "models"
        self.env = {
            "THAW_MODELS": str(self.root),
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            "HF_HUB_CACHE": str(self.scratch / "hub"),
            "HF_HUB_OFFLINE": "1",
        }

    def thaw(self, *words, cwd=None, env=None, **how):
        return thaw(*words, cwd=cwd or self.scratch, env={**self.env, **(env or {})}, **how)

    def add(self, *words, **how):
        return self.thaw("models", "add", *words, **how).stdout.strip()

    def versions(self):
        models = json.loads(self.thaw("models", "list", "--json").stdout)["models"]
        return {one["name"]: [v["version"] for v in one["versions"]] for one in models}

    def answer(self, model, *words, **how):
        return self.thaw("predict", model, SENTENCE, "--json", *words, **how).stdout

    def place(self, version, *files):
        """Makes a version as a user would, without thaw."""
        folder = self.root / version
        folder.mkdir(parents=True)
        for file in files:
            shutil.copy(file, folder)
        return folder

    def assert_refused(self, words, *causes, status=1, **how):
        done = self.thaw(*words, status=status, **how)
        for cause in causes:
            self.assertIn(str(cause), done.stderr)


class NamesTest(RepositoryTest):
    def test_a_name_is_the_highest_version_by_number(self):
        self.place("m/9", *CLASSIFIER.iterdir())
        self.place("m/00000010", *TAGGER.iterdir())
        self.place("m/temp-11", *CLASSIFIER.iterdir())
        for name in ("m", "m@10", "m@010", self.root / "m"):
            self.assertEqual(self.answer(name), self.answer(TAGGER))
        self.assertEqual(self.answer("m@9"), self.answer(CLASSIFIER))

    def test_a_folder_of_versions_in_several_formats_is_its_highest(self):
        shutil.copytree(FIXTURES / "saved/served/10", self.root / "m/1")
        self.place("m/2", *TAGGER.iterdir())
        self.place("m/3")
        self.assertEqual(self.answer(self.root / "m"), self.answer(TAGGER))
        self.assert_refused(["predict", "m", SENTENCE], self.root / "m/3", "holds no model")

    def test_a_version_holds_any_format(self):
        native = self.scratch / "tagger.thaw"
        self.thaw("convert", TAGGER, "-o", native)
        sources = [native, GRAPH, FIXTURES / "keras/keras3.keras", FIXTURES / "keras/keras2.h5"]
        sources.append(shutil.copy(FIXTURES / "saved/training/model.ckpt.meta", self.scratch))
        sources.append(self.write("graph.pbtxt", TEXT_GRAPH))
        for kind in ("zip", "gztar", "tar"):
            sources.append(shutil.make_archive(self.scratch / kind, kind, TAGGER.parent, "tagger"))
        notes = self.write("README.md", "notes")
        for number, source in enumerate([*sources, CHECKPOINT]):
            with self.subTest(source):
                files = CHECKPOINT.iterdir() if source == CHECKPOINT else [source]
                self.place(f"m/{number}", notes, *files)
                got, want = (
                    json.loads(self.thaw("inspect", model, "--json", "--checksums").stdout)
                    for model in ("m", source)
                )
                for field in ("format", "tensors", "ops", "vocabulary"):
                    self.assertEqual(got[field], want[field])

    def test_the_graph_of_a_lost_checkpoint_does_not_stand_in_for_it(self):
        self.place(
            "m/1", *(FIXTURES / "saved/training" / n for n in ("checkpoint", "model.ckpt.meta"))
        )
        self.assert_refused(["inspect", "m"], "lacks its checkpoint")

    def test_a_bare_graph_takes_the_vocabulary_beside_it(self):
        self.place("m/1", GRAPH, VOCAB)
        self.assertEqual(self.answer("m"), self.answer(GRAPH, "--vocab", VOCAB))

    def test_every_command_takes_a_name(self):
        self.add("ner", TAGGER)
        self.add("sorter", CLASSIFIER)
        self.add("adam", FIXTURES / "checkpoints/sharded")
        labels = json.loads((CLASSIFIER / "config.json").read_text())["id2label"].values()
        data = self.write_rows("rows.jsonl", [{"text": SENTENCE, "label": one} for one in labels])
        inputs = json.loads((FIXTURES / "hf/tagger.expected.json").read_text())["runs"][0]["inputs"]
        for words in [
            ["predict", "ner", SENTENCE],
            ["run", "ner@1", "--inputs", self.write("inputs.json", json.dumps(inputs))],
            ["tokenize", "ner", SENTENCE],
            ["inspect", "ner"],
            ["convert", "ner", "-o", "ner.thaw"],
            ["strip", "adam", "-o", "stripped/model"],
            ["diff", "ner", "ner@1"],
            ["train", "sorter", "--data", data, "--steps", 1, "-o", "tuned.thaw"],
            ["eval", "sorter", "--data", data],
            ["bench", "ner", "--runs", 1, "--tokens", 4],
            ["models", "add", "copy", "ner@1"],
        ]:
            with self.subTest(words[0]):
                self.assert_refused(words, "has no model named", env={"THAW_MODELS": "elsewhere"})
                self.thaw(*words, "--repository", self.root, env={"THAW_MODELS": "elsewhere"})

    def test_a_base_and_weights_may_be_names(self):
        self.place("base/1", *(FIXTURES / "bert/base").iterdir())
        self.add("tuned", CHECKPOINT)
        there = {"env": {"THAW_MODELS": None}}
        want = self.answer(CHECKPOINT, "--base", FIXTURES / "bert/base")
        words = ["--base", "base@1", "--repository", self.root]
        self.assertEqual(self.answer("tuned", *words, **there), want)
        self.assertEqual(self.answer(CHECKPOINT, "--weights", "tuned", *words, **there), want)
        self.assertEqual(
            self.thaw("tokenize", "tuned", SENTENCE, *words, **there).stdout,
            self.thaw("tokenize", FIXTURES / "bert/base", SENTENCE).stdout,
        )

    def test_a_path_wins_and_says_so(self):
        self.add("m", TAGGER)
        shutil.copytree(CLASSIFIER, self.scratch / "m")
        done = self.thaw("predict", "m", SENTENCE, "--json")
        self.assertEqual(done.stdout, self.answer(CLASSIFIER))
        self.assertIn("m@1", done.stderr)
        self.assertEqual(self.answer("m@1"), self.answer(TAGGER))
        self.assertEqual(self.thaw("predict", "./m", SENTENCE).stderr, "")
        self.assertEqual(self.thaw("predict", "m", SENTENCE, cwd=self.root).stderr, "")

    def test_an_unknown_name_gives_both_readings(self):
        self.assert_refused(["inspect", "ner"], "No such file", self.root, "no model named ner")
        self.assertFalse(self.root.exists())
        self.add("ner@3", TAGGER)
        self.assert_refused(["inspect", "nre"], "No such file", "no model named nre, only ner")
        self.assert_refused(["inspect", "ner@2"], "No such file", "no version 2 of ner, only 3")
        self.assert_refused(["inspect", "ner@latest"], "No such file", "whole number")

    def test_a_name_stays_inside_the_repository(self):
        self.add("m", TAGGER)
        shutil.copytree(TAGGER, self.scratch / "outside/1")
        shutil.copytree(TAGGER, self.scratch / "1")
        (away := self.scratch / "a/b").mkdir(parents=True)
        before = tree(self.scratch)
        names = ["..", ".", "", "../outside", "m/../../outside", self.scratch / "outside", ".m"]
        for name in [*names, "m@../../outside", "m@-1", "m" * 129, "a b"]:
            with self.subTest(name):
                self.thaw("inspect", f"{name}@1", cwd=away, status=1)
                self.thaw("models", "add", name, TAGGER, cwd=away, status=1)
                self.thaw("models", "remove", f"{name}@1", cwd=away, status=1)
        self.assertEqual(tree(self.scratch), before)

    def test_where_the_repository_is(self):
        def folder(*words, **env):
            env = {"THAW_MODELS": None, "XDG_DATA_HOME": None, "HOME": str(self.scratch), **env}
            done = self.thaw("models", "list", "--json", *words, env=env)
            return json.loads(done.stdout)["repository"]

        self.assertEqual(folder(), f"{self.scratch}/.local/share/thaw/models")
        self.assertEqual(folder(XDG_DATA_HOME="", THAW_MODELS=""), folder())
        self.assertEqual(folder(XDG_DATA_HOME="~/data"), f"{self.scratch}/data/thaw/models")
        self.assertEqual(folder(XDG_DATA_HOME="~/data", THAW_MODELS="mine/"), "mine")
        self.assertEqual(folder("--repository", ".", THAW_MODELS="mine"), ".")
        self.assert_refused(["models", "list", "--repository", "typo"], "typo", "No such file")

    def test_other_tests_cannot_reach_the_repository_of_the_user(self):
        folder = json.loads(thaw("models", "list", "--json").stdout)["repository"]
        self.assertTrue(folder.startswith(f"{self.scratch.parent}/tmp"), folder)


class AddTest(RepositoryTest):
    def test_every_fixture_gives_its_references_answers_by_name_alone(self):
        paths = sorted(FIXTURES.glob("*/*.expected.json"))
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(str(path.relative_to(FIXTURES))):
                expected = json.loads(path.read_text(encoding="utf-8"))
                name = self.add("m", expected["model"], *expected["args"], cwd=path.parent)
                run = expected["runs"][0]
                outputs = [word for output in run["outputs"] for word in ("--output", output)]
                inputs = json.dumps(run["inputs"])
                done = self.thaw("run", name, "--inputs", "-", *outputs, stdin=inputs)
                self.assert_agrees(json.loads(done.stdout), run["outputs"])
                if cases := expected["predictions"]:
                    rows = self.write_rows("rows.jsonl", [case["row"] for case in cases])
                    done = self.thaw("predict", "m", "--json", "--data", rows)
                    self.assert_agrees(json_lines(done.stdout), [case["expect"] for case in cases])

    def test_a_folder_is_copied_without_what_is_no_part_of_the_model(self):
        for source in (CLASSIFIER, FIXTURES / "hf/embedder", FIXTURES / "saved/tables"):
            with self.subTest(source.name):
                cluttered = shutil.copytree(source, self.scratch / f"my-{source.name}")
                shutil.copytree(TAGGER, cluttered / "checkpoint-500")
                for name in ("pytorch_model.bin", "optimizer.pt", "train.json", ".gitattributes"):
                    (cluttered / name).write_text("clutter")
                self.add(source.name, cluttered)
                copy = self.root / source.name / "1"
                self.assertEqual(tree(copy), tree(source))
                for file in filter(os.path.isfile, (source / name for name in tree(source))):
                    self.assertEqual(
                        (copy / file.relative_to(source)).read_bytes(), file.read_bytes()
                    )

    def test_a_checkpoint_is_copied_whole_and_alone(self):
        source = FIXTURES / "checkpoints/sharded"
        run = shutil.copytree(source, self.scratch / "run")
        for file in source.glob("model-1.*"):
            shutil.copy(file, run / file.name.replace("model-1", "model-10"))
        (run / "checkpoint").write_text('model_checkpoint_path: "model-10"\n')
        for number, name in enumerate(["model-1", "model-1.index", "model-1.meta"], 1):
            self.add("m", run / name)
            self.assertEqual(tree(self.root / f"m/{number}"), tree(source))
        self.assertIn('"model-1"', (self.root / "m/1/checkpoint").read_text())
        for source in ("checkpoints/single", "checkpoints/keras3", "checkpoints/tiles"):
            done = self.thaw("models", "add", "bare", FIXTURES / source)
            self.assertIn("will not run", done.stderr)
            self.assertIn(" 0 differ", self.thaw("diff", "bare", FIXTURES / source).stdout)

    def test_a_checkpoint_keeps_its_config_and_vocabulary(self):
        run = shutil.copytree(CHECKPOINT, self.scratch / "run")
        shutil.copytree(FIXTURES / "bert/base", run, dirs_exist_ok=True)
        self.add("m", run)
        self.assertEqual(self.answer("m"), self.answer(run))

    def test_a_file_may_have_any_name(self):
        for source in (GRAPH, FIXTURES / "keras/keras3.keras", self.write("g.txt", TEXT_GRAPH)):
            self.add("m", shutil.copy(source, self.scratch / "download"))
            self.assertEqual(self.thaw("inspect", "m").stdout, self.thaw("inspect", source).stdout)

    def test_a_vocabulary_around_the_model_comes_along(self):
        bare, export = self.scratch / "bare", self.scratch / "run"
        bare.mkdir()
        shutil.copy(GRAPH, bare)
        shutil.copytree(
            FIXTURES / "saved/served", export / "export", ignore=shutil.ignore_patterns("*.txt")
        )
        for folder in (bare, export):
            shutil.copy(VOCAB, folder)
            self.add("m", shutil.make_archive(folder, "zip", folder))
            self.assertEqual(self.answer("m"), self.answer(folder))

    def test_pull_copies_what_the_links_of_the_cache_lead_to(self):
        cached, commit = self.scratch / "hub/models--acme--tiny-NER", "a" * 40
        shutil.copytree(TAGGER, cached / "blobs")
        for folder in ("refs", f"snapshots/{commit}", f".no_exist/{commit}"):
            (cached / folder).mkdir(parents=True)
        (cached / "refs/main").write_text(commit)
        for file in TAGGER.iterdir():
            (cached / "snapshots" / commit / file.name).symlink_to(f"../../blobs/{file.name}")
        for words, name in [
            (["hf:acme/tiny-NER"], "tiny-NER@1"),
            ([f"hf:acme/tiny-NER@{commit}"], "tiny-NER@2"),
            (["ner@7", "hf:acme/tiny-NER"], "ner@7"),
        ]:
            self.assertEqual(self.thaw("models", "pull", *words).stdout, f"{name}\n")
        self.assert_refused(["models", "pull", "hf:acme/other"], "hf:acme/other")
        shutil.rmtree(cached)
        self.assertEqual(self.answer("ner"), self.answer(TAGGER))
        self.assertEqual(sorted(os.listdir(self.root)), ["ner", "tiny-NER"])

    def test_what_does_not_open_is_refused_and_leaves_nothing(self):
        cut = self.write("cut.pb", GRAPH.read_bytes()[:9000])
        self.assert_refused(["models", "add", "m", cut], "cut.pb", "cut short")
        self.assert_refused(["models", "add", "m", "./nothing"], "No such file")
        self.assert_refused(["models", "add", "m", GRAPH, "--output", "nope"], "nope")
        self.assertEqual(tree(self.root), [])

    def test_weights_that_fail_their_checksum_are_refused(self):
        run = shutil.copytree(CHECKPOINT, self.scratch / "run")
        (shard,) = run.glob("*.data-*")
        shard.write_bytes(bytes(byte ^ 1 for byte in shard.read_bytes()))
        for words in ([], ["--base", FIXTURES / "bert/base"]):
            self.assert_refused(["models", "add", "m", run, *words], shard, "checksum")
        self.assertEqual(tree(self.root), [])

    def test_a_failed_write_leaves_nothing(self):
        done = subprocess.run(
            [THAW, "models", "add", "m", TAGGER, "--repository", self.root],
            check=False,
            **small_disk(4096),
        )
        self.assertEqual((done.returncode, tree(self.root)), (1, []))
        self.assertIn(b"cannot write", done.stderr)

    def test_versions_count_up_and_are_never_replaced(self):
        self.assertEqual(self.add("m", TAGGER), "m@1")
        self.place("m/0009", *TAGGER.iterdir())
        self.assertEqual(self.add("m", TAGGER), "m@10")
        self.assertEqual(self.add("m@05", TAGGER), "m@5")
        self.assert_refused(["models", "add", "m@9", CLASSIFIER], "m@9 already exists")
        self.thaw("models", "remove", "m@10")
        self.assertEqual(self.add("m", TAGGER), "m@11")
        self.assertEqual(self.versions(), {"m": [1, 5, 9, 11]})
        self.add(f"m@{2**63 - 1}", TAGGER)
        self.assert_refused(["models", "add", "m", TAGGER], "highest version")


class ListAndRemoveTest(RepositoryTest):
    def test_list(self):
        done = self.thaw("models", "list")
        self.assertEqual(done.stdout, "")
        self.assertIn(f"no models in {self.root}", done.stderr)
        for name in ("b@10", "b@2", "a"):
            self.add(name, GRAPH)
        rows = [line.split() for line in self.thaw("models", "list").stdout.splitlines()]
        self.assertEqual([row[0] for row in rows], ["a@1", "b@2", "b@10"])
        first = json.loads(self.thaw("models", "list", "--json").stdout)["models"][0]
        version = {"version": 1, "path": str(self.root / "a/1"), "bytes": GRAPH.stat().st_size}
        self.assertEqual(first, {"name": "a", "versions": [version]})

    def test_remove_takes_one_version_or_explicitly_all(self):
        for version in ("m/1", "m/2", "m/002", "m/3", "other/1"):
            self.place(version, GRAPH)
        self.assert_refused(["models", "remove", "m"], "--all", status=2)
        self.assert_refused(["models", "remove", "m@4"], "only 1, 2, 3")
        self.thaw("models", "remove", "m@2")
        self.assertEqual(self.versions(), {"m": [1, 3], "other": [1]})
        self.thaw("models", "remove", "m", "--all")
        self.assertEqual(os.listdir(self.root), ["other"])
        self.assert_refused(["models", "remove", "m", "--all"], "no model named m")

    def test_remove_deletes_only_versions_and_follows_no_link_in_one(self):
        kept = shutil.copytree(TAGGER, self.scratch / "kept")
        (self.place("m/1", GRAPH) / "link").symlink_to(kept)
        (self.root / "m/2").symlink_to(kept)
        (self.root / "m/notes.txt").write_text("mine")
        self.assertEqual(self.answer("m"), self.answer(TAGGER))
        self.thaw("models", "remove", "m", "--all")
        self.assertEqual(tree(self.root), ["m", "m/notes.txt"])
        self.assertEqual(tree(kept), tree(TAGGER))

    def test_wrong_lines_and_help(self):
        for line in [
            "",
            "show",
            "list m",
            "list --all",
            "add m",
            "add m x --json",
            "pull acme/tiny",
            "remove m@1 --all",
            "remove m@1 --vocab x",
        ]:
            self.assert_refused(["models", *line.split()], "thaw models --help", status=2)
        shown = self.thaw("models", "add", "--help").stdout
        for word in ("list", "add", "pull", "remove", "--all", "--repository", "--vocab"):
            self.assertIn(word, shown)


class AtOnceTest(RepositoryTest):
    def stalled_add(self, name):
        """Starts an add that waits for its labels, and gives it with the pipe that they go to."""
        os.mkfifo(pipe := self.scratch / f"{name}.labels")
        words = ["models", "add", name, TAGGER, "--labels", pipe, "--repository", self.root]
        process = subprocess.Popen([THAW, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        writer = pipe.open("w")
        self.addCleanup(writer.close)
        return process, writer

    def send_labels(self, writer):
        with writer:
            writer.write((FIXTURES / "frozen/tagger.labels.txt").read_text())

    def test_many_adds_lose_nothing(self):
        graphs = [self.write(f"{n}.pbtxt", f"{TEXT_GRAPH}# {n}\n") for n in range(32)]
        with ThreadPoolExecutor(len(graphs)) as pool:
            names = list(pool.map(lambda graph: self.add("m", graph), graphs))
        self.assertEqual(sorted(map(int, os.listdir(self.root / "m"))), list(range(1, 33)))
        for name, graph in zip(names, graphs, strict=True):
            copy = self.root / name.replace("@", "/") / "model.pbtxt"
            self.assertEqual(copy.read_text(), graph.read_text())

    def test_a_given_version_goes_to_one_of_two(self):
        slow, writer = self.stalled_add("m@1")
        self.add("m@1", CLASSIFIER)
        self.send_labels(writer)
        self.assertEqual(slow.wait(), 1)
        self.assertIn(b"already exists", slow.stderr.read())
        self.assertEqual(os.listdir(self.root / "m"), ["1"])
        self.assertEqual(self.answer("m"), self.answer(CLASSIFIER))

    def test_what_a_killed_add_left_is_cleared_and_a_living_one_is_spared(self):
        (living, writer), (killed, _) = self.stalled_add("m"), self.stalled_add("dead")
        killed.kill()
        killed.wait()
        self.assertEqual((sorted(os.listdir(self.root)), self.versions()), (["dead", "m"], {}))
        self.add("m", CLASSIFIER)
        self.thaw("models", "remove", "m", "--all")
        self.send_labels(writer)
        self.assertEqual(living.wait(), 0)
        self.assertEqual(tree(self.root), ["m", "m/1", "m/1/model.thaw"])

    def test_an_interrupted_add_clears_up_at_once(self):
        process, writer = self.stalled_add("m")
        process.terminate()
        self.send_labels(writer)
        self.assertEqual((process.wait(), tree(self.root)), (-signal.SIGTERM, []))
