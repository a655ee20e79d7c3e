"""The benchmark's ctypes copies of the public structs lie in memory as the headers say."""

import ctypes
import runpy
import subprocess
import unittest
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
STRUCTS = ("OpenOptions", "SessionOptions", "CompileOptions", "FitOptions", "FitEvent", "Finding")


class BenchStructsTest(unittest.TestCase):
    def test_every_field_is_where_the_compiler_puts_it(self):
        with mock.patch.object(ctypes, "CDLL"):
            module = runpy.run_path(str(ROOT / "bench/workers/libthaw.py"))
        source = "#include <stddef.h>\n#include <thaw/thaw.h>\n"
        for struct in (module[name] for name in STRUCTS):
            for field, _ in struct._fields_:
                place = f"offsetof({struct.__name__}, {field})"
                source += (
                    f'_Static_assert({place} == {getattr(struct, field).offset}, "{place}");\n'
                )
        command = ["cc", "-fsyntax-only", "-I", ROOT / "include", "-x", "c", "-"]
        done = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
