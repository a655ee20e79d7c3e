"""Ctrl-C and `cancel`. Each piece of work would take seconds, and a poll comes within 50 ms."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from common import PATIENCE, REVIEWS, SENTENCE, passes

import thaw

# The other thread gets its turn only once the call has released the GIL. Python would also raise
# KeyboardInterrupt after a call that had run to its end, so the call itself must be seen to raise,
# or one of its callbacks.
INTERRUPTED = """
    import os, signal, threading, traceback, warnings
    from thaw import layers
    warnings.simplefilter("ignore", thaw.Notice)
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupted(work, native_name):
        began, events = threading.Event(), []

        def watch(frame, event, function):
            if event.startswith("c_") and function.__name__ == native_name:
                events.append(event)
                began.set()

        def press():
            began.wait()
            os.kill(os.getpid(), signal.SIGINT)

        sys.setswitchinterval(1000)
        threading.Thread(target=press).start()
        sys.setprofile(watch)
        try:
            work()
        except KeyboardInterrupt:
            assert "c_exception" in events or "_hooks.py" in traceback.format_exc(), events
            return
        finally:
            sys.setprofile(None)
        sys.exit("the work was not interrupted")
"""


def test_ctrl_c_in_predict():
    script = """
    model = thaw.Model.load(TAGGER, threads=1)
    interrupted(lambda: model.predict([SENTENCE * 20] * 200_000), "model_predict")
    assert model.predict(SENTENCE).entities and model.memory().results == 0
    """
    passes(INTERRUPTED + script)


def test_ctrl_c_in_run():
    script = """
    deep = [layers.Conv2D(16, 9, padding="same") for _ in range(300)]
    model = thaw.Sequential(deep, input_shape=(None, None, 16)).model()
    model.prepare()
    interrupted(lambda: model.run(np.ones((1, 128, 128, 16), np.float32)), "model_run")
    """
    passes(INTERRUPTED + script)


def test_ctrl_c_in_fit():
    script = """
    trainer = thaw.Model.load(CLASSIFIER).compile()
    interrupted(lambda: trainer.fit(REVIEWS, steps=10**9), "trainer_fit")
    assert trainer.fit(REVIEWS, steps=1)
    """
    passes(INTERRUPTED + script)


def test_an_interrupted_fit_writes_its_checkpoint(tagger, tmp_path):
    def press(step):
        signal.default_int_handler(signal.SIGINT, None)

    with pytest.raises(KeyboardInterrupt):
        tagger.compile().fit(REVIEWS, checkpoint=tmp_path / "checkpoint", callback=press)
    assert thaw.Model.load(tmp_path / "checkpoint").labels == ["home", "pet"]


class SilentHub(BaseHTTPRequestHandler):
    """Takes a request, and never answers it."""

    def do_GET(self):
        self.server.asked.set()
        self.server.ended.wait(2 * PATIENCE)

    do_HEAD = do_GET


def test_ctrl_c_in_a_download():
    hub = ThreadingHTTPServer(("127.0.0.1", 0), SilentHub)
    hub.asked, hub.ended = threading.Event(), threading.Event()
    threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
    env = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_OFFLINE": "0"}
    env |= {"HF_HUB_ETAG_TIMEOUT": "1000", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    script = """
        import signal, thaw
        signal.signal(signal.SIGINT, signal.default_int_handler)
        thaw.Model.load("hf:owner/name")
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    child = subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)
    try:
        assert hub.asked.wait(PATIENCE)
        child.send_signal(signal.SIGINT)
        errors = child.communicate(timeout=PATIENCE)[1]
    finally:
        child.kill()
        hub.ended.set()
        hub.shutdown()
        hub.server_close()
    assert errors.count("Traceback") == 1 and errors.endswith("\nKeyboardInterrupt\n")


class SecondLook:
    """An event that is set by the time the library first polls it."""

    looks = 0

    def is_set(self):
        self.looks += 1
        return self.looks > 1


def test_cancel_works_in_any_thread(tagger):
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(tagger.predict, [SENTENCE * 20] * 200_000, cancel=SecondLook())
        assert isinstance(call.exception(), thaw.CancelledError)
    assert tagger.predict(SENTENCE).entities


def test_cancel_ends_the_reading_of_an_endless_pipe(tmp_path):
    pipe = tmp_path / "rows.csv"
    os.mkfifo(pipe)

    def feed():
        with contextlib.suppress(BrokenPipeError), open(pipe, "w") as rows:
            rows.write("text,label\n")
            while True:
                rows.write("a,b\n" * 1000)

    threading.Thread(target=feed, daemon=True).start()
    with pytest.raises(thaw.CancelledError):
        thaw.Examples.read(pipe, cancel=SecondLook())


def test_cancel_ends_an_endless_iterable(tagger):
    with pytest.raises(thaw.CancelledError, match="example 1"):
        tagger.compile().fit(itertools.cycle(REVIEWS), cancel=SecondLook())


def test_a_cancelled_call_does_not_begin(tagger, tmp_path):
    stop = threading.Event()
    stop.set()
    with pytest.raises(thaw.CancelledError):
        tagger.save(tmp_path / "a", cancel=stop)
    assert not (tmp_path / "a").exists()
