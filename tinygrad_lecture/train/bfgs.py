"""BFGS with a line search, the default optimiser for a formula.

A formula's parameters may be a resistance of 470 and a wavelength of 5e-7, so no one step size
suits them. BFGS learns each direction's scale from how the gradient changes along its steps.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, NoReturn

import numpy as np

from ..engine import Value
from ..record import Array
from .optimizers import Optimizer

# Wolfe's conditions: a step must lower the loss by this share of what the slope promises, and end
# where no more than this share of the slope is left.
ENOUGH_DECREASE, SLOPE_LEFT = 1e-4, 0.9
MAX_TRIALS = 200  # each doubles or halves the step, so these span 60 powers of ten


class Point(NamedTuple):
    """Some parameters, with the penalised loss and its gradient there."""

    values: Array
    loss: float
    gradient: Array


Measure = Callable[[Array], Point | None]  # None where the loss is undefined or not finite


class BFGS(Optimizer):
    """Steps along −H·gradient. H is its `state`, an estimate of the inverse of the Hessian.

    `lr` is the share of that step that the line search tries first.
    """

    def __init__(self, parameters: Iterable[Value], lr: float = 1.0) -> None:
        super().__init__(parameters, lr)
        self.state = np.zeros((len(self.parameters),) * 2)  # nothing is known yet
        self._lowest = math.nan  # the loss from which no way down was found

    def descend(self, here: Point, measure: Measure) -> tuple[Array, Array]:
        """The parameters and the state after one step. They stay if it finds no lower point."""
        if self.steps == 0:
            # If a formula's height starts far too low, all its other parameters would rush to
            # make up for it, and stick. So the first step moves only the one that helps most.
            alone = np.diag(-self.lr * _fresh_estimates(here)[0] @ here.gradient)
            if lower := [there for step in alone if (there := _line_search(here, step, measure))]:
                return min(lower, key=lambda there: there.loss).values, self.state
        if here.loss != self._lowest:
            for H in (self.state, *_fresh_estimates(here)):
                if there := _line_search(here, -self.lr * H @ here.gradient, measure):
                    return there.values, _improved(H, here, there)
        self._lowest = here.loss
        return here.values, self.state

    def rule(self, p: Array, g: Array, state: Array, coefficients: object) -> NoReturn:
        """It has none, since it must try the loss at several points."""
        raise TypeError("BFGS runs only in fit: for a loop by hand, use SGD or Adam")


def _fresh_estimates(here: Point) -> tuple[Array, Array]:
    """Two guesses at H, for when the state leads nowhere.

    One moves no parameter by over a tenth of itself. The other aims to lower the loss by a tenth.
    """
    sizes, g = np.where(here.values == 0, 1.0, abs(here.values)), here.gradient
    by_size = np.diag(0.1 * sizes**2 / abs(sizes * g).max())
    return by_size, np.eye(len(g)) * 0.1 * abs(here.loss) / (g @ g)


def _line_search(here: Point, direction: Array, measure: Measure) -> Point | None:
    """A lower point along `direction`: halve a step that is too long, and double a short one."""
    slope = float(here.gradient @ direction)
    # A formula often has a pole where a parameter has the wrong sign, as a·x/(k + x) does. So no
    # step takes a parameter more than a little way past 0, unless it is as good as 0 already.
    towards_0 = here.values * direction < 0
    longest = 1.1 * float(np.min(abs(here.values / direction), where=towards_0, initial=math.inf))
    if here.loss + ENOUGH_DECREASE * longest * slope == here.loss:
        longest = math.inf
    best, length, too_short, too_long = None, min(1.0, longest), 0.0, math.inf
    for _ in range(MAX_TRIALS):
        if not here.loss + length * slope < here.loss:  # any gain would be lost in rounding
            break
        trial = measure(here.values + length * direction)
        if trial is None or not trial.loss < here.loss + ENOUGH_DECREASE * length * slope:
            too_long = length
        elif trial.gradient @ direction < SLOPE_LEFT * slope and 2 * length <= longest:
            best, too_short = trial, length
        else:
            return trial
        length = 2 * length if too_long == math.inf else (too_short + too_long) / 2
    return best


def _improved(H: Array, here: Point, there: Point) -> Array:
    """The BFGS update: the H nearest the old one that gives this step from this change of slope."""
    step, change = there.values - here.values, there.gradient - here.gradient
    curvature = step @ change
    shear = np.eye(len(H)) - np.outer(step, change) / curvature
    improved: Array = shear @ H @ shear.T + np.outer(step, step) / curvature
    return improved if curvature > 0 and np.isfinite(improved).all() else H
