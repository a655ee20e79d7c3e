"""One AdamW step of a classifier, with dropout and no clipping, against PyTorch."""

import math
from contextlib import closing
from dataclasses import replace

import setups
from models import Model
from results import Cell, Entry
from turns import announce, in_turns
from worker import Workers
from workers.protocol import PYTORCH, THAW, Declined, Job, Setup
from works import WrongAnswer, full_rows

BATCH, TOKENS = 16, 128
# The engines start from equal weights, but each draws its own dropout.
LOSS_TOLERANCE = 0.15


def first_step(setup: Setup, job: Job, workers: Workers) -> Entry:
    """It is not counted, since it compiles and makes the optimizer's state."""
    entry = Entry(setup.engine, setup.precision, setup.remark)
    try:
        entry.agreement["first loss"] = float(workers[setup].take(job).answer)
    except Declined as reason:
        entry.left_out = str(reason)
        workers[setup].close()
    return entry


def play(entries: dict[Setup, Entry], job: Job, rounds: int, workers: Workers) -> None:
    players = [setup for setup, entry in entries.items() if not entry.left_out]
    losses = [entries[setup].agreement["first loss"] for setup in players]
    if not all(abs(loss - losses[0]) <= LOSS_TOLERANCE for loss in losses):
        raise WrongAnswer(f"the engines' first losses differ: {losses}")
    for _, setup in in_turns(players, rounds):
        outcome, entry = workers[setup].take(job), entries[setup]
        if not math.isfinite(outcome.answer):
            raise WrongAnswer(f"{setup.engine}'s loss in {setup.precision} is {outcome.answer}")
        entry.ms += outcome.ms
        entry.peak_mb, entry.imports_mb = [outcome.peak_mb], outcome.imports_mb
        entry.agreement["last loss"] = float(outcome.answer)


def measure(model: Model, precisions: list[str], rounds: int, threads: int) -> list[Cell]:
    job = replace(full_rows(model, BATCH, TOKENS), classes=(0, 1) * (BATCH // 2))

    def contenders(precision: str) -> list[Setup]:
        own = Setup(THAW, precision, "train", model.source, threads)
        peer = replace(own, engine=PYTORCH, remark="fused AdamW, sdpa")
        return [own, *(replace(peer, precision=rival) for rival in setups.rivals(precision))]

    field = {precision: contenders(precision) for precision in precisions}
    distinct = dict.fromkeys(setup for group in field.values() for setup in group)
    with closing(Workers()) as workers:
        announce("train: the first steps")
        entries = {setup: first_step(setup, job, workers) for setup in distinct}
        announce(f"train: {rounds} rounds")
        play(entries, job, rounds, workers)
    return [Cell("train", one, [entries[setup] for setup in field[one]]) for one in precisions]
