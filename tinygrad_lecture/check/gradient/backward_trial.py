"""Running a forward and a backward pass on one example, and writing the code that repeats it."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.reach import Reach
from ...engine.undo import Snapshot, undoing
from ...introspection import parameters_of
from .array_loss import accepts
from .arrays import check_layer
from .backward_inputs import has_gradient
from .report import Report

Function = Callable[..., Any]
Array = NDArray[np.float64]
MakeDout = Callable[[tuple[int, ...]], Array]

# How far an output may be from the reference's. It allows for float32 and for a different ε.
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Layer:
    """The functions under test, and the inputs that need no gradient although they are floats."""

    forward: Function
    backward: Function
    reference: Function | None
    no_grad: Sequence[str]


@dataclass(frozen=True)
class Outcome:
    """What came of one example. `fault` says which thing is wrong, so that shrinking keeps it."""

    verdict: str
    reason: str
    fault: str = ""
    slips: Mapping[str, str] = field(default_factory=dict)


class _Outputs(list[Array]):
    """Several outputs of one shape, such as an LSTM's h and c. Each has a `dout` of its own."""


class Trial:
    """One example. `make_dout` is given the output's shape, once that is known."""

    def __init__(self, layer: Layer, inputs: dict[str, Any], make_dout: MakeDout) -> None:
        self.layer = layer
        self.inputs = {name: inputs[name] for name in _in_order(layer.forward, inputs)}
        self.variables = {
            name: x
            for name, x in self.inputs.items()
            if has_gradient(x) and name not in layer.no_grad
        }
        self._lines: list[str] = []  # the calls so far, as code
        self.arrays = dict(self.inputs)  # what those lines read
        self._stage = "forward"
        self._draws = False
        functions = [layer.forward, layer.backward, layer.reference]
        with undoing(None, *functions):
            np.random.seed(0)  # so that dropout draws the same mask at every call
            self._start = Snapshot(Reach(functions))
            try:
                self.outcome = self._run(make_dout)
            except (Exception, SystemExit) as error:
                if self._stage == "reference":  # the fault is the lecturer's, not the student's
                    raise
                self._lines[-1] += f"  # raises {type(error).__name__}"
                said = f"{type(error).__name__}: {error}".strip(": .")
                reason = f"The {self._stage} pass raises {said:.200}."
                self.outcome = Outcome("fail", reason, f"{self._stage} {type(error).__name__}")

    def code(self) -> str:
        """Lines to paste, which end by showing the failure."""
        lines = [f"{name} = {_literal(x)}" for name, x in self.arrays.items()]
        if self._draws:
            lines.append("np.random.seed(0)")
        return "\n".join([*lines, *self._lines])

    def _run(self, make_dout: MakeDout) -> Outcome:
        forward = self.layer.forward
        by_name = _takes_names(forward, self.inputs) and not _starts_with(forward, self.inputs)
        arguments = ", ".join(f"{name}={name}" if by_name else name for name in self.inputs)
        self._lines = [f"out = {_name(forward, 'forward')}({arguments})"]
        with self._start.undoing():
            out, cache = _forward(forward, self.inputs)
            self._draws = self._start.has_drawn()
        self._several = isinstance(out, _Outputs)
        if cache:
            self._lines[0] = self._lines[0].replace("out", "out, cache", 1)
        if self._several:
            self._lines = [f"*{self._lines[0]}", "out = np.array(out)"]
        if _is_blank(out):
            return Outcome("fail", "The forward pass returns nothing yet.")
        out = np.asarray(out, dtype=float)
        if self.layer.reference and (wrong := self._compare(out, self.layer.reference)):
            return wrong
        if not np.isfinite(out).all():
            return Outcome("inconclusive", "The forward pass gives nan or an infinity.")
        return self._run_backward(out, ["cache"] if cache else list(self.inputs), make_dout)

    def _run_backward(self, out: Array, rest: list[str], make_dout: MakeDout) -> Outcome:
        self._stage = "backward"
        self._takes = _arguments_of(self.layer.backward, rest, is_loss=out.ndim == 0)
        dout = np.array(1.0)
        if "dout" in self._takes:
            dout = self.arrays["dout"] = make_dout(out.shape)
        star = "*" if self._several else ""
        call = f"{_name(self.layer.backward, 'backward')}({star}{', '.join(self._takes)})"
        self._lines.append(call)
        given = self._backward(dout)
        if all(map(_is_blank, given if isinstance(given, tuple) else [given])):
            return Outcome("fail", "The backward pass returns nothing yet.")
        self._places = _places(given, list(self.inputs), list(self.variables))
        if len(self._places) < len(self.variables):
            wanted = ", ".join(f"d{name}" for name in self.variables)
            return Outcome("fail", f"The backward pass should return {wanted}, {_not(given)}.")
        if blank := [f"d{k}" for k, at in self._places.items() if _is_blank(_entry(given, at))]:
            return Outcome("fail", f"The backward pass returns nothing for {', '.join(blank)}.")
        self._lines[-1:] = _unpacking(call, given, self._places)
        output = partial(output_of, self.layer.forward, self.inputs)
        return self._judged(check_layer(output, self.variables, self.gradients, dout), dout)

    def _compare(self, out: Array, reference: Function) -> Outcome | None:
        """The failure, if the output is not the reference's."""
        self._stage = "reference"
        with self._start.undoing():
            right = np.asarray(_forward(reference, self.inputs)[0], dtype=float)
        if out.shape != right.shape:
            self._lines.append(f"print(np.shape(out))  # {out.shape}, should be {right.shape}")
            reason = f"The output has shape {out.shape}, and should have shape {right.shape}."
            return Outcome("fail", reason, "the output's shape")
        wrong = ~np.isclose(out, right, TOLERANCE, TOLERANCE) & np.isfinite(right)
        if not wrong.any():
            return None
        at = tuple(np.argwhere(wrong)[0].tolist())
        entry = f"out{list(at) if at else ''}"
        self._lines.append(f"print({entry})  # {out[at]:.6g}, should be {right[at]:.6g}")
        reason = f"The forward pass is wrong: {entry} is {out[at]:.6g}, not {right[at]:.6g}."
        return Outcome("fail", reason, "the output")

    def _judged(self, report: Report, dout: Array) -> Outcome:
        if report.verdict != "fail":
            return Outcome(report.verdict, report.reason)
        name = next(iter(report.slips))
        shape, right = np.shape(self.gradients(dout)[name]), self.variables[name].shape
        rows = [r for r in report.rows if r.verdict == "fail" and r.name.split("[")[0] == name]
        if shape != right:
            self._lines.append(f"print(np.shape(d{name}))  # {shape}, should be {right}")
        elif rows:
            numbers = f"{rows[0].claimed:.6g}, should be {rows[0].measured:.6g}"
            self._lines.append(f"print(d{rows[0].name})  # {numbers}")
        else:
            self._lines.append(f"print(d{name})")
        return Outcome("fail", report.reason, f"d{name}, {shape == right}", report.slips)

    def _backward(self, dout: Array) -> Any:
        """What `backward` returns. The cache is made afresh, because `backward` may change it."""
        with self._start.undoing():
            cache = _forward(self.layer.forward, self.inputs)[1]
            known = copy.deepcopy(self.inputs) | {"dout": dout.copy()}
            if cache:
                known["cache"] = cache[0]
            arguments = [known[name] for name in self._takes]
            if self._several:
                arguments[:1] = arguments[0]
            # Undoing would also wipe a gradient that is kept in an array of the layer's own.
            return copy.deepcopy(self.layer.backward(*arguments))

    def gradients(self, dout: Array) -> dict[str, Any]:
        """The gradient that `backward` claims for each variable."""
        given = self._backward(dout)
        found = {name: _entry(given, at) for name, at in self._places.items()}
        if "dout" in self._takes:
            return found
        return {name: dout * np.asarray(x, dtype=float) for name, x in found.items()}


