"""What to call the units, weights and other nodes of a run, in one notation."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ...engine import OPERATIONS, Value, VectorOp
from ...nn.activations import title
from ...record import Block, Part, Run, Use
from ...record.blocks import operation
from ...record.wiring import Term, block_of
from .arithmetic import MAX_TERMS, Arithmetic
from .names import Names, is_loss, names_of
from .notation import GivenNotation, Index, Notation, Symbol, Where, notation_named

_LOSSES = {
    "squared_error": "½ {sum}({y} − {t})²",
    "binary_cross_entropy": "−{sum}({t} log {y} + (1 − {t}) log(1 − {y}))",
    "cross_entropy": "−{sum}{t} log {y}",
}


def loss_formula(run: Run, notation: Notation) -> str:
    """The built-in loss of example 1, in symbols."""
    k, sum_ = ("k", "Σₖ ") if np.size(run.outputs[0]) > 1 else (None, "")
    y, t = notation.prediction.at(k), notation.target.at(k)
    return _LOSSES[str(run.loss_name)].format(sum=sum_, y=y, t=t)


def objective(run: Run, notation: Notation) -> Symbol:
    """What a weight's gradient is of: ℓ for one example's own loss, else L."""
    return notation.example_loss if run.per_example and run.examples == 1 else notation.objective


def signal_loss(run: Run, notation: Notation, n: Index = "n") -> Symbol:
    """What δ is the derivative of: example n's own loss, or the whole loss given to `signals`."""
    if not run.per_example:
        return notation.objective
    return notation.example_loss.at(n if run.examples > 1 else None)


def share_note(run: Run) -> list[str]:
    """The warning, if any, that a record holds only a part of each gradient."""
    note = (
        f"Each gradient here is only {run.row} {run.share_of}'s share of the whole loss's gradient."
    )
    return [note] if run.share_of else []


def steps_later(term: Term, use: Use | None) -> int:
    """If a later use of the same layer sent `term` to `use`, how much later it is; else 0."""
    if use and isinstance(term.reader, Use) and term.reader.name == use.name:
        return term.reader.row - use.row
    return 0


class RunSymbols(Arithmetic):
    """The names in `run`. Units j and inputs i count from 1."""

    def __init__(
        self,
        run: Run,
        notation: GivenNotation = "lecture",
        digits: int | None = None,
        most: int = MAX_TERMS,
    ) -> None:
        super().__init__(digits, most)
        self.run, self.wiring, self.notation = run, run.wiring, notation_named(notation)
        self.objective = objective(run, self.notation)
        self.row = run.row if run.is_chain else "use"  # what a row of a part is called

    @cached_property
    def names(self) -> Names:
        """Those of the whole graph. A chain without labels never needs them."""
        return names_of(self.run, self.notation)

    def name(self, node: Value) -> str:
        """What to call any node."""
        sender = self.wiring.senders.get(node)
        return self.z(sender[0], sender[1] + 1) if sender else self.names(node)

    def operand(self, node: Value) -> str:
        """The same inside a formula."""
        return self.names.operand(node) if node.label else self.name(node)

    def operands(self, node: Value) -> list[str]:
        """Those of an operation. A built-in loss has y and t."""
        if not (is_loss(node) and isinstance(node.op, VectorOp)):
            return [
                self.operand(x) if isinstance(x, Value) else self.factor(x) for x in node.inputs
            ]
        n, (outputs, *others) = self.notation, node.op.parts(node.inputs)
        indices = range(1, len(outputs) + 1) if len(outputs) > 1 else [None]
        letters = [n.prediction, n.target, Symbol(n.pre_activation)][: 1 + len(others)]
        return [str(letter.at(k)) for letter in letters for k in indices]

    def a(self, use: Use, j: int) -> str:
        """The name of a unit's pre-activation."""
        return str(self.notation.a(self.where(use), j))

    def z(self, use: Use, j: int) -> str:
        """The name of a unit's output."""
        if (node := use.z[j - 1]) is not None and node.label:
            return self.operand(node)
        return str(self.notation.z(self.where(use), j))

    def parameter(self, part: Part, j: int, i: int | None) -> str:
        """The name of weight i of unit j or, given None, of its bias."""
        n, l = self.notation, part.number or part.title
        return part.labels.get((j, i)) or str(n.b(l, j) if i is None else n.w_into(l, j, i))

    def partial(self, block: Block, name: object) -> str:
        """∂ℓ/∂name, of the loss that the δs of the block's example are of."""
        return f"∂{signal_loss(self.run, self.notation, block.example)}/∂{name}"

    def where(self, use: Use) -> Where:
        """What marks the symbols of a use: its layer's number, or else its title."""
        return self.run.parts[use.name].number or use.title

    def title(self, part: Part) -> str:
        """A part in words."""
        return f"layer {self.notation.layer_number(part.number)}" if part.number else part.title

    def has_rows(self, part: Part) -> bool:
        """Whether a weight's gradient is a sum over uses or examples."""
        return bool(
            len(part.uses) != 1 or self.run.examples > 1 or (self.run.batched and part.number)
        )

    def operations_after(self, node: Value | None) -> Iterator[tuple[Value, int]]:
        """Each operation that reads `node`, and at which position; then those that read these."""
        waiting = [] if node is None else [node]
        for current in waiting:  # the list grows as we walk it
            for reader, position in self.wiring.readers.get(current, ()):
                if isinstance(reader, Value):
                    yield reader, position
                    waiting += [] if reader in waiting else [reader]

    def source(self, term: Term, use: Use | None = None) -> str:
        """Where a term came from, as `use` sees it."""
        block = block_of(self.wiring, term)
        if steps := steps_later(term, use):
            return "the next time step" if steps == 1 else f"{steps} time steps later"
        if isinstance(block, Use):
            return self.title(block.part) if self.run.is_chain else block.title
        if isinstance(term.reader, Value) and block.kind not in ("skip", "loss"):
            return f"the {operation(term.reader)}"
        return f"the {block.kind}"

    def slope_rule(self, activation: str) -> str:
        """Such as tanh′(a) = 1 − tanh(a)²; or nothing, for an activation of one's own."""
        name, a = title(activation), self.notation.pre_activation
        if activation == "relu":
            return f"{name}′({a}) is 1 where {a} is positive, and 0 elsewhere"
        if activation == "linear":
            return "it is 1"
        if not ((op := OPERATIONS.get(activation)) and op.rules):
            return ""
        # In the table of operations σ is the sigmoid, but in a network it is any activation.
        return f"{name}′({a}) = {op.rule(0, [a]).replace('σ', 'sigmoid')}"
