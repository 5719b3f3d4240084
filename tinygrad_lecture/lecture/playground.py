"""The playground without its controls: a network, its data and its training so far."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..arguments import choice, count, listed, positive, within
from ..compiler import Predictor
from ..engine import Value
from ..nn import MLP
from ..nn.losses import default_loss
from ..nn.structure import blueprint
from ..record import Array, Run, lecture_index
from ..train import fit
from ..train.fitting import OPTIMIZERS
from .playground_data import FEATURES, PLAIN, points

MAX_LAYERS, MAX_UNITS, MAX_EPOCHS = 6, 8, 100_000
MAX_WEIGHT = 1e30  # no output of six layers can overflow
ACTIVATIONS = ("tanh", "relu", "sigmoid", "linear")
_LIVE = {"lr", "batch_size", "l1", "l2"}  # changing any other setting starts training again


@dataclass(frozen=True, eq=False)
class Settings:
    """Everything that the playground's controls choose."""

    data: Any = "circle"
    hidden: Sequence[int] = (4, 2)
    activation: str = "tanh"
    lr: float = 0.1
    batch_size: int = 10
    noise: float = 0.1
    test: float = 0.3
    l1: float = 0.0
    l2: float = 0.0
    optimizer: str = "sgd"
    seed: int = 0
    regression: bool | None = None
    features: Sequence[str] = PLAIN

    def checked(self) -> Settings:
        """The same settings, tidied, or an error that names the one at fault."""
        hidden = listed(self.hidden, "the hidden layers' sizes", MAX_LAYERS, least=0)
        if isinstance(self.features, str) or not len(self.features):
            raise ValueError(f"the network needs a list of inputs, from {', '.join(FEATURES)}")
        features = {choice(name, "each feature", FEATURES) for name in self.features}
        return replace(
            self,
            data=self.data.strip().lower() if isinstance(self.data, str) else self.data,
            hidden=tuple(count(n, "a hidden layer's size", MAX_UNITS) for n in hidden),
            features=tuple(name for name in FEATURES if name in features),
            activation=choice(self.activation, "activation", ACTIVATIONS),
            optimizer=choice(self.optimizer, "optimizer", OPTIMIZERS),
            lr=positive(self.lr, "lr"),
            batch_size=count(self.batch_size, "batch_size"),
            l1=within(self.l1, "l1", 0),
            l2=within(self.l2, "l2", 0),
            seed=count(self.seed, "seed", least=0),
        )