def output_of(forward: Function, inputs: dict[str, Any], /, **variables: Array) -> Any:
    """The output, with these `variables` in place of some of the inputs."""
    return _forward(forward, inputs | variables)[0]


def _forward(function: Function, inputs: Mapping[str, Any]) -> tuple[Any, list[Any]]:
    """The output, and a list that holds the cache if there is one. It runs on copies."""
    copies = copy.deepcopy(inputs)
    result = function(**copies) if _takes_names(function, inputs) else function(*copies.values())
    if not isinstance(result, tuple):
        return copy.copy(result), []
    if len(result) == 2:
        return copy.copy(result[0]), [result[1]]
    if len({getattr(out, "shape", None) for out in result[:-1]}) != 1:
        raise TypeError(f"it should return out or (out, cache), not {len(result)} things")
    return _Outputs(map(copy.copy, result[:-1])), [result[-1]]


def _keywords(function: Function) -> list[str]:
    parameters = parameters_of(function).values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


def _takes_names(function: Function, inputs: Mapping[str, Any]) -> bool:
    return set(inputs) <= set(_keywords(function))


def _starts_with(function: Function, inputs: Mapping[str, Any]) -> bool:
    return _keywords(function)[: len(inputs)] == list(inputs) and accepts(function, *inputs)


