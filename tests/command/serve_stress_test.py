"""320 connections, with slow and vanishing clients beside them, while versions are swapped: no
wrong answer, no crash, and flat memory. `make test` runs the short form; for a longer one:

    THAW=build/thaw python3 tests/command/serve_stress_test.py --rounds 200

Memory is read between rounds, when the server is at rest, since its peak depends on timing.
"""

import argparse
import asyncio
import ctypes
import json
import os
import random
import resource
import shutil
import socket
import struct
import sys
import unittest
from collections import Counter
from pathlib import Path

from serving import Server, raw_post, wait_until
from support import FIXTURES, CommandTest, json_lines, thaw

# A sanitizer holds freed memory back, and finds leaks itself, so it needs no rounds to compare.
SANITIZED = "ASAN_OPTIONS" in os.environ or "TSAN_OPTIONS" in os.environ

PARSER = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
PARSER.add_argument(
    "--rounds", type=int, default=1 if SANITIZED else 4, help="spells of load, each with two swaps"
)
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
SWAPS_PER_ROUND, ANSWERS_PER_SWAP = 2, 2 * CONNECTIONS
PATH = "/v1/models/m:analyze"
WORDS = "Anna lives in Paris and Bob works at Acme Corp near the old river , café 北京".split()

# Room for the small blocks that the C library caches for each thread. In the short form, a leak of
# about 200 bytes for each request exceeds it.
ALLOWED_GROWTH_KB = 128 * resource.getpagesize() // 1024
PR_SET_THP_DISABLE = 41


def setUpModule():
    """Huge pages would make memory grow in steps of 2 MB. The server inherits this."""
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def process_facts(server):
    folder = Path(f"/proc/{server.process.pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return {
        "kB": int(status["RssAnon"].split()[0]),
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
        self.version = 0
        self.publish(0)
        # On a slow machine, what the vanishing clients leave may pile up. It must meet no limit.
        limits = ("--timeout", "--client-timeout", "--max-queue", "--max-connections")
        self.server = Server(self.folder, "--poll", 0.02, *(f"{limit}=10000" for limit in limits))
        self.addCleanup(self.server.close)
        self.answers = Counter()  # By version.
        self.running = False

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

    def retire(self, version):
        shutil.rmtree(self.folder / str(version))

    async def swap_versions(self):
        for _ in range(SWAPS_PER_ROUND):
            before, self.version = self.version, self.version + 3
            (self.folder / str(self.version + 1)).mkdir()  # A newer one that never gets its files.
            await asyncio.to_thread(self.publish, self.version)
            await asyncio.to_thread(
                wait_until, lambda: self.answers[self.version] >= ANSWERS_PER_SWAP, "answers"
            )
            for old in (before, self.version + 1):
                await asyncio.to_thread(self.retire, old)
        self.running = False

    async def stress(self):
        clients = (
            [self.steady_client] * CONNECTIONS
            + [self.slow_client] * SLOW
            + [self.vanishing_client] * VANISHING
        )
        self.running = True
        await asyncio.gather(self.swap_versions(), *(client() for client in clients))

    def come_to_rest(self):
        """Ends with a swap, which gives the heap's free pages back. Returns the process's facts."""
        wait_until(lambda: self.server.metrics()["thaw_connections"] == 1, "clients to be gone")
        self.assertEqual(self.server.metrics()["thaw_buffered_bytes"], 0)
        before, self.version = self.version, self.version + 2
        self.publish(self.version)
        wait_until(lambda: self.server.get("/v1/models").json["data"][0]["version"] == self.version)
        self.retire(before)
        wait_until(lambda: self.server.get(f"/v1/models/m/versions/{before}").status == 404)
        return process_facts(self.server)

    def test_under_load(self):
        at_start, sizes = self.come_to_rest(), []

        def is_let_go():
            now = process_facts(self.server)
            return all(now[key] <= at_start[key] + 4 for key in ("threads", "descriptors"))

        for _ in range(OPTIONS.rounds):
            asyncio.run(self.stress())
            sizes.append(self.come_to_rest()["kB"])
            wait_until(is_let_go, "threads and descriptors to be let go")
        print(f"{self.answers.total()} answers from {len(self.answers)} versions;", end=" ")
        print("kB at rest after each round:", *sizes)
        if not SANITIZED:
            half = len(sizes) // 2
            self.assertLess(min(sizes[half:]) - min(sizes[:half]), ALLOWED_GROWTH_KB)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
