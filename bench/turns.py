"""Taking turns, so that the machine's drift falls on every engine alike."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

# After each pass of a race, how many times the best time a player may take and still go on.
RACE_MARGINS = (4, 1.6, 1.3, 1.15, 1)


def in_turns(players: Sequence[T], rounds: int) -> Iterator[tuple[int, T]]:
    """Each round's number with each player. Each round starts further along."""
    stride = max(len(players) // rounds, 1)
    for number in range(rounds):
        first = number * stride % len(players)
        for player in [*players[first:], *players[:first]]:
            yield number, player


def race(players: Sequence[T], time: Callable[[T], float]) -> dict[T, float]:
    """Each player's least time, since noise only ever adds. The closer two are, the more passes
    they get. The first pass drops only the hopeless, and even a lone player runs twice."""
    best = dict.fromkeys(players, float("inf"))
    running = list(players)
    for number, margin in enumerate(RACE_MARGINS):
        if number >= 2 and len(running) < 2:
            break
        for player in reversed(running) if number % 2 else running:
            best[player] = min(best[player], time(player))
        running = [player for player in running if best[player] <= margin * min(best.values())]
    return best


def ratios(over: list[float], under: list[float]) -> list[float]:
    """One for each round."""
    return [a / b for a, b in zip(over, under, strict=True)]


def announce(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)
