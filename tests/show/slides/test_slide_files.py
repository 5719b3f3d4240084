"""The files, read back by Poppler, Pillow and LaTeX."""

import re
import shutil
import subprocess
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from PIL import Image, ImageSequence

from tests.show.pictures.reading import LABELS, awkward, baydin, worked_run
from tests.show.steppers import formula
from tinygrad_lecture import Value, steps

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")


def read(path):
    """Each page's size in points, and its words with their boxes."""
    source = subprocess.check_output(["pdftotext", "-bbox", path, "-"])
    return [
        (
            tuple(round(float(page.get(side)), 1) for side in ("width", "height")),
            [(word.text.replace("−", "-"), *map(float, word.attrib.values())) for word in page],
        )
        for page in ET.fromstring(source).iterfind(".//{*}page")
    ]


def texts(path):
    return [" ".join(word[0] for word in words) for _, words in read(path)]


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    path = tmp_path_factory.mktemp("deck") / "backprop.pdf"
    worked_run().steps("unit", lr=0.1).save(path)
    return path


@needs_poppler
def test_a_page_per_step_all_16_by_9_cm(worked):
    assert [size for size, _ in read(worked)] == [(453.5, 255.1)] * 24
    assert [re.search(r"Step (\d+) of 24", text)[1] for text in texts(worked)] == [
        str(k + 1) for k in range(24)
    ]


@needs_poppler
def test_no_number_of_the_worked_example_is_under_eight_points(worked):
    # Poppler's box for a word is about 1.12 times the font's size. Indices have no point.
    numbers = [w for _, words in read(worked) for w in words if re.fullmatch(r"-?\d\.\d+", w[0])]
    assert len(numbers) > 24 * 10
    assert min(bottom - top for _, _, top, _, bottom in numbers) > 8 * 1.1


@needs_poppler
def test_nothing_moves_between_pages(worked):
    def landmarks(words):
        return {word for word in words if word[0] in ("Step", "loss") and word[2] < 40}

    first, *others = (landmarks(words) for _, words in read(worked))
    assert len(first) == 2
    assert all(marks == first for marks in others)


@needs_poppler
def test_a_quiz_asks_before_each_answer(tmp_path):
    steps(Value(1234, "x") * Value(5, "y") * 2).save(tmp_path / "a.pdf", quiz=True)
    pages = texts(tmp_path / "a.pdf")
    assert ["?" in page for page in pages] == [True, False, True, False]
    assert ["2468" in page for page in pages] == [False, False, False, True]


@needs_poppler
def test_labels_stay_text_and_a_slice_can_be_saved(tmp_path):
    steps(awkward()).save(tmp_path / "a.PDF", start=1)
    pages = texts(tmp_path / "a.PDF")
    assert "Step 2 of" in pages[0]
    assert all(" ".join(label.split()) in " ".join(pages) for label in LABELS[:-5])


@needs_poppler
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_deck_in_the_docs_compiles_with_beamer(worked, request):
    docs = (request.config.rootpath / "docs/player.md").read_text(encoding="utf-8")
    (worked.parent / "talk.tex").write_text(re.search(r"(?s)```latex\n(.*?)```", docs)[1], "utf-8")
    command = ["pdflatex", "-halt-on-error", "talk.tex"]
    subprocess.run(command, cwd=worked.parent, check=True, input=b"", capture_output=True)
    talk, slides = read(worked.parent / "talk.pdf"), read(worked)
    assert len(talk) == 25
    boxes = [[word[1:] for word in pages[-1][1]] for pages in (talk, slides)]
    assert np.array(boxes[0]) == pytest.approx(np.array(boxes[1]), abs=1)  # it is not shrunk


def test_a_gif_has_a_frame_per_page_and_rests_on_the_last(tmp_path):
    steps(baydin()).save(tmp_path / "a.gif", quiz=True)
    with Image.open(tmp_path / "a.gif") as gif:
        frames = [(f.convert("RGB"), f.info["duration"]) for f in ImageSequence.Iterator(gif)]
    assert [pause for _, pause in frames] == [2000] * 9 + [5000]
    assert {frame.size for frame, _ in frames} == {(1280, 720)}
    assert frames[0][0].getpixel((1, 1)) == (255, 255, 255)


def test_what_cannot_be_saved_is_refused_and_the_old_file_kept(tmp_path):
    (old := tmp_path / "a.pdf").write_bytes(b"old")
    with pytest.raises(ValueError, match="up to 300 steps, and this is 303"):
        steps(formula(303)).save(old)
    with pytest.raises(TypeError, match="there are notation"):
        steps(baydin()).save(old, colour="red")
    with pytest.raises(ValueError, match=r"\.html \(a player\), \.pdf \(slides\) or \.gif"):
        steps(baydin()).save(tmp_path / "a.pptx")
    assert old.read_bytes() == b"old"
