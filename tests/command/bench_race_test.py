"""How the benchmark picks a peer's settings, on made-up times."""

import sys
import unittest
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "bench"))

from turns import race


def run(scripts):
    """A player's last time repeats. Returns the winner, and how often each ran."""
    runs = Counter()

    def time(player):
        runs[player] += 1
        return scripts[player][: runs[player]][-1]

    best = race(list(scripts), time)
    return min(best, key=best.get), runs


class RaceTest(unittest.TestCase):
    def test_the_best_wins_though_its_first_runs_are_disturbed(self):
        for disturbed in ([300, 100], [150, 150, 100], [140, 140, 135, 120, 100]):
            self.assertEqual(run({"plain": [110], "fused": disturbed})[0], "fused")

    def test_only_a_close_race_takes_long(self):
        _, runs = run({"best": [100], "slow": [200], "hopeless": [900]})
        self.assertEqual(runs, {"best": 2, "slow": 2, "hopeless": 1})

    def test_there_may_be_no_players(self):
        self.assertEqual(race([], float), {})


if __name__ == "__main__":
    unittest.main()
