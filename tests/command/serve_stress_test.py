"""320 connections, with slow and vanishing clients beside them, while versions are swapped: no
wrong answer, no crash, and flat memory. `make test` runs the short form; for a longer one:

    THAW=build/thaw python3 tests/command/serve_stress_test.py --swaps 1000
"""

import argparse
import asyncio
import json
import os
import random
import shutil
import socket
import struct
import sys
import unittest
from collections import Counter
from pathlib import Path

from serving import PATIENCE, Server, raw_post, wait_until
from support import FIXTURES, CommandTest, json_lines, thaw

PARSER = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
PARSER.add_argument("--swaps", type=int, default=18, help="new versions to take up")
PARSER.add_argument(
    "--models",
    nargs=2,
    type=Path,
    default=[FIXTURES / "hf/tagger", FIXTURES / "hf/classifier"],
    metavar="FOLDER",
    help="a tagger and a classifier, which the versions are by turns",
)
OPTIONS = PARSER.parse_args(sys.argv[1:] if __name__ == "__main__" else [])

CONNECTIONS, SLOW, VANISHING = 320, 16, 8
ANSWERS_PER_SWAP = CONNECTIONS
PATH = "/v1/models/m:analyze"
WORDS = "Anna lives in Paris and Bob works at Acme Corp near the old river , café 北京".split()

# A sanitizer holds freed memory back, and finds leaks itself.
SANITIZED = "ASAN_OPTIONS" in os.environ or "TSAN_OPTIONS" in os.environ


def process_facts(server):
    folder = Path(f"/proc/{server.process.pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return {
        "MB": int(status["VmRSS"].split()[0]) / 1e3,
        "threads": int(status["Threads"]),
        "descriptors": len(os.listdir(folder / "fd")),
    }


async def read_json(reader):
    head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
    size = int(head.split("content-length:")[1].split()[0])
    return int(head.split()[1]), json.loads(await reader.readexactly(size))


class StressTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.random = random.Random(7)
        self.texts = [
            " ".join(self.random.choices(WORDS, k=self.random.randint(1, 12))) for _ in range(200)
        ]
        rows = self.write_rows("rows.jsonl", [{"text": text} for text in self.texts])
        self.wanted = [
            json_lines(thaw("predict", model, "--data", rows, "--json").stdout)
            for model in OPTIONS.models
        ]
        self.folder = self.scratch / "m"
        self.publish(0)
        self.server = Server(self.folder, "--poll", 0.02, "--timeout", PATIENCE)
        self.addCleanup(self.server.close)
        self.answers = Counter()  # By version.
        self.running = True

    def publish(self, version):
        draft = shutil.copytree(OPTIONS.models[version % 2], self.scratch / "draft")
        self.folder.mkdir(exist_ok=True)
        draft.rename(self.folder / str(version))

    def connect(self):
        return asyncio.open_connection(self.server.host, self.server.port)

    def question(self):
        index = self.random.randrange(len(self.texts))
        return index, raw_post(PATH, {"rows": [self.texts[index]]})

    async def check_answer(self, reader, index):
        status, reply = await read_json(reader)
        self.assertEqual(status, 200, reply)
        self.assertEqual(reply["results"], [self.wanted[reply["version"] % 2][index]])
        self.answers[reply["version"]] += 1

    async def steady_client(self):
        reader, writer = await self.connect()
        while self.running:
            if self.random.random() < 0.02:  # The tagger refuses a pair, in the midst of a batch.
                writer.write(raw_post(PATH, {"rows": [["a", "b"]]}))
                status, reply = await read_json(reader)
                self.assertTrue(reply["version"] % 2 if status == 200 else status == 400, reply)
            index, request = self.question()
            writer.write(request)
            await self.check_answer(reader, index)
        writer.close()

    async def slow_client(self):
        while self.running:
            reader, writer = await self.connect()
            index, request = self.question()
            for at in range(0, len(request), 16):
                writer.write(request[at : at + 16])
                await asyncio.sleep(0.02)
            await self.check_answer(reader, index)
            writer.close()

    async def vanishing_client(self):
        """Leaves in the middle of a request or just after it, with a reset or without."""
        while self.running:
            _, writer = await self.connect()
            request = raw_post(PATH, {"rows": self.random.sample(self.texts, 4), "x": " " * 50_000})
            writer.write(request[: self.random.choice([0, 20, 40_000, None, None])])
            await asyncio.sleep(self.random.random() / 50)
            linger = struct.pack("ii", self.random.randrange(2), 0)
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            writer.transport.abort()

    async def swap_versions(self):
        """Returns the resident megabytes under each version."""
        sizes, before = [], 0
        for version in range(3, 3 * OPTIONS.swaps + 1, 3):
            (self.folder / str(version + 1)).mkdir()  # A newer one that never gets its files.
            await asyncio.to_thread(self.publish, version)
            while self.answers[version] < ANSWERS_PER_SWAP:
                await asyncio.sleep(0.01)
            sizes.append(process_facts(self.server)["MB"])
            for old in (before, version + 1):
                await asyncio.to_thread(shutil.rmtree, self.folder / str(old))
            before = version
        self.running = False
        return sizes

    async def stress(self):
        clients = (
            [self.steady_client] * CONNECTIONS
            + [self.slow_client] * SLOW
            + [self.vanishing_client] * VANISHING
        )
        return (await asyncio.gather(self.swap_versions(), *(client() for client in clients)))[0]

    def test_under_load(self):
        self.server.post(PATH, {"rows": self.texts})  # Starts the library's threads.
        at_rest = process_facts(self.server)
        sizes = asyncio.run(self.stress())
        third = len(sizes) // 3
        middle, end = max(sizes[third:-third]), max(sizes[-third:])
        print(f"{self.answers.total()} answers from {len(self.answers)} versions;", end=" ")
        print(f"at most {max(sizes[:third]):.1f}, {middle:.1f} and {end:.1f} MB in each third")
        if not SANITIZED:
            self.assertLess(end, middle * 1.05 + 2)

        def is_at_rest():
            now = process_facts(self.server)
            return all(now[key] <= at_rest[key] + 4 for key in ("threads", "descriptors"))

        wait_until(is_at_rest, "threads and descriptors to be let go")
        wait_until(lambda: self.server.metrics()["thaw_connections"] == 1)
        self.assertEqual(self.server.metrics()["thaw_buffered_bytes"], 0)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
