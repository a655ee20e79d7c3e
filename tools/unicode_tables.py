"""Writes the tokenizer's Unicode tables, by asking the `tokenizers` library about every code point.

That library mixes several versions of Unicode, and each distribution's utf8proc has yet another.
So every property that Unicode may change comes from these tables. utf8proc gives only canonical
decompositions and combining classes, which never change once a character is assigned, and only
for the characters flagged here.

Usage: python tools/unicode_tables.py  (needs `pip install tokenizers`; takes about a minute)
"""

import hashlib
import textwrap
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import tokenizers
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

ROOT = Path(__file__).resolve().parent.parent
CHARACTERS = [chr(point) for point in range(0x110000) if not 0xD800 <= point <= 0xDFFF]
HIGHEST_MARK, LOWEST_MARK = "\u0345", "\u0334"  # Of combining classes 240 and 1.
STAMP = f"/* Written by tools/unicode_tables.py from tokenizers {tokenizers.__version__}. */\n"


def bert_normalizer(*steps: str) -> Callable[[str], str]:
    """The normalizer with only the named steps on."""
    every = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    normalizer = normalizers.BertNormalizer(**{step: step in steps for step in every})
    normalize: Callable[[str], str] = normalizer.normalize_str
    return normalize


clean = bert_normalizer("clean_text")
space_chinese = bert_normalizer("handle_chinese_chars")
strip_accents = bert_normalizer("strip_accents")
lower = bert_normalizer("lowercase")
decompose = normalizers.NFD().normalize_str
split_words = pre_tokenizers.BertPreTokenizer().pre_tokenize_str


def word_characters() -> set[str]:
    """Those that keep a `single_word` token from matching just before them."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.add_tokens([AddedToken("<>", single_word=True, normalized=False)])
    return {c for c in CHARACTERS if tokenizer.encode("<>" + c).ids[0] == 0}


def flags_of(c: str, in_words: bool) -> int:
    """The bits are in the order of `character_flag` in src/text/unicode.h."""
    words = len(split_words(f"a{c}a"))
    decomposes = decompose(c) != c
    between_marks = HIGHEST_MARK + c + LOWEST_MARK
    combines = not decomposes and decompose(between_marks) != between_marks
    if decomposes:
        assert decompose(c) == unicodedata.normalize("NFD", c), ascii(c)
    if combines:
        assert unicodedata.combining(c), ascii(c)
    bits = [
        clean(c) == "",
        words == 2,
        words == 3,
        space_chinese(c) != c,
        not decomposes and strip_accents(c) == "",
        decomposes,
        combines,
        in_words,
    ]
    return sum(bit << place for place, bit in enumerate(bits))


def flag_runs() -> Iterator[str]:
    in_words = word_characters()
    last = None
    for c in CHARACTERS:
        flags = flags_of(c, c in in_words)
        if flags != last or c.isascii():
            yield f"0x{ord(c):06x}{flags:02x},"
        last = flags


@dataclass
class CaseRun:
    first: int
    last: int
    step: int
    shift: int


def case_runs() -> Iterator[str]:
    runs: list[CaseRun] = []
    for c in CHARACTERS:
        small = lower(c)
        assert len(small) == 1 or c == "\u0130", ascii(c)  # unicode_lower() knows of this one.
        point, shift = ord(c), ord(small[0]) - ord(c)
        if shift == 0:
            continue
        run = runs[-1] if runs else CaseRun(0, 0, 1, 0)
        step = point - run.last
        if run.shift == shift and (step == run.step or (step == 2 and run.first == run.last)):
            run.last, run.step = point, step
        else:
            runs.append(CaseRun(point, point, 1, shift))
    return (f"{{0x{r.first:x},0x{r.last:x},{r.step},{r.shift}}}," for r in runs)


def array(comment: str, declaration: str, items: Iterator[str]) -> str:
    body = textwrap.fill(" ".join(items), 100, initial_indent="    ", subsequent_indent="    ")
    return f"\n/* {comment} */\nstatic const {declaration}[] = {{\n{body}\n}};\n"


def digest() -> str:
    """Of every character, normalized between two marks that survive and would show a reordering."""
    normalize = bert_normalizer("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    texts = (normalize(f"\U0001d16d{c}\U0001d165") for c in CHARACTERS)
    return hashlib.sha256("".join(texts).encode()).hexdigest()


def main() -> None:
    about_flags = "Where each run starts, times 256, plus its flags. ASCII has a run a character."
    about_cases = "Every `step`th character from `first` to `last` is lowered by adding `shift`."
    (ROOT / "src/text/unicode_tables.inc").write_text(
        STAMP
        + array(about_flags, "uint32_t flag_runs", flag_runs())
        + array(about_cases, "case_run case_runs", case_runs())
    )
    (ROOT / "tests/unit/text/unicode_digest.inc").write_text(f'{STAMP}"{digest()}"\n')


if __name__ == "__main__":
    main()
