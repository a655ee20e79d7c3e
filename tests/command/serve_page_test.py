"""The server's page, in headless Chromium. What it should show comes from transformers."""

import json
import shutil
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

from browser import DOWN, ENTER, TAB, Browser, is_expected
from serving import Server, wait_until
from support import FIXTURES, CommandTest, thaw

MARKUP = '<img src=x onerror="document.title=1"></mark>&amp;'
CLASSES = [MARKUP, "7", "__proto__"]
server = browser = None

# The first answer is held back until `release()`, and comes even though the page has cancelled it.
HOLD_AN_ANSWER = """
const real = fetch;
window.fetch = async (path, options) => {
  window.fetch = real;
  const reply = await (await real(path, { ...options, signal: null })).json();
  await new Promise((go) => (window.release = () => (go(), new Promise((r) => setTimeout(r)))));
  return { ok: true, json: async () => reply };
};"""

# The least contrast of any text with what is behind it, as WCAG defines it.
LEAST_CONTRAST = """
const light = (colour) => {
  const [r, g, b] = colour.match(/[\\d.]+/g).map((x) => x / 255)
    .map((x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const ground = (e) => {
  const colour = getComputedStyle(e).backgroundColor;
  return colour === "rgba(0, 0, 0, 0)" ? ground(e.parentElement) : colour;
};
const withText = [...document.querySelectorAll("body *")].filter((e) => e.textContent);
return Math.min(...withText.map((e) => {
  const ratio = light(getComputedStyle(e).color) / light(ground(e));
  return Math.max(ratio, 1 / ratio);
}));"""


def relabel(fixture, folder, labels):
    config = shutil.copytree(FIXTURES / fixture, folder) / "config.json"
    settings = {**json.loads(config.read_text()), "id2label": dict(enumerate(labels))}
    config.write_text(json.dumps(settings))


def fill_repository(root):
    for name in ("tagger", "classifier", "answerer", "masked", "embedder"):
        shutil.copytree(FIXTURES / "hf" / name, root / name / "1")
    shutil.copytree(FIXTURES / "saved/tables", root / "a-graph/1")
    relabel("hf/classifier", root / "marked-classes/1", CLASSES)
    relabel("hf/tagger", root / "marked-tags/1", ["O", *[f"B-{MARKUP}", f"I-{MARKUP}"] * 2])
    by_token = root / "tokens/1/model.thaw"
    thaw("convert", FIXTURES / "hf/embedder", "--pooling", "none", "-o", by_token)
    (root / "regressor/1").mkdir(parents=True)
    rated = json.dumps({"text": "good", "label": 2.5})
    words = ("--task", "regress", "--data", "-", "-o", root / "regressor/1/model.thaw")
    thaw("train", FIXTURES / "hf/masked", *words, stdin=rated)


def setUpModule():
    global server, browser
    if not is_expected():
        raise unittest.SkipTest("there is no working chromedriver on PATH")
    stack = ExitStack()
    unittest.addModuleCleanup(stack.close)
    root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    fill_repository(root)
    server = stack.enter_context(Server(root))
    browser = stack.enter_context(Browser())


def case(name, number):
    cases = json.loads((FIXTURES / f"hf/{name}.expected.json").read_text("utf-8"))["predictions"]
    return cases[number]["row"], cases[number]["expect"]


def shown(selector):
    return browser.await_texts(selector)


def wait_for_result():
    shown("#result[aria-busy=false]")


def ask(model, first, second=None):
    browser.click(f'option[value="{model}"]')
    browser.fill("#first", first)
    if second:
        browser.fill("#second", second)
    wait_for_result()


def marks():
    """The text of each mark, without its label."""
    return browser.run(
        'return [...document.querySelectorAll("mark")].map((m) => m.firstChild.data)'
    )


def passage():
    """The marked text, without the labels."""
    return browser.run("""const copy = document.querySelector(".passage").cloneNode(true);
        copy.querySelectorAll(".tag").forEach((tag) => tag.remove());
        return copy.textContent""")


def scores():
    return [float(text) for text in browser.texts(".score")]


def focused():
    return browser.run("return document.activeElement.id")


class PageTest(CommandTest):
    def setUp(self):
        super().setUp()
        browser.emulate(900, 900)
        browser.open(server.url)
        shown("#picker")

    def tearDown(self):
        self.assertEqual(browser.complaints(), [])

    def assert_scores(self, got, want):
        self.assert_agrees(got, want, atol=0.00052)  # Three decimals are shown.