class Playground:
    """A small network learning points in the plane. It takes the fields of `Settings`.

    `data` is a name from `playground_data.DATA`, a pair `(X, T)`, or a table whose three columns
    are x₁, x₂ and the target. Your own data is standardised for training. Its targets are classes
    if they are words, two different numbers or a few whole numbers, unless `regression` says.
    """

    settings: Settings
    losses: list[tuple[int, float, float]]  # the epoch, the training loss and the test loss

    def __init__(self, data: Any = "circle", **settings: Any) -> None:
        self._start(Settings(data, **settings).checked())

    def change(self, **settings: Any) -> None:
        """Change settings. Training goes on after lr, batch_size, l1 and l2, and else restarts."""
        changed = replace(self.settings, **settings).checked()
        old, new = vars(self.settings), vars(changed)
        # Data of your own counts as new each time, since it may have been changed in place.
        own = "data" in settings and {type(old["data"]), type(new["data"])} != {str}
        if not own and all(old[key] == new[key] for key in settings.keys() - _LIVE):
            self.settings = changed
        else:
            self._start(changed)

    def restore(self, epoch: int, numbers: Sequence[float]) -> None:
        """Start a new network whose parameters are `numbers`, as at `epoch`."""
        self.reset()
        parameters = self.model.parameters()
        if len(numbers) != len(parameters):
            raise ValueError(f"the network has {len(parameters)} weights, not {len(numbers)}")
        for parameter, x in zip(parameters, numbers, strict=True):
            parameter.data = within(x, "a weight", -MAX_WEIGHT, MAX_WEIGHT)
        self.losses, self.untouched = [], False
        self._measure(epoch)

    def incoming(self, l: int, j: int) -> list[Value]:
        """The weights into unit j of layer l, then its bias."""
        return self.model.layers[l - 2].neurons[j - 1].parameters()

    def edit(self, l: int, j: int, incoming: Sequence[float]) -> None:
        """Go on with other weights into one unit."""
        new, losses = dict(zip(self.incoming(l, j), incoming, strict=True)), self.losses
        self.restore(self.epoch, [new.get(p, p.data) for p in self.model.parameters()])
        self.losses[:0] = losses

    def reset(self) -> None:
        """Go back to the initial weights."""
        size, output = self.points.output
        s = self.settings
        self.model = MLP(len(s.features), [*s.hidden, size], s.activation, output, seed=s.seed)
        self._optimizer = OPTIMIZERS[s.optimizer](self.model.parameters())
        self._units, self._loss = (_compiled(f, self.model) for f in (_every_unit, _loss))
        self.losses = []
        self.untouched = True  # whether the settings alone give these weights
        self._measure(0)

    @property
    def epoch(self) -> int:
        """The number of passes over the training set so far."""
        return self.losses[-1][0]

    @property
    def net(self) -> MLP:
        """A copy of the network as trained so far, which takes the data in its own units."""
        return self.points.in_own_units(self.model)

    def train(self, epochs: int = 1, measurements: int = 40) -> None:
        """Train on, adding up to `measurements` entries to `losses`.

        If it diverges, the weights of the last entry stay and a DivergenceError says so.
        """
        s, (X, T) = self.settings, self.points.scaled(self.points.train)
        epochs = count(epochs, "epochs", MAX_EPOCHS, least=0)
        end = self.epoch + epochs
        while self.epoch < end:
            stretch = min(-(-epochs // count(measurements, "measurements")), end - self.epoch)
            optimizer = self._optimizer
            before = optimizer.values(), optimizer.state.copy(), optimizer.steps
            try:
                fit(
                    self.model, X, T, s.lr, epochs=stretch, batch_size=min(s.batch_size, len(X)),
                    seed=s.seed, optimizer=optimizer, l1=s.l1, l2=s.l2, progress=False,
                    compiled=True,
                )  # fmt: skip
                self._measure(self.epoch + stretch)
                self.untouched = False
            except OverflowError as error:
                optimizer.accept(*before[:2], steps=before[2] - optimizer.steps)
                error.args = (
                    f"training diverged, so the network stays as it was at epoch {self.epoch}: "
                    f"try a step size smaller than η = {s.lr:g}",
                )
                raise

    def backprop(self, n: int) -> Run:
        """Every δ and δ·z of training example n, counted from 1 and from the left."""
        X, T = self.points.scaled(self.points.train)
        row = lecture_index(n, "example n", len(X))
        return self.model.backprop(X[row], T[row])

    def worst_point(self) -> int:
        """The n of the training example with the largest loss."""
        return int(self._example_losses()[: len(self.points.train[0])].argmax()) + 1

    def unit_outputs(self, X: Array) -> list[Array]:
        """z of every layer, from the input to the output, with a row per row of `X`."""
        x = self.points.scaled((X, np.zeros(len(X))))[0]
        return [x, *np.split(self._units(x), np.cumsum(self.model.sizes[1:-1], dtype=int), axis=1)]

    def _start(self, s: Settings) -> None:
        self.points = points(s.data, tuple(s.features), s.noise, s.test, s.seed, s.regression)
        self.settings = s
        self.reset()

    def _measure(self, epoch: int) -> None:
        losses, n = self._example_losses(), len(self.points.train[0])
        if not np.isfinite(losses.sum()):
            raise OverflowError("the loss is too large to hold")
        test = losses[n:].mean() if n < len(losses) else np.nan
        self.losses.append((epoch, float(losses[:n].mean()), float(test)))

    def _example_losses(self) -> Array:
        """Those of the training set, then those of the test set."""
        return self._loss(self.points.rows).ravel()

    def __repr__(self) -> str:
        epoch, training, test = self.losses[-1]
        shape = "-".join(map(str, self.model.sizes))
        return f"Playground({shape}, epoch {epoch}, loss {training:.3g}, test loss {test:.3g})"


def _every_unit(net: MLP, x: list[Any]) -> list[Value]:
    units = []
    for layer in net.layers:
        x = z if isinstance(z := layer(x), list) else [z]
        units += x
    return units


def _loss(net: MLP, row: list[Any]) -> list[Value]:
    y = net(row[:-1])
    return [default_loss(y)(y, row[-1])]


def _compiled(function: Callable[[MLP, list[Any]], list[Value]], net: MLP) -> Predictor:
    """`function` for many rows at once. Networks of one shape share a trace."""

    def described() -> Any:
        known = blueprint(net)
        return known and ((function, known[0]), known[1])

    return Predictor(partial(function, net), described)
