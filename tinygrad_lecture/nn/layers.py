"""Neuron, Layer and Embedding."""

from typing import Any

from ..engine import Value
from ..engine.fast import unit_sum
from ..engine.vectors import one_hot, softmax
from .activations import Activation, activate, is_softmax, name_of, resolve
from .calls import Call
from .module import Module
from .weights import Init, Seed, checked_sizes, fingerprint, first_weights, generator


class Neuron(Module):
    """One unit, z = σ(w·x + b). `nonlin=False` means linear, and `b` is None without a bias."""

    def __init__(
        self,
        nin: int,
        activation: Activation = "relu",
        *,
        nonlin: bool = True,
        bias: bool = True,
        seed: Seed = None,
        fan_out: int = 1,
        init: Init = None,
    ) -> None:
        nin, fan_out = checked_sizes([nin, fan_out])
        self.activation = resolve(activation, nonlin)
        self.w = [Value(w) for w in first_weights(init, self.activation, nin, fan_out, seed)]
        self.b = Value(0.0) if bias else None
        self._drawn: int | None = fingerprint(self)  # lets `fit` tell new weights from yours

    def __call__(self, x: Any) -> Value:
        return self._fire(Call(self, [self], x))

    def _fire(self, call: Call) -> Value:
        # a = w·x + b is one node, so its gradient is δ itself. Its slopes are in weighted_sum.py.
        a = unit_sum(self.w, call.inputs, self.b, call.numbers)
        z = activate(self.activation, a)
        call.note(a, z, self.activation)  # so that δ and z can be looked up later
        return z

    @property
    def nonlin(self) -> bool:
        """Whether the unit has an activation other than linear."""
        return self.activation != "linear"

    @nonlin.setter
    def nonlin(self, wanted: bool) -> None:
        if bool(wanted) != self.nonlin:
            self.activation = resolve(bool(wanted))

    @property
    def activation_name(self) -> str:
        """What to call its activation."""
        return name_of(self.activation)

    @property
    def is_plain(self) -> bool:
        return type(self).__call__ is _NEURON_CALL

    def __repr__(self) -> str:
        return f"Neuron({len(self.w)}, activation={self.activation_name!r})"


class Layer(Module):
    """`nout` units that share `nin` inputs. Its activation may also be "softmax"."""

    def __init__(
        self,
        nin: int,
        nout: int,
        activation: Activation = "relu",
        *,
        nonlin: bool = True,
        bias: bool = True,
        seed: Seed = None,
        init: Init = None,
    ) -> None:
        nin, nout = checked_sizes([nin, nout])
        self.softmax = is_softmax(activation, units=nout)
        each, source = "linear" if self.softmax else activation, generator(seed)
        self.neurons = [
            Neuron(nin, each, nonlin=nonlin, bias=bias, seed=source, fan_out=nout, init=init)
            for _ in range(nout)
        ]

    def __call__(self, x: Any) -> Any:
        """A list of Values, or one Value when there is one unit."""
        if _are_plain(self.neurons):
            call = Call(self, self.neurons, x)  # reads x once, for all the units
            z = [neuron._fire(call) for neuron in self.neurons]
            if self.softmax:
                z = call.note_softmax(softmax(z))
        else:  # a unit has a `__call__` of its own
            z = [neuron(x) for neuron in self.neurons]
            if self.softmax:
                z = softmax(z)
        return z[0] if len(z) == 1 else z

    @property
    def activation(self) -> Activation:
        """The activation that all its units share."""
        first = self.neurons[0].activation
        if any(neuron.activation != first for neuron in self.neurons):
            raise ValueError("the units of this layer have different activations")
        return "softmax" if self.softmax else first

    @property
    def is_plain(self) -> bool:
        return type(self).__call__ is _LAYER_CALL and _are_plain(self.neurons)

    @property
    def sizes(self) -> list[int]:
        """The number of inputs, and of units."""
        return [len(self.neurons[0].w), len(self.neurons)]

    def __repr__(self) -> str:
        name = "softmax" if self.softmax else self.neurons[0].activation_name
        return "Layer({}, {}, activation={!r})".format(*self.sizes, name)


class Embedding(Layer):
    """A vector of `width` Values for each of `count` tokens.

    It is a linear layer whose input is one-hot, so δ·z holds for it: the weights from token k get
    δ × 1, and all others δ × 0.
    """

    def __init__(self, count: int, width: int, *, seed: Seed = None, init: Init = None) -> None:
        super().__init__(count, width, "linear", bias=False, seed=seed, init=init)

    def __call__(self, token: Value | float) -> Any:
        """The vector of a token, which is a whole number from 0, as an int or a float."""
        return super().__call__(one_hot(token, self.sizes[0], "this Embedding's token"))

    def __repr__(self) -> str:
        return "Embedding({}, {})".format(*self.sizes)


# Kept apart, as a notebook may assign to `Layer.__call__` in place of making a subclass.
_NEURON_CALL, _LAYER_CALL = Neuron.__call__, Layer.__call__


def _are_plain(neurons: list[Neuron]) -> bool:
    for neuron in neurons:  # noqa: SIM110, as a generator would slow every call of a layer
        if type(neuron).__call__ is not _NEURON_CALL:
            return False
    return True