class Views(PageTest):
    def test_entities_are_marked_also_after_an_emoji(self):
        row, want = case("tagger", 3)
        text, entities = row["text"], want["entities"]
        self.assertIn("😀", text[: entities[-1]["start"]])
        ask("tagger", text)
        self.assertEqual(marks(), [text[e["start"] : e["end"]] for e in entities])
        self.assertEqual(browser.texts("mark .tag"), [e["label"] for e in entities])
        self.assertEqual(passage(), text)
        self.assert_scores(scores(), [e["score"] for e in entities])

    def test_scores_are_bars_of_their_length(self):
        row, want = case("classifier", 1)
        ask("classifier", row["text"])
        self.assertEqual(browser.texts(".headline"), [want["label"]])
        self.assertEqual(browser.texts(".name")[0], want["label"])
        self.assert_scores(scores()[0], want["score"])
        shares = browser.run("""return [...document.querySelectorAll(".fill")]
            .map((fill) => fill.offsetWidth / fill.parentElement.offsetWidth)""")
        self.assert_agrees(shares, scores(), atol=0.005)
        self.assertEqual(len(shares), 3)

    def test_a_pair_is_sent_as_one_row(self):
        browser.click('option[value="classifier"]')
        browser.click("#add-second")
        ask("classifier", "good film", "bad play")
        browser.click("summary")
        want = server.post("/v1/models/classifier:analyze", {"rows": [["good film", "bad play"]]})
        self.assertEqual(json.loads(wait_until(lambda: browser.texts("#json")[0])), want.json)

    def test_an_answer_is_marked_in_its_context(self):
        row, want = case("answerer", 1)
        ask("answerer", row["question"], row["context"])
        self.assertEqual(browser.texts(".headline"), [want["answer"]])
        self.assertEqual((marks(), passage()), ([want["answer"]], row["context"]))

    def test_an_error_gives_way_to_the_candidates_of_each_mask(self):
        row, want = case("masked", 0)
        browser.click('option[value="masked"]')
        browser.fill("#first", row["text"].removesuffix("[MASK]."))
        self.assertIn("there is no [MASK]", shown("#problem-text")[0])
        browser.click("#add-mask")
        browser.insert(".")
        wait_for_result()
        self.assertEqual(browser.texts("#problem"), [])
        self.assertEqual(browser.texts(".name"), [c["token"] for c in want["candidates"]])
        ask("masked", "[MASK] in [MASK]")
        self.assertEqual((browser.texts("h2"), len(scores())), (["Mask 1", "Mask 2"], 10))

    def test_two_embeddings_are_compared(self):
        (first, a), (second, b) = case("embedder", 0), case("embedder", 2)
        ask("embedder", first["text"])
        self.assertEqual(browser.texts("#status"), ["A vector of 12 numbers"])
        browser.click("#add-second")
        ask("embedder", first["text"], second["text"])
        cosine = sum(x * y for x, y in zip(a["embedding"], b["embedding"], strict=True))
        self.assert_scores(float(browser.texts(".headline")[0]), cosine)

    def test_each_token_has_its_vector(self):
        ask("tokens", "good film")
        self.assertEqual(browser.texts("figcaption"), ["[CLS]", "good", "film", "[SEP]"])

    def test_a_long_list_opens_on_request(self):
        ask("tagger", "Peter walked from Berlin to London. " * 12)
        self.assertEqual(len(scores()), 12)
        browser.click("#view button")
        self.assertEqual(len(scores()), len(marks()))
        self.assertGreater(len(marks()), 12)

    def test_a_regressed_value(self):
        ask("regressor", "good film")
        (want,) = server.post("/v1/models/regressor:analyze", {"rows": ["good film"]}).json[
            "results"
        ]
        self.assert_agrees(float(browser.texts(".headline")[0]), want["value"], atol=0, rtol=1e-4)

    def test_a_cut_is_told(self):
        ask("classifier", "good " * 50)
        self.assertIn("read 40 of its 52 tokens", browser.texts("#cut")[0])
        ask("classifier", "good")
        self.assertEqual(browser.texts("#cut"), [])

    def test_a_model_that_takes_no_text_says_so_and_is_not_the_first_choice(self):
        self.assertEqual(browser.run("return document.querySelector('select').value"), "answerer")
        ask("tagger", "Anna")
        browser.click('option[value="a-graph"]')
        self.assertIn("takes no text", browser.texts("#status")[0])
        self.assertEqual(browser.texts("textarea, #result"), [])


