"""One pass through a real JupyterLab: the stills, a slider, the playground and the player."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.browser import chromium  # noqa: F401

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # keep every cell in the page
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


@contextmanager
def jupyterlab(home):
    """The address and token of a new server on 127.0.0.1, with copies of the notebooks."""
    shutil.copytree(NOTEBOOKS, home / "work")
    for name, values in SETTINGS.items():
        file = home / "config/lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(values))
    folders = {f"JUPYTER_{x.upper()}_DIR": str(home / x) for x in ("config", "data", "runtime")}
    command = [
        sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1",
        "--port=0", "--expose-app-in-browser", "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]  # fmt: skip
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=home / "work", env=os.environ | folders, stdout=log, stderr=log
        )
    try:
        for _ in range(600):
            text = (home / "log").read_text()
            if found := re.search(r"(http://127\.0\.0\.1:[1-9]\d*)/lab\?token=(\w+)", text):
                break
            assert server.poll() is None, text
            time.sleep(0.1)
        assert found, text
        yield found.groups()
    finally:
        server.terminate()
        server.wait(30)


def open_notebook(browser, server, number):
    address, token = server
    name = next(NOTEBOOKS.glob(f"0{number}-*.ipynb")).name
    page = browser.new_page(viewport={"width": 1280, "height": 1000})
    page.set_default_timeout(60_000)
    page.route(lambda url: not url.startswith(f"{address}/"), lambda route: route.abort())
    page.goto(f"{address}/doc/tree/{name}?token={token}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    page.evaluate("jupyterapp.shell.collapseLeft()")
    return page


def command(page, name):
    page.evaluate("name => jupyterapp.commands.execute(name).then(() => null)", name)


@pytest.fixture(scope="module")
def lab(chromium, tmp_path_factory):  # noqa: F811
    with jupyterlab(tmp_path_factory.mktemp("lab")) as server:
        yield lambda number: open_notebook(chromium, server, number)


def evaluate(page, expression):
    """What the notebook's kernel makes of an expression."""
    script = """async code => {
        const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
        const reply = await kernel.requestExecute({code: "", user_expressions: {x: code}}).done;
        return reply.content.user_expressions.x.data["text/plain"];
    }"""
    return json.loads(page.evaluate(script, expression))


def until(page, expression):
    deadline = time.monotonic() + 30
    while not evaluate(page, f"int({expression})"):
        assert time.monotonic() < deadline, expression
        page.wait_for_timeout(100)


@contextmanager
def redrawing(image):
    from playwright.sync_api import expect

    before = image.get_attribute("src")
    yield
    expect(image).not_to_have_attribute("src", before, timeout=30_000)


def test_the_playground_plays_pauses_and_opens_a_point(lab):
    page = lab(6)
    cell = page.locator(".jp-CodeCell", has_text='lecture.demos.playground("circle"')
    still = cell.locator(".jp-RenderedImage img")
    still.wait_for()
    assert still.evaluate("image => image.decode().then(() => image.naturalWidth)") > 900

    command(page, "notebook:run-all-cells")
    image = cell.locator("img.widget-image")
    image.wait_for()
    page.wait_for_timeout(500)
    assert evaluate(page, "playground.state.epoch") == 60  # appearing must not restart it
    with redrawing(image):
        cell.get_by_role("button", name="Reset").click()
    assert evaluate(page, "playground.state.epoch") == 0
    with redrawing(image):
        cell.get_by_role("button", name="Step").click()
    assert evaluate(page, "playground.state.epoch") == 1

    cell.get_by_role("button", name="Play").click()
    until(page, "playground.state.losses[-1][2] < 0.1")  # other code runs while it plays
    cell.get_by_role("button", name="Pause").click()
    cell.get_by_role("button", name="Play").wait_for()
    paused_at = evaluate(page, "playground.state.epoch")
    with redrawing(image):
        cell.get_by_role("button", name="Pick the worst point").click()
    table = cell.locator(".widget-html pre").last
    assert len(table.inner_text().splitlines()) == 1 + 2 * 4 + 4 * 2 + 2
    cell.locator(".widget-slider", has_text="backprop step").locator(".noUi-handle").press(
        "ArrowRight"
    )
    cell.get_by_text("Step 1 of 9").wait_for()
    assert evaluate(page, "playground.state.epoch") == paused_at

    with redrawing(image):
        cell.get_by_label("hidden layers").select_option("3")
    assert evaluate(page, "playground.net.sizes") == [2, 4, 2, 4, 1]

    # With its button gone, nobody could pause it.
    cell.get_by_role("button", name="Play").click()
    until(page, "playground.state.epoch > 0")
    command(page, "notebook:clear-all-cell-outputs")
    until(page, "not playground.clock.playing")
    page.close()


def test_a_slider_redraws_its_figure(lab):
    page = lab(8)
    command(page, "notebook:run-all-cells")
    cell = page.locator(".jp-CodeCell", has_text="demos.step_size")
    with redrawing(cell.locator("img.widget-image")):
        cell.locator(".noUi-handle").first.press("ArrowRight")
    assert cell.locator(".widget-readout").first.inner_text() == "1.75"
    assert cell.locator("img").count() == 1
    page.close()


def test_the_player_steps(lab):
    page = lab(1)
    command(page, "notebook:run-all-cells")
    player = page.locator(".jp-CodeCell", has_text="walk.player()").locator(".jp-OutputArea")
    player.get_by_role("button", name="Next").click()
    player.get_by_text("Step 2 of 5").first.wait_for()
    player.get_by_role("button", name="Previous").click()
    player.get_by_text("Step 1 of 5").first.wait_for()
    page.close()
