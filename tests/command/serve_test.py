"""`thaw serve`: what it serves, who may ask, its limits, and how it stops."""

import json
import os
import re
import shutil
import signal
import socket
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import IncompleteRead

from serving import PATIENCE, Server, raw_post, read_reply, wait_until
from support import FIXTURES, CommandTest, thaw

TAGGER = FIXTURES / "hf/tagger"
ANALYZE = "/v1/models/tagger:analyze"
ROWS = {"rows": ["Anna lives in Paris"]}
WAITING = 'thaw_model_waiting_requests{model="tagger",version="1"}'
BATCHES = 'thaw_model_batches_total{model="tagger",version="1"}'
TEXTS = 'thaw_model_texts_total{model="tagger",version="1"}'

# Many seconds of work even for a tiny model. No test lets it finish.
ENDLESS = {"rows": ["Anna lives in Paris " * 400_000]}

FILL = """node { name: "sizes" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } }
       attr { key: "shape" value { shape { dim { size: 2 } } } } }
node { name: "one" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape {} float_val: 1 } } } }
node { name: "ones" op: "Fill" input: "sizes" input: "one"
       attr { key: "T" value { type: DT_FLOAT } } }"""


class ServerTest(CommandTest):
    def serve(self, *words, **settings):
        server = Server(*words, **settings)
        self.addCleanup(server.close)
        return server

    def send(self, server, data):
        connection = server.connect()
        self.addCleanup(connection.close)
        connection.sendall(data)
        return connection

    def assert_refused(self, reply, status, words):
        self.assertEqual(reply.status, status, reply.body)
        self.assertIn(words, reply.json["error"])

    def await_metric(self, server, name, value):
        wait_until(lambda: server.metrics()[name] == value, f"{name} to be {value}")

    def occupy(self, server):
        """Keeps the model busy until the returned function is called, with one request waiting."""
        clients = [self.send(server, raw_post(ANALYZE, ENDLESS))]
        wait_until(lambda: server.metrics()["thaw_buffered_bytes"] > 0)
        clients.append(self.send(server, raw_post(ANALYZE, ENDLESS)))
        # One may be seen waiting before the worker has woken, so both must have been copied.
        size = len(ENDLESS["rows"][0])
        wait_until(lambda: server.metrics()["thaw_buffered_bytes"] > 5.5 * size)
        self.await_metric(server, WAITING, 1)
        return lambda: [client.close() for client in clients]


