"""Real sentences, as rows for `thaw predict --data`."""

import html
import os
import random
import re
import subprocess
from pathlib import Path

from reference.cache import cached

COUNT = 200
CHINESE_PACKAGE = "debian-reference-zh-cn"
HAN = "[\u4e00-\u9fff]"
QUESTIONS = {
    "person": "Who is mentioned?",
    "location": "Which place is mentioned?",
    "corporation": "Which company is mentioned?",
    "product": "Which product is named?",
    "creative-work": "What is the title?",
    "group": "Which group is named?",
}


def read_data(name):
    return Path(os.environ["THAW_TEST_DATA"], name).read_text(encoding="utf-8")


def reviews():
    return [line.split("\t")[0] for line in read_data("sst2/dev.tsv").splitlines()[1:]]


def posts():
    """The posts that name something, each with the kind of the first thing it names."""
    found = {}
    for block in re.split(r"\n\s*\n", read_data("wnut17/dev.conll").strip()):
        words, tags = zip(*(line.split("\t") for line in block.split("\n")), strict=True)
        if kinds := [tag[2:] for tag in tags if tag != "O"]:
            found[" ".join(words)] = kinds[0]
    return found


def chinese():
    """Sentences of the Debian Reference's Chinese translation."""

    def fetch(folder):
        subprocess.run(["apt-get", "download", CHINESE_PACKAGE], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder], check=True)

    sentences = []
    for page in sorted(cached("chinese", fetch, [], CHINESE_PACKAGE).rglob("ch*.zh-cn.html")):
        for paragraph in re.findall(r"<p>(.*?)</p>", page.read_text(encoding="utf-8"), re.DOTALL):
            prose = " ".join(html.unescape(re.sub(r"<[^>]*>", "", paragraph)).split())
            sentences += [sentence.strip() for sentence in re.findall(r"[^。]+。", prose)]
    unique = dict.fromkeys(sentences)
    return [text for text in unique if len(text) <= 50 and len(re.findall(HAN, text)) >= 12]


def with_long_texts(sentences):
    """COUNT sentences, then three texts that each run to well over 512 tokens."""
    sentences = list(sentences)
    starts = range(COUNT, COUNT + 3 * 50, 50)
    assert len(sentences) >= starts.stop, "too few sentences"
    return sentences[:COUNT] + [" ".join(sentences[start : start + 50]) for start in starts]


def plain(sentences):
    return [{"text": text} for text in with_long_texts(sentences)]


def masked(sentences, word):
    """Hides one match of the pattern `word`, early enough to outlast the cutting of a long text."""
    choose = random.Random(0).choice
    rows = []
    for text in with_long_texts(sentences):
        start, end = choose(list(re.finditer(word, text))[:20]).span()
        rows.append({"text": f"{text[:start]}[MASK]{text[end:]}"})
    return rows


def questions():
    """Templates over real posts; then long contexts with a fact at the start, middle and end."""
    rows = [{"question": QUESTIONS[kind], "context": text} for text, kind in posts().items()]
    fact, filler = "The lighthouse was built by Margaret Olsen .", reviews()[:60]
    contexts = [" ".join([*filler[:place], fact, *filler[place:]]) for place in (0, 30, 60)]
    return rows[:COUNT] + [
        {"question": "Who built the lighthouse?", "context": c} for c in contexts
    ]
