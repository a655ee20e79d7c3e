"""Models in archives, and in folders that only hold them."""

import fcntl
import io
import shutil
import subprocess
import tarfile
import unittest
import zipfile
from concurrent.futures import ThreadPoolExecutor

from support import FIXTURES, THAW, CommandTest, small_disk, thaw

MODEL = FIXTURES / "hf/tagger"
TEXT = "Anna lives in Paris"


def files_of(folder, top=""):
    return {top + path.name: path.read_bytes() for path in folder.iterdir()}


class ArchivesTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.cache = self.scratch / "cache"
        self.env = {"XDG_CACHE_HOME": str(self.cache)}
        self.archive = self.scratch / "download"

    def zip(self, files, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(self.archive, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    def tar(self, files, mode="w:gz", **options):
        with tarfile.open(self.archive, mode, **options) as archive:
            for name, content in files.items():
                entry = tarfile.TarInfo(name) if isinstance(name, str) else name
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))

    def predict(self, status=0):
        return thaw("predict", self.archive, "--json", TEXT, env=self.env, status=status)

    def assert_runs_as(self, model):
        self.assertEqual(self.predict().stdout, thaw("predict", model, "--json", TEXT).stdout)

    def unpacked(self):
        return [path for path in self.cache.rglob("*") if path.is_file() and path.suffix != ".lock"]

    def assert_refused(self, words):
        self.assertIn(words, self.predict(status=1).stderr)
        self.assertEqual(self.unpacked(), [])

    def test_any_layout_opens_as_the_folder_does(self):
        litter = {"__MACOSX/top/._config.json": b"x", ".DS_Store": b"x", "._top": b"x"}
        for pack in (self.zip, self.tar, lambda files: self.tar(files, "w")):
            for top, more in [
                ("", {}),
                ("top/", litter),
                ("./a/模型/", {}),
                ("m/", {"README": b""}),
            ]:
                pack({**files_of(MODEL, top), **more})
                self.assert_runs_as(MODEL)
                self.assertIn("Paris", thaw("tokenize", self.archive, TEXT, env=self.env).stdout)
        self.zip(files_of(MODEL, "windows\\"))
        self.assert_runs_as(MODEL)

    def test_it_is_unpacked_once_and_again_when_it_changes(self):
        self.zip(files_of(MODEL))
        with ThreadPoolExecutor(6) as pool:
            runs = list(pool.map(lambda _: self.predict(), range(6)))
        self.assertEqual(sum("unpacking" in done.stderr for done in runs), 1)
        other = FIXTURES / "hf/classifier"
        self.zip(files_of(other))
        self.assert_runs_as(other)
        self.assertEqual({path.name for path in self.unpacked()}, set(files_of(other)))

    def copies(self):
        return list((self.cache / "thaw/archives").iterdir())

    def open_under_a_new_name(self, name):
        self.archive = self.archive.rename(self.scratch / name)
        self.assert_runs_as(MODEL)

    def test_copies_go_when_their_archives_have(self):
        self.zip(files_of(MODEL))
        kept = shutil.copy(self.archive, self.scratch / "kept")
        thaw("inspect", kept, env=self.env)
        for name in "abc":
            self.open_under_a_new_name(name)
            self.assertEqual(len(self.copies()), 2)
        self.assertNotIn("unpacking", thaw("inspect", kept, env=self.env).stderr)

    def test_a_copy_stays_while_it_is_being_opened(self):
        self.zip(files_of(MODEL))
        self.predict()
        [first] = self.copies()
        with open(first / "source.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            self.open_under_a_new_name("a")
            self.assertEqual(files_of(first / "files"), files_of(MODEL))
        self.open_under_a_new_name("b")
        self.assertEqual(len(self.copies()), 1)

    def test_processes_that_clear_each_others_copies_all_succeed(self):
        def open_and_delete(number):
            path = shutil.copy(self.archive, self.scratch / f"stream-{number}")
            answer = thaw("predict", path, TEXT, env=self.env).stdout
            path.unlink()
            return answer

        self.zip(files_of(MODEL))
        with ThreadPoolExecutor(6) as pool:
            answers = set(pool.map(open_and_delete, range(36)))
        self.assertEqual(answers, {thaw("predict", MODEL, TEXT).stdout})
        self.predict()
        self.assertEqual(len(self.copies()), 1)

    def test_no_entry_leaves_the_folder(self):
        outside = self.scratch / "outside"
        for pack in (self.zip, self.tar):
            for name in (str(outside), "a/" + "../" * 6 + "outside"):
                pack({**files_of(MODEL), name: b"x"})
                self.assert_refused("leads out")
                self.assertFalse(outside.exists())

    def test_links_and_devices_are_refused(self):
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE):
            entry = tarfile.TarInfo("odd")
            entry.type, entry.linkname = kind, "vocab.txt"
            self.tar({**files_of(MODEL), entry: b""})
            self.assert_refused('"odd" is a link or a device')
        link = zipfile.ZipInfo("odd")
        link.create_system, link.external_attr = 3, 0o120777 << 16
        self.zip({link: b"vocab.txt"})
        self.assert_refused('"odd" is a link or a device')

    def test_the_unpacked_size_is_bounded(self):
        self.zip({"zeros": bytes(80_000_000)})
        self.assert_refused("unpacks to more than")

    def test_damage_is_found(self):
        files = files_of(MODEL)
        for pack in (
            lambda: self.zip(files, zipfile.ZIP_STORED),
            lambda: self.tar(files, compresslevel=0),
        ):
            pack()
            whole = self.archive.read_bytes()
            at = whole.index(files["model.safetensors"][-16:])
            for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
                self.archive.write_bytes(damaged)
                self.assert_refused("damaged or cut short")

    def test_a_full_disk_leaves_nothing(self):
        self.zip(files_of(MODEL))
        options = {"text": True, **small_disk(8192, self.env)}
        done = subprocess.run([THAW, "inspect", self.archive], check=False, **options)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "cannot write .*make room")
        self.assertEqual(self.unpacked(), [])
        self.assert_runs_as(MODEL)

    def test_the_zips_of_other_programs_are_not_unpacked(self):
        for name in ("archive/data.pkl", "model-0000.params", "model.weights.h5"):
            self.zip({name: b"x", "config.json": b"{}"})
            self.assertNotIn("unpacking", self.predict(status=1).stderr)

    def test_a_folder_opens_as_its_one_model(self):
        graph, vocab = FIXTURES / "frozen/classifier.pb", FIXTURES / "vocab.txt"
        for path in (graph, vocab):
            shutil.copy(path, self.scratch)
        want = thaw("predict", graph, "--vocab", vocab, TEXT).stdout
        self.assertEqual(thaw("predict", self.scratch, TEXT).stdout, want)
        shutil.copytree(MODEL, self.scratch / "second")
        self.assertIn("several models", thaw("predict", self.scratch, TEXT, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
