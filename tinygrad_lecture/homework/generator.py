"""Making up a backprop problem whose numbers are kind and whose mistakes all show.

Homework is marked by making its problems again. So what is chosen here, with the help of
`rounding`, must stay the same from release to release.
"""

import math
import random
from collections.abc import Sequence

import numpy as np

from ..arguments import choice, count, listed
from ..nn import MLP
from ..nn.losses import LOSS_FOR_OUTPUT, Loss
from ..record import Run
from ..show.text.notation import GivenNotation
from .problem import TITLE, Exercise, checked_loss
from .questions import signal_questions
from .rounding import Results

MAX_UNITS, MAX_LAYERS = 10, 8
TRIES = 60
_WHOLE, _HALVES = (-2, -1, -1, 1, 1, 2), (-2, -1, -1, -0.5, 0.5, 1, 1, 2)
_SMALL = (-0.5, -0.5, 0, 0.5, 0.5)
_BIASES = (-1, -0.5, 0, 0.5, 1)
_TENTHS = tuple(k / 10 for k in range(-19, 20) if abs(k) > 2 and abs(k) != 10)
_ERRORS = tuple(k / 10 for k in range(-25, 26) if abs(k) > 4 and abs(k) != 10)
_STEP_SIZES = (0.1, 0.5, 1.0)
_LARGEST_A = {"relu": 3, "tanh": 1.5, "sigmoid": 2}  # further out, rounding z spoils the slope
ACTIVATIONS = tuple(_LARGEST_A)


def exercise(
    sizes: Sequence[int] = (2, 3, 2, 1),
    seed: int | str | None = 0,
    *,
    activation: str = "relu",
    output: str = "linear",
    bias: bool = True,
    lr: float | None = None,
    loss: Loss | None = None,
    notation: GivenNotation = "lecture",
) -> Exercise:
    """A backprop problem to do by hand, on a network with these layer sizes, inputs first.

    With ReLU and a linear output, every a, z and δ is a multiple of ½. No unit is on its kink, and
    one is dead wherever a hidden layer has a second unit to carry the signal. The same `seed` gives
    the same problem, and may be text. `seed=None` gives a new one, whose `.seed` brings it back.
    Unless `lr` is given, it is the smallest of 0.1, 0.5 and 1 at which every update shows.
    `notation` changes the symbols that are shown, and never the problem or the answers' names.
    """
    kind = ProblemKind(sizes, activation, output, bias, lr, loss)
    if seed is None:
        seed = random.randrange(10**6)
    elif not isinstance(seed, str):
        seed = count(seed, "seed", least=0)
    elif seed.strip().isdecimal():  # as typed into a box
        seed = int(seed)
    problem = kind.make(random.Random(seed), notation=notation)
    problem.seed = seed
    return problem


