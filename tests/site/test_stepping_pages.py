"""Backprop and Formula in Chromium, against the package and against numbers worked by hand."""

import math
import unicodedata
from urllib.parse import parse_qsl

import numpy as np
import pytest

from tests.site.visiting import chromium, site, tab, visit  # noqa: F401
from tinygrad_lecture import MLP, Value, lecture, steps
from tinygrad_lecture.show.steps.presentation import presented
from tinygrad_lecture.show.text.numbers import number
from tinygrad_lecture.site.pages import Backprop, OwnFormula

MARKUP = "<img src=x onerror=alert(1)>"


def shows(visitor, stepper, step):
    """Whether the player's caption has every number and word of the package's."""
    working = presented(stepper).working(step - 1)
    shown = flat(visitor.page.locator(".tgl-stage .tgl-caption").text_content())
    return all(
        flat(text) in shown for text in (working.title, *(e.line() for e in working.equations()))
    )


def expect(locator):
    return pytest.importorskip("playwright.sync_api").expect(locator)


def flat(text):
    """Without spaces, and with indices and minus signs as plain characters."""
    return "".join(unicodedata.normalize("NFKC", text).replace("−", "-").split())


def in_link(visitor):
    return dict(parse_qsl(visitor.link().partition("?")[2]))


def test_the_front_page_steps_through_the_worked_example_by_keyboard(visit):  # noqa: F811
    visitor, stepper = (
        visit("backprop", step=0),
        lecture.worked_example().backprop([1, -1], 1).steps(lr=0.1),
    )
    assert visitor.text("#sections a") == "Backprop" and visitor.text(".loss") == "Loss 0.005"
    for step in range(1, len(stepper) + 1):
        visitor.page.keyboard.press("ArrowRight")
        assert shows(visitor.wait(), stepper, step)
    assert in_link(visitor) == {"step": "12"}


@pytest.mark.parametrize(("width", "height"), [(1366, 650), (390, 664)])
def test_the_first_screen_explains_shows_numbers_and_leads_on(visit, width, height):  # noqa: F811
    visitor = visit("backprop")
    visitor.page.set_viewport_size({"width": width, "height": height})
    assert all(word in visitor.text("#about") for word in ("Backpropagation", "δ is", "z is"))
    assert shows(visitor, lecture.worked_example().backprop([1, -1], 1).steps(lr=0.1), 9)
    onwards = visitor.page.get_by_role("link", name="chapter 1")
    assert onwards.get_attribute("href") == "#course?chapter=1"
    visitor.page.evaluate("scrollTo(0, 0)")
    for part in onwards, visitor.page.locator(".tgl-picture"):
        expect(part).to_be_in_viewport(ratio=0.99)
    assert in_link(visitor) == {}
    assert in_link(visitor.choose("Hidden units", "tanh")) == {"activation": "tanh", "step": "9"}
    assert not visitor.open("formula").page.get_by_role("link", name="chapter 1").is_visible()


def test_a_phone_stays_where_a_weight_was_changed(visit):  # noqa: F811
    visitor = visit("backprop")
    visitor.page.set_viewport_size({"width": 390, "height": 664})
    box = visitor.page.get_by_role("textbox", name="w⁽²⁾₁,₂")
    box.click()
    visitor.type("w⁽²⁾₁,₂", "0.7").page.locator(".player:not([data-preview])").wait_for()
    expect(box).to_be_in_viewport()


def test_a_changed_number_reaches_this_step_at_once_and_then_every_other(visit):  # noqa: F811
    visitor = visit("backprop", step=9).type("w⁽¹⁾₁,₂", "−1/4").type("Input x, 1", "0,5")
    visitor.type("Target t, 1", "2").choose("Hidden units", "tanh")
    W, b = lecture.worked_example().weights()
    W[0][0, 1] = -0.25
    run = MLP.from_weights(W, b, "tanh").backprop([0.5, -1], 2)
    assert shows(visitor, run.steps(lr=0.1), 9)
    visitor.page.locator(".player:not([data-preview])").wait_for()
    assert shows(visitor.press("Previous"), run.steps(lr=0.1), 8)
    visitor.page.get_by_role("combobox", name="Connection").select_option("w⁽²⁾₁,₃")
    assert number(run.connection(2, 1, 3).grad, 4) in visitor.wait().text(".explanation")
    visitor.type("Move this weight", "2")
    assert visitor.page.get_by_role("textbox", name="w⁽²⁾₁,₃").input_value() == "2"


