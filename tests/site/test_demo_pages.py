"""Each demo's job in Chromium, against the package's own numbers."""

import re

import numpy as np
import pytest
from pytest import approx

from tests.site.visiting import chromium, site, tab, visit  # noqa: F401
from tinygrad_lecture import MLP, datasets
from tinygrad_lecture.lecture import Playground, demos
from tinygrad_lecture.show.charts.chart import Chart
from tinygrad_lecture.show.text.numbers import number

LINKS = {
    "adaptive-basis": {"bumps": 4, "steps": 30, "lr": 0.3},
    "sigmoid-staircase": {"units": 60, "steepness": 1000, "target": "chirp"},
    "weighted-relus": {"bias": -0.7},
    "depth": {"depth": 5, "matched": 6},
    "step-size": {"eta": 2.95, "steps": 20, "start": -2.5},
    "sgd-noise": {"eta": 1.95, "batch_size": 1, "seed": 3},
    "gradient-flow": {"depth": 20, "activation": "relu", "init": "he", "gain": 2},
}
# Text that reaches outside the page or its own plot, or that covers a neighbouring tick.
MISPLACED = """() => {
    const box = (node) => node.getBoundingClientRect(), bad = [];
    const inside = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1;
    for (const node of document.querySelectorAll("#page :is(figcaption, span, p, text, button)")) {
        if (node.closest(".paper") || !box(node).width) continue;
        const room = node.closest(".plot") ?? document.body;
        const next = node.matches(".ticks.x span") && node.nextSibling;
        const touches = next && box(next).left < box(node).right;
        if (!inside(box(node), box(room)) || touches) bad.push(node.textContent);
    }
    return document.documentElement.scrollWidth > innerWidth ? ["the page", ...bad] : bad;
}"""


def numbers(net):
    return [p.data for p in net.parameters()]


def curves(html):
    paths = " ".join(re.findall('class="line" d="([^"]*)"', html))
    return [float(x) for x in re.findall(r"[-.\d]+", paths)]


def downloaded(visitor):
    with visitor.page.expect_download() as download:
        visitor.press("Download the network")
    return MLP.load(download.value.path())


@pytest.mark.parametrize("name", LINKS)
def test_a_demo_shows_the_packages_numbers_and_fits_any_screen(visit, name):  # noqa: F811
    visitor, demo = (
        visit(name, **LINKS[name]),
        getattr(demos, name.replace("-", "_"))(**LINKS[name]),
    )
    chart = demo.chart()
    assert isinstance(chart, Chart)
    assert visitor.page.locator("figcaption").all_inner_texts() == [p.title for p in chart.panels]
    assert chart.caption in visitor.text()
    drawn, wanted = curves(visitor.page.content()), curves(demo.frame()["html"])
    assert drawn and drawn == approx(wanted, abs=0.011)  # of a hundred across
    for width in 1366, 800, 360:
        visitor.page.set_viewport_size({"width": width, "height": 650})
        assert visitor.page.evaluate(MISPLACED) == []


def test_the_keyboard_walks_the_forward_pass(visit):  # noqa: F811
    visitor = visit("next-layer", layer=3)
    visitor.page.keyboard.press("ArrowRight")
    visitor.wait().press("Next unit")
    assert "1.2 × 1 + (−0.8) × 0.5 + 0.1 = 0.9" in visitor.page.locator(".paper").text_content()


def test_the_playground_trains_as_the_package_does(visit):  # noqa: F811
    visitor = visit("playground", data="xor", hidden="3").type("step size η", "0.3")
    visitor.page.get_by_role("button", name="x₁x₂").press("Enter")
    visitor.wait().page.get_by_role("button", name="Play").click()
    visitor.page.get_by_text("Output at epoch 0").wait_for(state="detached")
    visitor.press("Pause")
    state = Playground("xor", hidden=[3], lr=0.3, features=["x1", "x2", "x1*x2"])
    state.train(int(visitor.text(".output figcaption").split()[-1]))
    assert f"test {number(state.losses[-1][2])}" in visitor.text(".losses")
    net = downloaded(visitor)
    assert numbers(net) == approx(numbers(state.net)) and net.columns == ("x1", "x2", "x1*x2")
    assert (
        visitor.page.locator(".playground").evaluate("e => e.getBoundingClientRect().bottom") < 650
    )


