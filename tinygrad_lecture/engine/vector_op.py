"""An operation with any number of inputs."""

from collections.abc import Callable, Sequence

from .op import Op
from .op_checks import Rule
from .op_texts import OPERATIONS

Names = Sequence[str]


class VectorOp(Op):
    """An operation whose one rule, `slopes`, gives all its partial derivatives together.

    `parts` splits its operands, or their numbers or names, into the lists that it was given.
    `bypass` is for losses: see bypass.py.
    """

    def __init__(
        self,
        name: str,
        symbol: str,
        forward: Rule,
        slopes: Rule,
        written: Callable[[Names], str],
        rule: Callable[[int, Names], str],
        bypass: Rule | None = None,
        parts: Rule = lambda operands: (operands,),
    ) -> None:
        self.name, self.symbol, self.forward, self.partials = name, symbol, forward, ()
        self.bypass, self.parts = bypass, parts
        self.slopes = slopes  # type: ignore[method-assign]
        self._written, self._rule = written, rule

    def slope(self, index: int, numbers: Sequence[float]) -> float | None:
        return self.slopes(*numbers)[index]

    def written(self, names: Names) -> str:
        return self._written(names)

    def rule(self, index: int, names: Names) -> str:
        return self._rule(index, names)


def register(op: VectorOp) -> VectorOp:
    """Enter `op` in the table of the package's own operations."""
    OPERATIONS[op.name] = op
    return op