class SourceTest(ServerTest):
    def listed(self, *words, **settings):
        with Server(*words, **settings) as server:
            return [
                (m["id"], m["version"], m["task"]) for m in server.get("/v1/models").json["data"]
            ]

    def repository(self):
        for name, model in {"ner/3": "tagger", "ner/12": "tagger", "mood/1": "classifier"}.items():
            shutil.copytree(FIXTURES / "hf" / model, self.scratch / "models" / name)
        return self.scratch / "models"

    def test_a_model_is_named_after_its_file(self):
        thaw("convert", TAGGER, "-o", self.scratch / "my ner.thaw")
        self.assertEqual(self.listed(self.scratch / "my ner.thaw"), [("my ner", 1, "tag")])
        self.assertEqual(self.listed(f"{TAGGER}/"), [("tagger", 1, "tag")])
        self.assertEqual(self.listed(".", cwd=TAGGER), [("tagger", 1, "tag")])
        self.assertEqual(self.listed(TAGGER, "--name", "x", "--task", "embed"), [("x", 1, "embed")])

    def test_a_repository_or_a_part_of_one(self):
        folder = self.repository()
        own = {"THAW_MODELS": str(folder)}
        everything = [("mood", 1, "classify"), ("ner", 12, "tag")]
        self.assertEqual(self.listed(folder), everything)
        self.assertEqual(self.listed(env=own), everything)
        self.assertEqual(self.listed("--repository", folder), everything)
        self.assertEqual(self.listed(folder / "ner"), [("ner", 12, "tag")])
        self.assertEqual(self.listed("ner", env=own), [("ner", 12, "tag")])
        self.assertEqual(self.listed("ner@3", env=own), [("ner", 3, "tag")])

    def test_no_models_name_makes_a_repository_pass_for_one_model(self):
        folder = self.repository()
        for name in ("2024", "checkpoint"):
            shutil.copytree(TAGGER, folder / name / "1")
        names = [name for name, _, _ in self.listed(folder)]
        self.assertEqual(names, ["2024", "checkpoint", "mood", "ner"])

    def test_tensorflow_servings_flags(self):
        words = ("--model_name=people", f"--model_base_path={self.repository() / 'ner'}")
        self.assertEqual(self.listed(*words, port=["--rest_api_port=0"]), [("people", 12, "tag")])

    def test_numbered_logs_do_not_make_a_model_a_repository(self):
        model = shutil.copytree(TAGGER, self.scratch / "tuned")
        (model / "runs/0").mkdir(parents=True)
        self.assertEqual(self.listed(model), [("tuned", 1, "tag")])

    def test_no_name_leads_out_of_the_repository(self):
        server = self.serve(self.repository())
        shutil.copytree(TAGGER, self.scratch / "secret/1")
        for name in ("..", "../secret", "..%2Fsecret", "%2E%2E%2Fsecret", "ner/../../secret"):
            self.assertEqual(server.post(f"/v1/models/{name}:analyze", ROWS).status, 404, name)
        for name in ("../secret", str(self.scratch / "secret"), "n" * 1000):
            self.assertEqual(
                server.post("/v1/embeddings", {"model": name, "input": "a"}).status, 404
            )

    def test_what_cannot_start_says_why(self):
        taken = self.serve(TAGGER)
        self.assertEqual(taken.host, "127.0.0.1")
        (self.scratch / "broken/1").mkdir(parents=True)
        for words, status, message in [
            ([TAGGER, "--port", taken.port], 1, "choose another with --port"),
            ([self.scratch / "missing", "--port", 0], 1, "No such file"),
            ([self.scratch / "broken", "--port", 0], 1, "no version of broken"),
            ([self.repository(), "--name", "x", "--port", 0], 1, "takes no name"),
            ([TAGGER, "--port", 65536], 2, "65535"),
            ([TAGGER, "--name", "a/b"], 2, "no /"),
            ([TAGGER, "--port=0", "--rest_api_port=0"], 2, "gRPC"),
            ([TAGGER, "--model_base_path", TAGGER], 2, "either"),
        ]:
            self.assertIn(message, thaw("serve", *words, status=status).stderr)

    def test_only_serving_needs_libmicrohttpd(self):
        self.write("libmicrohttpd.so.12", "")  # It is found first, and does not load.
        without = {"LD_LIBRARY_PATH": str(self.scratch)}
        thaw("predict", TAGGER, "Anna", env=without)
        refusal = thaw("serve", TAGGER, "--port", 0, env=without, status=1).stderr
        self.assertIn("install the package libmicrohttpd12", refusal)