class ProblemKind:
    """A kind of problem. In `tenths` there are too many possible answers to guess one."""

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str,
        output: str,
        bias: bool,
        lr: float | None,
        loss: Loss | None,
        tenths: bool = False,
    ) -> None:
        sizes = listed(sizes, "the layer sizes, inputs first,", MAX_LAYERS, least=2)
        self.sizes = [
            count(n, "a layer's size in a problem done by hand", MAX_UNITS) for n in sizes
        ]
        self.activation = choice(activation, "activation", ACTIVATIONS)
        self.output = choice(output, "output", LOSS_FOR_OUTPUT)
        self.loss = checked_loss(loss, self.output)
        self.bias, self.lr, self.tenths = bias, lr, tenths

    def make(
        self, source: random.Random, title: str = TITLE, notation: GivenNotation = "lecture"
    ) -> Exercise:
        """The first candidate with no flaw, or else the best."""
        tries = []
        for _ in range(TRIES):
            net, x, t = self._candidate(source)
            run = net.backprop(x, t, loss=self.loss)
            flaws = _flaws(run) + (self.tenths and _dies_without_biases(run))
            blurred = math.inf if flaws else _blurred(run)  # slow, so only for the promising ones
            tries.append(((flaws, blurred), net, x, t, run))
            if not blurred:
                break
        _, net, x, t, run = min(tries, key=lambda tried: tried[0])
        lr = self._step_size(run) if self.lr is None else self.lr
        return Exercise(net, x, t, lr, title, self.loss, notation)

    def _step_size(self, run: Run) -> float:
        """The smallest at which each update changes the second figure of some number."""
        gradients = [g for layer in run.layers for g in (layer.grad_W, layer.grad_b)]
        least = min(np.abs(g).max() for g in gradients if g is not None)
        enough = 0.06 if self.tenths else 0.05  # in tenths, 0.05 is a tie that often rounds back
        return next((lr for lr in _STEP_SIZES if round(lr * least, 9) >= enough), _STEP_SIZES[-1])

    def _candidate(self, source: random.Random) -> tuple[MLP, list[float], list[float]]:
        """Choose the weights unit by unit, so that each a is small and has its sign."""
        nin, *nouts = self.sizes
        kinds = [self.activation] * (len(nouts) - 1)
        net = MLP(nin, nouts, kinds, self.output, self.bias, seed=0)
        # Where it can be helped, two units stay alive, so that there are paths to add up.
        hidden = [layer.neurons for layer in net.layers[:-1]]
        wide = [u for u in hidden if len(u) > 2] or [u for u in hidden if len(u) > 1][:1]
        dead = [source.choice(units) for units in wide]
        inputs = _TENTHS if self.tenths and not self.bias else _WHOLE
        z = x = [float(source.choice(inputs)) for _ in range(nin)]
        for layer in net.layers:
            # A half in a middle layer would halve δ again on its way back.
            outer = layer is net.layers[0] or layer is net.layers[-1]
            weights: Sequence[float] = _HALVES if outer else _WHOLE
            if self.activation == "tanh" and len(z) > 4:
                weights = _SMALL  # larger ones would magnify rounding, layer by layer
            for unit in layer.neurons:
                sign = 0 if unit.activation != "relu" else -1 if unit in dead else 1
                a = 0.0
                while not self._is_kind(round(a, 9), sign):
                    for w in unit.w:
                        w.data = source.choice(weights)
                    a = sum(w.data * zi for w, zi in zip(unit.w, z, strict=True))
                    if unit.b is not None:
                        unit.b.data = source.choice(_TENTHS if self.tenths else _BIASES)
                        a += unit.b.data
            z = [round(value.data, 9) for value in np.ravel(layer(z))]
        if self.output == "linear" and self.tenths:
            return net, x, [round(round(y, 1) + source.choice(_ERRORS), 1) for y in z]
        if self.output == "linear":
            return net, x, [round(2 * y) / 2 + source.choice(_WHOLE) for y in z]
        # The class that the network likes less, so that δ = y − t is not tiny.
        if self.output == "softmax":
            return net, x, [float(k == z.index(min(z))) for k in range(len(z))]
        return net, x, [float(y < 0.5) for y in z]

    def _is_kind(self, a: float, sign: int) -> bool:
        """Whether a pre-activation suits work by hand: not 0, not large and, with ReLU, round."""
        if not 0.1 <= (sign * a if sign else abs(a)) <= _LARGEST_A[self.activation]:
            return False
        return self.activation != "relu" or round(a * (10 if self.tenths else 2), 6).is_integer()


def _flaws(run: Run) -> float:
    """How many error signals are too small or large to teach, or would hide a mistake."""
    flaws = 0.0
    for layer in run.layers:
        signal = np.abs(np.where(layer.slope == 0, layer.grad_z, layer.delta)).round(9)
        flaws += int(np.sum((signal < 0.05) | (signal > 6)))
        flaws += np.log2(0.05 / signal[(signal > 0) & (signal < 0.05)]).sum()  # smaller is worse
        flaws += layer.a.size > 2 and np.ptp(np.abs(layer.a).round(9)) == 0
        square = layer.W.shape[0] == layer.W.shape[1] > 1
        flaws += square and np.array_equal(layer.W, layer.W.T)
        flaws += square and np.allclose(layer.grad_W, layer.grad_W.T)
    return flaws


def _dies_without_biases(run: Run) -> bool:
    """Whether leaving out the biases, a common mistake, would leave nothing to work out."""
    z = run.z(1)
    for layer in run.layers:
        z = (layer.W @ z).round(9)
        if layer.activations[0] == "relu":
            z = np.maximum(z, 0)
    return not z.any()


def _blurred(run: Run) -> int:
    """How many error signals rounding alone could change by a quarter."""
    known: dict[str, Results] = {}
    blurred = 0
    for question in signal_questions(run):
        results = known[question.name] = question.rule(known).written_down(question.name)
        if question.name.startswith("delta"):
            off = results.allow(0.75 * question.right) | results.allow(1.25 * question.right)
            blurred += int(np.count_nonzero(off * question.right))
    return blurred
