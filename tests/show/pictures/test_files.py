import base64
import re
import subprocess
import sys
import xml.etree.ElementTree as ET

import graphviz
import matplotlib
import matplotlib.image
import numpy as np
import pygraphviz
import pytest

from tests.record.models import RNN
from tests.show.pictures.reading import (
    LABELS,
    SVG,
    after_backward,
    awkward,
    baydin,
    random_run,
    worked_run,
)
from tinygrad_lecture import Value, draw


def python(code, cwd):
    return subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, check=True)


def test_each_format_saves(tmp_path):
    picture = draw(worked_run())
    for kind in ("svg", "PNG", "pdf", "dot"):
        picture.save(tmp_path / f"net.{kind}")
    assert (tmp_path / "net.svg").read_text(encoding="utf-8") == picture.svg
    assert (tmp_path / "net.pdf").read_bytes().startswith(b"%PDF")
    graph = pygraphviz.AGraph(str(tmp_path / "net.dot"))
    assert (len(graph.nodes()), len(graph.edges())) == (9, 15)  # with the loss
    assert isinstance(picture.dot, graphviz.Digraph)
    pixels = matplotlib.image.imread(tmp_path / "net.PNG")
    assert pixels.shape[1] >= 1920
    blue = np.abs(pixels[..., :3] - [0, 0x72 / 255, 0xB2 / 255]).max(axis=2) < 0.01
    assert blue.sum() > 1000


@pytest.mark.parametrize(
    ("subject", "nodes", "edges", "said"),
    [
        (lambda: random_run([2, 8, 8, 1]), 19, 88, "δ·z = "),
        (lambda: random_run([2, 20, 1]), 3, 2, "20 units"),
        (lambda: RNN().backprop([1, 2], 1), 6, 5, "use 2"),
        (lambda: RNN().backprop([1, 2] * 9, 1).steps()[3], 4, 3, "cell, use 5"),
        (lambda: after_backward(baydin()), 7, 8, "grad 5.5"),
    ],
)
def test_dot_has_the_cards_and_arrows_of_the_picture(subject, nodes, edges, said):
    source = draw(subject()).dot.source
    graph = pygraphviz.AGraph(string=source)
    assert (len(graph.nodes()), len(graph.edges())) == (nodes, edges) and said in source


def test_an_unknown_format_is_refused_and_the_old_file_kept(tmp_path):
    (old := tmp_path / "net.txt").write_text("old")
    with pytest.raises(ValueError, match=r"\.svg, \.png, \.pdf or \.dot"):
        draw(baydin()).save(old)
    assert old.read_text() == "old"


def test_graphviz_shows_the_labels_of_the_dot_source_as_typed():
    svg = pygraphviz.AGraph(string=draw(awkward()).dot.source).draw(format="svg", prog="dot")
    shown = [text.text.replace("\xa0", " ") for text in ET.fromstring(svg).iter(f"{SVG}text")]
    assert all(f"{label} = {k + 1}" in shown for k, label in enumerate(LABELS))


@pytest.mark.filterwarnings("error")
def test_a_png_ignores_the_users_matplotlib_settings(tmp_path):
    picture = draw(Value(1, "$\\nu_{$") * 2)
    picture.save(tmp_path / "plain.png")
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight"}):
        picture.save(tmp_path / "styled.png")
    assert (tmp_path / "plain.png").read_bytes() == (tmp_path / "styled.png").read_bytes()


def test_a_notebook_gets_an_image_that_survives_sanitising():
    picture = draw(awkward())
    html = picture._repr_html_()
    assert "<script" not in html
    assert base64.b64decode(re.search('base64,([^"]+)', html)[1]).decode() == picture.svg


def test_drawing_prints_nothing_and_is_the_same_in_another_process(tmp_path):
    code = """
import sys
from tinygrad_lecture import MLP, draw, steps
net = MLP(2, [4, 4, 1], seed=0)
loss = net.loss([[k, 1] for k in range(7)], [0] * 7)
repr(steps(loss)[0]), repr(net.backprop([1, 1], 0).steps()[0])
assert not {"graphviz", "pygraphviz", "matplotlib"} & set(sys.modules)
draw(loss).save("loss.svg")
"""
    saved = []
    for _ in range(2):
        result = python(code, tmp_path)
        assert result.stdout + result.stderr == b""
        saved.append((tmp_path / "loss.svg").read_bytes())
    assert saved[0] == saved[1]


def test_without_graphviz_or_matplotlib_every_picture_is_still_drawn(tmp_path):
    code = """
import sys
sys.modules.update(dict.fromkeys(["pygraphviz", "graphviz", "matplotlib", "PIL"]))
from tinygrad_lecture import MLP, draw, steps
run = MLP(2, [3, 1], seed=0).backprop([1, -1], 1)
for subject in run, run.root, run.steps()[2], steps(run.root)[2]:
    assert "<svg" in draw(subject).svg
"""
    assert python(code, tmp_path).stderr == b""
