"""The site in Chromium. Import `chromium`, `site`, `tab` and `visit`, and use `visit`.

The site is built once in a test run, and Python is started once for each test file.
"""

import shutil
import tempfile
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest

from tests.browser import chromium, unavailable  # noqa: F401
from tinygrad_lecture.site.building import build, server

LAPTOP = {"width": 1366, "height": 650}
IDLE = """name => document.body.dataset.ready === name && !document.querySelector("[aria-busy]")"""


@cache
def built():
    """A folder that holds the site in course/backprop, as a sub-folder must do."""
    if not shutil.which("npm"):
        unavailable("npm is not installed")
    root = tempfile.TemporaryDirectory()
    build(Path(root.name, "course/backprop"))
    return root


@contextmanager
def serving(folder):
    with server(folder, 0) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}/"
        running.shutdown()


class Visitor:
    """Someone at the site. `page` is Playwright's."""

    def __init__(self, context, address):
        self.page, self.address, self.faults = context.new_page(), address, []
        self.page.set_default_timeout(60_000)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", lambda note: note.type == "error" and self.faults.append(note.text))
        context.on("request", lambda sent: self._check(sent.url))

    def _check(self, url):
        if not url.startswith((self.address, "blob:", "data:")):
            self.faults.append(f"a request to {url}")

    def open(self, name, **settings):
        """Follow a link to a page."""
        self.name = name
        link = f"{self.address}#{name}{'?' * bool(settings)}{urlencode(settings, quote_via=quote)}"
        if self.page.url.startswith(self.address):
            self.page.evaluate(
                """link => { history.pushState(null, "", link);
                    dispatchEvent(new HashChangeEvent("hashchange")) }""",
                link,
            )
        else:
            self.page.goto(link)
        return self.wait()

    def wait(self):
        """Until Python has answered everything. A page that is playing never gets there."""
        self.page.wait_for_function(IDLE, arg=self.name)
        return self

    def reload(self):
        self.link()
        self.page.reload()
        return self.wait()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        return self.wait()

    def type(self, label, text):
        """Type into the box with this label, and leave it."""
        box = self.page.get_by_role("textbox", name=label, exact=True)
        box.fill(text)
        box.blur()
        return self.wait()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label, exact=True).select_option(option)
        return self.wait()

    def text(self, selector="#page"):
        return self.page.locator(selector).first.inner_text()

    def link(self):
        """The address, once it has caught up. The page's own timers fire in order, however slow."""
        return self.page.evaluate(
            "new Promise((done) => setTimeout(() => done(location.href), 400))"
        )

    def python(self, code):
        """Run code in the site's own Python, and give the value of its last line."""
        return self.page.workers[-1].evaluate("code => pyodide.runPython(code)", code)


@pytest.fixture(scope="module")
def site():
    with serving(Path(built().name)) as address:
        yield f"{address}course/backprop/"


@pytest.fixture(scope="module")
def tab(chromium, site):  # noqa: F811
    context = chromium.new_context(viewport=LAPTOP)
    yield Visitor(context, site)
    context.close()


@pytest.fixture
def visit(tab):
    """`visit(name, **settings)` gives a Visitor. A console error or outside request fails."""
    tab.page.set_viewport_size(LAPTOP)
    tab.faults.clear()
    yield tab.open
    assert not tab.faults
