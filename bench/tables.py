"""Figures as Markdown."""

import statistics


def spread(values: list[float], digits: int) -> str:
    """The median, with the lowest and the highest."""
    if not values:
        return ""
    middle, low, high = (f"{f(values):,.{digits}f}" for f in (statistics.median, min, max))
    return middle if low == high else f"{middle} ({low} to {high})"


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    print()
    for row in [heading, ["---"] * len(heading), *rows]:
        print("|", " | ".join(row), "|")
