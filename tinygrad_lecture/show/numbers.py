"""Numbers as a lecturer would write them."""

import math


def tidy(x: float, digits: int = 6) -> str:
    """`x` to `digits` significant figures: no -0.0, no 0.15999999999999998, no 1e-07."""
    if not math.isfinite(x):
        return str(float(x))
    mantissa, _, exponent = f"{x + 0.0:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def factor(x: float, digits: int = 6) -> str:
    """`tidy`, in brackets when negative, for use in a product or a sum."""
    return f"({tidy(x, digits)})" if x < 0 else tidy(x, digits)
