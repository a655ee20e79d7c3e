"""The build has every line of the lists in this folder, and the lists have all that it has."""

import os
import subprocess
import unittest
from pathlib import Path

import headers
from helps import commands, options_of


def printed(*command):
    return subprocess.check_output(command, text=True).splitlines()


class ListsTest(unittest.TestCase):
    def hold(self, name, lines):
        path = Path(__file__).with_name(name)
        listed, now = set(path.read_text().splitlines()), set(lines)
        if lost := sorted(listed - now):
            self.fail("\n".join([f"Users depend on these lines of {name}, now untrue:", *lost]))
        if new := sorted(now - listed):
            self.fail("\n".join([f"If these are to last for ever, add them to {path}:", *new]))

    def test_exported_symbols(self):
        table = printed("nm", "--defined-only", "--dynamic", os.environ["THAW_LIBRARY"])
        exported, declared = [line.split()[-1] for line in table], headers.prototypes()
        self.hold("symbols.txt", (f"{name}: {declared.get(name)}" for name in exported))

    def test_structs_constants_and_callbacks(self):
        self.hold("types.txt", headers.types())

    def test_ops_and_their_attributes(self):
        self.hold("ops.txt", printed(os.environ["STORED_OPS"]))

    def test_options_of_the_commands(self):
        lines = (f"{command} {option}" for command in commands() for option in options_of(command))
        self.hold("options.txt", lines)
