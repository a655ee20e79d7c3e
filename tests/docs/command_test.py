"""The manual and `thaw --help` agree on the commands, their options and their choices."""

import re
import unittest

import pages
from helps import commands, options_of

REFERENCE = pages.read("command.md")
# The pages that command.md leaves these commands' options to.
OWN_PAGES = {
    "strip": "strip.md",
    "train": "training.md",
    "models": "repository.md",
    "serve": "serve.md",
}


def options_in(text):
    return set(re.findall(r"(?<![\w#-])--[a-z][\w-]*", text))


def reference_of(command):
    """The text that a reader looks in: the command's own, and that which holds for several."""
    own = OWN_PAGES.get(command)
    shared = [pages.section(REFERENCE, heading) for heading in ("Shared options", "Data files")]
    text = pages.read(own) if own else pages.section(REFERENCE, command)
    return "\n".join([REFERENCE.split("\n## ")[0], *shared, text])


class CommandTest(unittest.TestCase):
    def test_the_table_has_the_commands(self):
        self.assertCountEqual(pages.first_cells(REFERENCE.split("\n## ")[0]), commands())

    def test_every_option_is_described(self):
        for command in commands():
            with self.subTest(command):
                self.assertEqual(
                    set(options_of(command)) - options_in(reference_of(command)), set()
                )

    def test_every_option_in_the_reference_exists(self):
        known = {option for command in commands() for option in options_of(command)}
        self.assertEqual(options_in(REFERENCE) - known, {"--version"})

    def test_examples_use_their_commands_options(self):
        manual = [pages.ROOT / "README.md", *pages.ROOT.glob("docs/*.md")]
        text = "\n".join(page.read_text("utf-8") for page in manual)
        examples = re.findall(rf"\bthaw ({'|'.join(commands())}) ([^`|\n]*)", text)
        self.assertGreater(len(examples), len(commands()))
        for command, rest in examples:
            self.assertEqual(
                options_in(rest) - set(options_of(command)), set(), f"{command} {rest}"
            )

    def test_listed_choices_are_the_commands(self):
        forms = {option: form for one in commands() for option, form in options_of(one).items()}
        text = "\n".join(map(pages.read, ["command.md", *OWN_PAGES.values()])).replace("\\|", "|")
        listed = re.findall(r"`(--[\w-]+) (\w+\|[\w|=-]+)`", text)
        self.assertTrue(listed)
        for option, form in listed:
            self.assertLessEqual(set(form.split("|")), set(forms[option].split("|")), option)
