"""The δ·z record of a backward pass: plain numbers, indexed as in the lecture."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import display
from ..engine import Gradients, Value, gradients
from ..engine.vectors import sums_of_the_others
from ..nn.nested import mapped
from .parts import Connection, Part, Unit, each_connection, lecture_index
from .stages import NetworkSteps
from .uses import Array, Block, Use, Weights, frozen
from .wiring import Wiring, terms_into


class Parameter(NamedTuple):
    """A parameter outside any layer, such as a normalisation's gain."""

    name: str
    node: Value
    value: float
    grad: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Run(display.Shown):
    """Every a, z, δ and δ·z of one example or a batch. Layers, units and examples count from 1.

    `run["cell"]` is a part of any model, by its attribute path. If the layers form a plain chain,
    as an MLP's do, they also have the lecture's numbers l, which the other methods take.
    """

    weights: Mapping[str, Weights]
    _loose: Sequence[Parameter]  # without their gradients
    uses: Sequence[Use]  # in call order, one example after another
    wiring: Wiring
    root: Value  # the loss's node
    loss: float
    chain: Sequence[str]  # the parts' names in order, if each only hands its output to the next
    _alone: Callable[[Run, int], Run] | None = None  # makes the record of an example's own loss
    examples: int = 1
    batched: bool = False
    scale: float = 1.0
    per_example: bool = False  # δ is ∂ℓₙ/∂a, from `backprop`; otherwise ∂L/∂a, from `signals`
    row: str = "example"  # or "use": what a row of a chain stands for
    serials: range = range(0)  # of the Values that `backprop` saw being made
    x_shape: tuple[int, ...] | None = None  # of X as it was given, unless its rows are unequal
    has_grad_x: bool = True
    inputs: Sequence[Any] | None = None  # each example's input Values, if the model ran on Values
    outputs: Any = None  # this and the next have an entry per example; None from `signals`
    targets: Any = None
    loss_name: str | None = None  # a built-in loss's name; None for any other
    share_of: int | None = None  # n, when the gradients are example n's share of those of `signals`
    parts: dict[str, Part] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        uses = defaultdict(list)
        for use in self.uses:
            uses[use.name].append(use)
        self.parts.update({k: Part(self, k, w, uses[k]) for k, w in self.weights.items()})
        for l, name in enumerate(self.chain, start=2):
            self.parts[name].number = l

    def __getitem__(self, path: str) -> Part:
        if path not in self.parts:
            near = [name for name in self.parts if name.startswith(f"{path}.")] or list(self.parts)
            listed = display.first_few([*map(repr, near)], 12)
            raise KeyError(f"no Layer or Neuron is called {path!r}; there are {listed or 'none'}")
        return self.parts[path]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"grads": self.grads}  # a copy's graph may add up in another order

    def __iter__(self) -> Iterator[str]:
        return iter(self.parts)

    def blocks(self, n: int = 1) -> list[Block]:
        """Example n's layer calls and other operations, each block after those that feed it."""
        lecture_index(n, "example n", self.examples)
        return self.wiring.blocks.by_example[self.share_of or n]

    @cached_property
    def grads(self) -> Gradients:
        """The gradient of `root` for each node. A mean is swept anew, to round as `backward()`."""
        return self.wiring.signal if self.scale == 1 else gradients(self.root)

    @cached_property
    def loose(self) -> list[Parameter]:
        """The parameters outside any layer."""
        return [p._replace(grad=self.grads.get(p.node, 0.0) + 0.0) for p in self._loose]

    def gradient(self, values: Any) -> Any:
        """The gradient of a Value of this run, or of each one in nested lists or an array.

        A parameter's is what `backward()` would give. Any other's is of the same loss as δ.
        """
        found = mapped(self._gradient_of, values)
        return np.array(found) if isinstance(values, np.ndarray) else found

    def _gradient_of(self, node: Any) -> float:
        if not isinstance(node, Value):
            raise TypeError(f"only a Value has a gradient, not {type(node).__name__} {node!r:.60}")
        wiring = self.wiring
        if wiring.leaves.get(node):
            return self.grads.get(node, 0.0) + 0.0
        if node in wiring.signal:
            return wiring.signal[node] + 0.0
        if node.serial in self.serials or node in wiring.leaves or node in wiring.blocks.of:
            return 0.0  # the loss does not depend on it
        raise ValueError(
            f"{node!r} is not part of this run. Each call of a model makes new Values, so take "
            "them from the model right after backprop, before it is called again"
        )

    @cached_property
    def direct(self) -> dict[str, Array]:
        """For each part, what reaches its weights and biases by other ways than δ·z.

        Those ways are added up on their own: grad − Σ δ·z would leave rounding noise in place of 0.
        """
        wiring, seats = self.wiring, defaultdict(list)
        found = {name: np.zeros_like(part.products) for name, part in self.parts.items()}
        counts = Counter(p for w in self.weights.values() for row in w.values for p in row)
        shared = {p for p, count in counts.items() if count > 1 or p in wiring.readers} - {None}
        for name, weights in self.weights.items() if shared and not self.share_of else ():
            for j, i, parameter in weights.cells():
                if parameter in shared:
                    seats[parameter].append((name, j, i))
        sums = {a for use in self.uses for a in use.a}
        for parameter, places in seats.items():
            terms = terms_into(wiring, parameter)
            outside = sum(term.amount for term in terms if term.reader not in sums)
            own = [float(self.parts[name].products[j, i]) for name, j, i in places]
            for (name, j, i), tied in zip(places, sums_of_the_others(own), strict=True):
                found[name][j, i] = self.scale * (outside + tied)
        return found

    @property
    def has_direct(self) -> bool:
        """Whether anything reaches a weight by another way than its connection."""
        return any(part.direct_W.any() for part in self.parts.values())

    @property
    def y(self) -> Any:
        """The output: a float, or an array for several outputs or a batch."""
        if self.is_chain:
            z = self.layers[-1].z
            return self._rows(z[:, 0] if z.shape[1] == 1 else z)
        if self.outputs is None:
            raise ValueError("signals is given only the loss: for the output, use backprop")
        return self._rows(self.outputs)

    @property
    def target_vectors(self) -> Array:
        """The targets as they were given, except that a class label becomes its vector."""
        if self.loss_name != "cross_entropy" or self.targets.shape[1] > 1:
            return self.targets  # type: ignore[no-any-return]
        return np.array(self.targets == np.arange(np.shape(self.outputs)[-1]), dtype=float)

    @property
    def grad_x(self) -> Any:
        """∂ℓ/∂x, shaped like X. Like δ, it is of each example's own loss."""
        if not self.has_grad_x:
            raise ValueError(
                "grad_x is unknown, because the model turns an input into a plain number, as "
                "math.sin(x) and int(x) do. This package's sin, exp and take keep the gradient"
            )
        if self.inputs is not None:
            rows = self.gradient(self.inputs)
        elif self.is_chain:
            rows = self.grad_z(1)
        else:
            raise ValueError("signals is given only the loss: for grad_x, use backprop")
        if self.x_shape is not None:
            return np.reshape(rows, self.x_shape)[()]
        return rows if self.inputs is None else self._rows(rows)

    def example(self, n: int) -> Run:
        """The record of example n alone. From `signals`, it is that example's share, δₙ zₙ."""
        index = lecture_index(n, "example n", self.examples)
        if not self.batched:
            return self
        if self._alone:
            return self._alone(self, index)
        uses = [layer.uses[index] for layer in self.layers]
        return replace(self, uses=uses, examples=1, batched=False, share_of=n)

    def connections(self) -> list[Connection]:
        """Every connection, by part, then receiver, then sender."""
        return list(each_connection(self.layers if self.is_chain else self.parts.values()))

    def table(self) -> Any:
        """A row per connection, as dicts that `pandas.DataFrame` accepts."""
        from ..show.text import runs

        return runs.table(self)

    def latex(self, notation: Any = "lecture", digits: int = 6) -> str:
        """The run's matrices as LaTeX: each δ, and each δzᵀ."""
        from ..show.text import runs

        return runs.latex(self, notation, digits)

    def steps(self, by: str = "layer", lr: float | None = None) -> NetworkSteps:
        """Step by "layer" or "unit": forward pass, error signals, δ·z and, given `lr`, update."""
        return NetworkSteps(self, by, lr)

    def plot(self, by: str | None = None, notation: Any = "lecture", ax: Any = None) -> Any:
        """The size of z, δ and δ·z on a log scale, by "layer" or by "use". Returns the figure.

        By default it goes by use if a few layers are called more than once in an example.
        """
        from ..show.charts import gradient_sizes

        return gradient_sizes.plot(self, self.parts.values(), by, notation, ax)

    # The rest is for a chain.

    @property
    def is_chain(self) -> bool:
        """Whether each layer only hands its output to the next, as in an MLP."""
        return bool(self.chain)

    @cached_property
    def layers(self) -> tuple[Part, ...]:
        """The parts in order; `layers[0]` is the lecture's layer 2."""
        if not self.chain:
            name = next(iter(self.parts), "layer")
            raise ValueError(
                "this model is not a plain chain of layers, so they have no numbers l: take one by "
                f"its attribute path, as in run[{name!r}].delta; run.parts lists them"
            )
        return tuple(self.parts[name] for name in self.chain)

    @property
    def x(self) -> Array:
        """The first layer's input, with a row per example."""
        return self.layers[0].inputs

    @property
    def sizes(self) -> list[int]:
        """The number of units in each layer, inputs first."""
        return [self.x.shape[1]] + [len(layer.W) for layer in self.layers]

    def layer(self, l: int) -> Part:
        """All that was recorded for the units of layer `l`."""
        if lecture_index(l, "layer l", len(self.layers) + 1) == 0:
            raise IndexError("layer 1 is the input, z(1): a, δ and biases start at layer 2")
        return self.layers[l - 2]

    def a(self, l: int) -> Array:
        """The pre-activations a⁽ˡ⁾."""
        return self._array(self.layer(l).a)

    def z(self, l: int) -> Array:
        """The outputs z⁽ˡ⁾; z⁽¹⁾ is the input."""
        return self._array(self.x if l == 1 else self.layer(l).z)

    def delta(self, l: int) -> Array:
        """The error signals δ⁽ˡ⁾ = ∂ℓ/∂a⁽ˡ⁾."""
        return self._array(self.layer(l).delta)

    def grad_z(self, l: int) -> Array:
        """∂ℓ/∂z⁽ˡ⁾, which the activation's slope turns into δ⁽ˡ⁾; for l = 1, ∂ℓ/∂x."""
        if l == 1:
            with np.errstate(all="ignore"):
                return self._array(self.layers[0].delta @ self.layers[0].W)
        return self._array(self.layer(l).grad_z)

    def W(self, l: int) -> Array:
        """The weights W⁽ˡ⁾, from layer l to layer l + 1, as they were in this run."""
        return self._weights_from(l).W + 0.0

    def b(self, l: int) -> Array:
        """The biases b⁽ˡ⁾ of layer l, as they were in this run."""
        return _bias(self.layer(l).b)

    def grad_W(self, l: int) -> Array:
        """The gradient of W⁽ˡ⁾: δ⁽ˡ⁺¹⁾ z⁽ˡ⁾ᵀ."""
        return self._weights_from(l).grad_W + 0.0

    def grad_b(self, l: int) -> Array:
        """The gradient of b⁽ˡ⁾: δ⁽ˡ⁾."""
        return _bias(self.layer(l).grad_b)

    def connection(self, l: int, j: int, i: int) -> Connection:
        """The weight w⁽ˡ⁾ⱼ,ᵢ, from unit i of layer l to unit j of layer l + 1."""
        return self._weights_from(l).connection(j, i)

    def unit(self, l: int, j: int) -> Unit:
        """Unit j of layer l, with its δ and its bias's gradient."""
        return self.layer(l).unit(j)

    def _weights_from(self, l: int) -> Part:
        """The record that holds W⁽ˡ⁾, which is that of layer l + 1."""
        name = "l, the layer that the weights leave,"
        return self.layers[lecture_index(l, name, len(self.layers))]

    def _array(self, rows: Array) -> Array:
        return (rows if self.batched else rows[0]) + 0.0

    def _rows(self, rows: Any) -> Any:
        """A copy, without the axis of examples unless there is a batch."""
        rows = rows if self.batched else rows[0]
        return rows + 0.0 if getattr(rows, "ndim", 0) else mapped(float, rows)

    def __repr__(self) -> str:
        from ..show.text import runs

        return runs.text(self)


def stacked(rows: list[Any]) -> Any:
    """Lists of numbers as an array, or as they are if their lengths differ."""
    try:
        return frozen(rows)
    except ValueError:
        return rows


def _bias(vector: Array | None) -> Array:
    if vector is None:
        raise ValueError("this layer has no biases; their gradient would be delta(l)")
    return vector + 0.0
