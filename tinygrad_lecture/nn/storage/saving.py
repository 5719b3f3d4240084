"""Saving what a model holds, and putting it back into a model that is built the same way."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Collection
from dataclasses import is_dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...engine import Value, gradients
from ...engine.reach import Reach
from ...engine.undo import Snapshot, undoing
from ..activations import Activation, Activations, activate, is_softmax, name_of, resolve
from ..columns import keep_columns, kept_columns
from ..layers import Layer, Neuron
from ..members import has_members, is_module, named_leaves, named_modules, require_held
from ..module import Module
from ..weights import weights_of
from .document import COLUMNS, MLP_FORMAT, MODULE_FORMAT, Contents, File, blaming, read, write
from .state import owners_in, put_state, set_in_calls, state_of

POINTS = (-700, -41, -9.7, -4.3, -1.9, -0.83, -0.21, 0, 0.013, 0.37, 0.91, 2.3, 5.3, 11, 43, 700)
Probes = list[list[float | None]]  # rows of a, z and the slope; None where there is none


def save(model: Any, path: File) -> None:
    """See `Module.save`."""
    require_held(model, reach := Reach([model]))
    layers = _activations(model)
    names = {name: _name(kinds) for name, kinds in layers.items()}
    probes = {name: probes_of(x) for name, x in layers.items() if {*map(type, x)} != {str}}
    if _can_be_loaded(model) and all(len(kinds) == 1 for kinds in layers.values()):
        W, b = model.weights()
        *hidden, output = (
            {"custom": names[k], "probes": probes[k]} if k in probes else names[k] for k in layers
        )
        document = {
            "format": MLP_FORMAT,
            "version": 1 if output in ("linear", "sigmoid", "softmax") else 2,
            "sizes": model.sizes,
            "activations": hidden,
            "output": output,
            "W": W,
            "b": None if model.layers[0].neurons[0].b is None else b,
        }
    else:
        numbers = np.vectorize(lambda p: p._data, otypes=[float])
        document = {
            "format": MODULE_FORMAT,
            "version": 2,
            "activations": names,
            "probes": probes,
            "parameters": {name: numbers(x) for name, x in _grids(named_leaves(model)).items()},
            "state": state_of(model, reach),
        }
    write(path, document | {key: kept for key in COLUMNS if (kept := kept_columns(model, key))})


def restore(model: Module, path: File) -> None:
    """See `Module.restore`. If the file turns out not to fit, all is put back as it was."""
    saved, reach = read(path), Reach([*owners_in(model).values(), *named_leaves(model).values()])
    before, assigned = Snapshot(reach), set_in_calls(reach)
    try:
        with blaming(path):
            put_state(model, saved.state, assigned)
        _fill(_grids_to_fill(model, saved, assigned, path), saved.parameters, path)
        _finish(model, saved, path)
    except BaseException:
        before.restore()
        raise


def _fill(grids: dict[str, Any], saved: dict[str, Any], path: File) -> None:
    """Give each array of leaves the numbers that were saved under its name."""
    numbers: dict[Value, float] = {}
    for name in grids | saved:
        theirs, ours = (getattr(side.get(name), "shape", "absent") for side in (saved, grids))
        if theirs != ours:
            raise _misfit(path, f"the shape of {name!r}", theirs, ours)
        for leaf, number in zip(grids[name].flat, saved[name].flat, strict=True):
            if numbers.setdefault(leaf, number) != number:
                raise _misfit(path, f"a weight of {name!r}", "separate", "shared")
            leaf.data = number


def load(cls: Any, path: File, activation: Activations | None, output: Activation | None) -> Any:
    """See `MLP.load`."""
    saved = read(path)
    if saved.sizes is None:
        raise ValueError(
            f"{path} holds a model that needs code of its own, such as a class or the lines that "
            "tie its weights, and a file holds no code: build the model as before, then call its "
            "restore(path)"
        )
    *hidden, last = saved.activations
    each: Any = activation
    if not isinstance(each, (list, tuple)):  # one is for the custom layers, or else for all
        meant = saved.probes.keys() & hidden or hidden
        each = [activation if name in meant else None for name in hidden]
    if len(each) != len(hidden):
        raise ValueError(f"{path} has {len(hidden)} hidden layer(s), not {len(each)}")
    kinds: list[Activation] = []
    for (name, kind), given in zip(saved.activations.items(), [*each, output], strict=True):
        if given is None and name in saved.probes:
            argument = "output" if name == last else "activation"
            raise ValueError(
                f"{path} was saved with the custom activation {kind!r:.60}, and a file holds no "
                f"code: pass it again, as MLP.load(path, {argument}=...)"
            )
        if given is not None and is_softmax(given) != (kind == "softmax"):
            raise _misfit(path, f"the activation of {name!r}", kind, name_of(given))
        kinds.append(kind if given is None or kind == "softmax" else resolve(given))
    with blaming(path):
        W, b = ([x for k, x in saved.parameters.items() if k.endswith(end)] for end in "Wb")
        net = cls.from_weights(W, b or None, kinds[:-1], kinds[-1])
        if net.sizes != saved.sizes:
            raise ValueError(f"its weights have sizes {net.sizes}, not {saved.sizes!r:.60}")
        if len(saved.columns["columns"]) not in (0, net.sizes[0]):
            raise ValueError(f"its columns are not {net.sizes[0]} different names")
    _finish(net, saved, path)
    return net


def _finish(model: Module, saved: Contents, path: File) -> None:
    """With the weights in place, which an activation may use, check those and name the columns."""
    layers = _activations(model)
    for name, theirs in saved.activations.items():
        kinds = layers.get(name, ["absent"])
        if name in saved.probes and kinds not in (["absent"], ["softmax"]):
            if not agree(saved.probes[name], probes_of(kinds)):
                ours = "a function that gives other numbers"
                raise _misfit(path, f"the activation of {name!r}", theirs, ours)
        elif theirs != _name(kinds):
            raise _misfit(path, f"the activation of {name!r}", theirs, _name(kinds))
    for key, names in saved.columns.items():
        keep_columns(model, names, key)


def _misfit(path: File, what: str, theirs: object, ours: object) -> ValueError:
    return ValueError(
        f"{path} differs from this model: {what} is {theirs!s:.60} in the file, and {ours} in the "
        "model"
    )


def _can_be_loaded(model: Any) -> bool:
    """Whether it is an ordinary MLP whose Values are just those of its matrices, each once."""
    if not (model.is_plain and hasattr(type(model), "load")):
        return False
    units = [unit for layer in model.layers for unit in layer.neurons]
    return (
        Module.parameters(model) == [p for x in units for p in weights_of(x)]
        and len(kept_columns(model)) in (0, model.sizes[0])
        and len({unit.b is None for unit in units}) == 1
    )


def _activations(model: Module) -> dict[str, list[Activation]]:
    """The different activations in each layer, by its path."""
    found: dict[str, list[Activation]] = {}
    for path, layer in named_modules(model).items():
        if isinstance(layer, Layer):
            found[path] = kinds = []
            for kind in ["softmax"] if layer.softmax else (x.activation for x in layer.neurons):
                if kind not in kinds:
                    kinds.append(kind)
        elif isinstance(layer, Neuron):
            found[path] = [layer.activation]
    return found


def _name(kinds: list[Activation]) -> str:
    return ", ".join(dict.fromkeys(map(name_of, kinds)))


def _grids(leaves: dict[str, Value]) -> dict[str, Any]:
    """The leaves in arrays: a layer's as "cell.W" and "cell.b", and a list's by its name."""
    groups: dict[str, dict[str, tuple[int, ...]]] = defaultdict(dict)
    for path in leaves:
        short = re.sub(r"(^|\.)neurons(\.\d+)\.w(\.\d+)$", r"\1W\2\3", path)
        steps = re.sub(r"(^|\.)neurons(\.\d+)\.b$", r"\1b\2", short).split(".")
        index: list[int] = []
        while steps[-1].isdecimal() and len(steps) > 1:
            index.insert(0, int(steps.pop()))
        groups[".".join(steps)][path] = tuple(index)
    grids = {}
    for name, indices in groups.items():
        cells = {index: leaves[path] for path, index in indices.items()}
        shape = [max(axis) + 1 for axis in zip(*cells, strict=False)]
        if len(set(map(len, cells))) == 1 and math.prod(shape) == len(cells) == len(indices):
            grids[name] = np.array([cells[k] for k in sorted(cells)], object).reshape(shape)
        else:  # ragged, or with keys such as "0" and "00", so each goes by its own path
            grids |= {path: np.array(leaves[path], object) for path in indices}
    return grids


def _grids_to_fill(model: Module, saved: Contents, later: set[str], path: File) -> dict[str, Any]:
    """The leaves that the file must have. A model saved before its first call had none `later`."""
    leaves = named_leaves(model)
    if saved.version > 1:
        grids = _grids(leaves).items()
        return {k: x for k, x in grids if k in saved.parameters or later.isdisjoint(k.split("."))}
    old = named_leaves(model, _version_1_looked_into)
    if saved.sizes:  # it also left out a Value that was added to an MLP
        old = {name: leaf for name, leaf in old.items() if name.startswith("layers.")}
    known = set(old.values())
    if left_out := [name for name, leaf in leaves.items() if leaf not in known]:
        warnings.warn(
            f"{path} is of format version 1, and left out {len(left_out)} of this model's "
            f"weights, such as {left_out[0]!r}. They keep their present numbers",
            stacklevel=4,
        )
    return _grids(old)


def _version_1_looked_into(thing: object) -> bool:
    """It left out what a plain helper object holds."""
    is_a_block = is_module(thing) or callable(thing) or is_dataclass(thing)
    return is_a_block or isinstance(thing, (Collection, SimpleNamespace)) or not has_members(thing)


def probes_of(activations: list[Activation]) -> Probes:
    """Their values and slopes at the POINTS; or none, if they answer differently each time."""
    with undoing(activations):
        first, again = ([_probe(f, x) for f in activations for x in POINTS] for _ in range(2))
    return first if first == again else []


def agree(saved: Any, probes: Probes) -> bool:
    """Whether they are of the same function, up to the rounding of another machine."""
    now = np.array(probes, float)
    return saved.shape == now.shape and np.allclose(saved, now, rtol=1e-9, atol=0, equal_nan=True)


def _probe(activation: Activation, x: float) -> list[float | None]:
    a = Value(x)
    try:
        z = activate(activation, a)
    except (ValueError, ArithmeticError):
        return [x, None, None]
    return [y if math.isfinite(y) else None for y in (x, z._data, gradients(z).get(a, 0.0))]
