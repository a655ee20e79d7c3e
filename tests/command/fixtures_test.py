"""Every fixture gives its reference's answers: as it is and converted, on two sets of kernels."""

import json
import unittest

from support import FIXTURES, CommandTest, json_lines, thaw

KERNELS = {"default": {}, "portable": {"THAW_ISA": "portable"}}


class FixturesTest(CommandTest):
    def check_runs(self, model, args, runs, **place):
        for run in runs:
            inputs = self.write("inputs.json", json.dumps(run["inputs"]))
            outputs = [word for name in run["outputs"] for word in ("--output", name)]
            done = thaw("run", model, *args, "--inputs", inputs, *outputs, **place)
            self.assert_agrees(json.loads(done.stdout), run["outputs"])

    def check_predictions(self, model, args, predictions, **place):
        rows = self.write_rows("rows.jsonl", [one["row"] for one in predictions])
        done = thaw("predict", model, *args, "--json", "--data", rows, **place)
        self.assert_agrees(json_lines(done.stdout), [one["expect"] for one in predictions])

    def check(self, model, args, expected, cwd):
        for kernels, env in KERNELS.items():
            with self.subTest("run", kernels=kernels):
                self.check_runs(model, args, expected["runs"], cwd=cwd, env=env)
            if expected["predictions"]:
                with self.subTest("predict", kernels=kernels):
                    self.check_predictions(model, args, expected["predictions"], cwd=cwd, env=env)

    def for_each_fixture(self, check):
        paths = sorted(FIXTURES.glob("*/*.expected.json"))
        self.assertTrue(paths, f"no fixtures in {FIXTURES}")
        for path in paths:
            with self.subTest(fixture=str(path.relative_to(FIXTURES))):
                check(json.loads(path.read_text(encoding="utf-8")), path.parent)

    def test_models_as_they_are(self):
        def check(expected, folder):
            self.check(expected["model"], expected["args"], expected, folder)

        self.for_each_fixture(check)

    def test_converted_models_need_nothing_else(self):
        def check(expected, folder):
            converted = self.scratch / f"{folder.name}-{expected['model']}.thaw"
            thaw("convert", expected["model"], *expected["args"], "-o", converted, cwd=folder)
            self.check(converted, [], expected, self.scratch)

        self.for_each_fixture(check)


if __name__ == "__main__":
    unittest.main()
