"""Threads, closing, forking and memory."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from common import CLASSIFIER, PATIENCE, REVIEWS, SENTENCE, TAGGER, passes

import thaw


class Gate:
    """A trace callback that holds its call in the library until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, event):
        self.reached.set()
        assert self.opened.wait(PATIENCE)


def test_use_after_close(tagger, tmp_path):
    other, trainer = thaw.Model.load(TAGGER), tagger.compile()
    tagger.close()
    tagger.close()
    for use in (
        lambda: tagger.predict(SENTENCE),
        lambda: tagger.run({}),
        lambda: tagger.save(tmp_path / "a"),
        lambda: other.diff(tagger),
        tagger.inspect,
        tagger.memory,
        tagger.stats,
        tagger.compile,
    ):
        with pytest.raises(thaw.StateError, match="the model is closed"):
            use()
    assert len(trainer.fit(REVIEWS, epochs=1)) == 1


def test_close_waits_for_a_call(tagger):
    gate = Gate()
    model = thaw.Model.load(TAGGER, trace=gate)
    with ThreadPoolExecutor(2) as pool:
        call = pool.submit(model.predict, SENTENCE)
        assert gate.reached.wait(PATIENCE)
        closing = pool.submit(model.close)
        while not model.closed:
            pass
        with pytest.raises(thaw.StateError, match="closed"):
            model.predict(SENTENCE)
        assert not closing.done()
        gate.opened.set()
        assert call.result() == tagger.predict(SENTENCE)
        closing.result()


@pytest.mark.parametrize("inside", [thaw.Model.close, lambda model: model.predict("dog")])
def test_a_callback_cannot_close_or_enter_its_model(tagger, inside):
    todo = [inside]
    model = thaw.Model.load(TAGGER, trace=lambda event: todo and todo.pop()(model))
    with pytest.raises(thaw.StateError, match="its own calls"):
        model.predict(SENTENCE)
    assert model.predict(SENTENCE) == tagger.predict(SENTENCE)


def test_a_callback_may_call_another_model(tagger):
    inner, outer = [], []

    def trace(event):
        outer.append(event.op)
        other.predict(SENTENCE)

    other = thaw.Model.load(TAGGER, trace=lambda event: inner.append(event.op))
    assert thaw.Model.load(TAGGER, trace=trace).predict(SENTENCE) == tagger.predict(SENTENCE)
    assert inner == outer * len(outer) != []


def test_an_exception_in_any_callback_arrives_as_itself(tagger):
    problem, calls = SystemExit(3), []

    def fail(*arguments):
        calls.append(arguments)
        raise problem

    for work in (
        lambda: thaw.Model.load(TAGGER, trace=fail).predict(SENTENCE),
        lambda: thaw.Model.load(CLASSIFIER, max_tokens=4, notice=fail).predict(SENTENCE),
        lambda: tagger.compile().fit(REVIEWS, callback=fail),
        lambda: thaw.Model.load(CLASSIFIER).evaluate([("a", 0)], progress=fail),
        lambda: thaw.Examples(map(fail, REVIEWS)),
    ):
        calls.clear()
        with pytest.raises(SystemExit) as caught:
            work()
        assert caught.value is problem and len(calls) == 1


def test_eight_threads_open_run_and_close_at_random(tagger):
    texts = [SENTENCE, "the dog", SENTENCE * 9, ""]
    want = tagger.predict(texts)
    models = [thaw.Model.load(TAGGER) for _ in range(3)]

    def work(seed):
        draw, answered = random.Random(seed), 0
        for _ in range(400):
            slot, move, count = draw.randrange(3), draw.random(), draw.randrange(5)
            try:
                if move < 0.15:
                    models[slot] = thaw.Model.load(TAGGER, threads=draw.randint(1, 3))
                elif move < 0.2:
                    models[slot].close()
                elif move < 0.3:
                    assert models[slot].stats().memory.graph > 0
                else:
                    assert models[slot].predict(texts[:count]) == want[:count]
                    answered += 1
            except thaw.StateError as error:
                assert str(error) == "the model is closed"
        return answered

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(work, range(8))) > 800


def test_idle_buffers_make_way_under_the_cap():
    def rows(count):
        return dict.fromkeys(model.inputs, [[1] * 16] * count)

    model = thaw.Model.load(TAGGER, threads=1)
    model.run(rows(1000))
    need, others = model.memory().buffers, model.memory().total - model.memory().buffers

    gate = Gate()
    trace = lambda event: gate.reached.is_set() or gate(event)  # noqa: E731
    model = thaw.Model.load(TAGGER, threads=1, max_memory=others + 3 * need, trace=trace)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(model.run, rows(1000))
        assert gate.reached.wait(PATIENCE)
        model.predict(SENTENCE)
        gate.opened.set()
        call.result()
    model.run(rows(2200))
    assert model.stats().texts == 1


