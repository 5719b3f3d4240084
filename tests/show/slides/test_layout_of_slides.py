"""Rules for the layout of any stepper's slides."""

import re
from itertools import combinations, pairwise

import pytest

from tests.show.steppers import STEPPERS, network
from tinygrad_lecture import Value, steps
from tinygrad_lecture.show.scene.lettering import plain, width
from tinygrad_lecture.show.scene.marks import Text
from tinygrad_lecture.show.steps.presentation import story_of
from tinygrad_lecture.show.steps.slides import pages


def slides(stepper, quiz=False, stop=None, **options):
    story = story_of(stepper, **options)
    return list(pages(story, range(-1, min(stop or 30, story.length)), quiz))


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
        assert found[0][1] >= 8  # the title, which is as large as the working and the close-up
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


def test_a_working_that_is_cut_short_says_so():
    words = [line[0] for line in lines(slides(STEPPERS["64-32-10"]()[0])[5])]
    rows = sum(text.startswith("∂ℓ/∂w") and text.endswith(" =") for text in words)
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
