import io
import re
import unicodedata
from functools import partial

import pytest
from PIL import Image

from tests.show.pictures.reading import LABELS, awkward, baydin, random_run, texts, worked_run
from tests.show.player.opening import choose, opened, resize
from tinygrad_lecture import MLP, Value, draw, steps
from tinygrad_lecture.show.player import script


def chain(length):
    """The largest graph that `length` binary operations make."""
    y = Value(0.5)
    for k in range(length):
        y = y * Value(1 + k / 777) if k % 2 else y + Value(k / 7)
    return steps(y)


@pytest.fixture
def show(page, tmp_path):
    return partial(opened, page, tmp_path)


def count(scope):
    return scope.locator(".tgl-count").inner_text()


def visible_texts(page, within="svg"):
    return page.locator(f"{within} text").evaluate_all(
        "all => all.filter(t => t.getClientRects().length)"
        ".map(t => t.textContent.replaceAll('−', '-'))"
    )


def test_keys_buttons_and_the_slider_move_through_the_steps(show):
    page = show(steps(baydin()))
    seen = []
    for key in ("ArrowLeft", "ArrowRight", "ArrowRight", "ArrowLeft", "End", "ArrowRight", "Home"):
        page.keyboard.press(key)
        seen.append(count(page)[0])
    assert "".join(seen) == "0121550"
    page.get_by_role("slider").fill("4")
    page.get_by_role("slider").press("ArrowLeft")
    page.get_by_role("button", name="Previous").click()
    assert "cos(x2) = (−1) × 0.2837" in page.locator(".tgl-caption").inner_text()
    page.get_by_role("button", name="Next").click()
    assert count(page) == "3 / 5"


def test_each_frame_shows_what_the_steps_own_picture_does(show):
    page = show(stepper := steps(baydin()))
    for step in stepper:
        page.keyboard.press("ArrowRight")
        overview = visible_texts(page, ".tgl-picture")
        assert len(overview) > 20
        assert overview == texts(draw(step))[: len(overview)]


def test_a_wider_font_is_narrowed_in_the_player_too(show):
    page = show(worked_run().steps())
    page.add_style_tag(content="text { font-family: 'DejaVu Sans' }")
    digit = page.locator("svg text", has_text="layer 1").first
    assert digit.evaluate("text => text.getSubStringLength(6, 1)") < 0.63 * 16


@pytest.fixture
def stopped(chromium, tmp_path):
    """A player whose clock moves only when told to."""
    with chromium.new_page() as page:
        page.clock.install()
        opened(page, tmp_path, steps(baydin()), step=0).clock.pause_at("2100-01-01")
        yield page


def test_play_runs_to_the_end_and_can_be_paused(stopped):
    page = stopped
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(1600)
    page.get_by_role("button", name="Pause").click()
    page.clock.run_for(9000)
    assert count(page) == "2 / 5"
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(9000)
    assert (count(page), page.locator(".tgl-play").inner_text()) == ("5 / 5", "Play")


def test_play_leaves_a_question_up_for_its_pause(stopped):
    stopped.keyboard.press("ArrowRight")
    stopped.get_by_label("Quiz").click()
    stopped.keyboard.press("Space")
    assert "?" in stopped.locator(".tgl-caption").inner_text()
    stopped.clock.run_for(1600)
    assert (count(stopped), "?" in stopped.locator(".tgl-caption").inner_text()) == ("1 / 5", False)


def test_pointing_at_or_tabbing_to_a_connection_gives_its_numbers(show):
    page = show(worked_run().steps())
    page.locator(".edge").nth(8).locator("text").first.hover()
    tip = page.get_by_role("status")
    assert tip.inner_text() == "w⁽²⁾₁,₃ = 0.5;  δ⁽³⁾₁ = −0.12;  z⁽²⁾₃ = 1;  δ·z = −0.12"
    page.get_by_role("button", name="Full screen").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert tip.inner_text() == "w⁽¹⁾₁,₁ = 1;  δ⁽²⁾₁ = −0.16;  z⁽¹⁾₁ = 1;  δ·z = −0.16"
    tip = choose(show(steps(worked_run().root)), "w⁽¹⁾₁,₁ → a⁽²⁾₁")
    assert tip == "w⁽¹⁾₁,₁ = 1;  δ × z = (-0.16) × 1 = -0.16"


