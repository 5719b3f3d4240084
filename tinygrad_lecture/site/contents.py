"""The site's pages, in the order of its menu. The first is the one that it opens on."""

from collections.abc import Callable
from typing import NamedTuple

from ..lecture import demos
from ..live import Page
from . import pages
from .course.session import Session


class Entry(NamedTuple):
    """A page's place in the menu, a line on what to do there, and what makes it."""

    section: str
    title: str
    about: str
    make: Callable[[], Page]


PAGES: dict[str, Entry] = {
    "backprop": Entry(
        "Backprop", "Backpropagation",
        "Backpropagation finds how fast a network's loss (its error) changes with each weight. "
        "That rate is always δ × z, where z is the value that the weight multiplies, and δ is how "
        "fast the loss changes with the sum that the weight goes into.",
        pages.Backprop,
    ),
    "course": Entry("Course", "The course", "", Session),
    "formula": Entry(
        "Formula", "Formula",
        "Type a formula, step through its graph in either mode, and check your own derivative.",
        pages.OwnFormula,
    ),
    "playground": Entry(
        "Playground", "Playground",
        "Each square is one unit's output. Click a data point for its δ·z, or a line to edit it.",
        demos.playground,
    ),
    "adaptive-basis": Entry(
        "Demos", "Adaptive basis",
        "The same bumps, fixed and learned. Play moves their centres and widths by descent.",
        demos.adaptive_basis,
    ),
    "next-layer": Entry(
        "Demos", "Next layer",
        "The forward pass as a matrix product, a layer or a unit at a time.",
        demos.next_layer,
    ),
    "sigmoid-staircase": Entry(
        "Demos", "Sigmoid staircase",
        "One layer of steep sigmoids can follow any curve. Add units, then tune their steepness.",
        demos.sigmoid_staircase,
    ),
    "weighted-relus": Entry(
        "Demos", "Weighted ReLUs",
        "Each ReLU bends the sum once: at its knot τ, by its weight w.",
        demos.weighted_relus,
    ),
    "depth": Entry(
        "Demos", "Depth",
        "Raise the depth, then see how many units one layer needs for the same curve.",
        demos.depth,
    ),
    "step-size": Entry(
        "Demos", "Step size",
        "Gradient descent on ½θ² descends, overshoots or diverges as η grows.",
        demos.step_size,
    ),
    "sgd-noise": Entry(
        "Demos", "SGD noise",
        "SGD settles into a band around the minimum. A smaller η or a larger batch narrows it.",
        demos.sgd_noise,
    ),
    "gradient-flow": Entry(
        "Demos", "Gradient flow",
        "δ shrinks or grows at every layer on its way back. Find weights that keep it level.",
        demos.gradient_flow,
    ),
    "by-hand": Entry(
        "Practice", "By hand",
        "Work it on paper, and type decimals or fractions. Mark as often as you like.",
        pages.ByHand,
    ),
    "engine": Entry(
        "Practice", "Write an engine",
        "Build reverse mode yourself, a stage at a time, and have every gradient checked.",
        pages.OwnEngine,
    ),
}  # fmt: skip
