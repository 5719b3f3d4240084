"""A layer's working in matrix form, for `run.latex()` and for the solution of an exercise."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...nn.activations import title
from ...record import Array, Part
from .document import Equation, Matrix, Side
from .numbers import tidy
from .run_symbols import objective
from .working import Working


class MatrixWorking:
    """`written` gives a number as it is to be shown. All but `gradient` are for one example."""

    def __init__(self, work: Working, written: Callable[[float], str]) -> None:
        self.run, self.notation, self.written = work.run, work.notation, written
        self.work, self.loss = work, objective(work.run, work.notation)

    def forward(self, l: int) -> list[Equation]:
        """a = W z + b, and z = σ(a)."""
        run, n, layer = self.run, self.notation, self.run.layer(l)
        formula = f"{n.w_into(l)}{n.z_into(l)}"
        numbers: list[str | Array] = [layer.W, _column(run.z(l - 1))]
        if layer.b is not None:
            formula, numbers = f"{formula} + {n.b(l)}", [*numbers, " + ", _term(layer.b)]
        name = title(layer.activations[0])
        z = n.prediction if layer is run.layers[-1] else n.z(l)
        return [
            self._equation(n.a(l), formula, numbers, run.a(l)),
            self._equation(z, n.a(l) if name == "linear" else f"{name}({n.a(l)})", [], run.z(l)),
        ]

    def output_delta(self) -> list[Equation]:
        """δ of the last layer, under a squared error or the cross-entropy that goes with it."""
        run, n, l = self.run, self.notation, len(self.run.sizes)
        y, t, by_y = run.z(l), run.target_vectors[0], f"∂{self.loss}/∂{n.prediction}"
        formula, numbers = f"{n.prediction} − {n.target}", (y, " − ", _term(t))
        if run.layer(l).rule == "target":
            return [self._equation(n.delta(l), formula, numbers, run.delta(l))]
        error = self._equation(by_y, formula, numbers, y - t)
        if run.layer(l).rule != "softmax":
            return [error, self._through_slope(l, f"{n.prediction}(1 − {n.prediction}) ⊙ {by_y}")]
        yk = n.prediction.at("k")
        formula = f"{n.prediction} ⊙ ({by_y} − Σₖ {yk} ∂{self.loss}/∂{yk})"
        numbers = (y, " ⊙ ", y - t - y @ (y - t))
        return [error, self._equation(n.delta(l), formula, numbers, run.delta(l))]

    def hidden_delta(self, l: int) -> list[Equation]:
        """∂ℓ/∂z = Wᵀ δ, and δ = σ′(a) ⊙ ∂ℓ/∂z."""
        run, n = self.run, self.notation
        by_z, numbers = f"∂{self.loss}/∂{n.z(l)}", [run.W(l).T, _column(run.delta(l + 1))]
        return [
            self._equation(by_z, f"({n.w(l)})ᵀ{n.delta(l + 1)}", numbers, run.grad_z(l)),
            self._through_slope(l, f"{n.activation}′({n.a(l)}) ⊙ {by_z}"),
        ]

    def gradient(self, part: Part) -> Equation:
        """scale × Σ δ zᵀ + direct. Each use has a column of δ and a row of zᵀ."""
        run, n, l = self.run, self.notation, part.number or part.title
        each = "n" if self.work.has_rows(part) else None
        formula = f"{n.delta(l, each)}({n.z_into(l, each)})ᵀ"
        numbers: list[str | Array] = [part.delta.T, part.inputs]
        if each:
            formula = f"Σₙ {formula}"
        if run.scale != 1:
            formula, numbers = f"(1/{run.examples}) {formula}", [f"(1/{run.examples}) ", *numbers]
        if part.direct_W.any():
            formula, numbers = f"{formula} + direct", [*numbers, " + ", part.direct_W]
        return self._equation(f"∂{self.loss}/∂{n.w_into(l)}", formula, numbers, part.grad_W)

    def bias_gradient(self, l: int) -> Equation:
        """It is δ."""
        n = self.notation
        return self._equation(f"∂{self.loss}/∂{n.b(l)}", n.delta(l), [], self.run.grad_b(l))

    def update(self, symbol: object, old: Array, lr: float, gradient: Array) -> Equation:
        """One step of gradient descent."""
        left, formula, *_ = self.work.update(str(symbol), 0, lr, 0)
        numbers = (old, f" − {tidy(lr)} × ", _term(gradient))
        return self._equation(left, formula, numbers, old - lr * gradient)

    def side(self, *pieces: str | Array) -> Side:
        """Texts, vectors and matrices side by side. A vector of one number has no brackets."""

        def written(piece: str | Array) -> str | Matrix:
            if isinstance(piece, str):
                return piece
            cells = [list(map(self.written, row)) for row in _column(piece).tolist()]
            return cells[0][0] if piece.shape == (1,) else cells

        return tuple(map(written, pieces))

    def _through_slope(self, l: int, formula: str) -> Equation:
        run, n = self.run, self.notation
        numbers = run.layer(l).slope[0], " ⊙ ", _term(run.grad_z(l))
        return self._equation(n.delta(l), formula, numbers, run.delta(l))

    def _equation(
        self, left: object, formula: object, numbers: Sequence[str | Array], answer: Array
    ) -> Equation:
        return Equation(str(left), str(formula), [self.side(*numbers)], self.side(answer))


def _column(array: Array) -> Array:
    """A factor as a matrix, so that even a single number keeps its brackets."""
    return np.reshape(array, (len(array), -1))


def _term(array: Array) -> Array:
    """What follows a sign: a single negative number needs brackets there."""
    return _column(array) if array.flat[0] < 0 else array