def test_memory_is_counted_once():
    passes("""
        model = thaw.Model.load(CLASSIFIER, notice=len)
        trainer = model.compile()
        trainer.fit(REVIEWS)
        head = [thaw.layers.Encoder(model), thaw.layers.Dense(2)]
        derived = [trainer.model(), thaw.Sequential(head).model()]
        assert thaw.native_memory() == model.memory().total == derived[1].memory().total
        for each in (model, *derived):
            each.close()
        assert thaw.native_memory() == trainer.memory().total > 0

        net = thaw.Sequential([thaw.layers.Dense(2)], input_shape=[3])
        apart = [net.model(), net.model()]
        trainer.close()
        assert thaw.native_memory() == sum(one.memory().total for one in apart) > 0
        del apart
        assert thaw.native_memory() == 0
    """)


def test_threads_take_turns_at_a_writer(tmp_path):
    with thaw.RecordWriter(tmp_path / "a") as writer, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: writer.write({"n": number}), range(400)))
    assert sorted(row["n"][0] for row in thaw.RecordReader(tmp_path / "a")) == list(range(400))


def test_a_forked_child_uses_its_parents_model():
    passes("""
        import multiprocessing, os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        model = thaw.Model.load(TAGGER, threads=3)
        texts = [SENTENCE * 3] * 200
        want = model.predict(texts)
        assert len(os.listdir("/proc/self/task")) >= 3

        def work(_):
            return model.predict(texts), len(os.listdir("/proc/self/task"))

        with multiprocessing.get_context("fork").Pool(2) as pool:
            for got, threads in pool.map(work, range(4)):
                assert got == want and threads >= 3
        assert model.predict(texts) == want
    """)


def test_a_forked_child_leaves_alone_what_it_cannot_share(tmp_path):
    script = """
        import os, threading, warnings
        from lifetime_test import Gate, pytest
        warnings.simplefilter("ignore", DeprecationWarning)
        writer = thaw.RecordWriter(sys.argv[1])
        gate = Gate()
        model = thaw.Model.load(TAGGER, trace=gate)
        threading.Thread(target=model.predict, args=[SENTENCE]).start()
        gate.reached.wait()
        if os.fork() == 0:
            with pytest.raises(thaw.StateError, match="forked"):
                model.predict(SENTENCE)
            with pytest.raises(thaw.StateError, match="process"):
                writer.write({"n": 0})
            model.close()
            del writer
            os._exit(0)
        assert os.wait()[1] == 0
        gate.opened.set()
        writer.write({"n": 1})
        writer.close()
    """
    passes(script, tmp_path / "a")
    assert len(list(thaw.RecordReader(tmp_path / "a"))) == 1


def test_python_may_exit_during_a_daemons_call():
    passes("""
        import threading
        model, began = thaw.Model.load(TAGGER), threading.Event()

        def work():
            while model.predict([SENTENCE] * 100):
                began.set()

        threading.Thread(target=work, daemon=True).start()
        began.wait()
    """)


FLAT = """
    import os
    def held():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        files = len(os.listdir("/proc/self/fd"))
        return pages * os.sysconf("SC_PAGE_SIZE"), sys.getallocatedblocks(), files

    def stays_flat(work, times):
        for _ in range(100):
            work()
        before = held()
        for _ in range(times):
            work()
        resident, objects, files = (b - a for a, b in zip(before, held()))
        assert resident < 500_000 and objects < 300 and files == 0, (resident, objects, files)
"""


def test_memory_is_flat_over_100_000_calls():
    script = """
    model = thaw.Model.load(TAGGER, threads=1)
    inputs = dict.fromkeys(model.inputs, np.ones((1, 2), np.int64))

    def fail():
        try:
            model.run({"absent": [b"a"]})
        except thaw.Error:
            pass

    stays_flat(lambda: model.predict("Anna"), 100_000)
    stays_flat(lambda: model.run(inputs), 10_000)
    stays_flat(fail, 10_000)
    """
    passes(FLAT + script)


def test_memory_is_flat_over_1000_reloads_that_are_never_closed():
    script = """
    import gc
    gc.disable()
    stays_flat(lambda: thaw.Model.load(TAGGER, threads=1).predict(SENTENCE), 1000)
    """
    passes(FLAT + script)
