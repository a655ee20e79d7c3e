"""Headless Chromium, driven through chromedriver's WebDriver protocol; standard library only."""

import base64
import http.client
import json
import os
import platform
import re
import shutil
import subprocess

from serving import PATIENCE

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Less work: no hidden pages of the browser's own, and one renderer throughout.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI,"
    "SpareRendererForSitePerProcess,BackForwardCache,RenderDocument",
    "--disable-site-isolation-trials",
    "--disable-extensions",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # As root, Chromium starts only so.
]
TAB, ENTER, DOWN = "\ue004", "\ue007", "\ue015"

TEXTS = """const texts = () => [...document.querySelectorAll(arguments[0])]
    .filter((e) => e.getClientRects().length > 0).map((e) => e.textContent);"""
AWAIT_TEXTS = """return new Promise(function look(give) {
    texts().length > 0 ? give(texts()) : setTimeout(look, 20, give);
})"""


def is_expected():
    """Whether the browser's tests must run. Only on Debian does `make test` install one."""
    if platform.freedesktop_os_release()["ID"] == "debian":
        return True
    # Without its snap, Ubuntu's chromedriver is a script that fails.
    driver = shutil.which("chromedriver")
    return bool(driver) and not subprocess.run([driver, "--version"], check=False).returncode


class Browser:
    """One window, on a new profile. A context manager."""

    def __enter__(self):
        self._driver = subprocess.Popen(
            ["chromedriver", "--port=0"], stdout=subprocess.PIPE, encoding="utf-8"
        )
        self._session = "/session"
        try:
            self._port = self._read_port()
            wanted = {
                "goog:chromeOptions": {"args": FLAGS},
                "timeouts": {"script": PATIENCE * 1000},
            }
            started = self._send("", {"capabilities": {"alwaysMatch": wanted}})
        except BaseException:
            self._end_driver()
            raise
        self._session += "/" + started["sessionId"]
        return self

    def __exit__(self, *_):
        try:
            self._send("", None, "DELETE")
        finally:
            self._end_driver()

    def _read_port(self):
        for line in self._driver.stdout:
            if found := re.search(r"successfully on port (\d+)", line):
                return int(found[1])
        raise RuntimeError("chromedriver did not start")

    def _end_driver(self):
        self._driver.terminate()
        self._driver.wait()
        self._driver.stdout.close()

    def _send(self, path, body, method="POST"):
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE)
        try:
            connection.request(method, self._session + path, body and json.dumps(body))
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        if response.status != 200:
            raise RuntimeError(f"chromedriver: {value['message']}")
        return value

    def _devtools(self, command, **parameters):
        return self._send("/goog/cdp/execute", {"cmd": command, "params": parameters})

    def open(self, url):
        self._send("/url", {"url": url})

    def emulate(self, width, height, scheme="light"):
        self._devtools(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self._devtools("Emulation.setEmulatedMedia", features=features)

    def run(self, script, *arguments):
        """Runs the body of a JavaScript function in the page, and awaits what it returns."""
        return self._send("/execute/sync", {"script": script, "args": arguments})

    def texts(self, selector):
        """The text of each element that matches and is shown."""
        return self.run(TEXTS + "return texts()", selector)

    def await_texts(self, selector):
        """The same, once there are any. The page looks for itself, since each call costs much."""
        return self.run(TEXTS + AWAIT_TEXTS, selector)

    def click(self, selector):
        (element,) = self._send("/element", {"using": "css selector", "value": selector}).values()
        self._send(f"/element/{element}/click", {"button": 0})

    def insert(self, text):
        """Enters text where the focus is, as an input method does; keys cannot spell emoji."""
        self._devtools("Input.insertText", text=text)

    def fill(self, selector, text):
        self.run("const e = document.querySelector(arguments[0]); e.focus(); e.select()", selector)
        self.insert(text)

    def press(self, *keys):
        steps = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._send("/actions", {"actions": [{"type": "key", "id": "keys", "actions": steps}]})

    def complaints(self):
        """What the console has said since the last call: script errors, and refusals by policy."""
        entries = self._send("/se/log", {"type": "browser"})
        return [entry["message"] for entry in entries if entry["source"] != "network"]

    def screenshot(self):
        return base64.b64decode(self._send("/screenshot", None, "GET"))
