"""Starts `thaw serve` on a free loopback port, and calls it. Standard library only.

with Server(FIXTURES / "hf/tagger", "--name", "ner") as server:
    reply = server.post("/v1/models/ner:analyze", {"rows": ["Anna lives in Paris"]})
    reply.status, reply.headers, reply.body, reply.json
"""

import http.client
import json
import os
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

# Generous, since it is reached only when something is wrong.
PATIENCE = 120


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def of(cls, response):
        return cls(response.status, response.headers, response.read())

    @property
    def json(self):
        return json.loads(self.body)


def raw_post(path, body):
    """The bytes of a request, for a plain socket. `body` is text, or a dict to send as JSON."""
    data = (body if isinstance(body, str) else json.dumps(body)).encode()
    return f"POST {path} HTTP/1.1\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data


def read_reply(connection):
    """The reply that comes on a plain socket."""
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return Reply.of(response)


def wait_until(condition, what="the condition"):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return value


class Server:
    """A running server, at `url`. Closing it sends SIGTERM, and checks that it ends well."""

    def __init__(self, *words, env=None, cwd=None, port=("--port", "0")):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        command = [str(word) for word in (Path(os.environ["THAW"]).resolve(), "serve", *words)]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, *port],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, **(env or {})},
                cwd=cwd,
                text=True,
            )
        with self.process.stdout:
            line = self.process.stdout.readline()
        if not line:
            self.close()
            raise AssertionError("the server printed no address")
        self.url = line.split()[-1]
        self.host, self.port = urlsplit(self.url).hostname, urlsplit(self.url).port

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def log(self):
        return self._log.read_text("utf-8")

    def close(self):
        if not self._log.exists():
            return
        with self._folder:
            self.process.terminate()
            try:
                status = self.process.wait(PATIENCE)
            except subprocess.TimeoutExpired:
                self.process.kill()
                status = self.process.wait()
            if status != 0:
                raise AssertionError(f"thaw serve: exit {status}\n{self.log[-8000:]}")

    def connect(self):
        """A plain socket."""
        return socket.create_connection((self.host, self.port), PATIENCE)

    def request(self, method, path, body=None, headers=None):
        """`body` is bytes or text to send as it is, or a list or dict to send as JSON."""
        body = json.dumps(body) if isinstance(body, list | dict) else body
        body = body.encode() if isinstance(body, str) else body
        connection = http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, body, headers or {})
            return Reply.of(connection.getresponse())
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body, headers=None):
        return self.request("POST", path, body, headers)

    def metrics(self):
        """Each sample's value, by its name and labels as they are written."""
        lines = self.get("/metrics").body.decode().split("\n")
        samples = (line.rsplit(" ", 1) for line in lines if line and not line.startswith("#"))
        return {name: float(value) for name, value in samples}