def test_space_plays_after_a_click_on_an_input_and_leaves_the_input_alone(visit):  # noqa: F811
    visitor = visit("playground").press("x₁x₂")
    visitor.page.keyboard.press("Space")
    visitor.page.get_by_role("button", name="Pause").wait_for()
    assert visitor.page.get_by_role("button", name="x₁x₂").get_attribute("aria-pressed") == "true"


def test_a_clicked_point_shows_every_delta_z_and_steps(visit):  # noqa: F811
    visitor, state = visit("playground", data="moons"), Playground("moons")
    visitor.page.locator(".output .plot circle").first.click(force=True)
    run = state.backprop(int(np.argmin(state.points.train[1])) + 1)  # the first of class 0
    assert visitor.wait().text(".inspector pre.scroll") == run.table().text()
    visitor.page.keyboard.press("ArrowRight")
    assert "Step 1 of" in visitor.wait().text(".inspector")


def test_a_clicked_unit_is_shown_large_and_its_weight_can_be_edited(visit):  # noqa: F811
    visitor = visit("playground", seed=1).press("unit 2 of layer 2")
    assert "Unit" in visitor.text(".output figcaption")
    visitor.page.locator('[data-set="incoming.1"]').fill("-3")
    visitor.press("Done")
    assert downloaded(visitor).weights()[0][0][1, 1] == -3


def test_a_pasted_table_trains_and_stays_out_of_the_link(visit):  # noqa: F811
    X, T = datasets.blobs(40, classes=3)
    X, kinds = (X * [100, 1] + [500, 0]).round(2), np.array(["<b>ash", "elm", "oak"])[T]
    rows = [f"{a}\t{b}\t{kind}" for (a, b), kind in zip(X, kinds, strict=True)]
    visitor = visit("playground")
    visitor.page.get_by_text("Paste your own data").click()
    visitor.page.locator("textarea").fill("\n".join(["price\tratio\tkind", *rows]))
    visitor.press("Use this table").press("Step")
    state = Playground((X, kinds))
    state.train()
    assert "<b>ash" in visitor.text(".output") and "price" in visitor.text(".output")
    assert "elm" not in visitor.link()
    assert numbers(downloaded(visitor.reload())) == approx(numbers(state.net))


def test_the_largest_playground_fits_a_phone(visit):  # noqa: F811
    visitor = visit("playground", hidden="8,8,8,8,8,8", data="three spirals", point=3)
    visitor.page.set_viewport_size({"width": 360, "height": 700})
    assert visitor.page.evaluate(MISPLACED) == []


def test_a_phone_shows_the_step_of_a_clicked_point(visit):  # noqa: F811
    visitor = visit("playground", stage=5)
    visitor.page.set_viewport_size({"width": 390, "height": 664})
    visitor.page.locator(".output .plot circle").first.click(force=True)
    box = visitor.wait().page.locator(".inspector img:visible").bounding_box()
    assert box["x"] >= 0 and box["x"] + box["width"] <= 390
    assert box["y"] >= 0 and box["y"] + box["height"] <= 664


@pytest.mark.parametrize("width", [1366, 390])
def test_three_clicks_in_one_place_add_three_layers(visit, width):  # noqa: F811
    visitor = visit("playground", hidden="3")
    visitor.page.set_viewport_size({"width": width, "height": 650})
    visitor.page.get_by_role("button", name="More layers").hover()
    for _ in range(3):
        visitor.page.mouse.down()
        visitor.page.mouse.up()
        visitor.wait()
    assert visitor.link().endswith("hidden=3,4,4,4")
