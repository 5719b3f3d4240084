"""Reading a picture back from its SVG, and the examples that the picture tests share."""

import xml.etree.ElementTree as ET

import numpy as np

from tinygrad_lecture import MLP, Value
from tinygrad_lecture.lecture import worked_example

SVG = "{http://www.w3.org/2000/svg}"
LABELS = [
    "L1:w0",
    "w\\",
    "\\nu",
    "<a> <b>",
    "a&amp;b",
    "</script>",
    "δ₂",
    '"q"',
    "$x$",
    "a  b",
    "<!--",
]


def texts(source):
    """Each line of text in a picture or in one of its groups, with an ASCII minus."""
    element = source if isinstance(source, ET.Element) else ET.fromstring(source.svg)
    return ["".join(text.itertext()).replace("−", "-") for text in element.iter(f"{SVG}text")]


def groups(picture, role):
    return [g for g in ET.fromstring(picture.svg).iter(f"{SVG}g") if g.get("class") == role]


def worked_run():
    return worked_example().backprop([1, -1], 1)


def random_run(sizes, examples=1, **options):
    rng = np.random.default_rng(0)
    net = MLP(sizes[0], sizes[1:], seed=1, **options)
    X, T = rng.normal(size=(examples, sizes[0])), rng.integers(0, 2, examples)
    return net.backprop(X, T) if examples > 1 else net.backprop(X[0], T[0])


def baydin():
    x1, x2 = Value(2, "x1"), Value(5, "x2")
    return x1.log() + x1 * x2 - x2.sin()


def awkward():
    return sum(Value(k + 1, label) * 2 for k, label in enumerate(LABELS))


def after_backward(root):
    root.backward()
    return root
