"""Reads the manual's Markdown."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```\n")


def read(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def section(text, heading):
    """What stands under `## heading`, up to the next heading of that level."""
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0]


def blocks(text, language):
    return [code for named, code in FENCE.findall(text) if named == language]


def first_cells(text):
    """The words in backquotes that start the rows of tables."""
    return re.findall(r"(?m)^\| \[?`([^`]+)`", text)