def _in_order(forward: Function, inputs: Mapping[str, Any]) -> list[str]:
    """The names in the order of the forward's arguments, which is that of the gradients too."""
    if _takes_names(forward, inputs):
        return [name for name in _keywords(forward) if name in inputs]
    return list(inputs)


def _arguments_of(backward: Function, rest: list[str], is_loss: bool) -> list[str]:
    """What to call `backward` with. A loss needs no `dout`, and an object keeps its own cache."""
    usual = ["dout", *rest]
    forms = [rest, usual, [], ["dout"]] if is_loss else [usual, ["dout"]]
    return next((form for form in forms if accepts(backward, *form)), usual)


def _places(given: Any, inputs: list[str], variables: list[str]) -> dict[str, Any]:
    """Each variable's key or index in what `backward` gave, or None if it is the whole of it."""
    if isinstance(given, Mapping):
        return {name: key for name in variables for key in (name, f"d{name}") if key in given}
    if not isinstance(given, (tuple, list)):
        return {variables[0]: None}
    if len(given) == len(variables):
        return {name: k for k, name in enumerate(variables)}
    return {name: inputs.index(name) for name in variables} if len(given) == len(inputs) else {}


def _entry(given: Any, place: Any) -> Any:
    return given if place is None else given[place]


def _is_blank(x: Any) -> bool:
    return x is None or x is ...


def _unpacking(call: str, given: Any, places: Mapping[str, Any]) -> list[str]:
    """The code that makes the call, and names each gradient."""
    names = {place: f"d{name}" for name, place in places.items()}
    if isinstance(given, Mapping):
        return [f"grads = {call}", *(f"{name} = grads[{key!r}]" for key, name in names.items())]
    if None in names:
        return [f"{names[None]} = {call}"]
    targets = ", ".join(names.get(k, "_") for k in range(len(given)))
    return [f"{targets} = {call}" if len(given) > 1 else f"({targets},) = {call}"]


def _not(given: Any) -> str:
    if isinstance(given, Mapping):
        return f"but its keys are {', '.join(map(str, given))}"
    count = len(given) if isinstance(given, (tuple, list)) else 1
    return f"but it returns {count} {'thing' if count == 1 else 'things'}"


def _name(function: Function, otherwise: str) -> str:
    """Its name in the snippet. A lambda or a method has none that can be pasted."""
    name = getattr(function, "__name__", "")
    return name if inspect.isfunction(function) and name.isidentifier() else otherwise


def _literal(x: Any) -> str:
    if not isinstance(x, np.ndarray):
        return repr(x)
    dtype = f', dtype="{x.dtype}"' if x.dtype == np.float32 else ""
    return f"np.array({x.tolist()}{dtype})"
