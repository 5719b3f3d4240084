"""No work is lost, and a link is what was on screen."""

import json
from pathlib import Path

import pytest

from tests.site.visiting import LAPTOP, Visitor, chromium, site, tab, visit  # noqa: F401

# The browser's storage and some links, captured from the site of that release.
RELEASED = json.loads(Path(__file__).with_name("saved_by_0.2.0.json").read_text("utf-8"))
TABLE = "price\tratio\tkind\n1\t2\tash\n2\t1\tash\n3\t5\telm\n4\t4\telm\n5\t3\tash"
FIRST, SECOND = '[data-set="answers.0"]', '[data-set="answers.1"]'
HOLDS = "([selector, text]) => document.querySelector(selector)?.value === text"


@pytest.fixture(autouse=True)
def nothing_saved(tab):  # noqa: F811
    tab.open("depth").page.evaluate("localStorage.clear()")


@pytest.fixture(scope="module")
def second(tab):  # noqa: F811
    return Visitor(tab.page.context, tab.address)


def holds(visitor, selector, text):
    return visitor.page.wait_for_function(HOLDS, arg=[selector, text], timeout=20_000)


def copied(visitor):
    visitor.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visitor.page.get_by_role("button", name="Copy link").click()
    visitor.page.get_by_role("button", name="Copied").wait_for()
    return visitor.page.evaluate("navigator.clipboard.readText()").partition("#")[2]


def test_back_keeps_what_python_was_never_sent(visit):  # noqa: F811
    visitor = visit("formula")
    visitor.page.get_by_role("textbox", name="Your derivative").fill("1/x +")
    visitor.page.go_back()
    visitor.page.get_by_role("heading", name="Depth").wait_for()
    visitor.page.go_forward()
    assert holds(visitor.wait(), "[data-set=derivative]", "1/x +")
    visitor.page.locator("[data-set=derivative]").press("End")
    visitor.page.keyboard.type("y")
    assert "PASS" in visitor.press("Check").text(".derivative")


def test_two_tabs_follow_each_other(visit, second):  # noqa: F811
    first = visit("by-hand", seed=7)
    second.open("by-hand", seed=7).page.fill(FIRST, "-3")
    first.page.fill(SECOND, "2.5")
    assert holds(first, FIRST, "-3") and holds(second, SECOND, "2.5")
    assert first.wait().press("Mark").text(".score").startswith("1 out of")
    second.press("Next problem").page.fill(FIRST, "8")
    assert holds(first.press("Next problem"), FIRST, "8")

    first.open("engine").type("Your engine", "print('older')")
    second.open("engine").type("Your engine", "print('newer')")
    assert holds(first, "[data-set=code]", "print('newer')")
    assert first.wait().press("Mark").text(".printed").strip() == "newer"


def test_answers_typed_while_python_loads_are_kept(chromium, site):  # noqa: F811
    with chromium.new_context(viewport=LAPTOP) as context:
        context.route("**/*.wasm", lambda route: None)  # it never arrives
        visitor = Visitor(context, site)
        visitor.page.goto(f"{site}#by-hand")
        visitor.page.fill(FIRST, "1/2")
        visitor.page.reload()
        visitor.page.fill(SECOND, "3")
        assert holds(visitor, FIRST, "1/2")


def test_a_refused_paste_and_a_reload_keep_the_table_in_use(visit):  # noqa: F811
    visitor = visit("playground")
    visitor.page.get_by_text("Paste your own data").click()
    visitor.page.fill("textarea", TABLE)
    losses = visitor.press("Use this table").press("Step").text(".losses .legend")
    visitor.page.fill("textarea", "not a table")
    assert visitor.press("Use this table").text(".message")
    assert visitor.reload().text(".losses .legend") == losses and "price" in visitor.text(".output")
    assert holds(visitor, "textarea", "not a table")
    assert "weights=" in copied(visitor) and "not in it" in visitor.text("#notice")


def test_a_copied_link_has_what_was_just_typed_and_the_training_so_far(visit):  # noqa: F811
    visitor = visit("step-size")
    visitor.page.get_by_role("textbox", name="step size η").fill("1.25")
    assert copied(visitor) == "step-size?eta=1.25"

    visitor.open("playground", data="xor").page.get_by_role("button", name="Play").click()
    visitor.page.get_by_text("Output at epoch 0").wait_for(state="detached")
    seen = int(visitor.text(".output figcaption").split()[-1])
    link = copied(visitor)
    visitor.press("Pause").press("Reset").page.evaluate("link => location.hash = link", link)
    visitor.page.get_by_text("Output at epoch 0").wait_for(state="detached")
    assert int(visitor.text(".output figcaption").split()[-1]) >= seen


def test_what_the_last_release_saved_and_linked_to_still_opens(visit):  # noqa: F811
    visitor = visit("depth")
    visitor.page.evaluate("saved => Object.assign(localStorage, saved)", RELEASED["storage"])
    for link, texts in RELEASED["links"].items():
        visitor.name = link.partition("?")[0]
        visitor.page.evaluate("link => location.hash = link", link)
        for text in texts:
            visitor.page.locator("#page", has_text=text).wait_for()
        assert not visitor.wait().text(".message")
    assert holds(visit("formula"), "[data-set=derivative]", "sin(y)")
    assert holds(visit("engine"), "[data-set=code]", 'class Value:\n    """Mine, with δ."""\n')
    assert visit("by-hand", seed=7).press("Mark").text(".score") == "15 out of 15"
    visitor.page.fill(FIRST, "")
    assert holds(visitor.open("depth").open("by-hand", seed=7), FIRST, "")
    assert holds(visitor, SECOND, "2.5")


def test_all_work_can_be_downloaded_and_loaded_again(visit, tmp_path):  # noqa: F811
    visitor = visit("engine").type("Your engine", "δ = 1\n")
    page = visitor.open("by-hand").page
    page.fill(FIRST, "1")
    page.fill(SECOND, "2")
    with page.expect_download() as download:
        visitor.press("Download my work")
    page.evaluate("localStorage.clear()")
    page.fill(FIRST, "newer")

    (tmp_path / "other.json").write_text('{"work": {"engine": {"code": ""}}}')
    page.set_input_files("#file", tmp_path / "other.json")
    page.get_by_text("nothing was loaded").wait_for()
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.set_input_files("#file", download.value.path())
    page.get_by_text("Your work has been loaded").wait_for()
    assert holds(visitor, FIRST, "newer") and holds(visitor, SECOND, "2")
    page.once("dialog", lambda dialog: dialog.accept())
    page.set_input_files("#file", download.value.path())
    assert holds(visitor, FIRST, "1")
    assert holds(visitor.open("engine"), "[data-set=code]", "δ = 1\n")


def test_a_full_store_says_so_and_the_work_can_still_be_downloaded(second):
    page = second.open("by-hand", seed=3).page
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    page.fill(FIRST, "0.125")
    assert "cannot keep your work" in second.wait().text("#notice") and holds(
        second, FIRST, "0.125"
    )
    with page.expect_download() as download:
        second.press("Download my work")
    assert "0.125" in download.value.path().read_text("utf-8")
