"""Training and scoring in PyTorch, for thaw's own training to be held to."""

import math
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

Sentence = tuple[list[str], list[str]]  # Words, and their tags.

# thaw's defaults for an encoder, as docs/training.md gives them.
EPOCHS, BATCH, RATE, DECAY, CLIP = 3, 32, 5e-5, 0.01, 1.0


def batches(items: Sequence[Any], size: int = BATCH) -> Iterator[Sequence[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def encode(tokenizer: Any, sentences: Sequence[Sentence]) -> tuple[Any, torch.Tensor]:
    """A batch padded to its longest row, and the mask of the words' first pieces."""
    rows = [
        [word if tokenizer.tokenize(word) else tokenizer.unk_token for word in words]
        for words, _ in sentences
    ]
    inputs = tokenizer(rows, is_split_into_words=True, padding=True, return_tensors="pt")
    firsts = torch.zeros_like(inputs["input_ids"], dtype=torch.bool)
    for row, words in enumerate(rows):
        firsts[row, [inputs.word_to_tokens(row, word).start for word in range(len(words))]] = True
    return inputs, firsts


def add_gradient(model: Any, tokenizer: Any, batch: Sequence[Sentence], tags: list[str]) -> None:
    """Of the batch's mean loss. In parts of like length, since padding would double the work."""
    words = sum(len(row) for _, row in batch)
    by_length = sorted(batch, key=lambda sentence: len(tokenizer.tokenize(" ".join(sentence[0]))))
    for part in batches(by_length, BATCH // 4):
        inputs, firsts = encode(tokenizer, part)
        targets = torch.tensor([tags.index(tag) for _, row in part for tag in row])
        scores = model(**inputs).logits[firsts]
        (torch.nn.functional.cross_entropy(scores, targets, reduction="sum") / words).backward()


def train_tagger(source: Path, sentences: Sequence[Sentence], seed: int) -> tuple[Any, Any]:
    torch.manual_seed(seed)
    tags = sorted({tag for _, row in sentences for tag in row})
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        source, id2label=dict(enumerate(tags)), ignore_mismatched_sizes=True, dtype=torch.float32
    ).train()
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": DECAY},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, RATE, fused=True)
    steps = EPOCHS * math.ceil(len(sentences) / BATCH)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    for epoch in range(EPOCHS):
        order = random.Random(seed * EPOCHS + epoch).sample(sentences, len(sentences))
        for batch in batches(order):
            add_gradient(model, tokenizer, batch, tags)
            torch.nn.utils.clip_grad_norm_(model.parameters(), CLIP)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    return model.eval(), tokenizer


def entities(tags: Sequence[str]) -> set[tuple[str, int, int]]:
    """Each one's type, start and end. As for conlleval, an I- that continues nothing starts one."""
    found: list[tuple[str, int, int]] = []
    for place, tag in enumerate(tags):
        if tag.startswith("I-") and place > 0 and tags[place - 1][2:] == tag[2:]:
            found[-1] = (*found[-1][:2], place)
        elif tag != "O":
            found.append((tag[2:], place, place))
    return set(found)


@torch.no_grad()
def entity_f1(model: Any, tokenizer: Any, sentences: Sequence[Sentence]) -> float:
    right = named = 0
    for batch in batches(sorted(sentences, key=lambda sentence: len(sentence[0]))):
        inputs, firsts = encode(tokenizer, batch)
        best = model(**inputs).logits.argmax(-1)
        for row, (_, tags) in enumerate(batch):
            got = entities([model.config.id2label[n] for n in best[row, firsts[row]].tolist()])
            right += len(got & entities(tags))
            named += len(got) + len(entities(tags))
    return 2 * right / named


@torch.no_grad()
def accuracy(model: Any, tokenizer: Any, rows: Sequence[Sequence[str]]) -> float:
    """Of rows that are each a text and a label."""
    right = 0
    for batch in batches(sorted(rows, key=lambda row: len(row[0]))):
        texts, labels = zip(*batch, strict=True)
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        best = model(**inputs).logits.argmax(-1).tolist()
        right += sum(model.config.id2label[n] == want for n, want in zip(best, labels, strict=True))
    return right / len(rows)
