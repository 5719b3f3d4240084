"""Plots of what a model computes: its decision boundary in the plane, or its curve on a line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from ...engine import Value
from ...nn.columns import in_order, kept_columns, names_of
from ...nn.examples import read_examples
from ...record import Array
from ..palette import GREY, INK, MARKERS, class_colour, colour
from ..text.numbers import number
from .as_figure import DASHES, LOW_TO_HIGH, as_typed, axes, label, legend, styled
from .plane import any_targets, plane_around, read_points, whole_labels, widened

GRID = 80  # points along each side of the plane


@styled()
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
    ax: Axes | None = None,
) -> Any:
    """A two-input model's output over the plane, under the examples. Returns the figure.

    For classes it draws the boundary; for regression, a map. One output means two classes if it is
    a sigmoid or if T holds two different numbers, and the boundary is then where it crosses
    `threshold`: halfway between them unless given. `test` examples, `(X, T)`, are drawn hollow.
    With `model=None` there are only the examples. `names` label the axes, and `class_names` the
    legend.
    """
    X = in_order(X, kept_columns(model))
    sets = [read_points(X, T)]
    if test is not None:
        sets.append(read_points(in_order(test[0], names_of(X)), test[1]))
    points, targets = (np.concatenate(part) for part in zip(*sets, strict=True))
    x1, x2 = plane_around(points, GRID)
    y = None if model is None else outputs(model, np.column_stack([x1.ravel(), x2.ravel()]))
    classes = _classes(model, y, targets)
    figure, ax = axes(ax, (6.8, 5.2))

    if classes is None:
        scale = Normalize(*widened(targets.min(), targets.max(), 0))
        if y is not None:
            _shade(ax, x1, x2, y, scale, alpha=1)
        for k, (rows, t) in enumerate(sets):
            dots = _dots(ax, rows, len(points), c=t, cmap=LOW_TO_HIGH, norm=scale, edgecolors=INK)
            dots.set_linewidth(1.8 if k else 0.5)
        figure.colorbar(dots, cax=ax.inset_axes((1.04, 0, 0.04, 1)))
    else:
        if y is not None and y.shape[1] == 1:
            middle, reach = sum(classes) / 2, (classes[1] - classes[0]) / 2
            middle = middle if threshold is None else threshold
            _shade(ax, x1, x2, y, Normalize(middle - reach, middle + reach), alpha=0.4)
            _outline(ax, x1, x2, y[:, 0] - middle)
        elif y is not None:
            _shade_classes(ax, x1, x2, y)
        if class_names is None:
            class_names = [f"t = {number(t, 6)}" for t in classes]
        if len(class_names) != len(classes):
            raise ValueError(f"there are {len(classes)} classes but {len(class_names)} name(s)")
        _mark_classes(ax, sets, dict(zip(classes, class_names, strict=True)))
    ax.set(xlim=(x1.min(), x1.max()), ylim=(x2.min(), x2.max()))
    ax.locator_params(nbins=5)
    label(ax, title, *(column_names(X) if names is None else names))
    return figure


@styled()
def plot_curves(
    curves: Mapping[str, Any],
    between: Sequence[float] = (0.0, 1.0),
    *,
    points: tuple[Any, Any] | None = None,
    title: str = "",
    names: Sequence[str] = ("x", "y"),
    ax: Axes | None = None,
) -> Any:
    """One-input networks or functions of a number, by name, on one plot. Returns the figure.

    `points`, `(X, T)`, are drawn as dots, and `names` label the two axes.
    """
    if not isinstance(curves, Mapping):
        raise TypeError('give each curve a name: plot_curves({"network": net})')
    low, high = between
    x = np.linspace(low, high, 401)
    figure, ax = axes(ax)
    for k, (name, curve) in enumerate(curves.items()):
        y = outputs(curve, x[:, None])
        ax.plot(x, y, color=colour(k), linestyle=DASHES[k % len(DASHES)], label=as_typed(name))
    if points is not None:
        examples = read_examples(*points, 1, 1, any_targets)
        ax.plot(examples.X, examples.T, "o", color=INK, markersize=6, label="examples")
    label(ax, title, *names)
    legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def outputs(model: Any, rows: Array) -> Array:
    """A row of outputs for each row of inputs, from a network, a Module or a plain function."""
    if hasattr(model, "predict"):
        return np.asarray(model.predict(rows), float).reshape(len(rows), -1)
    results = (model(x[0] if len(x) == 1 else x) for x in rows.tolist())
    return np.array([[y.data if isinstance(y, Value) else y for y in np.ravel(z)] for z in results])


def column_names(X: Any) -> list[str]:
    """What to call the two inputs: a frame's column names, or x₁ and x₂."""
    return [str(name) for name in getattr(X, "columns", ("x₁", "x₂"))]


def _classes(model: Any, y: Array | None, targets: Array) -> list[float] | None:
    """The target that stands for each class, or None for regression."""
    distinct = np.unique(targets).tolist()
    if y is None:
        return distinct if whole_labels(targets) else None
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


def _shade(ax: Axes, x1: Array, x2: Array, y: Array, scale: Normalize, alpha: float) -> None:
    extent = (x1.min(), x1.max(), x2.min(), x2.max())
    colours = 1 - alpha * (1 - LOW_TO_HIGH(scale(y.reshape(x1.shape)))[..., :3])
    ax.imshow(colours, extent=extent, origin="lower", aspect="auto", interpolation="bilinear")


def _shade_classes(ax: Axes, x1: Array, x2: Array, y: Array) -> None:
    for k in range(y.shape[1]):
        lead = y[:, k] - np.delete(y, k, axis=1).max(axis=1)
        if lead.max() > 0:
            levels = [0, lead.max()]
            ax.contourf(x1, x2, lead.reshape(x1.shape), levels, colors=class_colour(k), alpha=0.22)
            _outline(ax, x1, x2, lead)


def _outline(ax: Axes, x1: Array, x2: Array, lead: Array) -> None:
    if lead.min() < 0 < lead.max():
        ax.contour(x1, x2, lead.reshape(x1.shape), [0], colors=INK, linewidths=2)


def _dots(ax: Axes, rows: Array, crowd: int, **options: Any) -> Any:
    size = float(np.clip(7000 / crowd, 8, 130))
    return ax.scatter(rows[:, 0], rows[:, 1], size, zorder=3, **options)


def _mark_classes(
    ax: Axes, sets: Sequence[tuple[Array, Array]], classes: Mapping[float, Any]
) -> None:
    crowd = sum(len(rows) for rows, _ in sets)
    for k, (target, name) in enumerate(classes.items()):
        marker, shade = MARKERS[k % len(MARKERS)], class_colour(k)
        looks: list[dict[str, Any]] = [
            {"color": shade, "edgecolors": INK, "lw": 0.5, "label": as_typed(name)},
            {"color": "white", "edgecolors": shade, "lw": 1.6},
        ]
        for (rows, t), look in zip(sets, looks, strict=False):
            _dots(ax, rows[t == target], crowd, marker=marker, **look)
    if len(sets) > 1:
        _dots(ax, np.empty((0, 2)), crowd, color="white", edgecolors=GREY, lw=1.6, label="test")
    legend(ax, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0, borderaxespad=0.1)
