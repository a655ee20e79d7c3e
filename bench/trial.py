"""Finds each peer's best settings before the rounds begin."""

from contender import Contender
from turns import race
from workers.protocol import Declined
from works import BATCH_SIZES, Part, WrongAnswer

TURN_SECONDS = 0.1
TOO_SLOW = 2


def warm_up(contender: Contender, part: Part) -> bool:
    """Loads and compiles. Returns whether the peer can take part."""
    try:
        contender.time(part)
    except (Declined, WrongAnswer) as reason:
        contender.entry.left_out = str(reason)
    return not contender.entry.left_out


def try_once(candidate: Contender, sample: Part) -> float:
    """Returns its best run so far."""
    candidate.trial_ms = min(candidate.trial_ms, *candidate.times(sample, TURN_SECONDS))
    return candidate.trial_ms


def fastest(candidates: list[Contender], sample: Part) -> Contender:
    able = [candidate for candidate in candidates if warm_up(candidate, sample)]
    best = race(able, lambda candidate: try_once(candidate, sample))
    return min(able, key=best.__getitem__, default=candidates[0])


def tune(candidates: list[Contender], sample: Part) -> Contender:
    """Of one peer's setups the best, and then for texts its best batch size."""
    best = fastest(candidates, sample)
    if best.entry.left_out or not sample.job.texts:
        return best
    return fastest([Contender(best.worker, best.judge, size) for size in BATCH_SIZES], sample)
