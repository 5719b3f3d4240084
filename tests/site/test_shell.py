"""What every page stands on: loading, links, the worker, and working offline."""

import shutil
from pathlib import Path

import pytest

from tests.site.reading import run
from tests.site.visiting import LAPTOP, Visitor, built, chromium, serving, site, tab, visit  # noqa: F401
from tinygrad_lecture.site import building


def test_the_first_picture_comes_before_python(chromium, site):  # noqa: F811
    with chromium.new_context(viewport=LAPTOP) as context:
        context.route("**/*.wasm", lambda route: None)  # it never arrives
        page = context.new_page()
        page.goto(f"{site}#step-size")
        page.get_by_text("θ 2 → 1, loss 2 → 0.5").wait_for()
        assert page.get_by_role("progressbar").is_visible()


def test_long_chains_are_freed_in_any_engine(visit):  # noqa: F811
    code = """
from tinygrad_lecture import Value
class Theirs:
    def __init__(self, *children): self.children = set(children)
x, node = Value(1.0), Theirs()
total = sum(x * k for k in range(100_000))
total.backward()
for _ in range(100_000): node = Theirs(node)
del total, node
import gc
f"{x.grad} {sum(isinstance(o, Theirs) for o in gc.get_objects())}"
"""
    assert visit("step-size").python(code) == "4999950000.0 0"


def test_the_address_follows_the_controls_and_the_menu_keeps_each_page(visit):  # noqa: F811
    visitor = visit("step-size").type("step size η", "2,5")
    assert visitor.link().endswith("#step-size?eta=2.5")
    for title in "Depth", "Step size":
        visitor.page.get_by_role("link", name=title).click()
        visitor.page.get_by_role("heading", name=title).wait_for()
    assert "η = 2.5: diverges" in visitor.wait().text()
    visitor.page.go_back()
    visitor.page.get_by_text("Different curves").wait_for()


def test_a_link_is_only_data(visit):  # noqa: F811
    markup = "<img src=x onerror=alert(1)>"
    visitor = visit("playground", activation=markup, hidden="999999", noise="0.3", __class__="x")
    assert "left out" in visitor.text(".message") and markup in visitor.text(".message")
    assert visitor.page.locator("#page img").count() == 0
    assert visitor.link().endswith("#playground?noise=0.3")


def test_an_endless_loop_costs_a_restart_and_nothing_else(visit):  # noqa: F811
    visitor = visit("playground", data="xor").press("Step")
    visitor.page.get_by_text("Paste your own data").click()
    visitor.page.locator("textarea").fill("my table")
    before, link = visitor.text(".losses .legend"), visitor.link()
    visitor.python("""
from tinygrad_lecture.lecture import Playground
def train(*_, **__):
    while True: pass
Playground.train = train
""")
    visitor.page.get_by_role("button", name="Step", exact=True).click()
    visitor.press("Stop it")
    assert visitor.text(".losses .legend") == before and visitor.link() == link
    assert visitor.page.locator("textarea").input_value() == "my table"
    assert "epoch 2" in visitor.press("Step").text()


class Redirecting(building._Handler):
    """As Cloudflare Pages and Firebase do."""

    def do_GET(self):
        if not self.path.endswith("/index.html"):
            return super().do_GET()
        self.send_response(308)
        self.send_header("Location", self.path.removesuffix("index.html"))
        self.end_headers()


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(Path(built().name, "course/backprop"), tmp_path / "site")


def test_one_visit_is_enough_offline_and_a_new_version_arrives(chromium, copy, monkeypatch):  # noqa: F811
    monkeypatch.setattr(building, "_Handler", Redirecting)
    with chromium.new_context(viewport=LAPTOP) as context:
        with serving(copy.parent) as address:
            published = address.replace("127.0.0.1", "published.localhost")
            visitor = Visitor(context, f"{published}site/").open("step-size")
            visitor.page.wait_for_function("() => navigator.serviceWorker.controller")
            assert not visitor.page.get_by_role("button", name="New version").is_visible()
            for name, old, new in (
                ("index.html", "Licences", "Notices"),
                ("offline.js", 'N = "', 'N = "2'),
            ):
                (copy / name).write_text(
                    (copy / name).read_text("utf-8").replace(old, new), "utf-8"
                )
            visitor.page.reload()
            visitor.page.get_by_role("button", name="New version").wait_for()
        visitor.wait().press("New version: reload").page.get_by_text("Notices").wait_for()
        visitor.wait().open("depth", depth=5).press("Match the deep curve")  # with no server
        assert "The same curve" in visitor.text()
        cell = visitor.open("course", chapter=4).page.locator(".cell").first
        assert run(visitor, cell, "6 * 7") == "42"
        assert len(visitor.page.evaluate("caches.keys()")) == 1


def test_a_failed_download_can_be_tried_again_and_the_next_server_is_seen(chromium, copy):  # noqa: F811
    (copy / "package.zip").rename(copy / "aside")
    with chromium.new_context(viewport=LAPTOP) as context, serving(copy) as address:
        visitor = Visitor(context, address)
        visitor.name = "step-size"
        visitor.page.goto(f"{address}#step-size")
        visitor.page.get_by_role("button", name="Start again").wait_for()
        visitor.page.wait_for_timeout(1000)  # for the other downloads
        assert "package.zip" in visitor.text("#status")
        (copy / "aside").rename(copy / "package.zip")
        visitor.press("Start again").page.wait_for_function(
            "() => navigator.serviceWorker.controller"
        )

        (copy / "index.html").write_text("<h1>Another project</h1>")
        visitor.page.goto(address)
        assert visitor.text("h1") == "Another project"
