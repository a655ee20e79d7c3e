"""tools/bundle, on the library and the command."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import FIXTURES, THAW, CommandTest, thaw

BUNDLE = FIXTURES.parent.parent / "tools/bundle"
LIBRARY = THAW.parent / "libthaw.so"
RUNTIME = re.compile(r"ld-|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|asan|ubsan)\.so")

# Loads a library as the JVM does, and shows what the process has mapped.
LOADER = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **words) {
    if (!dlopen(words[count - 1], RTLD_NOW)) return fputs(dlerror(), stderr), 1;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;) putchar(c);
    return fclose(maps);
}
"""


def run(*command, status=0, **variables):
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode != status:
        raise AssertionError(f"{command}: exit {done.returncode}\n{done.stderr}")
    return done


def bundle(folder, *files, status=0):
    return run(sys.executable, BUNDLE, "-o", folder, *files, status=status).stderr


class BundleTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        made = Path(scratch.name, "made")
        bundle(made, LIBRARY, THAW)
        cls.folder = made.rename(made.with_name("moved here")).resolve()
        lines = (cls.folder / "bundle.properties").read_text().splitlines()
        cls.listing = dict(line.split("=") for line in lines)
        cls.files = cls.listing["files"].split()

    def compile(self, name, source, *flags):
        out = self.scratch / name
        compiler = [os.environ.get("CC", "cc"), *os.environ.get("CFLAGS", "").split()]
        run(*compiler, self.write("source.c", source), "-o", out, "-Wl,--no-as-needed", *flags)
        return out

    def load(self, *flags, **variables):
        loader = self.compile("loader", LOADER, *flags, "-ldl")
        return run(loader, self.folder / "libthaw.so", **variables)

    def test_nothing_of_the_system_is_mapped_but_the_runtimes(self):
        mapped = {Path(path) for path in re.findall(r" (/.*\.so.*)", self.load().stdout)}
        ours = {path for path in mapped if not RUNTIME.match(path.name)}
        self.assertEqual({path.parent for path in ours}, {self.folder})
        self.assertLessEqual({path.name for path in ours}, set(self.files))
        self.assertRegex(" ".join(path.name for path in ours), r"libz-\w{8}\.so\.1")

    def test_no_symbol_binds_to_the_copies_that_a_program_has(self):
        trace = self.load("-lz", "-ljson-c", "-lcsv", LD_DEBUG="bindings").stderr
        pairs = re.findall(r"binding file (.+) \[0\] to (.+) \[0\]", trace)
        used = {Path(to) for user, to in pairs if Path(user).parent == self.folder}
        self.assertTrue(any(path.name.startswith("libz-") for path in used))
        outside = {path.name for path in used if path.parent not in (self.folder, self.scratch)}
        self.assertEqual([name for name in outside if not RUNTIME.match(name)], [])

    def test_the_command_gives_the_same_answers(self):
        model = shutil.make_archive(self.scratch / "model", "zip", FIXTURES / "hf/tagger")
        words = ["predict", model, "--json", "--data", self.write("in.csv", "text\nAnna in Köln\n")]
        cache = {"XDG_CACHE_HOME": str(self.scratch)}
        got = run(self.folder / "thaw", *words, **cache).stdout
        self.assertEqual(got, thaw(*words, env=cache).stdout)

    def test_every_file_is_listed_and_has_a_licence(self):
        present = {path.name for path in self.folder.iterdir()}
        self.assertEqual(present, {*self.files, "licenses", "bundle.properties"})
        licences = {path.stem for path in (self.folder / "licenses").iterdir()}
        names = {re.sub(r"-\w{8}\.so.*", "", name) for name in self.files} - {"libthaw.so"}
        self.assertLessEqual(names | {"LGPL-2.1"}, licences)

    def test_the_floor_is_the_newest_version_that_a_symbol_needs(self):
        symbols = run("objdump", "-T", *(self.folder / name for name in self.files)).stdout
        newest = max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", symbols))
        if "GLIBC_ABI_DT_RELR" in run("objdump", "-p", *self.folder.glob("lib*")).stdout:
            newest = max(newest, 36)
        self.assertEqual(self.listing["glibc"], f"2.{newest}")
        self.assertIn(f"GLIBCXX_{self.listing['glibcxx']}", symbols)
        self.assertRegex(self.listing["glibcxx"], r"^3\.4")

    def test_given_files_find_each_other_and_a_missing_one_is_named(self):
        source = "int seven(void) { return 7; }"
        library = self.compile("libseven.so", source, "-shared", "-Wl,-soname,libseven.so.1")
        program = self.compile("main", "int seven(void); int main() { return seven(); }", library)
        out = self.scratch / "out"
        self.assertIn("needs libseven.so.1", bundle(out, program, status=1))
        bundle(out, library)
        bundle(out, program, library)
        run(out / "main", status=7)

    def test_refusals(self):
        notes = self.write("notes.txt", "mine")
        self.assertIn("other than a bundle", bundle(self.scratch, LIBRARY, status=1))
        self.assertIn("not a 64-bit", bundle(self.scratch / "out", notes, status=1))
        self.assertEqual(list(self.scratch.iterdir()), [notes])
