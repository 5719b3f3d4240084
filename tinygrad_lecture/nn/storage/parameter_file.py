"""Any Module's file: its parameters by name, to be put back into a model built by the same code."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import is_dataclass
from os import PathLike
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...engine import Value
from ..layers import Layer, Neuron
from ..members import has_members, is_module, named_leaves, named_modules, require_held
from ..structure import units_of
from . import mlp_file
from .document import (
    MLP_FORMAT,
    MODULE_FORMAT,
    VERSIONS,
    blaming,
    columns_in,
    flat_numbers,
    put_columns,
    read,
    write,
)
from .probes import Probes, agree, probes_of, read_probes
from .state import put_state, set_in_calls, state_of


def save(model: Any, path: str | PathLike[str]) -> None:
    """See `Module.save`."""
    require_held(model)
    numbers = np.vectorize(lambda p: p._data, otypes=[float])
    grids, layers = _grids(named_leaves(model)), _layers(model)
    document = {
        "activations": {name: _activation_name(layer) for name, layer in layers.items()},
        "probes": {name: rows for name, layer in layers.items() if (rows := _probes(layer))},
        "parameters": {name: numbers(grid).tolist() for name, grid in grids.items()},
        "state": state_of(model),
    }
    write(path, model, MODULE_FORMAT, VERSIONS[MODULE_FORMAT], document)


def restore(model: Any, path: str | PathLike[str]) -> None:
    """See `Module.restore`. If the file turns out not to fit, all is put back as it was."""
    document = read(path)
    with ExitStack() as on_failure:
        with blaming(path):
            if document["format"] == MLP_FORMAT:
                document = mlp_file.by_name(document)
            saved = {name: _array(name, nested) for name, nested in document["parameters"].items()}
            activations, columns = dict(document["activations"]), columns_in(document)
            probes = {name: read_probes(rows) for name, rows in document.get("probes", {}).items()}
            put_state(model, document.get("state", {}), on_failure)
        grids = _grids_to_fill(model, saved, document["version"], path)
        _require_equal("shape", _shapes(saved), _shapes(grids), path)
        layers = {name: layer for name, layer in _layers(model).items() if name in activations}
        names = {name: _activation_name(layer) for name, layer in layers.items()}
        _require_equal("activation", activations, names, path)
        for parameter, number in _numbers_for(grids, saved, path).items():
            on_failure.callback(setattr, parameter, "data", parameter._data)
            parameter.data = number
        for name, layer in layers.items():  # only now, as an activation may have parameters
            if name in probes and not agree(probes[name], _probes(layer)):
                raise ValueError(
                    f"{path} does not fit this model: the custom activation of {name!r} gives "
                    "other numbers than the one that was saved"
                )
        on_failure.pop_all()
    put_columns(model, columns)


def _grids_to_fill(
    model: Any, saved: Collection[str], version: int, path: str | PathLike[str]
) -> dict[str, Any]:
    """The model's leaves that the file must have."""
    leaves = named_leaves(model)
    if version == 1:
        old = named_leaves(model, _format_1_looked_into)
        known = set(old.values())
        if left_out := [name for name, leaf in leaves.items() if leaf not in known]:
            warnings.warn(
                f"{path} was saved by an earlier release, which left out {len(left_out)} of this "
                f"model's weights, such as {left_out[0]!r}. They keep their present numbers",
                stacklevel=4,
            )
        return _grids(old)
    later = set_in_calls(model)  # a model that was saved before its first call had none of these
    grids = _grids(leaves).items()
    return {name: x for name, x in grids if name in saved or later.isdisjoint(name.split("."))}


def _format_1_looked_into(thing: Any) -> bool:
    """It left out what a plain helper object holds."""
    is_a_block = is_module(thing) or callable(thing) or is_dataclass(thing)
    return is_a_block or isinstance(thing, (Collection, SimpleNamespace)) or not has_members(thing)


def _shapes(arrays: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in arrays.items()}


def _require_equal(
    kind: str, in_file: dict[str, Any], in_model: dict[str, Any], path: str | PathLike[str]
) -> None:
    for name in in_model | in_file:
        theirs, ours = in_file.get(name, "absent"), in_model.get(name, "absent")
        if theirs != ours:
            raise ValueError(
                f"{path} does not fit this model: the {kind} of {name!r} is {theirs!s:.60} in "
                f"the file, and {ours} in the model"
            )


def _numbers_for(
    grids: dict[str, Any], saved: dict[str, Any], path: str | PathLike[str]
) -> dict[Value, float]:
    numbers: dict[Value, float] = {}
    for name, grid in grids.items():
        for parameter, number in zip(grid.flat, saved[name].ravel().tolist(), strict=True):
            if numbers.setdefault(parameter, number) != number:
                raise ValueError(
                    f"{path} does not fit this model: {name!r} shares a weight that has two "
                    "numbers in the file"
                )
    return numbers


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


def _layers(model: Any) -> dict[str, Layer | Neuron]:
    return {path: m for path, m in named_modules(model).items() if isinstance(m, (Layer, Neuron))}


def _activation_name(layer: Layer | Neuron) -> str:
    if isinstance(layer, Layer) and layer.softmax:
        return "softmax"
    return ", ".join(dict.fromkeys(unit.activation_name for unit in units_of(layer)))


def _probes(layer: Layer | Neuron) -> Probes:
    """Those of each different custom activation in it, one after another."""
    activations = {id(unit.activation): unit.activation for unit in units_of(layer)}.values()
    return [row for f in activations if not isinstance(f, str) for row in probes_of(f)]


def _array(name: str, nested: Any) -> Any:
    if not all(type(x) in (float, int) and math.isfinite(x) for x in flat_numbers(nested)):
        raise ValueError(f"{name!r} holds something other than finite numbers")
    return np.array(nested, float)