def test_descent_moves_the_loss_and_a_link_brings_back_the_same_step(visit):  # noqa: F811
    visitor = visit("backprop", step=5)
    visitor.page.locator('.edge[data-name="w⁽¹⁾₁,₂"] rect').first.click(force=True)
    assert in_link(visitor.wait().press("Descend"))["pick"] == "1,1,2"
    W, b = lecture.worked_example().weights()
    run = lecture.worked_example().backprop([1, -1], 1)
    W = [w - 0.1 * run.grad_W(l) for l, w in enumerate(W, 1)]
    b = [v - 0.1 * run.grad_b(l) for l, v in enumerate(b, 2)]
    after = MLP.from_weights(W, b).backprop([1, -1], 1)
    assert visitor.text(".loss") == f"Loss 0.005 → {number(after.loss, 4)}"
    weights = np.concatenate([np.c_[w, v].ravel() for w, v in zip(W, b, strict=True)])
    assert list(map(float, in_link(visitor)["weights"].split(","))) == pytest.approx(weights, 1e-14)
    explanation = visitor.text(".explanation")
    assert shows(visitor.reload(), after.steps(lr=0.1), 5)
    assert visitor.text(".explanation") == explanation
    assert "overshot" in visitor.type("Step size η", "1").press("Descend").text(".loss")


def test_new_sizes_bring_their_own_number_of_steps(visit):  # noqa: F811
    visitor = visit("backprop", step=12).type("Sizes", "2-1")
    assert "Step 4 of 4" in visitor.text(".tgl-stage .tgl-caption")
    visitor.type("Sizes", "2-2-2-2-1").press("Next")
    expect(visitor.page.locator(".tgl-stage .tgl-caption")).to_contain_text("Step 5 of 16")


def test_new_sizes_and_a_softmax(visit):  # noqa: F811
    visitor = visit("backprop", step=12).type("Sizes", "3, 4, 3").choose("Output", "softmax")
    link = in_link(visitor.choose("Target class", "3"))
    net = MLP(3, [4, 3], output="softmax")
    for parameter, text in zip(net.parameters(), link["weights"].split(","), strict=True):
        parameter.data = float(text)
    assert shows(visitor, net.backprop([1, -1, 1], [0, 0, 1]).steps(lr=0.1), int(link["step"]))


def test_a_large_network_explains_any_connection_and_asks_for_no_python(visit):  # noqa: F811
    visitor = visit("backprop", sizes="4-8-8-3", step=7)
    visitor.page.get_by_role("combobox", name="Connection").select_option("w⁽²⁾₃,₄")
    visitor.wait()
    assert "from unit 4 of layer 2 to unit 3 of layer 3" in visitor.text(".explanation")
    assert "12 more parameters" in visitor.text() and "()" not in visitor.text()


def test_no_weight_is_cut_short_by_its_box(visit):  # noqa: F811
    boxes = visit("backprop").press("Descend").press("Descend").page.locator(".numbers input")
    assert "0.008209" in boxes.evaluate_all("all => all.map(box => box.value)")
    assert boxes.evaluate_all("all => all.every(box => box.scrollWidth <= box.clientWidth)")
    matrices = visit("backprop", sizes="8-8-1").page.locator(".boxes > div")
    assert matrices.evaluate_all("all => all.every(box => box.scrollWidth <= box.clientWidth)")


def test_the_players_text_grows_with_the_pages(visit):  # noqa: F811
    page = visit("backprop").page
    page.set_viewport_size({"width": 1920, "height": 1080})
    size = "parseFloat(getComputedStyle(document.querySelector('.tgl-stage')).fontSize)"
    page.wait_for_function(f"() => {size} > 18", timeout=5000)


def test_a_link_typed_by_hand_keeps_its_plus_and_names_what_it_cannot_set(visit):  # noqa: F811
    visitor = visit("formula")
    visitor.page.evaluate("location.hash = 'formula?f=x+y&at=x=2%20y=3&mod=forward'")
    visitor.page.get_by_text("no link here can set mod").wait_for()
    assert visitor.text(".values") == visitor.reload().text(".values") == "f = 5"