def test_the_page_says_which_keys_and_leaves_a_notebooks_own_to_it(page):
    page.set_content(worked_run().steps().player()._repr_html_())
    assert all(key in page.locator(".tgl-hint").inner_text() for key in ("←", "→", "↓", "Space"))
    page.evaluate("window.heard = [], addEventListener('keydown', e => heard.push(e.key))")
    page.get_by_role("button", name="Next").click()
    for key in "ArrowRight", "d", "Control+s", "Shift+Enter":
        page.keyboard.press(key)
    assert page.evaluate("heard") == ["Control", "s", "Enter"]


def test_the_two_edges_of_a_value_used_twice_have_their_own_numbers(show):
    page = show(steps((x := Value(2, "x")) ** x))
    first, second = page.locator("option").all_inner_texts()[1:]
    assert choose(page, first).endswith("= 4") and choose(page, second).endswith("= 2.773")


def test_it_follows_the_page_into_the_dark_and_back(show):
    page = show(steps(baydin()))
    for scheme, is_dark in ("dark", True), ("light", False):
        page.emulate_media(color_scheme=scheme)
        page.wait_for_selector(".tgl-dark" if is_dark else ".tgl-player:not(.tgl-dark)")
        corner = Image.open(io.BytesIO(page.screenshot())).convert("L").getpixel((2, 2))
        assert (corner < 40) is is_dark
    assert "light-dark(" not in script()


def test_the_quiz_hides_the_next_number_everywhere_until_it_is_revealed(show):
    stepper = worked_run().steps()
    stepper.goto(6)
    page = show(stepper)
    page.get_by_label("Quiz").check()
    choose(page, "w⁽³⁾₁,₂")

    def places():
        shown = [
            " ".join(visible_texts(page)),
            *page.locator(".tgl-caption, .tgl-tip").all_inner_texts(),
        ]
        return ["-0.05" in text.replace("−", "-") for text in shown]

    assert places() == [False] * 3
    page.keyboard.press("ArrowRight")
    assert (count(page), places()) == ("7 / 9", [True] * 3)
    page.keyboard.press("ArrowRight")
    assert "-0.06" not in visible_texts(page)
    page.get_by_role("button", name="Reveal").click()
    assert "-0.06" in visible_texts(page)


def test_two_players_on_a_page_do_not_interfere(page):
    same = steps(baydin()).player()._repr_html_()
    page.set_content(same + same + worked_run().steps().player()._repr_html_())
    players = page.locator(".tgl-player").all()
    players[1].get_by_role("button", name="Next").click()
    page.keyboard.press("ArrowRight")
    players[2].press("End")
    assert [count(player) for player in players] == ["0 / 5", "2 / 5", "9 / 9"]


def test_awkward_labels_are_shown_as_typed(show):
    stepper, captions = steps(awkward()), ""
    page = show(stepper)
    for _ in stepper:
        page.keyboard.press("ArrowRight")
        captions += page.locator(".tgl-caption").inner_text()
    for k, label in enumerate(LABELS):
        assert unicodedata.normalize("NFKC", label) in unicodedata.normalize("NFKC", captions)
        assert f"{label} = {k + 1}" in visible_texts(page)


def test_where_scripts_are_stripped_a_still_picture_remains(page):
    stepper = steps(baydin())
    stepper.goto(1)
    page.set_content(re.sub(r"(?s)<(script|style).*?</\1>", "", stepper.player()._repr_html_()))
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500
    assert page.inner_text("body").startswith("Step 2 of 5")
    assert page.locator("button").count() == 0


def test_a_long_player_unpacks_and_scrolls_to_its_step(show):
    page = show(chain(200))
    for key in ("ArrowRight", "End"):
        page.keyboard.press(key)
        assert 0 < page.locator(".focus:not([display]) rect").first.bounding_box()["y"] < 1080
    assert count(page) == "200 / 200"


def test_a_part_of_the_steps_can_be_played(show):
    page = show(steps(baydin()), start=2, stop=4, quiz=True, digits=2)
    page.keyboard.press("ArrowLeft")
    assert count(page) == "3 / 5"
    assert "so far -0.28" in visible_texts(page)
    assert show(steps(Value(1))).locator(".tgl-count").inner_text() == "0 / 0"


def test_two_hundred_steps_take_under_500_kb():
    network = random_run([8, 16, 16, 16, 2], output="softmax").steps("unit", lr=0.1)
    for stepper in (chain(200), network):
        assert len(stepper) == 200
        assert len(stepper.player().html.encode()) < 500_000


