"""Finds each peer's best settings before the rounds begin."""

from contender import Contender
from workers.protocol import Declined
from works import BATCH_SIZES, Part, WrongAnswer

PASSES, TURN_SECONDS = 2, 0.1
TOO_SLOW = 2


def warm_up(contender: Contender, part: Part) -> bool:
    """Loads and compiles. Returns whether the peer can take part."""
    try:
        contender.time(part)
    except (Declined, WrongAnswer) as reason:
        contender.entry.left_out = str(reason)
    return not contender.entry.left_out


def fastest(candidates: list[Contender], sample: Part) -> Contender:
    """By the least time, since noise only ever adds."""
    able = [candidate for candidate in candidates if warm_up(candidate, sample)]
    for _ in range(PASSES):
        for candidate in able:
            candidate.trial_ms = min(candidate.trial_ms, candidate.time(sample, TURN_SECONDS))
        able = [c for c in able if c.trial_ms <= TOO_SLOW * min(c.trial_ms for c in able)]
    return min(candidates, key=lambda candidate: candidate.trial_ms)


def tune(candidates: list[Contender], sample: Part) -> Contender:
    """Of one peer's setups the best, and then for texts its best batch size."""
    best = fastest(candidates, sample)
    if best.entry.left_out or not sample.job.texts:
        return best
    return fastest([Contender(best.worker, best.judge, size) for size in BATCH_SIZES], sample)
