"""Checkpoints of `thaw train`, and going on from them."""

import fcntl
import math
import os
import signal
import subprocess

from support import THAW, thaw

from training import (
    CLASSIFIER,
    ENCODER,
    TrainTest,
    printed,
    reviews,
)


class Checkpoints(TrainTest):
    RUN = ("--epochs", "90", "--batch-size", "16", "--eval-split", "0.1", "--lr", "0.001")
    OFTEN = ("--checkpoint-every", "1e-9")

    def outcome(self):
        steps = [{**step, "seconds": 0} for step in self.steps()]
        return self.files(), steps, self.out.read_bytes()

    def unbroken(self):
        self.train(CLASSIFIER, *self.RUN)
        outcome = self.outcome()
        self.clear()
        return outcome

    def clear(self):
        for name in self.files():
            (self.scratch / name).unlink()

    def stop(self, number, epochs, *more):
        """Signals a run after that many epochs. It cannot end first: its lines fill the pipe."""
        ours, theirs = os.pipe()
        fcntl.fcntl(ours, fcntl.F_SETPIPE_SZ, 4096)
        child = subprocess.Popen(
            [THAW, *self.line(CLASSIFIER, *self.RUN, *more)],
            stderr=theirs,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(theirs)
        with open(ours, "rb", buffering=0) as lines:
            while epochs and (line := lines.readline()):
                epochs -= line.startswith(b"thaw: epoch")
            child.send_signal(number)
            said = lines.read().decode()
        self.assertEqual(child.wait(), -number, said)
        return said

    def test_a_kill_at_any_moment_loses_nothing(self):
        want = self.unbroken()
        for epochs in (0, 1, 2, 7, 20):
            with self.subTest(epochs=epochs):
                self.stop(signal.SIGKILL, epochs, *self.OFTEN)
                said = self.train(CLASSIFIER, *self.RUN, "--resume", "--threads", "3")
                self.assertTrue(epochs == 0 or "going on from" in said, said)
                self.assertEqual(self.outcome(), want)
            self.clear()

    def test_a_kill_before_any_checkpoint_or_after_the_result(self):
        want = self.unbroken()
        self.stop(signal.SIGKILL, 3)
        for name in ("out.thaw.12-0.part", "out.thaw.checkpoint.12-0.part"):
            self.write(name, "half")
        self.assertIn("starts at its first step", self.train(CLASSIFIER, *self.RUN, "--resume"))
        self.assertEqual(self.outcome(), want)
        self.assertIn("has ended", self.train(CLASSIFIER, *self.RUN, "--resume"))
        self.assertEqual(self.outcome(), want)
        self.stop(signal.SIGKILL, 3, "--force", *self.OFTEN)
        self.train(CLASSIFIER, *self.RUN, "--resume")
        self.assertEqual(self.outcome(), want)

    def test_only_the_runs_own_result_counts_as_its_end(self):
        def refusal(*more):
            before = self.out.read_bytes()
            said = self.train(CLASSIFIER, "--resume", *more, status=1)
            self.assertEqual(self.out.read_bytes(), before)
            return said

        self.train(CLASSIFIER)
        self.assertIn("--seed was 0, and is now 1", refusal("--seed", "1"))
        result = self.out.rename(self.scratch / "result.thaw")
        content = bytearray(result.read_bytes())
        content[len(content) // 2] ^= 1
        self.out.write_bytes(content)
        self.assertIn("checksum", refusal())
        self.out.write_text("notes")
        self.assertIn("not the result of training", refusal())
        thaw("convert", result, "--weights", result, "-o", self.out, "--force")
        self.assertIn("not the result of training", refusal())

    def test_running_out_of_memory_keeps_the_work(self):
        rows = reviews(["poor", "fine"], 50)
        long = [{**row, "text": "film " * 38} for row in rows]
        self.write_rows(self.data.name, rows + long)
        run = ("--batch-size", "50", "--no-shuffle", "--epochs", "1", "--threads", "1")
        self.train(ENCODER, *run)
        want = self.outcome()
        self.clear()
        said = self.train(ENCODER, *run, "--max-memory", "1500K", status=1)
        self.assertRegex(said, "needs at least .* holds the model after step 1")
        self.train(ENCODER, *run, "--resume")
        self.assertEqual(self.outcome(), want)

    def test_a_file_that_is_being_written_is_not_swept(self):
        with self.write("out.thaw.12-0.part", "half").open("a") as other:
            fcntl.flock(other, fcntl.LOCK_EX)
            self.write("out.thaw.my.part", "")
            self.train(ENCODER)
        self.assertEqual(self.files()[2:], ["out.thaw.12-0.part", "out.thaw.my.part"])

    def test_ctrl_c_and_sigterm_write_a_checkpoint(self):
        want = self.unbroken()
        self.assertIn("--resume goes on", self.stop(signal.SIGINT, 1))
        self.assertEqual(self.files(), ["log.jsonl", "out.thaw.checkpoint"])
        self.assertIn("label", printed("predict", self.checkpoint, "good"))
        self.assertIn("pass --resume", self.train(CLASSIFIER, *self.RUN, status=1))
        self.stop(signal.SIGTERM, 1, "--resume")
        done = len(self.steps())
        self.assertIn(f"after step {done} of 270", self.train(CLASSIFIER, *self.RUN, "--resume"))
        self.assertEqual(self.outcome(), want)

    def test_a_checkpoint_can_start_another_run(self):
        self.stop(signal.SIGTERM, 1)
        done, self.out = len(self.steps()), self.scratch / "second.thaw"
        said = self.train(self.checkpoint, "--force", "--precision", "bf16")
        self.assertRegex(said, rf"slots for (\d+) of \1 weights, after {done} steps")
        tensors = printed("inspect", self.out)["tensors"].values()
        self.assertEqual({(t["role"], t["dtype"]) for t in tensors}, {("weight", "float32")})

    def test_a_checkpoint_of_another_run_is_refused(self):
        self.stop(signal.SIGTERM, 1)
        before = self.checkpoint.read_bytes(), self.log.read_bytes()

        def refusal(model, *more):
            return self.train(model, *self.RUN, "--resume", *more, status=1)

        said = refusal(CLASSIFIER, "--seed", "7", "--no-shuffle")
        self.assertIn("--seed was 0, and is now 7", said)
        self.assertIn('shuffling was "on", and is now "off"', said)
        self.assertNotIn("differs", said)
        self.assertIn("the model differs", refusal(ENCODER))
        self.data.write_text(self.data.read_text().replace("film", "work", 1))
        self.assertIn("the data differs", refusal(CLASSIFIER))
        self.assertEqual((self.checkpoint.read_bytes(), self.log.read_bytes()), before)

    def test_a_damaged_checkpoint_is_refused(self):
        self.stop(signal.SIGTERM, 1)
        content = bytearray(self.checkpoint.read_bytes())
        content[len(content) // 2] ^= 1
        self.checkpoint.write_bytes(content)
        self.assertIn("checksum", self.train(CLASSIFIER, *self.RUN, "--resume", status=1))
        thaw("convert", CLASSIFIER, "-o", self.checkpoint, "--force")
        self.assertIn("not a checkpoint", self.train(CLASSIFIER, *self.RUN, "--resume", status=1))

    def test_a_run_that_diverges_keeps_a_good_checkpoint(self):
        self.write_rows(self.data.name, reviews([0.5, 1.5]))
        wild = "--optimizer sgd --lr 20 --clip-norm 0 --schedule constant --steps 100 --dropout 0"
        said = self.train(ENCODER, *wild.split(), *self.OFTEN, status=1)
        self.assertIn(f"not finite at step {len(self.steps()) + 1}", said)
        self.assertEqual(self.files(), ["log.jsonl", "out.thaw.checkpoint"])
        self.assertTrue(
            math.isfinite(printed("eval", self.checkpoint, "--data", self.data)["loss"])
        )