class Conduct(PageTest):
    def assert_no_markup_took_effect(self):
        self.assertEqual(browser.texts("main img, select img"), [])
        self.assertEqual(browser.run("return document.title"), "thaw")

    def test_markup_in_texts_and_labels_stays_text(self):
        ask("marked-tags", MARKUP)
        self.assertEqual(passage(), MARKUP)
        self.assertEqual(set(browser.texts(".tag")), {MARKUP})
        self.assert_no_markup_took_effect()
        ask("marked-classes", "good")
        self.assertCountEqual(browser.texts(".name"), CLASSES)
        self.assertEqual(scores(), sorted(scores(), reverse=True))
        self.assert_no_markup_took_effect()

    def test_markup_in_a_name_stays_text(self):
        name = MARKUP.replace("/", "") + " ?#%41"
        with Server(FIXTURES / "hf/tagger", "--name", name) as named:
            browser.open(named.url)
            shown("#first")
            browser.insert("Anna")
            wait_for_result()
        self.assertEqual(browser.run("return document.querySelector('option').text"), name)
        self.assert_no_markup_took_effect()

    def test_it_loads_only_from_the_server_and_may_load_nothing_else(self):
        ask("tagger", "Anna")
        loaded = browser.run('return performance.getEntriesByType("resource").map((e) => e.name)')
        self.assertIn(f"{server.url}/page/views.js", loaded)
        self.assertEqual([url for url in loaded if not url.startswith(f"{server.url}/")], [])
        policy = server.get("/").headers["Content-Security-Policy"].split("; ")
        self.assertIn("default-src 'none'", policy)
        sources = {source for directive in policy for source in directive.split()[1:]}
        self.assertEqual(sources, {"'none'", "'self'", "'script'"})

    def test_a_late_answer_does_not_replace_a_newer_one(self):
        browser.click('option[value="tagger"]')
        browser.run(HOLD_AN_ANSWER)
        browser.fill("#first", "Anna")
        wait_until(lambda: browser.run("return Boolean(window.release)"))
        ask("tagger", "Peter")
        browser.run("return release()")
        self.assertEqual(passage(), "Peter")

    def test_the_keyboard_alone_will_do_and_every_field_has_a_label(self):
        self.assertEqual(focused(), "first")
        browser.run("document.querySelector('select').focus()")
        browser.press(DOWN, TAB, *"good", TAB, ENTER, *"bad")
        self.assertEqual(focused(), "second")
        wait_for_result()
        self.assertIn("Best label", browser.texts("#status")[0])
        labels = browser.run("""return [...document.querySelectorAll("input, select, textarea")]
            .map((field) => field.labels[0].textContent)""")
        self.assertEqual(labels, ["Model", "API key", "Text", "Second text (optional)"])

    def test_it_fits_a_phone_and_is_legible_in_light_and_dark(self):
        grounds = set()
        for scheme in ("light", "dark"):
            browser.emulate(320, 640, scheme)
            for model in ("tagger", "marked-tags", "marked-classes"):
                ask(model, "Peter walked from Berlin to London. " + "x" * 90)
                self.assertEqual(browser.run("return document.documentElement.scrollWidth"), 320)
                self.assertGreaterEqual(browser.run(LEAST_CONTRAST), 4.5)
            grounds.add(browser.run("return getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(grounds), 2)

    def test_it_asks_for_the_key_and_tells_when_the_server_is_gone(self):
        with Server(
            FIXTURES / "hf/tagger", "--api-key-file", self.write("key", "secret")
        ) as locked:
            browser.open(locked.url)
            shown("#key-form")
            self.assertEqual((focused(), browser.texts("#problem")), ("key", []))
            browser.insert("wröng 😀")
            browser.press(ENTER)
            self.assertIn("did not accept that key", shown("#problem-text")[0])
            browser.press(*"secret", ENTER)
            shown("#first")
            ask("tagger", "Anna")
            self.assertEqual(browser.texts("#key-form"), [])
        browser.insert(" lives")
        self.assertIn("cannot be reached", shown("#problem-text")[0])
        self.assertEqual(browser.texts("#result"), [])

    def test_a_new_version_with_another_task_gets_its_own_view(self):
        shutil.copytree(FIXTURES / "hf/tagger", self.scratch / "models/m/1")
        with Server(self.scratch / "models") as changing:
            browser.open(changing.url)
            shown("#first")
            ask("m", "Anna")
            shutil.copytree(FIXTURES / "hf/classifier", self.scratch / "2")
            (self.scratch / "2").rename(self.scratch / "models/m/2")
            wait_until(lambda: changing.get("/v1/models").json["data"][0]["version"] == 2)
            ask("m", "good")
            self.assertIn("Best label", browser.texts("#status")[0])