class AccessTest(ServerTest):
    def test_the_key_as_editors_save_it(self):
        for content in (b"s3cret", b"s3cret\n", b"\xef\xbb\xbfs3cret\r\n", b" s3cret \r\n\r\n"):
            with Server(TAGGER, "--api-key-file", self.write("key", content)) as server:
                reply = server.post(ANALYZE, ROWS, {"Authorization": "bearer s3cret"})
                self.assertEqual(reply.status, 200, content)

    def test_only_the_key_lets_in(self):
        server = self.serve(TAGGER, "--api-key-file", self.write("key", "s3cret"))
        wrong = ["Bearer s3cre", "Bearer s3crets", "Bearer ", "s3cret", "Bearer " + "s" * 5000]
        for headers in [{}, *({"Authorization": value} for value in wrong)]:
            reply = server.post(ANALYZE, ROWS, headers)
            self.assert_refused(reply, 401, "API key")
            self.assertEqual(reply.headers["WWW-Authenticate"], "Bearer")
        for path, status in {"/": 200, "/health": 200, "/metrics": 401, "/v1/models": 401}.items():
            self.assertEqual(server.get(path).status, status, path)
        self.assertNotIn("s3cre", server.log)

    def test_errors_do_not_tell_where_the_models_are(self):
        root = self.scratch / "my models"
        for name in ("good", "bad"):
            shutil.copytree(TAGGER, root / name / "1")
        (root / "bad/1/model.safetensors").write_bytes(b"x" * 100)
        (root / "empty/1").mkdir(parents=True)
        shutil.make_archive(root / "packed/1/model", "tar", root / "bad/1")
        server = self.serve(f"{root}/", env={"XDG_CACHE_HOME": str(self.scratch / "cache")})
        for name, start in {
            "bad": "bad@1/model.safetensors: not a",
            "empty": "the folder empty@1 holds no model",
            "packed": "model.safetensors: not a",
        }.items():
            (status,) = server.get(f"/v1/models/{name}").json["model_version_status"]
            self.assertEqual(status["status"]["error_message"][: len(start)], start)
            self.assert_refused(server.post(f"/v1/models/{name}:analyze", ROWS), 503, f": {start}")
        self.assertIn(f"{root}/bad/1/model.safetensors", server.log)
        reply = server.post("/v1/models/good:predict", {"inputs": {"input_ids": [[99999]]}})
        self.assertRegex(reply.json["error"], r'^good@1: node "bert.* id 99999 is out of range')

    def test_a_key_file_that_is_not_one(self):
        for content, message in [
            (b"\n", "must hold one key"),
            (b"one\ntwo\n", "must hold one key"),
            (b"k" * 5000, "must hold one key"),
            ("s3cret".encode("utf-16"), "UTF-16"),
        ]:
            words = (TAGGER, "--port", 0, "--api-key-file", self.write("key", content))
            self.assertIn(message, thaw("serve", *words, status=1).stderr)

    def test_other_sites_pages_are_kept_out(self):
        server = self.serve(TAGGER, "--allow-host", "models.example")
        for headers, status in [
            ({"Origin": server.url}, 200),
            ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
            ({"Host": "[::1]:1"}, 200),
            ({"Host": "models.example"}, 200),
            ({"Origin": "https://models.example"}, 200),
            ({"Origin": "https://other.example"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
            ({"Host": "other.example", "Origin": "http://other.example"}, 403),
            ({"Host": "localhost.other.example"}, 403),
        ]:
            self.assertEqual(server.post(ANALYZE, ROWS, headers).status, status, headers)


class RequestTest(ServerTest):
    def test_wrong_paths_and_methods(self):
        server = self.serve(TAGGER)
        self.assert_refused(server.get("/nothing"), 404, "/nothing")
        self.assert_refused(server.post("/v1/models/other:analyze", ROWS), 404, '"other"')
        self.assert_refused(server.post("/v1/models/tagger/versions/2:analyze", ROWS), 404, "2")
        for version in ("x", "-1", "", "9" * 30):
            path = f"/v1/models/tagger/versions/{version}:analyze"
            self.assertEqual(server.post(path, ROWS).status, 404)
        for model in ("tagger@2", "tagger@", "@1", "tagger@1/versions/1"):
            self.assertEqual(server.post(f"/v1/models/{model}:analyze", ROWS).status, 404, model)
        self.assertEqual(server.get(ANALYZE).headers["Allow"], "POST")
        self.assert_refused(server.post("/health", {}), 405, "GET")
        self.assertEqual(server.request("HEAD", "/health").status, 200)
        self.assert_refused(server.post(ANALYZE, ROWS, {"Content-Encoding": "gzip"}), 415, "body")

    def test_bodies_that_are_not_json_objects(self):
        server = self.serve(TAGGER)
        for body, words in [
            (b"", "empty"),
            (b"[]", "object"),
            (b"null", "object"),
            (b'{"rows": ["a"]', "not valid JSON"),
            (b'{"rows": ["a\\', "not valid JSON"),
            (b'{"rows": ["\\ud83d\\ude00"}', "not valid JSON"),
            (b'{"rows": ["a"]} {}', "not valid JSON"),
            (b'{"rows": ["a"]}\0{}', "not valid JSON"),
            (b'{"rows": ["a"], "rows\\u0000" : ["b"]}', "byte 17: a key may not hold a NUL"),
            (b"{'rows': ['a']}", "double quotes"),
            (b'{"rows": ["caf\xe9"]}', "byte 15: it is not UTF-8"),
            (json.dumps(ROWS).encode("utf-16"), "UTF-8"),
        ]:
            self.assert_refused(server.post(ANALYZE, body), 400, words)

    def test_every_spelling_of_a_text_is_the_same_text(self):
        server = self.serve(FIXTURES / "hf/answerer", "--name", "a")
        context = "\U0001d800\U0002dc00\U0001f600 \\ud83d"
        body = {"rows": [["Who?", context]], "ignored": 10**30}
        plain = json.dumps(body, ensure_ascii=False)
        answers = [
            server.post("/v1/models/a:analyze", text).json["results"]
            for text in (plain, json.dumps(body), "\ufeff" + plain + "\r\n")
        ]
        want = thaw("predict", FIXTURES / "hf/answerer", "Who?", "--context", context, "--json")
        self.assertEqual(answers, [[json.loads(want.stdout)]] * 3)
        name = "\U0001d800\U0002dc00"
        reply = server.post("/v1/embeddings", {"model": name, "input": "a"})
        self.assertIn(name, reply.json["error"]["message"])

    def test_the_log_has_a_line_for_each_request_and_no_text(self):
        server = self.serve(FIXTURES / "hf/classifier")
        before = server.log
        path = "/v1/models/classifier:analyze"
        server.post(path, {"rows": ["private " * 100, "b"]})
        server.post(path + "?private", {"rows": [{"private": 1}]})
        server.post(path, "private")
        server.get("/a%0Athaw:%20forged%1B[2J")
        lines = server.log.removeprefix(before).splitlines()
        self.assertEqual([line.split()[5] for line in lines], ["200", "400", "400", "404"])
        self.assertRegex(lines[0], rf"Z 127.0.0.1 POST {path} 200 ms=.* version=1 rows=2$")
        self.assertIn(" /a%0Athaw:%20forged%1B[2J ", lines[3])
        self.assertNotIn("private", server.log)

    def test_metrics_have_only_labels_of_the_servers_choosing(self):
        server = self.serve(TAGGER, "--name", 'a"b\\c\nd')
        for number in range(20):
            server.post("/v1/models/a%22b%5Cc%0Ad:analyze", ROWS)
            server.post(f"/v1/models/unknown{number}:analyze", ROWS)
            server.get(f"/unknown{number}")
        metrics = server.metrics()
        labels = r'{route="analyze",model="a\"b\\c\nd"'
        self.assertEqual(metrics["thaw_requests_total" + labels + ',code="200"}'], 20)
        self.assertEqual(metrics["thaw_request_seconds_bucket" + labels + ',le="+Inf"}'], 20)
        self.assertEqual(metrics['thaw_requests_total{route="analyze",model="",code="404"}'], 20)
        for name in metrics:
            self.assertTrue(re.fullmatch(r'thaw_\w+(\{(\w+="([^"\\]|\\.)*",?)+\})?', name), name)
            self.assertNotIn("unknown", name)


class LimitTest(ServerTest):
    def test_the_size_of_a_body(self):
        server = self.serve(TAGGER, "--max-body", 1000)
        fits = json.dumps(ROWS).ljust(1000)
        self.assertEqual(server.post(ANALYZE, fits).status, 200)
        for body in (fits + " ", fits * 5000, iter([fits.encode(), b" "])):
            self.assert_refused(server.post(ANALYZE, body), 413, "--max-body")

    def test_a_huge_body_is_refused_before_it_is_sent(self):
        server = self.serve(TAGGER, "--max-body", 1000)
        for headers in (
            "Content-Length: 9999999999",
            "Content-Length: 1001\r\nExpect: 100-continue",
        ):
            client = self.send(server, f"POST {ANALYZE} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
            self.assert_refused(read_reply(client), 413, "--max-body")

    def test_nesting_and_rows(self):
        server = self.serve(TAGGER, "--max-nesting", 4, "--max-rows", 3)
        self.assertEqual(server.post(ANALYZE, {"rows": ["[[[[["] * 3, "x": [[[1]]]}).status, 200)
        self.assert_refused(server.post(ANALYZE, {**ROWS, "x": [[[[]]]]}), 400, "--max-nesting")
        self.assert_refused(server.post(ANALYZE, "[" * 1_000_000), 400, "--max-nesting")
        self.assert_refused(server.post(ANALYZE, {"rows": ["a"] * 4}), 413, "--max-rows")

    def test_buffered_bytes(self):
        server = self.serve(TAGGER, "--max-buffered", "1MB")
        swelling = {**ROWS, "x": [{}] * 10_000}
        self.assert_refused(server.post(ANALYZE, swelling), 413, "--max-buffered")

        body = json.dumps(ROWS).ljust(150_000)
        self.assertEqual(server.post(ANALYZE, body).status, 200)
        hoarder = self.send(server, raw_post(ANALYZE, " " * 600_000)[:-1])
        wait_until(lambda: server.metrics()["thaw_buffered_bytes"] > 560_000)
        reply = server.post(ANALYZE, body + " " * 50_000)
        self.assert_refused(reply, 429, "--max-buffered")
        self.assertEqual(server.post(ANALYZE, ROWS).status, 200)
        hoarder.close()
        self.await_metric(server, "thaw_buffered_bytes", 0)

    def test_a_model_may_take_no_more_memory_than_there_is(self):
        server = self.serve(self.write("fill.pbtxt", FILL))
        reply = server.post("/v1/models/fill:predict", {"inputs": [2**20, 2**20]})
        self.assert_refused(reply, 503, "the limit is")
        limit = float(re.search(r"the limit is ([\d.]+) MB", reply.json["error"])[1])
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
        self.assertLessEqual(limit, round(machine / 1e6, 2))
        reply = server.post("/v1/models/fill:predict", {"inputs": [1, 2]})
        self.assertEqual(reply.json, {"outputs": [[1, 1]]})

    def test_a_full_queue(self):
        server = self.serve(TAGGER, "--max-queue", 2)
        release = self.occupy(server)
        last = self.send(server, raw_post(ANALYZE, ROWS))
        self.await_metric(server, WAITING, 2)
        reply = server.post(ANALYZE, ROWS)
        self.assert_refused(reply, 429, "--max-queue")
        self.assertEqual(reply.headers["Retry-After"], "1")
        release()
        self.assertEqual(read_reply(last).status, 200)
        self.assertEqual(server.metrics()[TEXTS], 1, "the work of clients that left was stopped")

    def test_work_stops_when_time_is_up(self):
        server = self.serve(TAGGER, "--timeout", 1)
        many = {"rows": ENDLESS["rows"] + [""] * 2000}
        self.assert_refused(server.post(ANALYZE, many), 504, "--timeout")
        wait_until(lambda: server.post(ANALYZE, ROWS).status == 200)
        # On a slow machine a small request may time out too, and yet be finished and counted.
        self.assertLess(server.metrics()[TEXTS], len(many["rows"]))

    def test_connections(self):
        server = self.serve(TAGGER, "--max-connections", 3)
        question = b"GET /health HTTP/1.1\r\n\r\n"

        def is_admitted():
            try:
                return read_reply(self.send(server, question)).status == 200
            except ConnectionError:
                return False

        held = self.send(server, question)
        self.assertEqual([is_admitted() for _ in range(3)], [True, True, False])
        held.close()
        wait_until(is_admitted)

    def test_slow_clients_are_cut_off(self):
        server = self.serve(TAGGER, "--client-timeout", 0.5)
        for start in (b"GET /health HTTP/1.1\r\nX: ", raw_post(ANALYZE, " " * 100_000)[:-99_000]):
            client = self.send(server, start)

            def drip(client=client):
                try:
                    return not client.send(b" ")
                except ConnectionError:
                    return True

            wait_until(drip, "the connection to be closed")
        self.assertEqual(self.send(server, b"").recv(1), b"")

    def test_a_client_that_does_not_read_is_cut_off(self):
        server = self.serve(FIXTURES / "hf/embedder", "--pooling", "none", "--client-timeout", 1)
        request = raw_post("/v1/models/embedder:analyze", {"rows": ["a " * 14] * 2048})

        # On a slow machine, the limit may cut off any of the test's connections too soon.
        def is_answered():
            client = socket.socket()
            self.addCleanup(client.close)
            client.settimeout(PATIENCE)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            with suppress(ConnectionError):
                client.connect((server.host, server.port))
                client.sendall(request)
                return client.recv(12) == b"HTTP/1.1 200"

        def is_let_go():
            with suppress(ConnectionError, IncompleteRead):
                now = server.metrics()
                return (now["thaw_connections"], now["thaw_buffered_bytes"]) == (1, 0)

        wait_until(is_answered)
        wait_until(is_let_go)


class BatchTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.cases = json.loads((FIXTURES / "hf/tagger.expected.json").read_text())["predictions"]
        self.server = self.serve(TAGGER)

    def ask_together(self, bodies):
        release = self.occupy(self.server)
        clients = [self.send(self.server, raw_post(ANALYZE, body)) for body in bodies]
        self.await_metric(self.server, WAITING, 1 + len(bodies))
        release()
        return [read_reply(client) for client in clients]

    def body(self, first):
        return {"rows": [case["row"] for case in self.cases[first % 4 :]]}

    def check(self, reply, first):
        self.assert_agrees(reply.json["results"], [c["expect"] for c in self.cases[first % 4 :]])

    def test_waiting_requests_share_a_batch(self):
        for number, reply in enumerate(self.ask_together([self.body(n) for n in range(12)])):
            self.check(reply, number)
        self.assertEqual(self.server.metrics()[BATCHES], 1)

    def test_a_bad_row_fails_only_its_own_request(self):
        bad = {"rows": ["Anna", ["a tagger", "takes no pair"]]}
        replies = self.ask_together([bad if n % 5 == 0 else self.body(n) for n in range(12)])
        for number, reply in enumerate(replies):
            if number % 5 == 0:
                self.assert_refused(reply, 400, " 2: ")
            else:
                self.check(reply, number)

    def test_sigterm_finishes_the_requests_in_hand(self):
        release = self.occupy(self.server)
        request = raw_post(ANALYZE, self.body(0))
        sending, waiting = self.send(self.server, request[:-1]), self.send(self.server, request)
        self.send(self.server, b"")  # An idle connection holds nothing up.
        self.await_metric(self.server, WAITING, 2)
        self.server.process.terminate()
        wait_until(lambda: "stopping" in self.server.log)
        sending.sendall(request[-1:])
        release()
        with ThreadPoolExecutor() as pool:
            for reply in pool.map(read_reply, [sending, waiting]):
                self.check(reply, 0)
        self.assertEqual(self.server.process.wait(PATIENCE), 0)

    def test_sigterm_answers_the_requests_that_wait_to_be_accepted(self):
        # A request is in hand throughout, so that the outcome does not turn on any thread's speed.
        unfinished = self.send(self.server, raw_post(ANALYZE, self.body(0))[:-1])
        self.await_metric(self.server, "thaw_connections", 2)
        self.server.process.send_signal(signal.SIGSTOP)
        try:
            clients = [self.send(self.server, raw_post(ANALYZE, self.body(n))) for n in range(100)]
            self.server.process.terminate()
        finally:
            self.server.process.send_signal(signal.SIGCONT)
        for number, client in enumerate(clients):
            self.check(read_reply(client), number)
        unfinished.close()
        self.assertEqual(self.server.process.wait(PATIENCE), 0)


if __name__ == "__main__":
    unittest.main()
