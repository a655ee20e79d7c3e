"""Makes docs/images/page.png: the server's page, with what dslim/bert-base-NER finds.

    THAW=build/thaw PYTHONPATH=tests/command python3 tools/page_picture.py

It needs chromium and chromedriver, and downloads the model.
"""

from pathlib import Path

from browser import Browser
from serving import Server, wait_until

PICTURE = Path(__file__).resolve().parent.parent / "docs/images/page.png"
TEXT = "Ada Lovelace showed the Royal Society her notes in London."
WIDTH = 800


def main() -> None:
    with Server("hf:dslim/bert-base-NER", "--name", "ner") as server, Browser() as browser:
        browser.emulate(WIDTH, WIDTH)
        browser.open(server.url)
        wait_until(lambda: browser.texts("#first"))
        browser.insert(TEXT)
        wait_until(lambda: browser.texts("#result[aria-busy=false]"))
        browser.run("document.activeElement.blur()")
        browser.emulate(WIDTH, browser.run("return document.body.offsetHeight"))
        PICTURE.write_bytes(browser.screenshot())


if __name__ == "__main__":
    main()
