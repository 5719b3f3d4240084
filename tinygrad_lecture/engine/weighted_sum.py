"""A unit's weighted sum, a = w₁z₁ + … + wₙzₙ + b, as one operation.

The gradient that arrives at a is called δ, the unit's error signal. The chain rule multiplies it by
each local slope, and the slope for a weight is the input z that it multiplies. So ∂L/∂w = δ·z.
"""

from collections.abc import Sequence
from operator import mul
from typing import Any

from .op import Names, VectorOp


def w_z_b(operands: Sequence[Any]) -> tuple[Any, Any, Any]:
    """The operands are w₁ … wₙ, then z₁ … zₙ, and last b if the unit has a bias."""
    n = len(operands) // 2
    return operands[:n], operands[n : 2 * n], operands[-1] if len(operands) % 2 else None


def affine(w: Sequence[float], z: Sequence[float], b: float | None = None) -> float:
    """w·z + b, for floats."""
    products: float = sum(map(mul, w, z), 0.0)
    return products if b is None else products + b


def local_slopes_of(w: Sequence[Any], z: Sequence[Any]) -> tuple[Any, Any, float]:
    """The slopes of a = w·z + b."""
    for_w = z  # ∂a/∂wᵢ = zᵢ, so a weight receives δ·z
    for_z = w  # ∂a/∂zᵢ = wᵢ, so the unit that sent zᵢ receives δ·w
    for_b = 1.0  # ∂a/∂b = 1, so the bias receives δ
    return for_w, for_z, for_b


def _slopes(*operands: Any) -> Any:
    w, z, b = w_z_b(operands)
    for_w, for_z, for_b = local_slopes_of(w, z)
    return for_w + for_z if b is None else (*for_w, *for_z, for_b)


def _written(names: Names) -> str:
    w, z, b = w_z_b(names)
    terms = [f"{weight} × {signal}" for weight, signal in zip(w, z, strict=True)]
    return " + ".join(terms if b is None else [*terms, b])


def _rule(index: int, names: Names) -> str:
    n = len(names) // 2
    return names[(index + n) % (2 * n)] if index < 2 * n else "1"


weighted_sum = VectorOp("dot", "Σwz", lambda *x: affine(*w_z_b(x)), _slopes, _written, _rule, w_z_b)
