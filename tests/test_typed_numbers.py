"""The one reader of typed numbers."""

import json
import random
import shutil
import subprocess

import pytest

from tinygrad_lecture.homework.parsing import read_answer
from tinygrad_lecture.live import Number
from tinygrad_lecture.typed_numbers import NUMBER, read_number, typed_number

NUMBERS = {
    "2": 2, " +2. ": 2, ".5": 0.5, "−0,5": -0.5, "– 2": -2, "'-2": -2, "≈ 0.33": 0.33,
    "(-2)": -2, "(−1/2)": -0.5, "1 / -4": -0.25, "1/0,5": 2, "½": 0.5, "1½": 1.5, "-1 ½": -1.5,
    "-1 1/2": -1.5, "3E-2": 0.03, "1e-300": 1e-300, "3 × 10^−2": 0.03, "3·10⁻²": 0.03,
    "1,250.5": 1250.5, "1.250,5": 1250.5, "1\u202f250,5": 1250.5, "－１．５": -1.5, "٣٫٥": 3.5,
    "\u200e-2\xa0": -2, "3\xa0500": 3500, "2 e-3": 0.002,
}  # fmt: skip
OTHERS = [
    "1..6",
    "2²",
    "2^2",
    "1 2",
    "1/0",
    "1/0.0",
    "1/2/3",
    "-1+1/2",
    "--1",
    "1,2,3",
    "nan",
    "5%",
]


@pytest.mark.parametrize("text", NUMBERS)
def test_a_box_a_sheet_and_a_form_read_the_same_number(text):
    assert Number("x", 0).read(text) == NUMBERS[text]
    assert read_answer([[text]], 1) == read_answer(text, 1) == NUMBERS[text]


@pytest.mark.parametrize("text", OTHERS)
def test_what_is_not_a_number_is_refused_everywhere(text):
    with pytest.raises(ValueError, match="x must be a number"):
        Number("x", 0).read(text)
    with pytest.raises(ValueError, match="is not a number"):
        read_answer([[text]], 1)


@pytest.mark.parametrize(("text", "on_a_sheet"), [("1,250", 1.25), ("(2)", 2)])
def test_a_box_does_not_choose_between_two_meanings(text, on_a_sheet):
    with pytest.raises(ValueError, match="could be"):
        read_number(text, "x")
    assert read_answer([[text]], 1) == on_a_sheet


def test_numbers_in_a_list_keep_their_spaces_and_fractions():
    assert read_answer("（1½， 3 × 10⁻², − 1 / 4）", 3).tolist() == [[1.5, 0.03, -0.25]]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_javascript_accepts_the_same_texts():
    source = random.Random(0)
    pieces = [*"0015.,-−+/ ()e½²٣\xa0", "×10", "250"]
    texts = ["".join(source.choices(pieces, k=source.randint(1, 6))) for _ in range(5000)]
    texts += [*NUMBERS, *OTHERS]
    script = """const [pattern, texts] = JSON.parse(require("fs").readFileSync(0));
        console.log(JSON.stringify(texts.map((text) => new RegExp(pattern).test(text))));"""
    answer = subprocess.check_output(
        ["node", "-e", script], input=json.dumps([NUMBER, texts]), text=True
    )
    assert json.loads(answer) == [typed_number(text) is not None for text in texts]
