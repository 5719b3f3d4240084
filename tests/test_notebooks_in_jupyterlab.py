"""One pass through a real JupyterLab: the demos, live and reopened, and the player."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest

from tests.browser import chromium  # noqa: F401
from tinygrad_lecture.lecture import figures

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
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


def open_notebook(browser, server, name):
    address, token = server
    page = browser.new_page(viewport={"width": 1366, "height": 650})
    page.set_default_timeout(40_000)
    page.route(lambda url: not url.startswith(f"{address}/"), lambda route: route.abort())
    page.goto(f"{address}/doc/tree/{name}?token={token}")
    page.wait_for_function(IDLE)
    page.evaluate("jupyterapp.shell.collapseLeft()")
    return page


def command(page, name):
    page.evaluate("name => jupyterapp.commands.execute(name).then(() => null)", name)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab(chromium, home):  # noqa: F811
    """Opens the course's notebook with a number, or runs a new one with a name and these cells."""

    def opened(name, *cells):
        if not cells:
            return open_notebook(chromium, server, next(NOTEBOOKS.glob(f"0{name}-*.ipynb")).name)
        sources = ["from tinygrad_lecture.lecture import demos", *cells]
        notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, home / "work" / name)
        page = open_notebook(chromium, server, name)
        command(page, "notebook:run-all-cells")
        page.locator(".tgl-live, .tgl-player").wait_for()
        return page

    with jupyterlab(home) as server:
        yield opened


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


def saved_outputs(page, path):
    command(page, "docmanager:save")
    return [out["data"] for cell in nbformat.read(path, 4).cells for out in cell.outputs]


def test_the_playground_fits_plays_and_keeps_its_network(lab):
    page = lab("playground.ipynb", "demo = demos.playground(epochs=3)\ndemo", "1 + 1")
    live = page.locator(".tgl-live")
    board = live.locator(".playground")
    room = page.locator(".jp-WindowedPanel-outer").bounding_box()
    page.evaluate("jupyterapp.shell.activateById('filebrowser')")
    page.locator(".jp-FileBrowser").wait_for()
    assert board.bounding_box()["height"] < room["height"] - 30  # less a row of tabs
    assert not page.locator(".tgl-still").is_visible()
    assert evaluate(page, "demo.state.epoch") == 3  # appearing must not restart it

    box = live.get_by_role("textbox", name="step size η")
    box.fill("0.25")
    box.press("Enter")
    until(page, "demo.state.settings.lr == 0.25")
    box.fill("-1")
    box.press("Enter")
    live.get_by_role("alert").get_by_text("above 0").wait_for()
    assert box.input_value() == "0.25"

    live.get_by_role("button", name="Play").click()
    until(page, "demo.state.losses[-1][2] < 0.1")  # other code runs while it plays
    command(page, "docmanager:save")
    page.reload()
    live.get_by_role("button", name="Pause").wait_for()
    until(page, f"demo.state.epoch > {evaluate(page, 'demo.state.epoch') + 3}")
    live.get_by_role("button", name="Pause").click()
    live.get_by_role("button", name="Play").wait_for()

    trained = evaluate(page, "demo.state.epoch")
    page.keyboard.press("Shift+Enter")
    page.locator(".jp-Cell.jp-mod-active", has_text="1 + 1").wait_for()
    assert evaluate(page, "demo.state.epoch") == trained

    live.get_by_role("button", name="Pick the worst point").click()
    live.get_by_role("button", name="Next").click()
    live.get_by_text("Step 1 of").wait_for()
    assert evaluate(page, "demo.state.epoch") == trained

    # With its button gone nobody could pause it, so it stops.
    live.get_by_role("button", name="Play").click()
    until(page, f"demo.state.epoch > {trained}")
    command(page, "notebook:clear-all-cell-outputs")
    page.wait_for_timeout(500)
    stopped_at = evaluate(page, "demo.state.epoch")
    page.wait_for_timeout(500)
    assert evaluate(page, "demo.state.epoch") == stopped_at
    page.close()


def test_running_the_playgrounds_cell_again_loses_no_training(lab):
    page = lab("again.ipynb", "demo = demos.playground()\ndemo")
    live = page.locator(".tgl-live")
    live.get_by_role("button", name="Step", exact=True).click()
    live.get_by_text("Output at epoch 1").wait_for()
    command(page, "notebook:run-all-cells")
    live.get_by_text("Output at epoch 0").wait_for()
    live.get_by_role("button", name="Undo").click()
    live.get_by_text("Output at epoch 1").wait_for()

    first = evaluate(page, "id(demo)")
    page.reload()  # without saving, so the notebook has no way back to the widget
    page.wait_for_function(IDLE)
    command(page, "notebook:run-all-cells")
    live.get_by_text("Output at epoch 1").wait_for()
    assert evaluate(page, "id(demo)") != first and evaluate(page, "demo.state.epoch") == 1
    page.close()


def test_a_reopened_demo_shows_its_last_picture(lab, home):
    page = lab("reopened.ipynb", "demos.step_size(eta=1.7)")
    still = page.locator(".tgl-still img")
    first = still.get_attribute("src")
    page.get_by_role("slider", name="step size η").press("ArrowRight")
    page.get_by_text("η = 1.75: overshoots").wait_for()
    page.wait_for_function(
        "first => document.querySelector('.tgl-still img').src != first", arg=first
    )
    (picture,) = [
        out["image/png"]
        for out in saved_outputs(page, home / "work/reopened.ipynb")
        if "image/png" in out
    ]
    assert base64.b64decode(picture) == figures.step_size(1.75).png()  # what GitHub shows

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.reload()
    page.wait_for_function(IDLE)
    error = page.get_by_text("Error displaying widget")
    error.wait_for(state="attached")
    assert not error.is_visible()
    assert still.is_visible() and picture.strip() in still.get_attribute("src")
    assert page.get_by_text("Run this cell to bring it back").is_visible()

    command(page, "notebook:run-all-cells")
    page.get_by_text("η = 1.7: overshoots").wait_for()
    assert not still.is_visible()
    page.close()


def test_a_transformers_player_can_be_read_and_leaves_jupyter_its_keys(lab, home):
    root = str(NOTEBOOKS.parent)
    source = f"import sys; sys.path.append({root!r})\nfrom tests.show.steppers import transformer"
    page = lab("transformer.ipynb", source, "transformer().steps().player(start=20)", "1 + 1")
    player = page.locator(".tgl-player")
    player.get_by_role("button", name="Next").click()
    page.keyboard.press("ArrowRight")
    player.get_by_text("Step 23 of").wait_for()
    box, room = player.bounding_box(), page.locator(".jp-WindowedPanel-outer").bounding_box()
    assert box["height"] <= room["height"]
    for svg in player.locator(".tgl-stage svg").all():
        assert svg.evaluate("svg => 16 * svg.getScreenCTM().a") > 11.9
        assert svg.bounding_box()["width"] <= box["width"] and svg.locator("text:visible").count()

    page.keyboard.press("Control+s")
    deadline = time.monotonic() + 30
    while "tgl-holder" not in (home / "work/transformer.ipynb").read_text("utf-8"):
        assert time.monotonic() < deadline
        page.wait_for_timeout(100)
    page.keyboard.press("Shift+Enter")
    page.locator(".jp-Cell.jp-mod-active", has_text="1 + 1").wait_for()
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
