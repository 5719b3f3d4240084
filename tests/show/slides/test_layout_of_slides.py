"""Rules for the layout of any stepper's slides."""

import re
from itertools import combinations, pairwise

import pytest

from tests.show.steppers import STEPPERS, formula, network
from tinygrad_lecture import Value, steps
from tinygrad_lecture.show.scene.lettering import plain, width
from tinygrad_lecture.show.scene.marks import Text
from tinygrad_lecture.show.steps.presentation import presented
from tinygrad_lecture.show.steps.slides import pages
from tinygrad_lecture.show.text.numbers import number


def slides(stepper, quiz=False, stop=None, **options):
    shown = presented(stepper, **options)
    return list(pages(shown, range(-1, min(stop or 30, shown.view.length)), quiz))


def lines(page):
    """Each line's words and size in points, and the left, top, right and bottom of its letters."""
    found = []
    for mark, x, y in page.shown(0):
        if isinstance(mark, Text) and mark.line:
            across = width(mark.line, mark.size)
            left = x + mark.x - across * {"start": 0, "middle": 0.5, "end": 1}[mark.anchor]
            box = left, y + mark.y - mark.size / 2, left + across, y + mark.y + mark.size / 2
            found.append((plain(mark.line), mark.size * 453.5 / page.width, *box))
    return found


@pytest.mark.parametrize("name", STEPPERS)
def test_all_text_is_on_the_page_and_none_covers_another(name):
    stepper, options = STEPPERS[name]()
    deck = slides(stepper, **options)
    assert len({page.width for page in deck}) == 1
    for page in deck:
        found = lines(page)
        assert min(size for _, size, *_ in found) >= 7.99
        for words, _, left, top, right, bottom in found:
            assert 0 <= left < right <= page.width and 0 <= top < bottom <= page.height, words
        for a, b in combinations(found, 2):
            apart = max(a[2], b[2]) > min(a[4], b[4]) - 1 or max(a[3], b[3]) > min(a[5], b[5]) - 1
            assert apart, (a[0], b[0])


def test_a_question_is_its_answers_page_with_the_results_left_out():
    stepper = network([2, 3, 2, 1], activation="tanh").steps("unit")
    deck = [lines(page) for page in slides(stepper, quiz=True, digits=5)]
    for step, question, answer in zip(stepper, deck[::2], deck[1::2], strict=True):
        result = f"{abs(step.result.flat[0]):.5g}"
        assert any(result in line[0] for line in answer)
        assert not any(result in line[0] for line in question)
        assert {line for line in question if not re.search(r"\?|the loss", line[0])} <= set(answer)


@pytest.mark.parametrize("name", ["an LSTM", "a transformer"])
def test_a_step_of_a_large_model_shows_its_own_block_with_its_neighbours(name):
    stepper = STEPPERS[name]()[0]
    for step, page in zip(stepper, slides(stepper, stop=len(stepper)), strict=True):
        above = [words for words, _, _, top, *_ in lines(page) if 38 < top < page.height * 0.55]
        assert len(above) > 3, step.index
        if step.part:
            assert any(step.part.name.split(".")[-1] in words for words in above), step.index


def test_a_graph_that_is_too_large_for_a_slide_shows_the_part_round_the_step():
    stepper = steps(formula(81))
    for step, page in zip(stepper[:30], slides(stepper), strict=True):
        above = [words for words, _, _, top, *_ in lines(page) if 38 < top < 358]
        assert any(words.endswith(f"= {number(step.node.data, 4)}") for words in above)


def test_an_lstms_slides_show_the_gradient_of_c_through_the_forget_gate():
    said = [" ".join(line[0] for line in lines(page)) for page in slides(STEPPERS["an LSTM"]()[0])]
    for unit in "₁₂":
        assert any(re.search(rf"∂ℓ/∂c{unit}⁽²⁾ = [^=]*forget, use 3", text) for text in said)


def test_a_working_that_is_cut_short_says_so():
    words = [line[0] for line in lines(slides(STEPPERS["64-32-10"]()[0])[5])]
    rows = sum(text.startswith("∂ℓ/∂w") and "=" in text for text in words)
    assert 0 < rows < 16
    assert any(text.startswith("… and") and "more row" in text for text in words)


def test_a_result_stays_on_the_line_of_its_equals_sign():
    for page in slides(network([3, 4, 4, 4, 2], activation="tanh").steps(), digits=5):
        found = lines(page)
        for this, following in pairwise(found):
            if this[0].endswith("=") and re.fullmatch(r"−?[\d.]+(e−\d+)?", following[0]):
                assert this[3] == following[3], this[0]


def test_every_minus_is_full_length():
    deck = slides(steps(Value(-3e-7, "x") * Value(2, "2-layer") * -1))
    words = " ".join(line[0] for page in deck for line in lines(page))
    assert "= −6e−7" in words
    assert set(re.findall(r"\w*-\w*", words)) == {"2-layer"}
