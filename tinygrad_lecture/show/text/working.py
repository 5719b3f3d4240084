"""The record of a run as equations. Every δ and every δ·z that is written out comes from here.

`record.wiring` says which terms a gradient has. Units j and inputs i count from 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...engine import Value, VectorOp
from ...engine.vectors import SoftmaxOutput, probabilities
from ...nn.activations import title
from ...record import Array, Block, Part, Use
from ...record.wiring import Term, block_of, from_the_loss, passed_on, terms_into
from .arithmetic import bracketed, formula_of, rule_of, tidied
from .document import Equation
from .names import is_loss
from .numbers import difference, tidy
from .run_symbols import RunSymbols, steps_later


def entry(matrix: Array, vector: Array | None, j: int, i: int | None) -> float:
    """That of weight i of unit j; or, for None, of its bias."""
    return float(vector[j - 1] if i is None and vector is not None else matrix[j - 1, (i or 0) - 1])


class Summand(NamedTuple):
    """One term of the chain rule: in symbols, with its numbers, with its slope found, and whole."""

    formula: str
    numbers: str
    simplified: str
    amount: float
    source: str = ""


class Working(RunSymbols):
    """Writes the equations of `run`."""

    # The forward pass

    def pre_activation(self, use: Use, j: int) -> Equation:
        """a = Σ w z + b."""
        numbers = self.products(use.part.W[j - 1].tolist(), use.numbers["inputs"])
        if use.part.b is not None:
            numbers += f" + {self.factor(use.part.b[j - 1])}"
        return Equation(self.a(use, j), "", [numbers], self.number(use.numbers["a"][j - 1]))

    def output(self, use: Use, j: int) -> Equation:
        """z = σ(a)."""
        name, a = title(use.weights.activations[j - 1]), self.a(use, j)
        z, answer = self.z(use, j), self.number(use.numbers["z"][j - 1])
        if use.softmax:
            return Equation(z, "", [self.softmax(use.numbers["a"], j - 1)], answer, follows=True)
        return Equation(z, a if name == "linear" else f"{name}({a})", [], answer)

    def value(self, node: Value) -> Equation:
        """An operation outside any layer."""
        return self.evaluated(node, self.name(node), formula_of(node, self.operands(node)))

    # The backward pass

    def delta(self, use: Use, j: int) -> list[Equation]:
        """The error signal δ = ∂ℓ/∂a, after ∂ℓ/∂z if the activation comes between them."""
        wiring, z = self.wiring, use.z[j - 1]
        left, delta = str(self.notation.delta(self.where(use), j)), use.part.delta[use.row, j - 1]
        direct = [] if use.a[j - 1] is z else self._summands(use.a[j - 1], use)  # they go past z
        if use.weights.activations[j - 1] == "linear":
            return [self._sum(left, self._summands(z, use), delta)]
        if direct and not any(terms_into(wiring, node) for node in use.z):
            return [self._sum(left, direct, delta)]  # the loss went straight to the scores
        arriving = passed_on(wiring, z)
        first = self._sum(self.partial(use, self.z(use, j)), self._summands(z, use), arriving)
        if use.softmax:
            through = self._through_softmax(use, use.z, use.numbers["z"], j - 1)
        else:
            name, slope = title(use.weights.activations[j - 1]), use.slope(j - 1)
            through = Summand(
                f"{self.notation.activation}′({self.a(use, j)}) × {first.left}",
                f"{name}′({self.number(use.numbers['a'][j - 1])}) × {self.factor(arriving)}",
                f"{self.factor(slope)} × {self.factor(arriving)}",
                slope * arriving,
            )
        return [first, self._sum(left, [through, *direct], delta)._replace(follows=True)]

    def gradient(self, node: Value) -> Equation:
        """∂ℓ/∂v for the result of an operation outside any layer."""
        left = self.partial(self.wiring.blocks.of[node], self.operand(node))
        return self._sum(left, self._summands(node), passed_on(self.wiring, node))

    def weight_gradient(self, part: Part, j: int, i: int | None) -> Equation:
        """scale × Σ δ × z + direct, for weight i of unit j or, given None, for its bias."""
        run, n, l = self.run, self.notation, part.number or part.title
        several, deltas = self.has_rows(part), part.delta[:, j - 1].tolist()
        each, kind = ("n", f"{run.row}s") if several and part.number else (None, "uses")
        formula = str(n.delta(l).at(each, j))
        if i is None:
            numbers = self.added([self.factor(x) for x in deltas[: self.most]], deltas, kind)
            numbers = numbers if several else self.number(deltas[0])
        else:
            formula += f" × {n.z_into(l).at(each, i)}"
            numbers = self.products(deltas, part.inputs[:, i - 1].tolist(), kind)
        if several:
            formula = f"Σₙ {formula}" if each else f"Σ {formula}"
        if run.scale != 1:
            formula, numbers = f"(1/{run.examples}) {formula}", f"(1/{run.examples}) × ({numbers})"
        if direct := entry(part.direct_W, part.direct_b, j, i):
            formula, numbers = f"{formula} + direct", f"{numbers} + {self.factor(direct)}"
        left = f"∂{self.objective}/∂{self.parameter(part, j, i)}"
        answer = self.number(entry(part.grad_W, part.grad_b, j, i))
        return Equation(left, formula, [numbers], answer)

    def matrix_gradient(self, part: Part) -> Equation:
        """The same for all its weights. Each use has a column of δ and a row of zᵀ."""
        run, n, l = self.run, self.notation, part.number or part.title
        each, sum_ = ("n", "Σₙ ") if self.has_rows(part) else (None, "")
        formula = f"{sum_}{n.delta(l, each)}({n.z_into(l, each)})ᵀ"
        numbers: list[str | Array] = [part.delta.T, part.inputs]
        if run.scale != 1:
            formula, numbers = f"(1/{run.examples}) {formula}", [f"(1/{run.examples}) ", *numbers]
        if part.direct_W.any():
            formula, numbers = f"{formula} + direct", [*numbers, " + ", part.direct_W]
        return self.in_matrices(f"∂{self.objective}/∂{n.w_into(l)}", formula, numbers, part.grad_W)

    def in_matrices(
        self, left: object, formula: str, numbers: Sequence[str | Array], answer: Array
    ) -> Equation:
        """An equation whose numbers are vectors and matrices."""
        return Equation(str(left), formula, [self.side(*numbers)], self.side(answer))

    def parameter_gradient(self, node: Value, gradient: float) -> Equation:
        """The gradient of a parameter outside any layer."""
        left = f"∂{self.objective}/∂{self.operand(node)}"
        equation = self._sum(left, self._summands(node), gradient)
        if self.run.scale == 1:
            return equation
        numbers = [f"(1/{self.run.examples}) × ({side})" for side in equation.numbers]
        return equation._replace(formula="", numbers=numbers)

    def descent(self, name: object) -> str:
        """The formula of one step of gradient descent for the parameter `name`."""
        return f"{name} − {self.notation.step_size} × ∂{self.objective}/∂{name}"

    def update(self, name: str, old: float, lr: float, gradient: float) -> Equation:
        """That step with its numbers. With too few figures, a small one would not show."""
        new, figures = old - lr * gradient, range(self.digits, 7)
        digits = next((d for d in figures if tidy(new, d) != tidy(old, d)), self.digits)
        numbers = f"{tidy(old, digits)} − {tidy(lr)} × {self.factor(gradient)}"
        return Equation(f"new {name}", "", [numbers], tidy(new, digits))

    # The terms of the chain rule

    def _sum(self, left: str, summands: Sequence[Summand], result: float) -> Equation:
        if not summands:
            return Equation(left, answer=self.number(result), remark="nothing comes back to it")
        formulas, numbers, simplified, amounts, sources = zip(*summands, strict=True)
        if len(summands) > self.most:
            formulas = (*formulas[: self.most - 1], "…")
        sides = [self.added(numbers, amounts), self.added(simplified, amounts)]
        if sides[0].replace("(−", "(-") == sides[1]:  # the slopes were plain numbers already
            del sides[0]
        if len(summands) == 1:  # a lone number is the answer itself
            sides = [side for side in sides if side != self.factor(amounts[0])]
        named = list(dict.fromkeys(filter(None, sources)))[: self.most]
        remark = f"from {' and '.join(named)}" if named else ""
        return Equation(left, " + ".join(formulas), sides, self.number(result), remark)

    def _summands(self, node: Value | None, use: Use | None = None) -> list[Summand]:
        """What each reader of `node` sends back. All the outputs of a softmax count as one."""
        terms, found, own_loss = terms_into(self.wiring, node), [], []
        softmaxes: dict[tuple[int, tuple[Value | float, ...]], dict[int, Value]] = {}
        # If only other layers read it, the symbols say where each term is from.
        plain = all(isinstance(term.reader, Use) and not steps_later(term, use) for term in terms)
        for term in terms:
            if isinstance(reader := term.reader, Use):
                summand = self._from_layer(term, reader, use, alone=len(terms) == 1)
                found.append(summand if plain else summand._replace(source=self.source(term, use)))
            elif from_the_loss(self.wiring, term) and not is_loss(reader):
                own_loss.append(term.amount)
            elif isinstance(reader.op, SoftmaxOutput):
                softmaxes.setdefault((term.position, reader.inputs), {})[reader.op.index] = reader
            else:
                found.append(self._from_operation(term, reader))
        for (position, _), outputs in softmaxes.items():
            first = next(iter(outputs.values()))
            each, block = [*map(outputs.get, range(len(first.saved)))], self.wiring.blocks.of[first]
            found.append(self._through_softmax(block, each, probabilities(first.saved), position))
        if own_loss:  # it is not taken apart
            amount = self.factor(sum(own_loss))
            found.append(Summand("what the loss sends back", amount, amount, sum(own_loss)))
        return found

    def _from_layer(self, term: Term, reader: Use, use: Use | None, alone: bool) -> Summand:
        """Σₖ wₖ,ᵢ δₖ: the sum over the units that the node is an input of."""
        n, later = self.notation, steps_later(term, use)
        w = n.w_into(reader.part.number or reader.part.title, "k", term.position + 1)
        numbers = self.products(term.slopes, term.upstream)
        return Summand(
            f"Σₖ {w} {n.delta(reader.title if later else self.where(reader), 'k')}",
            numbers if alone else bracketed(numbers),
            numbers if len(term.slopes) == 1 else self.factor(term.amount),
            term.amount,
        )

    def _from_operation(self, term: Term, reader: Value) -> Summand:
        """The operation's local slope × the gradient of its result."""
        op, (_, position, (slope,), (upstream,)) = reader.op, term
        assert op is not None
        operands, source = self.operands(reader), ""
        rule = rule_of(reader, position, operands, self.digits)
        numbers = tidied(rule_of(reader, position, [*map(self.factor, reader.saved)], self.digits))
        if is_loss(reader) and isinstance(op, VectorOp) and upstream == 1:
            (y, t, *_), (outputs, targets, *_) = op.parts(reader.saved), op.parts(operands)
            k = position % len(y)
            if rule == f"{outputs[k]} − {targets[k]}":  # y − t, in which figures may cancel
                numbers = difference(y[k], t[k], self.digits)
                if slope and numbers == difference(y[k], y[k], self.digits):
                    source = "a difference past the figures shown"
            return Summand(rule, numbers, self.factor(slope), slope, source)
        if "[" in op.rule(position, ["x"] * len(operands)):  # it chooses, and has no formula
            rule, numbers = f"∂{self.operand(reader)}/∂{operands[position]}", self.factor(slope)
            source = f"the {op.symbol}, which passes it {'on' if slope else 'nothing'}"
        block = block_of(self.wiring, term)
        source = "the skip" if block.kind == "skip" else source
        gradient, amount = self.partial(block, self.operand(reader)), self.factor(upstream)
        if rule == "1":  # a sum passes its gradient on unchanged
            return Summand(gradient, amount, amount, upstream, source)
        return Summand(
            f"{bracketed(rule)} × {gradient}",
            f"{bracketed(numbers)} × {amount}",
            f"{self.factor(slope)} × {amount}",
            slope * upstream,
            source,
        )

    def _through_softmax(
        self, block: Block, nodes: Sequence[Value | None], y: Sequence[float], k: int
    ) -> Summand:
        """What score k gets from all the outputs `nodes`, whose numbers are `y`."""
        grads = [passed_on(self.wiring, node) for node in nodes]
        mean = sum(share * grad for share, grad in zip(y, grads, strict=True))
        names = ["output" if node is None else self.operand(node) for node in nodes]
        terms = [f"{name} × {self.partial(block, name)}" for name in names]
        if len(terms) > 3:
            terms[1:-1] = ["…"]
        start = f"{self.number(y[k])} × ({self.number(grads[k])} − "
        return Summand(
            f"{names[k]} × ({self.partial(block, names[k])} − ({' + '.join(terms)}))",
            f"{start}({self.products(y, grads)}))",
            f"{start}{self.factor(mean)})",
            y[k] * (grads[k] - mean),
        )