def test_what_cannot_be_played_is_refused(tmp_path):
    with pytest.raises(ValueError, match="start= and stop="):
        chain(2001).player()
    with pytest.raises(ValueError, match="none of the 5"):
        steps(baydin()).player(start=9)
    with pytest.raises(ValueError, match=r"\.html"):
        steps(baydin()).save(tmp_path / "steps.svg")
    with pytest.raises(TypeError, match="there are notation"):
        steps(baydin()).player(colour="red")


def test_a_large_graph_stays_readable_on_a_projector_and_follows_the_step(show):
    page = show(chain(40))
    page.get_by_role("slider").fill("25")
    assert page.locator(".tgl-picture svg").evaluate("svg => 16 * svg.getScreenCTM().a") >= 14
    lit = page.locator(".focus:not([display]) rect").first.bounding_box()
    frame = page.locator(".tgl-picture").bounding_box()
    assert frame["y"] <= lit["y"] and lit["y"] + lit["height"] <= frame["y"] + frame["height"]


def test_after_a_click_on_quiz_space_plays_but_after_tab_it_switches(show):
    page = show(steps(baydin()), step=1)
    page.get_by_text("Quiz", exact=True).click()
    page.keyboard.press("Space")
    assert page.get_by_label("Quiz").is_checked()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("slider").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert not page.get_by_label("Quiz").is_checked()
    assert page.get_by_role("button", name="Play").is_visible()


def test_a_reload_keeps_the_step_and_the_quiz(show):
    page = show(worked_run().steps())
    page.get_by_role("slider").fill("4")
    page.get_by_label("Quiz").check()
    page.reload()
    assert (count(page), page.get_by_label("Quiz").is_checked()) == ("4 / 9", True)
    assert count(show(worked_run().steps(), step="nonsense")) == "0 / 9"
    assert show(worked_run().steps(), step=2, quiz=True).get_by_label("Quiz").is_checked()
    page.get_by_label("Quiz").uncheck()
    page.reload()
    assert not page.get_by_label("Quiz").is_checked()


def test_a_reopened_notebook_keeps_the_step_and_a_cell_run_again_does_not(page, tmp_path):
    output = steps(baydin()).player()._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<!doctype html><meta charset=utf-8>{output}", "utf-8")
    page.goto((tmp_path / "notebook.html").as_uri())
    page.locator(".tgl-player").press("End")
    page.reload()
    assert (count(page), "#" in page.url) == ("5 / 5", False)
    page.evaluate(
        "html => document.body.replaceChildren(new Range().createContextualFragment(html))", output
    )
    assert count(page) == "0 / 5"


def test_a_thin_line_is_picked_from_some_way_off(show):
    page = show(random_run([2, 16, 1]).steps())
    x, y = page.locator(".edge[data-name='w⁽²⁾₁,₁'] path:visible").first.evaluate(
        """path => {
            const at = path.getPointAtLength(30);
            const {x, y} = at.matrixTransform(path.getScreenCTM());
            return [x, y];
        }"""
    )
    page.mouse.move(x, y - 10)
    assert page.get_by_role("status").inner_text().startswith("w⁽²⁾₁,₁ = ")


def test_on_a_phone_a_tap_gives_the_numbers_wrapped_and_a_second_keeps_them(chromium, tmp_path):
    page = chromium.new_page(viewport={"width": 390, "height": 844}, has_touch=True)
    opened(page, tmp_path, random_run([3, 2, 1], examples=3).steps())
    box, tip = page.locator(".edge").last.bounding_box(), page.get_by_role("status")
    for _ in range(2):
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        assert tip.inner_text().startswith("w⁽²⁾₁,₂ = ")
    assert tip.bounding_box()["x"] + tip.bounding_box()["width"] <= 390
    assert tip.bounding_box()["height"] > 25
    page.close()


def test_a_screen_reader_is_told_each_step_and_each_reveal_once(show):
    page = show(worked_run().steps(), quiz=True)
    page.evaluate("""() => {
        window.said = [];
        for (const region of document.querySelectorAll("[aria-live], [role=status]"))
            new MutationObserver(() => said.push(region.innerText))
                .observe(region, {childList: true, subtree: true, characterData: true});
    }""")
    for key in "ArrowLeft", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    question, answer = (" ".join(text.split()) for text in page.evaluate("said"))
    assert question.startswith("Step 1 of 9: forward pass") and "+ 0.5 = ? " in question
    assert "+ 0.5 = −1 " in answer
    assert page.get_by_role("slider").get_attribute("aria-valuetext").startswith("Step 1 of 9: f")
    assert page.get_by_role("group", name="Backpropagation player").count() == 1
    assert page.get_by_role("option", name="w⁽").count() == 14
    page.get_by_role("button", name="Full screen").press("Tab")
    page.keyboard.press("ArrowDown")
    assert page.evaluate("said.at(-1)").startswith("w⁽¹⁾₁,₁: the quiz")