def test_a_quiz_gives_nothing_away(visit):  # noqa: F811
    visitor = visit("backprop", step=3, quiz=1, pick="1,1,1")
    assert visitor.page.get_by_label("Quiz").is_checked() and not visitor.text(".loss")
    assert not visitor.page.locator(".explanation").count() and "?" in visitor.text(".tgl-caption")
    visitor.page.get_by_label("Quiz").uncheck()
    assert "0.005" in visitor.wait().text(".loss") and "quiz" not in in_link(visitor)


@pytest.mark.parametrize(
    "link",
    [
        {"sizes": "2-999999-1"},
        {"sizes": "2-" * 400 + "1"},
        {"sizes": MARKUP},
        {"weights": "1,2,3"},
        {"weights": ",".join(["1"] * 5000)},
        {"x": "nan,1"},
        {"x": "1e300,1"},
        {"t": "7", "output": "sigmoid"},
        {"pick": "9,9,9"},
        {"pick": "1"},
        {"step": "-1"},
        {"lr": "__import__('os')"},
    ],
)
def test_a_bad_part_of_a_link_is_left_out(link):
    frame = Backprop().respond({"open": link | {"by": "unit"}})
    assert "left out" in frame["html"] and "<img" not in frame["html"]
    assert frame["address"]["by"] == "unit" and frame["player"]["count"] == 24


def test_a_step_that_diverges_is_refused():
    page = Backprop()
    page.respond({"open": {"lr": "1000", "activation": "linear"}})
    frames = [page.respond({"do": ["descend"]}) for _ in range(4)]
    assert "lower η" in frames[-1]["html"] and frames[-1]["address"] == frames[-2]["address"]


def test_a_formula_in_both_modes_with_a_derivative_of_ones_own(visit):  # noqa: F811
    visitor = visit("formula").type("Formula", "a*sin(B)").type("At", "a=3, B=1/2")
    a, B = Value(3.0, "a"), Value(0.5, "B")
    f = a * B.sin()
    f.label = "f"
    assert shows(visitor.press("Next").press("Next"), steps(f), 2)
    assert f"∂f/∂B = {3 * math.cos(0.5):.6g}" in visitor.text(".values")
    visitor.choose("Mode", "forward").choose("With respect to", "B")
    assert shows(visitor, steps(f, wrt=B), 2)
    assert "FAIL" in visitor.type("Your derivative", "cos(B)").text(".derivative")
    assert "PASS" in visitor.type("Your derivative", "a cos(B)").text(".derivative")
    assert "PASS" not in visitor.choose("With respect to", "a").text(".derivative")
    link = {"f": "a*sin(B)", "at": "a=3, B=1/2", "mode": "forward", "wrt": "a", "step": "2"}
    assert in_link(visitor) == link
    assert "FAIL" in visitor.press("Check").text(".derivative")


def test_a_formula_that_cannot_be_read_stays_text(visit):  # noqa: F811
    visitor = visit("formula", f=MARKUP, wrt=MARKUP)
    assert visitor.page.get_by_role("textbox", name="Formula").input_value() == MARKUP
    assert "unexpected" in visitor.text(".values") and not visitor.page.locator("#page img").count()
    assert "f = 4" in visitor.type("Formula", "x^2").text(".values")
    assert visitor.text(".tgl-count") == "0 / 1"


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("x+" * 300 + "x", "500 characters"),
        ("log(-x)", "log"),
        ("x + z", "z=2"),
        ("3", "no variable"),
    ],
)
def test_a_formula_says_what_is_wrong_with_it(formula, said):
    frame = OwnFormula().respond({"open": {"f": formula}})
    assert said in frame["html"].partition("values wrong")[2] and frame["address"] == {"f": formula}


@pytest.mark.parametrize("name", ["backprop", "formula", "by-hand", "engine"])
def test_no_page_is_wider_than_a_phone(visit, name):  # noqa: F811
    page = visit(name, sizes="5-5-2", pick="1,1,1").page
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360", timeout=5000)
