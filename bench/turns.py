"""Taking turns, so that the machine's drift falls on every engine alike."""

import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def in_turns(players: Sequence[T], rounds: int) -> Iterator[tuple[int, T]]:
    """Each round's number with each player. Each round starts further along."""
    stride = max(len(players) // rounds, 1)
    for number in range(rounds):
        first = number * stride % len(players)
        for player in [*players[first:], *players[:first]]:
            yield number, player


def ratios(over: list[float], under: list[float]) -> list[float]:
    """One for each round."""
    return [a / b for a, b in zip(over, under, strict=True)]


def announce(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)
