"""Every plot, through both renderers."""

import base64
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from pytest import approx

from tests.lecture.test_figures import cut_off
from tests.show.charts.gallery import PLOTS, recurrent, trained
from tests.site.visiting import chromium  # noqa: F401
from tinygrad_lecture import plot_curves
from tinygrad_lecture.assets import asset
from tinygrad_lecture.lecture import demos
from tinygrad_lecture.show import charts
from tinygrad_lecture.show.charts.chart import Chart
from tinygrad_lecture.show.charts.panels import Axis, Line, Panel, Shading, bare

WITHOUT_MATPLOTLIB = """
import sys
sys.modules.update(matplotlib=None, PIL=None)
from tests.show.charts.gallery import PLOTS
for name, make in PLOTS.items():
    with open(f"{sys.argv[1]}/{name}.html", "w", encoding="utf-8") as file:
        file.write(make()._repr_html_())
try:
    PLOTS["curves"]().save(f"{sys.argv[1]}/curves.svg")
except ValueError as error:
    print(error)
"""
# Words that leave the page, are small, or touch the next tick.
UNREADABLE = """() => [...document.querySelectorAll(".tgl-chart :is(figcaption, span, p, .name)")]
    .filter((node) => {
        const box = node.getBoundingClientRect();
        const next = node.matches(".ticks.x:not(.slanted) span") && node.nextSibling;
        return box.left < 0 || box.right > innerWidth
            || parseFloat(getComputedStyle(node).fontSize) < 14
            || (next && next.getBoundingClientRect().left < box.right);
    }).map((node) => node.textContent)"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("plots"), Path(__file__).parents[3]
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", WITHOUT_MATPLOTLIB, folder]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert "saves as .html" in done.stdout, done.stderr
    return folder


@pytest.mark.parametrize("name", PLOTS)
def test_without_matplotlib_a_plot_shows_itself_and_needs_nothing_else(saved, name):
    html = (saved / f"{name}.html").read_text("utf-8")
    assert "svg" in html and not re.search(r"<script|<canvas|http|light-dark|<b>AND|\bnan\b", html)


@pytest.mark.parametrize("width", [360, 1000])
def test_the_words_can_be_read_on_any_screen(saved, chromium, width):  # noqa: F811
    page = chromium.new_page(viewport={"width": width, "height": 700})
    plots = [path.read_text("utf-8") for path in saved.glob("*.html")]
    page.set_content("<!doctype html>" + "".join(plots))
    assert page.locator("figure").count() > len(PLOTS) and page.evaluate(UNREADABLE) == []
    page.close()


def test_a_browser_without_light_dark_still_draws_the_positive_weights(chromium):  # noqa: F811
    style = asset("tinygrad_lecture.live", "front.css") + asset(charts.__name__, "chart.css")
    style = style.replace("light-dark(", "not-yet-known(")
    page = chromium.new_page(color_scheme="dark")
    html = demos.playground().frame()["html"]
    page.set_content(f'<style>{style}</style><div class="tgl-live">{html}</div>')
    strokes = page.locator(".bare .line").evaluate_all(
        "s => s.map(e => getComputedStyle(e).stroke)"
    )
    assert set(strokes) >= {"rgb(0, 114, 178)", "rgb(230, 159, 0)"}
    page.close()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PLOTS)
def test_with_matplotlib_a_plot_is_a_figure_with_no_text_cut_off(name):
    figure = PLOTS[name]()
    assert isinstance(figure, Figure) and cut_off(figure) == []


def test_no_notebook_needs_matplotlib():
    for path in Path(__file__).parents[3].glob("notebooks/*.ipynb"):
        for cell in json.loads(path.read_text("utf-8"))["cells"]:
            assert not re.search(r"matplotlib|\bplt\b|\bax=|\.axes\b", "".join(cell["source"]))


def test_html_puts_a_point_where_the_axes_say_and_leaves_a_gap_for_what_has_no_place():
    line = Line([0, 1, 2, 3, 4], [1, 10, 0, np.inf, 100])
    panel = Panel("", Axis("x"), Axis("y", log=True), [line])
    [path] = re.findall('class="line" d="([^"]*)"', Chart([panel]).html())
    assert path == "M4.55 95.45L27.27 50.00M95.45 4.55"  # the margins are a twentieth each


def test_an_image_in_html_has_its_pixels_with_the_bottom_row_last():
    pixels = np.random.default_rng(0).integers(0, 256, (3, 5, 4), np.uint8)
    html = Chart([bare("", 9, 9, [Shading((0, 9), (9, 0), pixels)])]).html()
    png = base64.b64decode(re.search('base64,([^"]*)', html)[1])
    assert (np.asarray(Image.open(io.BytesIO(png))) == pixels[::-1]).all()


@pytest.mark.parametrize(
    ("low", "high", "ticks"),
    [(0.9, 1.3, "0.9 1 1.1 1.2 1.3"), (0.3, 8, "0.5 1 2 5"), (2e-7, 30, "1e−6 0.0001 0.01 1")],
)
def test_a_log_axis_of_any_range_has_a_few_round_ticks(low, high, ticks):
    assert " ".join(Axis("", low, high, log=True).ticks().values()) == ticks


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(
    "y", [[0, 0], [5, 5], [1, 1 + 1e-15], [np.nan, np.inf], [1e-320, 1e308], [-1e300, 1e300]]
)
def test_any_numbers_can_be_drawn(y, log):
    chart = Chart([Panel("", Axis("x"), Axis("y", log=log), [Line([0, 1], y)])])
    assert len(chart.panels[0].y.ticks()) >= 2 and chart.html() and chart.figure().png()


@pytest.mark.parametrize(
    "plots",
    [
        lambda: [trained(0.05)[3].plot, trained(0.5)[3].plot],
        lambda: [recurrent()["cell"].plot, recurrent()["first_of_all"].plot],
    ],
)
def test_two_runs_on_one_pair_of_axes_are_told_apart_and_both_in_view(plots):
    ax = Figure().subplots()
    assert all(plot(ax=ax) is ax.figure for plot in plots())
    lines, names = ax.get_legend_handles_labels()
    assert len(set(names)) == len({line.get_color() for line in lines}) == 6
    assert len(ax.get_legend().get_texts()) == 6
    low, high = ax.get_ylim()
    assert all(low < min(line.get_ydata()) and max(line.get_ydata()) < high for line in lines)


def test_what_a_user_adds_to_a_figure_is_in_view_and_has_ticks():
    [ax] = plot_curves({"abs": abs}).axes
    ax.plot([0, 40], [0, 1])
    assert ax.get_xticks() == approx([0, 10, 20, 30, 40])


def test_limits_that_a_user_has_set_are_kept():
    ax = Figure().add_subplot(ylim=(-5, 5))
    plot_curves({"abs": abs}, (0, 100), ax=ax)
    assert ax.get_ylim() == (-5, 5) and ax.get_xlim() == approx((-5, 105))
