"""Any Module's file: its parameters by name, to be put back into a model built by the same code."""

import math
import re
from collections import defaultdict
from os import PathLike
from typing import Any

import numpy as np

from ...engine import Value
from ..members import named_leaves, named_modules
from ..structure import units_of
from . import mlp_file
from .document import MLP_FORMAT, MODULE_FORMAT, blaming, columns_in, flat_numbers, read, write


def save(model: Any, path: str | PathLike[str]) -> None:
    """See `Module.save`."""
    numbers = np.vectorize(lambda p: p._data, otypes=[float])
    document = {
        "activations": _activations(model),
        "parameters": {name: numbers(grid).tolist() for name, grid in _grids(model).items()},
    }
    write(path, MODULE_FORMAT, document | ({"columns": model.columns} if model.columns else {}))


def restore(model: Any, path: str | PathLike[str]) -> None:
    """See `Module.restore`. Nothing is changed until the whole file is known to fit."""
    document, grids = read(path), _grids(model)
    with blaming(path):
        document = mlp_file.by_name(document) if document["format"] == MLP_FORMAT else document
        saved = {name: _array(name, nested) for name, nested in document["parameters"].items()}
        activations, columns = dict(document["activations"]), columns_in(document)

    def check(kind: str, in_file: dict[str, Any], in_model: dict[str, Any]) -> None:
        for name in in_model | in_file:
            theirs, ours = in_file.get(name, "absent"), in_model.get(name, "absent")
            if theirs != ours:
                raise ValueError(
                    f"{path} does not fit this model: the {kind} of {name!r} is {theirs!s:.60} in "
                    f"the file, and {ours} in the model"
                )

    check("shape", *({name: a.shape for name, a in side.items()} for side in (saved, grids)))
    check("activation", activations, _activations(model))
    numbers: dict[Value, float] = {}
    for name, grid in grids.items():
        for parameter, number in zip(grid.flat, saved[name].ravel().tolist(), strict=True):
            if numbers.setdefault(parameter, number) != number:
                raise ValueError(
                    f"{path} does not fit this model: {name!r} shares a weight that has two "
                    "numbers in the file"
                )
    for parameter, number in numbers.items():
        parameter.data = number
    model.columns = columns


def _grids(model: Any) -> dict[str, Any]:
    """The leaves in arrays: a layer's as "cell.W" and "cell.b", and a list's by its name."""
    groups: dict[str, dict[tuple[int, ...], tuple[str, Value]]] = defaultdict(dict)
    for path, leaf in named_leaves(model).items():
        short = re.sub(r"(^|\.)neurons(\.\d+)\.w(\.\d+)$", r"\1W\2\3", path)
        steps = re.sub(r"(^|\.)neurons(\.\d+)\.b$", r"\1b\2", short).split(".")
        index: list[int] = []
        while steps[-1].isdecimal() and len(steps) > 1:
            index.insert(0, int(steps.pop()))
        groups[".".join(steps)][tuple(index)] = path, leaf
    grids = {}
    for name, cells in groups.items():
        shape = [max(axis) + 1 for axis in zip(*cells, strict=False)]
        if len(set(map(len, cells))) == 1 and math.prod(shape) == len(cells):
            grids[name] = np.array([cells[k][1] for k in sorted(cells)], object).reshape(shape)
        else:  # ragged, so each goes by its own path
            grids |= {path: np.array(leaf, object) for path, leaf in cells.values()}
    return grids


def _activations(model: Any) -> dict[str, str]:
    found = {}
    for path, module in named_modules(model).items():
        units = units_of(module)
        if names := dict.fromkeys(
            u.activation_name for u in units if hasattr(u, "activation_name")
        ):
            found[path] = (
                "softmax" if getattr(module, "softmax", None) is True else ", ".join(names)
            )
    return found


def _array(name: str, nested: Any) -> Any:
    if not all(type(x) in (float, int) and math.isfinite(x) for x in flat_numbers(nested)):
        raise ValueError(f"{name!r} holds something other than finite numbers")
    return np.array(nested, float)
