"""docs/c-api.md has each exported function once, under its header, and every status."""

import re
import unittest

import pages

PAGE = pages.read("c-api.md")
HEADERS = pages.ROOT / "include/thaw"


def listed():
    """The functions in the first column of each header's table."""
    for part in pages.section(PAGE, "Functions").split("\n### ")[1:]:
        cells = " ".join(re.findall(r"(?m)^\|[^|]*", part))
        yield part.split()[0], re.findall(r"`(\w+)`", cells)


class CApiTest(unittest.TestCase):
    def test_it_lists_the_exported_symbols(self):
        symbols = (pages.ROOT / "tests/compatibility/symbols.txt").read_text().splitlines()
        names = [name for _, functions in listed() for name in functions]
        self.assertCountEqual(names, [line.split(":")[0] for line in symbols])

    def test_each_function_is_under_its_header(self):
        for header, functions in listed():
            declared = re.findall(r"(?m)^THAW_API .*?(\w+)\(", (HEADERS / header).read_text())
            self.assertCountEqual(functions, declared, header)

    def test_it_lists_the_statuses(self):
        statuses = re.findall(r"(THAW_OK|THAW_ERROR_\w+) =", (HEADERS / "common.h").read_text())
        self.assertEqual(pages.first_cells(pages.section(PAGE, "Rules")), statuses)
