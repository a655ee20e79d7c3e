"""`thaw serve` follows the versions in its folder."""

import json
import os
import shutil
import unittest
from concurrent.futures import ThreadPoolExecutor

from serving import Server, wait_until
from support import FIXTURES, CommandTest, thaw

CASES = {
    name: json.loads((FIXTURES / f"hf/{name}.expected.json").read_text())["predictions"][0]
    for name in ("tagger", "classifier")
}


class VersionsTest(CommandTest):
    def serve(self, *words, **settings):
        self.server = Server(*words, "--poll", 0.02, **settings)
        self.addCleanup(self.server.close)

    def add(self, place, model, without=()):
        """The version appears at once, as if it had been copied thus far."""
        draft = self.scratch / ".draft"
        shutil.copytree(FIXTURES / "hf" / model, draft, ignore=shutil.ignore_patterns(*without))
        (self.scratch / place).parent.mkdir(exist_ok=True)
        return draft.rename(self.scratch / place)

    def remove(self, place):
        shutil.rmtree((self.scratch / place).rename(self.scratch / ".old"))

    def ask(self, model="tagger", path="m"):
        return self.server.post(f"/v1/models/{path}:analyze", {"rows": [CASES[model]["row"]]})

    def assert_answers(self, model, version, path="m"):
        reply = self.ask(model, path)
        self.assertEqual(reply.headers["Thaw-Model-Version"], str(version), reply.body)
        self.assert_agrees(reply.json["results"], [CASES[model]["expect"]])

    def statuses(self):
        listed = self.server.get("/v1/models/m").json.get("model_version_status", [])
        return {int(status["version"]): status for status in listed}

    def await_states(self, want):
        """Meanwhile, no request may fail."""

        def has_come():
            self.assertEqual(self.ask().status, 200)
            return {number: s["state"] for number, s in self.statuses().items()} == want

        wait_until(has_come, want)

    def test_a_new_version_takes_over_and_its_removal_rolls_back(self):
        self.add("m/9", "tagger")
        self.serve(self.scratch)
        self.add("m/10", "classifier")
        self.await_states({10: "AVAILABLE"})
        self.assert_answers("classifier", 10)
        self.remove("m/10")
        self.await_states({9: "AVAILABLE"})
        self.assert_answers("tagger", 9)

    def test_an_older_version_is_loaded_when_it_is_named(self):
        self.add("m/1", "tagger")
        self.add("m/2", "classifier")
        self.serve(self.scratch)
        self.assertEqual(list(self.statuses()), [2])
        self.assert_answers("tagger", 1, "m/versions/1")
        self.assert_answers("tagger", 1, "m@1")
        self.assert_answers("classifier", 2)
        self.assertEqual(list(self.statuses()), [2, 1])
        self.remove("m/1")
        self.await_states({2: "AVAILABLE"})
        self.assertEqual(self.ask(path="m/versions/1").status, 404)

    def test_only_so_many_older_versions_stay_loaded(self):
        for number in range(1, 7):
            self.add(f"m/{number}", "tagger")
        self.serve(self.scratch, "--max-old-versions", 2)
        for number in (1, 2, 1, 3):
            self.assert_answers("tagger", number, f"m/versions/{number}")
        self.await_states(dict.fromkeys([6, 3, 1], "AVAILABLE"))

        self.assert_answers("tagger", 6, "m/versions/6")
        self.add("m/7", "tagger")
        self.await_states(dict.fromkeys([7, 6, 3], "AVAILABLE"))

        with ThreadPoolExecutor(6) as pool:
            numbers = [1, 2, 3, 4, 5, 6] * 5
            list(pool.map(lambda n: self.assert_answers("tagger", n, f"m/versions/{n}"), numbers))
        wait_until(lambda: len(self.statuses()) == 3)

    def test_a_half_copied_version_waits_for_the_rest(self):
        self.add("m/1", "tagger")
        self.serve(self.scratch)
        whole, shard = FIXTURES / "hf/classifier", "model-00002-of-00003.safetensors"
        folder = self.add("m/2", "classifier", without=[shard, "vocab.txt", "*token*"])

        def await_fault(words):
            def has_come():
                self.assert_answers("tagger", 1)
                return words in self.statuses().get(2, {}).get("status", {}).get(
                    "error_message", ""
                )

            wait_until(has_come, words)

        await_fault(shard)
        self.assertEqual(self.ask(path="m/versions/2").status, 503)
        self.assertEqual(self.server.log.count("m@2 cannot be loaded"), 1)
        shutil.copy(whole / shard, folder)
        await_fault("vocabulary")
        shutil.copytree(whole, folder, dirs_exist_ok=True)
        self.await_states({2: "AVAILABLE"})
        self.assert_answers("classifier", 2)

    def test_it_starts_on_the_newest_version_that_works(self):
        self.add("m/1", "tagger")
        weights = self.add("m/2", "tagger") / "model.safetensors"
        weights.write_bytes(weights.read_bytes()[:-100])
        self.add("other/1", "tagger", without=["*.safetensors"])
        self.serve(self.scratch)
        self.await_states({2: "END", 1: "AVAILABLE"})
        self.assert_answers("tagger", 1)
        self.assertEqual(self.ask(path="other").status, 503)
        self.assertEqual(self.server.metrics()['thaw_model_available{model="m",version="2"}'], 0)

    def test_models_come_and_go(self):
        self.serve(self.scratch)
        self.assertEqual(self.server.get("/health").status, 503)
        self.add("m/1", "tagger")
        wait_until(lambda: self.server.get("/health").status == 200)
        self.assert_answers("tagger", 1)
        self.remove("m")
        wait_until(lambda: self.ask().status == 404)
        self.assertEqual(self.server.get("/v1/models").json["data"], [])

    def test_a_folder_that_cannot_be_read_takes_nothing_away(self):
        self.add("m/1", "tagger")
        self.serve(self.scratch / "m")
        (self.scratch / "m").rename(self.scratch / "away")
        wait_until(lambda: "cannot look for new versions" in self.server.log)
        self.assert_answers("tagger", 1)

    def test_the_default_repository_may_come_late_and_go_missing(self):
        self.serve(env={"THAW_MODELS": str(self.scratch / "models")})
        shutil.copytree(FIXTURES / "hf/tagger", self.scratch / "draft/m/1")
        (self.scratch / "draft").rename(self.scratch / "models")
        wait_until(lambda: self.ask().status == 200)
        (self.scratch / "models").rename(self.scratch / "away")
        wait_until(lambda: "cannot look for new versions" in self.server.log)
        self.assert_answers("tagger", 1)

    def test_a_file_may_be_replaced_but_not_written_to(self):
        file = self.scratch / "m.thaw"
        thaw("convert", FIXTURES / "hf/tagger", "-o", file)
        whole = file.read_bytes()
        self.serve(file)
        self.write("draft", whole[:1000]).rename(file)
        wait_until(lambda: "cannot be loaded" in self.server.log)
        self.assert_answers("tagger", 1)

        thaw("convert", FIXTURES / "hf/classifier", "-o", file, "--force")
        wait_until(lambda: "label" in self.ask().json["results"][0])
        self.assert_answers("classifier", 1)

        file.write_bytes(whole[:1000])
        wait_until(lambda: self.ask().status == 503)
        file.write_bytes(whole)
        wait_until(lambda: self.ask().status == 200)
        self.assert_answers("tagger", 1)

    def test_weights_that_were_written_to_are_withdrawn_whatever_else_changed(self):
        folder = self.add("m/1", "tagger")
        self.serve(self.scratch)
        self.write("draft", "{").rename(folder / "config.json")
        wait_until(lambda: "cannot be loaded" in self.server.log)
        self.assert_answers("tagger", 1)
        with (folder / "model.safetensors").open("r+b") as weights:
            weights.seek(-4096, os.SEEK_END)
            weights.write(bytes(4096))
        wait_until(lambda: self.ask().status == 503)


if __name__ == "__main__":
    unittest.main()
