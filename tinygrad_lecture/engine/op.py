"""An operation: how to compute it, and how to differentiate it."""

from collections.abc import Sequence
from typing import Any

from .op_checks import DOMAIN_ERRORS, CheckedOp, Recorder, Rule, real_result


class Op(CheckedOp):
    """An operation: a name, a forward function and one partial derivative per input.

    >>> cube = Op("cube", lambda x: x**3, lambda x: 3 * x**2)
    >>> cube(2.0)
    8.0

    Every partial takes all the inputs. `symbol` marks the node in pictures. `formula` and `rules`
    (one per partial) are what students read, with {0}, {1}, ... standing for the inputs.
    """

    def __init__(
        self,
        name: str,
        forward: Rule,
        *partials: Rule,
        symbol: str | None = None,
        formula: str | None = None,
        rules: Sequence[str] = (),
    ) -> None:
        self.name, self.forward, self.partials = name, forward, partials
        self._check_and_describe(symbol, formula, rules)

    def apply(self, operands: Sequence[Any]) -> Any:
        """What `cube(x)` does. It gives a new Value if any operand is one, or else a float."""
        for operand in operands:
            if isinstance(operand, Recorder):
                return operand._record(self, operands)
        return self.evaluate(operands)

    def evaluate(self, numbers: Sequence[float]) -> float:
        """The result for these numbers."""
        try:
            result = self.forward(*numbers)
            return result if type(result) is float else real_result(result, self.name)
        except DOMAIN_ERRORS as error:  # such as log(-1)
            raise self.failure(error, numbers) from error

    def slopes(self, *numbers: float) -> Sequence[float | None]:
        """The local slopes at these numbers: one partial derivative for each input."""
        if self.builtin:
            return [partial(*numbers) for partial in self.partials]
        return [self.slope(k, numbers) for k in range(len(numbers))]  # the same, with checks
