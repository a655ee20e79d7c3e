"""thaw against its peers on one work, in all the chosen precisions at once."""

from dataclasses import replace

import machine
import setups
import trial
from ceiling import ceiling
from contender import Contender
from results import Cell
from turns import announce, in_turns
from worker import Workers
from workers.protocol import ONNX_RUNTIME
from works import Judge, Part, Shape, Work

TURN_SECONDS = 0.4
AVX2_WORK = "8x128"

Field = dict[str, list[Contender]]  # By precision.


def tuned_peers(judge: Judge, precisions: list[str], threads: int, workers: Workers) -> Field:
    """A peer may stand in two precisions' lists."""
    work = judge.work
    needed = dict.fromkeys(rival for one in precisions for rival in setups.rivals(one))
    best = {
        precision: [
            trial.tune([Contender(workers[setup], judge) for setup in choices], work.sample)
            for choices in setups.of_peers(work.model, precision, threads)
        ]
        for precision in needed
    }
    return {one: [peer for r in setups.rivals(one) for peer in best[r]] for one in precisions}


def leave_out_the_slow(peer: Contender, peers: Field, sample: Part) -> None:
    """It stays if it is near the best in any of its lists, or has a target of its own."""
    has_target = peer.setup.engine == ONNX_RUNTIME and peer.setup.precision == "int8"
    if has_target or peer.entry.left_out:
        return
    bests = [min(other.trial_ms for other in group) for group in peers.values() if peer in group]
    if peer.trial_ms > trial.TOO_SLOW * max(bests):
        trial.try_once(peer, sample)  # Its own trial may have fallen into a busy moment.
    if (times := peer.trial_ms / max(bests)) > trial.TOO_SLOW:
        figure = f"{peer.trial_ms:,.0f} ms in the trial, {times:.1f} times the best peer's"
        peer.entry.left_out = figure


def warm_thaws(judge: Judge, precision: str, threads: int, workers: Workers) -> list[Contender]:
    """thaw as it comes, and where a target asks for it, also held to AVX2."""
    work = judge.work
    own = Contender(workers[setups.of_thaw(work.model, precision, threads)], judge)
    own.time(work.whole)
    wants_avx2 = (work.name, precision) == (AVX2_WORK, "fp32") and machine.has_avx2()
    if not wants_avx2 or own.entry.kernels == "avx2":
        return [own]
    held = Contender(workers[replace(own.setup, isa="avx2")], judge)
    held.time(work.whole)
    return [own, held]


def play(work: Work, players: list[Contender], rounds: int, threads: int) -> None:
    """The ceiling of each kernel set, named by a string, takes turns like an engine."""
    rates: dict[str, list[dict[str, float]]] = {}
    if isinstance(work, Shape):
        rates = {player.setup.isa: [] for player in players}
    everyone: list[Contender | str] = [*players, *rates]
    for number, player in in_turns(everyone, rounds):
        if isinstance(player, str):
            rates[player].append(ceiling(threads, player))
        else:
            player.entry.ms.append(player.time(work.part(number), TURN_SECONDS))
    if isinstance(work, Shape):
        for player in players:
            entry = player.entry
            pairs = zip(entry.ms, rates[player.setup.isa], strict=True)
            entry.share = [work.operations / 1e6 / ms / top[entry.arithmetic] for ms, top in pairs]


def measure(
    work: Work, precisions: list[str], rounds: int, threads: int, workers: Workers
) -> list[Cell]:
    judge = Judge(work, threads)
    thaws = {precision: warm_thaws(judge, precision, threads, workers) for precision in precisions}
    announce(f"{work.name}: trying the peers' settings")
    peers = tuned_peers(judge, precisions, threads, workers)
    distinct = dict.fromkeys(peer for group in peers.values() for peer in group)
    for peer in distinct:
        leave_out_the_slow(peer, peers, work.sample)

    # One run of the whole gives the agreement, and lets an engine see every shape beforehand.
    able = [peer for peer in distinct if not peer.entry.left_out]
    if work.sample is not work.whole:
        able = [peer for peer in able if trial.warm_up(peer, work.whole)]

    announce(f"{work.name}: {rounds} rounds")
    play(work, [*(thaw for own in thaws.values() for thaw in own), *able], rounds, threads)
    return [Cell(work.name, one, [c.entry for c in thaws[one] + peers[one]]) for one in precisions]
