"""The real models, each with its texts and the reference's recorded answers."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

import texts
from reference import ner_graph, tf1
from reference.cache import cached, download, versions

HERE = Path(__file__).parent
SOURCES = [HERE / "record.py", HERE / "reference/pipelines.py"]
PACKAGES = ["torch", "transformers", "tokenizers", "sentence-transformers", "numpy"]

FROZEN = "frozen-ner"
MODELS = {
    "dslim/bert-base-NER": ("tag", lambda: texts.plain(texts.posts())),
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": (
        "classify",
        lambda: texts.plain(texts.reviews()),
    ),
    "distilbert/distilbert-base-cased-distilled-squad": ("answer", texts.questions),
    "google-bert/bert-base-uncased": ("fill", lambda: texts.masked(texts.reviews(), r"\w+")),
    "google-bert/bert-base-multilingual-cased": (
        "fill",
        lambda: texts.masked(texts.chinese(), texts.HAN),
    ),
    "sentence-transformers/all-MiniLM-L6-v2": ("embed", lambda: texts.plain(texts.reviews())),
}
NAMES = [*MODELS, FROZEN]


@dataclass
class Case:
    name: str
    task: str
    model: Path
    answers: Path
    args: tuple = ()


def recorded(name, recorder, arguments, sources, facts):
    """The cached folder that record.py's `recorder` fills. PyTorch is imported only to fill it."""

    def make(folder):
        getattr(import_module("record"), recorder)(folder, *arguments)

    key = [[str(a) if isinstance(a, Path) else a for a in arguments], facts, versions(*PACKAGES)]
    return cached(f"answers/{name.split('/')[-1]}", make, SOURCES + sources, key)


@cache
def load(name):
    if name == FROZEN:
        graph = ner_graph.ner_graph()
        arguments = [graph, texts.plain(texts.posts()), texts.COUNT, ner_graph.TOKENS]
        answers = recorded(name, "record_graph", arguments, tf1.SOURCES, tf1.versions())
        args = ("--vocab", graph / "vocab.txt", "--labels", graph / "labels.txt")
        return Case(name, "tag", graph / "ner.pb", answers, args)
    task, rows = MODELS[name]
    source = download(name)
    answers = recorded(name, "record_model", [source, task, rows(), texts.COUNT], [], None)
    return Case(name, task, source, answers)
