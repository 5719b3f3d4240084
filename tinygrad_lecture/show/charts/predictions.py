"""Plots of what a model computes: its decision boundary in the plane, or its curve on a line."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import Value
from ...nn.columns import in_order, kept_columns, names_of
from ...nn.examples import read_examples
from ...record import Array
from ..style import INK
from ..text.numbers import number
from . import plane
from .chart import Chart, shown
from .panels import Axis, Dots, Drawn, Panel, curve

GRID = 80  # points along each side of the plane


def plot_boundary(
    model: Any,
    X: Any,
    T: Any,
    *,
    test: tuple[Any, Any] | None = None,
    threshold: float | None = None,
    title: str = "",
    names: Sequence[str] | None = None,
    class_names: Sequence[Any] | None = None,
    ax: Any = None,
) -> Any:
    """A two-input model's output over the plane, under the examples.

    For classes it draws the boundary; for regression, a map. One output means two classes if it is
    a sigmoid or if T holds two different numbers, and the boundary is then where it crosses
    `threshold`: halfway between them unless given. `test` examples, `(X, T)`, are drawn hollow.
    With `model=None` there are only the examples. `names` label the axes, and `class_names` the
    legend.
    """
    X = in_order(X, kept_columns(model))
    sets = [plane.read_points(X, T)]
    if test is not None:
        sets.append(plane.read_points(in_order(test[0], names_of(X)), test[1]))
    points, targets = (np.concatenate(part) for part in zip(*sets, strict=True))
    names = [*map(str, getattr(X, "columns", ("x₁", "x₂")) if names is None else names)]
    ground = plane.Plane(points, GRID, names)
    y = None if model is None else outputs(model, ground.inputs)
    classes = _classes(model, y, targets)
    marks: list[Drawn] = []
    if y is not None:
        if classes is None:
            y = plane.levels_of(y, sets[0][1])
        elif y.shape[1] == 1:
            middle = sum(classes) / 2 if threshold is None else threshold
            y = 2 * (y - middle) / (classes[1] - classes[0])
        else:
            y = 2 * y - 1
        marks += ground.outputs(y.T.reshape(-1, GRID, GRID), classes is not None)
    marks += plane.example_marks(sets, None if classes is None else _named(classes, class_names))
    return shown(Chart([ground.panel(title, marks)]), ax)


def plot_curves(
    curves: Mapping[str, Any],
    between: Sequence[float] = (0.0, 1.0),
    *,
    points: tuple[Any, Any] | None = None,
    title: str = "",
    names: Sequence[str] = ("x", "y"),
    ax: Any = None,
) -> Any:
    """One-input networks or functions of a number, by name, on one plot.

    `points`, `(X, T)`, are drawn as dots, and `names` label the two axes.
    """
    if not isinstance(curves, Mapping):
        raise TypeError('give each curve a name: plot_curves({"network": net})')
    low, high = between
    x = np.linspace(low, high, 401)
    marks: list[Drawn] = []
    for k, (name, model) in enumerate(curves.items()):
        marks += [curve(k, x, y, str(name)) for y in outputs(model, x[:, None]).astype(float).T]
    if points is not None:
        examples = read_examples(*points, 1)
        marks.append(Dots(examples.X[:, 0], examples.T[:, 0], INK, 6, name="examples"))
    return shown(Chart([Panel(title, Axis(names[0]), Axis(names[1]), marks)]), ax)


def outputs(model: Any, rows: Array) -> Array:
    """A row of outputs for each row of inputs, from a network, a Module or a plain function."""
    if hasattr(model, "predict"):
        return np.asarray(model.predict(rows), float).reshape(len(rows), -1)
    results = (model(x[0] if len(x) == 1 else x) for x in rows.tolist())
    return np.array([[y.data if isinstance(y, Value) else y for y in np.ravel(z)] for z in results])


def _classes(model: Any, y: Array | None, targets: Array) -> list[float] | None:
    """The target that stands for each class, or None for regression."""
    distinct = np.unique(targets).tolist()
    if y is None:
        return distinct if plane.whole_labels(targets) else None
    if y.shape[1] == 1 and getattr(model, "output", "") != "sigmoid":
        return distinct if len(distinct) == 2 else None
    classes = [float(k) for k in range(max(y.shape[1], 2))]
    strays = [t for t in distinct if t not in classes]
    if strays and y.shape[1] == 1 and 0 <= distinct[0] <= distinct[-1] <= 1:
        return None  # probabilities as targets
    if strays:
        raise ValueError(
            f"T holds {strays[0]:g}, but this model's classes are 0 to {len(classes) - 1}"
        )
    return classes


def _named(classes: Sequence[float], names: Sequence[Any] | None) -> dict[float, str]:
    if names is None:
        names = [f"t = {number(t, 6)}" for t in classes]
    if len(names) != len(classes):
        raise ValueError(f"there are {len(classes)} classes but {len(names)} name(s)")
    return dict(zip(classes, map(str, names), strict=True))
