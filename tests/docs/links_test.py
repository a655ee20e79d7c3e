"""Every relative link in the project's Markdown leads to a file, and to a heading in it."""

import re
import unittest

from pages import FENCE, ROOT

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *ROOT.glob("tests/*/README.md")]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def links(page):
    """The file and the anchor of each."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for target in re.findall(r'(?:\]\(|<img src=")([^)"]+)', text):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


class LinksTest(unittest.TestCase):
    def test_links_resolve(self):
        for page in PAGES:
            for path, anchor in links(page):
                with self.subTest(page=str(page.relative_to(ROOT))):
                    self.assertTrue(path.exists(), f"there is no {path}")
                    if anchor:
                        self.assertIn(anchor, anchors(path))

    def test_the_readme_leads_to_every_page(self):
        self.assertEqual(set(MANUAL) - {path for path, _ in links(ROOT / "README.md")}, set())