def test_digits_reaches_the_working_and_the_loss_shows_its_own(show):
    for digits, sine in (None, "−0.9589 "), (2, "−0.96 "), (8, "−0.95892427 "):
        page = show(steps(baydin()), step=2, digits=digits)
        assert sine in " ".join(page.locator(".tgl-caption").inner_text().split())
    show(random_run([2, 1]).steps(), digits=2)
    assert not re.search(r"[1-9]\d\d", choose(page, "w⁽¹⁾₁,₁"))
    show(worked_run().steps(), step=3)
    assert "½(0.9 − 1)2 = 0.005" in " ".join(page.locator(".tgl-caption").inner_text().split())


def test_a_graph_can_begin_with_its_evaluation(show):
    x, y, z = Value(-2, "x"), Value(5, "y"), Value(-4, "z")
    (q := x + y).label = "q"
    (f := q * z).label = "f"
    page, seen = show(steps(f), evaluate=True), []
    for _ in range(6):
        words = " ".join(" ".join(visible_texts(page, ".tgl-picture")).split())
        seen.append(sorted(re.findall(r"(?:[qf] =|grad) -?\d+", words)))
        page.keyboard.press("ArrowRight")
    values = ["f = -12", "q = 3"]
    assert seen[:3] == [[], ["q = 3"], values]
    assert seen[3] == sorted([*values, "grad 1"])
    assert seen[5] == sorted([*values, "grad 1", "grad 3", *["grad -4"] * 3])
    with pytest.raises(ValueError, match="begins with its forward pass"):
        worked_run().steps().player(evaluate=True)


def test_in_a_box_that_scrolls_as_a_notebook_does_it_is_no_taller_than_the_box(page):
    output = worked_run().steps("unit").player()._repr_html_()
    page.set_content(
        f'<div style="height:520px;width:900px;overflow:auto"><div>{output}</div></div>'
    )
    page.wait_for_selector(".tgl-caption strong")
    assert 400 < page.locator(".tgl-player").bounding_box()["height"] <= 520


def test_a_frame_of_fixed_height_as_in_marimo_grows_to_show_the_caption(page):
    page.set_content('<iframe style="height:300px;width:700px"></iframe>')
    output = worked_run().steps("unit").player()._repr_html_()
    page.locator("iframe").evaluate("(frame, html) => frame.srcdoc = html", output)
    page.frame_locator("iframe").locator(".tgl-caption strong").wait_for()
    resize(page, 1366, 768)
    caption = page.frame_locator("iframe").locator(".tgl-caption").bounding_box()
    assert (
        300 < caption["y"] + caption["height"] < page.locator("iframe").bounding_box()["height"] + 8
    )


def test_a_page_can_embed_it(page):
    def settings(x):
        return MLP(2, [2, 1], seed=0).backprop([x, 1], 1).steps().player().settings

    page.set_content('<div id="here" style="color-scheme:dark"></div>')
    page.add_script_tag(content=script(), type="module")
    page.wait_for_function("'tglPlayer' in window")
    page.evaluate(
        """settings => {
            window.player = tglPlayer.mount(here, settings, {step: 1, height: 700});
            window.told = [];
            for (const type of ["tgl-step", "tgl-pick"])
                here.addEventListener(type, e => told.push(e.detail.step ?? e.detail.connection));
        }""",
        settings(0.25),
    )
    page.get_by_role("button", name="Next").click()
    page.locator(".edge[data-name='w⁽¹⁾₂,₁'] rect").click(force=True)
    page.mouse.move(0, 0)
    page.evaluate("settings => player.load(settings)", settings(0.75))
    assert (count(page), page.evaluate("told")) == ("2 / 6", [2, [1, 2, 1]])
    assert "z⁽¹⁾₁ = 0.75" in page.get_by_role("status").inner_text()
    assert page.evaluate("player.go(99), player.pick([2, 1, 2]), [player.step, told.length]") == [
        6,
        2,
    ]
    assert page.get_by_role("status").inner_text().startswith("w⁽²⁾₁,₂")
    assert page.locator(".tgl-player").bounding_box()["height"] <= 700
    assert page.locator(".tgl-dark").count() == 1
