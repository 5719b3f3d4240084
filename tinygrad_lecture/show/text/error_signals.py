"""Where one δ came from, in equations. `record.terms` says which terms there are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from operator import mul

from ...engine import Value
from ...nn.activations import title
from ...record import Use
from ...record.blocks import operation
from ...record.terms import (
    Term,
    goes_round,
    passed_on,
    target_of,
    terms_into,
    terms_of,
    through_time,
)
from .derivation import Block, Equation
from .names import is_loss
from .notation import Symbol
from .pen import Pen
from .tables import MAX_SHOWN_ROWS

LINE_LENGTH = 52  # of a sum, so that it fits a page of LaTeX beside its left-hand side
MAX_SOURCES = 6  # every term is in the sum, but only these are worked out
MAX_FOLLOWED = 3  # operations between a unit and the place where its gradient branches


def long_sum(
    pen: Pen, terms: Sequence[str], numbers: Sequence[float], kind: str, start: str, end: str
) -> list[str]:
    """A sum over as many lines as it needs. A very long one ends with the total of the rest."""
    shown = list(terms[:MAX_SHOWN_ROWS]) or ["0"]
    if rest := numbers[MAX_SHOWN_ROWS:]:
        shown.append(f"{pen.factor(sum(rest))} from {len(rest):,} more {kind}")
    lines = [start + shown[0]]
    for term in shown[1:]:
        if len(lines[-1]) + len(term) > LINE_LENGTH:
            lines.append(f"+ {term}")
        else:
            lines[-1] += f" + {term}"
    lines[-1] += end
    return lines


def abridged(pen: Pen, factors: Sequence[float], most: int, kind: str, form: str = "") -> list[str]:
    """The factors of a product. Of more than `most`, those in the middle are multiplied out."""
    middle = factors[4:-3] if len(factors) > most else []
    kept = [*factors[:4], *factors[-3:]] if middle else factors
    shown = [form.format(pen.number(x)) or pen.factor(x) for x in kept]
    shown[4:4] = [f"({pen.number(math.prod(middle))} from {len(middle):,} {kind})"] * bool(middle)
    return shown


def error_signal(pen: Pen, use: Use, j: int) -> list[Block]:
    """The δ of unit j in one use, and then each of its terms."""
    run, n, part = pen.run, pen.n, use.part
    a, z, delta, slope = (
        float(rows[use.row, j - 1]) for rows in (part.a, part.z, part.delta, part.slope)
    )
    l, loss, name = part.number or "", pen.loss(use), part.activations[j - 1]
    left, by_output = f"{n.delta(l, j)} = ∂{loss}/∂{n.a(l, j)}", f"∂{loss}/∂{n.z(l, j)}"
    rule, by_z, by_a, arriving = terms_of(run.wiring, use, j - 1)
    result, kinds = pen.number(delta), [term.kind for term in by_z]

    if rule == "target":
        unit, t = j if len(use.a) > 1 else None, target_of(run.wiring, use, j - 1)
        formula = f"{n.prediction.at(unit)} − {n.target.at(unit)}"
        remark = f"{name} output with {str(run.loss_name).replace('_', ' ')}"
        if delta and pen.difference(z, t) == pen.difference(z, z):
            remark += "; they differ only past the figures shown"
        return [Equation(left, [formula, pen.difference(z, t), result], remark)]
    if use.softmax and rule != "softmax" and not (by_a and not by_z):
        return [Equation(left, [result], "through all the softmax's outputs")]
    if use.softmax and by_z + by_a == by_z:
        each, ys = n.z(l, "k"), part.z[use.row].tolist()
        grads = [passed_on(run.wiring, node) for node in use.z]
        numbers, start = list(map(mul, ys, grads)), f"{pen.number(z)} × ["
        lines = long_sum(
            pen,
            pen.products(ys, grads),
            numbers,
            "terms",
            f"{start}{pen.number(arriving)} − (",
            ")]",
        )
        formula = f"{n.z(l, j)} · [{by_output} − Σₖ {each} ∂{loss}/∂{each}]"
        steps = [formula, *lines, f"{start}{pen.difference(arriving, sum(numbers))}]", result]
        equation = Equation(left, steps, "through all the softmax's outputs")
        return [equation, *_sources(pen, use, by_z, by_output)]
    if by_a:
        shown = [f"{pen.factor(slope)} × {pen.factor(arriving)}"] * bool(by_z)
        shown += [p for term in by_a for p in pen.products(term.slopes, term.upstream)]
        formula = f"{n.activation}′({n.a(l, j)}) · {by_output} + " * bool(by_z)
        straight, remark = past_z(pen, by_a, n.a(l, j))
        return [Equation(left, [formula + straight, " + ".join(shown), result], remark)]

    slope_at, start = f"{title(name)}′({pen.number(a)}) × ", f"{n.activation}′({n.a(l, j)}) · "
    ending = [f"{pen.factor(slope)} × {pen.factor(arriving)}", result]
    if set(kinds) <= {"loss"}:
        steps = [start + by_output, slope_at + pen.factor(arriving), *ending]
        what = "what the loss sends back" if kinds or run.is_chain else "what comes back: nothing"
        return [Equation(left, steps, f"slope × {what}")]
    if part.number and part is not run.layers[-1] and set(kinds[1:]) <= {"loss"}:
        first, *others = by_z
        terms = pen.products(first.slopes, first.upstream)
        numbers = [*map(mul, first.slopes, first.upstream), *(term.amount for term in others)]
        terms += map(pen.factor, numbers[len(terms) :])
        over_next = _formula(pen, first, by_output)
        over_next = f"[{over_next} + other uses of {n.z(l, j)}]" if others else over_next
        lines = long_sum(pen, terms, numbers, "terms", f"{slope_at}[", "]")
        remark = "slope × the sum over the next layer"
        return [Equation(left, [start + over_next, *lines, *ending], remark)]
    amounts = [term.amount for term in by_z]
    lines = long_sum(pen, list(map(pen.factor, amounts)), amounts, "terms", f"{slope_at}[", "]")
    lines = lines if len(by_z) > 1 else [slope_at + pen.factor(arriving)]
    remark = "slope × all that comes back to its output"
    equation = Equation(left, [start + by_output, *lines, *ending], remark)
    return [equation, *_sources(pen, use, by_z, by_output)]


def past_z(pen: Pen, terms: Sequence[Term], a: Symbol) -> tuple[str, str]:
    """The formula of the terms that reach `a` without passing its activation, and a remark."""
    readers = [reader for term in terms for reader, _ in term.readers]
    if not all(isinstance(reader, Value) and is_loss(reader) for reader in readers):
        return f"what reads {a} itself", "by every way that it reaches the loss"
    n, sum_ = pen.n, "Σ " * (len(readers) > 1)
    formula = f"{sum_}({n.prediction} − {n.target}) × upstream gradient"
    return formula, "a cross-entropy hands its gradient straight to the score"


def _sources(pen: Pen, use: Use, terms: Sequence[Term], left: str) -> list[Block]:
    """Each of the terms of `left`. A lone operation is followed to where the gradient branches."""
    blocks: list[Block] = []
    for step in range(1, MAX_FOLLOWED + 2):
        if {term.kind for term in terms} <= {"loss"}:
            break
        result = Symbol("v").at(step)
        upstream = f"∂{pen.loss(use)}/∂{result}"
        count = f"{len(terms):,} places, whose terms add" if len(terms) > 1 else "one place"
        blocks.append(f"{left} comes from {count}:")
        for term in terms[:MAX_SOURCES]:
            numbers = list(map(mul, term.slopes, term.upstream))
            lines = long_sum(
                pen, pen.products(term.slopes, term.upstream), numbers, "terms", "", ""
            )
            steps = [_formula(pen, term, upstream), *lines, pen.number(term.amount)]
            blocks.append(Equation(f"from {pen.source(term)}", steps, _remark(term, result)))
        if more := terms[MAX_SOURCES:]:
            rest = pen.number(sum(term.amount for term in more))
            blocks.append(f"The other {len(more):,} give {rest}.")
        (node, _), *others = [reader for term in terms for reader in term.readers]
        if others or not isinstance(node, Value):
            break
        terms, left = terms_into(pen.run.wiring, node, use), upstream
    return blocks


def _formula(pen: Pen, term: Term, upstream: str) -> str:
    reader = term.readers[0][0]
    if isinstance(reader, Use):
        weights = reader.part.number or reader.name
        columns = [str(pen.n.w_into(weights, "k", i + 1)) for _, i in term.readers]
        w = columns[0] if len(columns) == 1 else f"({' + '.join(columns)})"
        return f"Σₖ {w} {pen.n.delta(pen.where(reader), 'k')}"
    if len(term.readers) > 1 or term.kind == "loss":
        return f"{'Σ ' * (len(term.readers) > 1)}local slope × upstream gradient"
    return f"{'1' if term.kind == 'skip' else 'local slope'} × {upstream}"


def _remark(term: Term, result: Symbol) -> str:
    reader, position = term.readers[0]
    if isinstance(reader, Use):
        return f"it is input {position + 1} there"
    if len(term.readers) > 1:
        return f"{len(term.readers):,} operations read it"
    if term.kind == "skip":
        return f"{result} = x + f(x), and a + hands its gradient back unchanged"
    return f"{result} is the result of the {operation(reader)}" * (term.kind != "loss")


def fading(pen: Pen, use: Use) -> list[Block]:
    """The product of the factors by which the last use's δ grows or fades on its way to `use`."""
    later = [
        u for u in use.part.uses[use.row :] if u.example == use.example or pen.run.row == "use"
    ]
    steps = through_time(pen.run.wiring, later)
    if len(steps) < 2 or steps[-1][0] is not use:
        return []
    one_unit = len(use.a) == 1
    sizes = [float(part[0]) if one_unit else math.hypot(*part) for _, part in steps]
    factors = [sizes[0], *(new / old for old, new in pairwise(sizes) if old)]
    shown = abridged(pen, factors, 9, "steps")
    of = f" of example {use.example}" * (pen.run.examples > 1 and not pen.run.is_chain)
    first, last = (u.row + 1 if pen.run.is_chain else u.number for u in (use, steps[0][0]))
    delta, size = pen.n.error_signal, "" if one_unit else "the size of "
    if len(steps) > 2 and goes_round(pen.run.wiring, *(u for u, _ in steps[:-4:-1])):
        sent = [
            f"{pen.number(x)} at use {u.number}" for (u, _), x in zip(steps, sizes, strict=True)
        ]
        sent[3:-3] = ["…"] if len(sent) > 7 else sent[3:-3]
        return [
            "Through time, the gradient also goes round this layer, as by a gate or a skip,\n"
            "so it need not fade as a product of slopes and weights does.\n"
            f"Going back, {size}use {last}'s {delta} becomes:\n{', '.join(sent)}."
        ]
    return [
        f"Through time, each step back multiplies {delta} by slope × weights.\n"
        "Factors below 1 in size make it fade, and factors above 1 make it explode:",
        Equation(
            f"{size}what use {last} sends to use {first}{of}",
            [f"{size}its {delta} × a factor per step", " × ".join(shown), pen.number(sizes[-1])],
        ),
    ]
