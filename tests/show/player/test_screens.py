"""Rules that hold for any stepper on any screen."""

from pathlib import Path

import numpy as np
import pytest

from tests.accessibility import violations
from tests.show.player.opening import choose, opened, resize
from tests.show.steppers import STEPPERS, formula
from tinygrad_lecture import steps
from tinygrad_lecture.show.text.notation import notation_named
from tinygrad_lecture.show.text.numbers import tidy

LECTURE = notation_named("lecture")
RULES = Path(__file__).with_name("rules.js").read_text(encoding="utf-8")
SCREENS = [(1280, 720), (390, 664)]  # a projector and a phone
IN_TURN = [(900, 520), (1920, 1080), (1024, 768), (768, 1024), (1366, 650), (412, 780)]  # one each


@pytest.mark.parametrize("name", STEPPERS)
def test_what_a_step_changes_is_in_view_and_nothing_is_clipped(page, tmp_path, name):
    stepper, options = STEPPERS[name]()
    resize(page, *SCREENS[0])
    opened(page, tmp_path, stepper, **options)
    page.add_style_tag(content="html { opacity: 0 }")  # the rules need no painting, which is slow
    faults = {}
    for screen in [*SCREENS, IN_TURN[list(STEPPERS).index(name) % len(IN_TURN)]]:
        resize(page, *screen)
        faults[screen] = page.evaluate(RULES)
    assert {screen: found for screen, found in faults.items() if found} == {}


def test_the_rules_notice_a_player_that_does_not_fit(page, tmp_path):
    opened(page, tmp_path, STEPPERS["64-32-10"]()[0])
    page.add_style_tag(content=".tgl-caption { height: 2em; overflow: hidden }")
    assert "the caption is cut off, at step 1" in page.evaluate(RULES)


@pytest.mark.parametrize("screen", [(320, 568), (844, 390), (200, 200)])
def test_on_a_tiny_screen_the_page_scrolls_down_and_nothing_is_lost(page, tmp_path, screen):
    opened(page, tmp_path, STEPPERS["4-5-3 on three"]()[0], step=24)
    resize(page, *screen)
    assert page.evaluate("document.documentElement.scrollWidth") == screen[0]
    assert page.locator(".tgl-close-up svg").is_visible()
    for box in (svg.bounding_box() for svg in page.locator(".tgl-close-up svg").all()):
        assert box["x"] >= 0 and box["x"] + box["width"] <= screen[0]


@pytest.mark.parametrize("screen", [(390, 664), (1280, 720)])
def test_any_connections_numbers_can_be_reached(page, tmp_path, screen):
    stepper = STEPPERS["4-5-3 on three"]()[0]
    resize(page, *screen)
    opened(page, tmp_path, stepper, digits=5)
    for l, W in enumerate(map(stepper.run.W, (1, 2)), 1):
        for j, i in np.ndindex(W.shape):
            tip = choose(page, str(LECTURE.w(l, j + 1, i + 1)))
            deltas, inputs = stepper.run.delta(l + 1)[:, j], stepper.run.z(l)[:, i]
            for x in W[j, i], *deltas, *inputs, deltas @ inputs / 3:
                assert tidy(x, 5) in tip
    box = page.get_by_role("status").bounding_box()
    assert box["x"] + box["width"] <= screen[0] and box["y"] + box["height"] <= screen[1]


def test_a_phone_gets_the_tall_layout_and_a_projector_the_wide_one(page, tmp_path):
    opened(page, tmp_path, STEPPERS["worked example"]()[0], step=1)
    for screen, beside in ((1280, 720), True), ((390, 664), False):
        resize(page, *screen)
        close_up, caption = (
            page.locator(f".tgl-{x}").bounding_box() for x in ("close-up", "caption")
        )
        assert (close_up["y"] == caption["y"]) is beside


def test_rows_that_do_not_fit_are_a_click_away(page, tmp_path):
    resize(page, 390, 844)
    opened(page, tmp_path, STEPPERS["9-9-9"]()[0], step=1)
    rows = page.locator(".tl-row:visible")
    page.get_by_role("button", name=f"Show {8 - rows.count()} more rows").click()
    assert rows.count() == 8


def test_a_long_formula_opens_at_its_output(page, tmp_path):
    resize(page, 1280, 720)
    opened(page, tmp_path, steps(formula(150)))
    seed = page.locator(".tgl-picture text:visible", has_text="grad 1").bounding_box()
    frame = page.locator(".tgl-picture").bounding_box()
    assert frame["y"] < seed["y"] < frame["y"] + frame["height"] - seed["height"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("name", ["worked example", "64-32-10", "81 operations", "recurrent"])
def test_axe_finds_nothing(page, tmp_path, name, scheme):
    page.emulate_media(color_scheme=scheme)
    resize(page, *((1280, 720) if scheme == "light" else (390, 844)))
    opened(page, tmp_path, STEPPERS[name]()[0], step=6, quiz=scheme == "dark")
    assert violations(page) == {}


def test_axe_would_find_a_fault(page, tmp_path):
    opened(page, tmp_path, STEPPERS["one weight"]()[0])
    page.get_by_role("slider").evaluate("slider => slider.removeAttribute('aria-label')")
    assert "label" in violations(page)
