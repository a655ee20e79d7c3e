"""`thaw eval`."""

from support import thaw

from training import ENCODER, LEARN, TrainTest, reviews


class Eval(TrainTest):
    def test_the_tables(self):
        self.data = self.write_rows("odd.jsonl", reviews(["a\x1b[2J", "好"]))
        self.train(ENCODER, *LEARN)
        rows = reviews(["a\x1b[2J", "好"], 4)
        rows[0]["label"] = "好"
        shown = thaw("eval", self.out, "--data", self.write_rows("dev.jsonl", rows)).stdout
        self.assertRegex(
            shown, r"^examples  4\nloss      \d\.\d{4}\naccuracy  0\.7500\nf1        0\.7333\n"
        )
        self.assertEqual(
            shown.splitlines()[5:],
            [
                r"label     precision  recall      f1  support",
                r"a\x1b[2J     0.5000  1.0000  0.6667        1",
                r"好           1.0000  0.6667  0.8000        3",
                r"",
                r"confusion: a row for each true label, a column for each predicted one",
                r"          a\x1b[2J  好",
                r"a\x1b[2J         1   0",
                r"好               1   2",
            ],
        )
