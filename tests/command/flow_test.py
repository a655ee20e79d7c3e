"""What the passes make of branches and loops, and how they fail. fixtures_test.py has answers."""

import json
import unittest

from support import FIXTURES, CommandTest, thaw

FROZEN = FIXTURES / "frozen"
X = [[1.0, -2.0], [0.5, 0.25], [3.0, 1.0]]


class FlowTest(CommandTest):
    def run_graph(self, name, n, *words, status=0):
        inputs = self.write("inputs.json", json.dumps({"x": X, "n": n}))
        return thaw("run", FROZEN / name, "--inputs", inputs, *words, status=status)

    def test_a_constant_matrix_is_packed_inside_a_loop(self):
        for name in ("functions.pb", "functions_lowered.pb"):
            with self.subTest(name):
                after = json.loads(thaw("inspect", "--json", FROZEN / name).stdout)["ops"]["after"]
                self.assertLessEqual({"while", "linear"}, set(after))
                self.assertNotIn("matmul", after)

    def test_a_guarded_assertion_stops_the_run(self):
        for name, words in (("flow.pb", ["--output", "out/checked"]), ("functions.pb", [])):
            with self.subTest(name):
                done = self.run_graph(name, 100, *words, status=1)
                self.assertIn("n is too large: 100", done.stderr)

    def test_unsupported_ops_inside_a_branch_are_named(self):
        merge = "gradients/cond_2/Tanh/Switch_grad/cond_grad"
        done = self.run_graph("flow.pb", 1, "--output", merge, status=1)
        self.assertIn("TanhGrad", done.stderr)

    def test_a_long_loop_needs_no_more_memory_than_a_short_one(self):
        self.run_graph("flow.pb", 50000, "--output", "out/swapped", "--max-memory", "4MB")


if __name__ == "__main__":
    unittest.main()
