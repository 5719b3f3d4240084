"""The chain rule for one connection or one unit, with its numbers, and why it is 0 if it is."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Self

import numpy as np

from ...display import Shown
from ...record import Connection, Part, Unit, Use
from ...record.wiring import from_the_loss, paths, rule_of, terms_into, through_time
from . import as_latex
from .document import Block, Document, Equation, Sentence
from .notation import GivenNotation
from .run_symbols import RunSymbols
from .tables import MAX_SHOWN_ROWS
from .working import Working, entry

MAX_PATHS, MAX_FACTORS = 16, 40
MAX_WORKED = 3  # rows of a part; every term is listed, but only these are derived
MAX_FOLLOWED = 4  # operations between a unit and the layers that its gradient comes from
MAX_SEARCHED = 100  # operations between a unit and a max


class Explanation(str, Shown):
    """Equations and sentences. It is the aligned text itself, and `latex()` typesets it."""

    document: Document

    def __new__(cls, document: Document) -> Self:
        self = super().__new__(cls, document)
        self.document = document
        return self

    def __getnewargs__(self) -> tuple[Document]:  # type: ignore[override]
        return (self.document,)

    __repr__ = str.__str__

    def latex(self) -> str:
        """The calculation for maths mode. It needs amsmath."""
        return as_latex.maths(self.document.blocks)


def explain_connection(
    c: Connection, form: str, notation: GivenNotation, digits: int | None
) -> Explanation:
    """See `Connection.explain`."""
    if form not in ("delta", "product"):
        raise ValueError(f'form is "delta" or "product", not {form!r}')
    work, part = Working(c.run, notation, digits, MAX_SHOWN_ROWS), c.part
    w, sender = str(work.notation.w_into(part.number or part.title, c.j, c.i)), f"input {c.i}"
    if c.label:
        w = f"{c.label} = {w}"
    if part.number:
        sender = f"unit {c.i} of layer {work.notation.layer_number(part.number - 1)}"
    blocks: list[Block] = [
        f"{w} = {work.number(c.weight)} runs from {sender} to unit {c.j} of {work.title(part)}."
    ]
    if form == "delta" or work.has_rows(part) or c.direct:
        blocks += _gradient(work, part, c.j, c.i)
    if form == "delta":
        blocks += _error_signals(work, part.uses, c.j)
    else:
        blocks += _each_row(work, part.uses, c.j, lambda use: [_factors(work, c, use)])
    return Explanation(Document("", [*blocks, *why_zero(work, c)]))


def explain_unit(unit: Unit, notation: GivenNotation, digits: int | None) -> Explanation:
    """See `Unit.explain`."""
    work = Working(unit.run, notation, digits, MAX_SHOWN_ROWS)
    part, j, uses = unit.part, unit.j, unit.uses
    which = _which(work, uses[0]) if unit.single else ""
    heading = ", ".join(filter(None, [f"Unit {j} of {work.title(part)}", which]))
    blocks = [f"{heading}.", *_error_signals(work, uses, j)]
    if part.b is not None and len(uses) == len(part.uses):
        blocks += _gradient(work, part, j, None)
    if not np.any(unit.delta):
        delta = work.notation.delta(part.number or "", j)
        blocks.append(f"{delta} is 0 because {why_no_signal(work, uses, j)}.")
    return Explanation(Document("", blocks))


def _which(work: Working, use: Use) -> str:
    """Which of a part's rows this is."""
    if work.run.is_chain:
        return f"{work.run.row} n = {use.example}"
    words = [] if use.alone else [f"use {use.number}"]
    if work.run.examples > 1:
        words.append(f"example {use.example}")
    return " of ".join(words)


def _each_row(
    work: Working, uses: Sequence[Use], j: int, explain: Callable[[Use], list[Block]]
) -> Iterator[Block]:
    """The working for the first few of `uses`. If there are several, each has a heading."""
    for use in uses[:MAX_WORKED]:
        if len(uses) > 1:
            yield f"For {_which(work, use)}:"
        yield from explain(use)
    if len(uses) > MAX_WORKED:
        of = ", example=n" if work.run.examples > 1 else ""
        unit = f"run[{uses[0].name!r}].unit({j}, use=k{of})"
        which = "run.example(n)" if work.run.is_chain else unit
        yield f"For any other {work.row}, explain {which}."


def _gradient(work: Working, part: Part, j: int, i: int | None) -> Iterator[Block]:
    equation = work.weight_gradient(part, j, i)
    remark = "a bias's input is 1" if i is None else "error signal × input"
    if not work.has_rows(part):
        equation = equation._replace(left=_share(work, part.uses[0], work.parameter(part, j, i)))
    elif part.number:
        remark += f", for each {work.row} n"
    else:
        remark += ", for each use in each example" if work.run.examples > 1 else ", for each use"
    yield equation._replace(remark=remark)
    if direct := entry(part.direct_W, part.direct_b, j, i):
        way = "another way, such as a penalty or a weight that is tied to it"
        yield f"direct = {work.number(direct)} reaches it by {way}."


def _share(work: Working, use: Use, parameter: str) -> str:
    """What to call one row's δ·z: it may be only a share of a loss's gradient."""
    run, name = work.run, work.partial(use, parameter)
    if run.share_of or (run.batched and not run.per_example):
        return f"{run.row} {use.example}'s share of {name}"
    return name if run.is_chain or use.alone else f"use {use.number}'s share of {name}"


def _error_signals(work: Working, uses: Sequence[Use], j: int) -> Iterator[Block]:
    yield from _each_row(work, uses, j, lambda use: _error_signal(work, use, j))
    yield from _through_time(work, uses[0]) if uses else ()


def _error_signal(work: Working, use: Use, j: int) -> list[Block]:
    """One δ, then the gradient of the unit's output, then those of the operations that read it."""
    *arriving, delta = work.delta(use, j)
    delta = delta._replace(left=f"{delta.left} = {work.partial(use, work.a(use, j))}")
    blocks: list[Block] = [delta]
    if arriving and (slope := work.slope_rule(use.weights.activations[j - 1])):
        blocks.append(Sentence("Here {}.", slope))
    blocks += arriving
    after = (node for node, _ in islice(work.operations_after(use.z[j - 1]), 10 * MAX_FOLLOWED))
    followed = [
        node
        for node in dict.fromkeys(after)
        if terms_into(work.wiring, node) and work.wiring.blocks.of[node].kind != "loss"
    ]
    for node in followed[:MAX_FOLLOWED]:
        made = work.value(node)
        blocks += [Sentence("Here {}.", f"{made.left} = {made.formula}"), work.gradient(node)]
    if len(followed) > MAX_FOLLOWED:
        blocks.append("run.steps() goes through the other operations on the way.")
    return blocks


def _through_time(work: Working, use: Use) -> list[Block]:
    """How δ grows or fades on its way back from the last use to `use`."""
    run, delta = work.run, work.notation.error_signal
    later = [u for u in use.part.uses[use.row :] if u.example == use.example or run.row == "use"]
    steps = through_time(work.wiring, later)
    if len(steps) < 2 or steps[-1][0] is not use:
        return []
    size = "the size of " if len(use.a) > 1 else ""

    def size_of(signals: Sequence[float]) -> float:
        return math.hypot(*signals) if size else float(signals[0])

    def number(use: Use) -> int:
        return use.row + 1 if run.is_chain else use.number

    if any(set(earlier.z).isdisjoint(after.inputs) for (after, _), (earlier, _) in pairwise(steps)):
        sizes = [
            f"{work.number(size_of(u.part.delta[u.row]))} at use {number(u)}" for u in later[::-1]
        ]
        if len(sizes) > 7:
            sizes[3:-3] = ["…"]
        return [
            "This layer's output reaches its next use only through other operations, such as a "
            f"gate or a skip. So through time, {delta} is not a product of slopes and weights, and "
            f"it need not fade. Going back, {size}{delta} is {', '.join(sizes)}."
        ]
    sent = [size_of(signals.tolist()) for _, signals in steps]
    factors = [sent[0], *(new / old for old, new in pairwise(sent) if old)]
    of = f" of example {use.example}" if run.examples > 1 and not run.is_chain else ""
    return [
        f"Through time, each step back multiplies {delta} by slope × weights. "
        "Factors below 1 in size make it fade, and factors above 1 make it explode:",
        Equation(
            f"{size}what use {number(steps[0][0])} sends to use {number(use)}{of}",
            f"{size}its {delta} × a factor per step",
            [work.product(factors, 9, "steps")],
            work.number(sent[-1]),
        ),
    ]


def _factors(work: Working, c: Connection, use: Use) -> Equation:
    """A product of local derivatives for each path from the weight to the loss, and their sum."""
    run, n, row = work.run, work.notation, c.part.uses.index(use)
    w = work.parameter(c.part, c.j, c.i)
    found = list(islice(paths(run.wiring, use, c.j - 1), MAX_PATHS + 1))
    shown = [[*path, float(c.part.inputs[row, c.i - 1])] for path in found[:MAX_PATHS]]
    terms = [work.product(path, MAX_FACTORS, "factors") for path in shown]
    total = float(c.terms[row])
    if len(found) > MAX_PATHS:
        terms.append(f"({work.number(total - sum(map(math.prod, shown)))} from more paths)")
    formula, remark = "Σ of the local slopes' product along each path back from the loss", ""
    after = run.layers[c.l :] if run.is_chain else ()
    count = math.prod(len(layer.W) for layer in after)
    if run.is_chain and len(found) == min(count, MAX_PATHS + 1):  # a penalty would add a path
        # No index where the sum runs over a layer's units.
        places: list[tuple[int, int | None]] = [(c.l + 1, c.j)]
        places += [(l, 1 if len(layer.W) == 1 else None) for l, layer in enumerate(after, c.l + 2)]
        chain = [f"∂{n.a(*places[0])}/∂{w}"]
        for here, there in pairwise(places):
            chain += [f"∂{n.z(*here)}/∂{n.a(*here)}", f"∂{n.a(*there)}/∂{n.z(*here)}"]
        formula = " · ".join([work.partial(use, n.a(*places[-1])), *reversed(chain)])
        if count > 1:
            formula, remark = f"Σ {formula}", f"summed over {count:,} paths"
    left = f"{n.error_signal} × {n.unit_output}" if c.direct else _share(work, use, w)
    return Equation(left, formula, [" + ".join(terms)], work.number(total), remark)


def why_zero(symbols: RunSymbols, c: Connection) -> list[str]:
    """Sentences that say why δ·z is 0; none when it is not."""
    n, part, l = symbols.notation, c.part, c.part.number or ""
    if c.terms.any():
        return [] if c.grad != 0 else ["The gradient is 0 because its terms cancel."]
    deltas, inputs, reasons = part.delta[:, c.j - 1], part.inputs[:, c.i - 1], []
    if not deltas.any():
        reasons.append(f"{n.delta(l, c.j)} = 0: {why_no_signal(symbols, part.uses, c.j)}")
    if part.uses and not inputs.any():
        senders = [symbols.wiring.senders.get(use.inputs[c.i - 1]) for use in part.uses]
        off = all(sender and sender[0].slope(sender[1]) == 0 for sender in senders)
        why = ", as the sending unit is off" if off else ""
        reasons.append(f"the input is 0: {n.z_into(l, c.i)} = 0{why}")
    if not reasons and ((deltas == 0) | (inputs == 0)).all():
        reasons.append(f"in every {symbols.row} either {n.error_signal} is 0 or the input is 0")
    whole = c.grad == 0 and not c.run.share_of
    what = "The gradient" if whole else f"{n.error_signal}·{n.unit_output}"
    return [f"{what} is 0 because {'. Also, '.join(reasons) or 'it is too small for a float64'}."]


def why_no_signal(symbols: RunSymbols, uses: Sequence[Use], j: int) -> str:
    """Why the δ of unit j is 0 in all of `uses`."""
    reasons = dict.fromkeys(_no_signal(symbols, use, j, len(uses) == 1) for use in uses)
    reason = ", or ".join(reasons) or "the loss does not use this layer"
    if len(uses) < 2:
        return reason
    dead = uses[0].part.dead[j - 1] and symbols.run.row == "example"
    return f"in every {symbols.row}, {reason}" + (", so the unit is dead" if dead else "")


def _no_signal(symbols: RunSymbols, use: Use, j: int, alone: bool) -> str:
    run, part = symbols.run, use.part
    a, z, name = part.a[use.row, j - 1], use.z[j - 1], part.activations[j - 1]
    at = f" at {symbols.notation.a(part.number or '', j)} = {symbols.number(a)}" if alone else ""
    terms = terms_into(run.wiring, z)
    last = bool(terms) and all(from_the_loss(run.wiring, term) for term in terms)
    if rule_of(run.wiring, use) == "target" or (last and run.loss == 0 and run.loss_name):
        return "the prediction equals the target"
    if part.slope[use.row, j - 1] == 0:
        if name == "relu":
            kink = ", its kink, where the slope is taken as 0" if a == 0 else ""
            return f"the ReLU is off{at}{kink}"
        return f"the {name} is {'saturated' if name in ('tanh', 'sigmoid') else 'flat'}{at}"
    if any(w * d for term in terms for w, d in zip(term.slopes, term.upstream, strict=True)):
        return "the terms that come back to it cancel"
    for reader, position in islice(symbols.operations_after(z), MAX_SEARCHED):
        symbol = reader.op and reader.op.symbol
        if symbol in ("max", "min") and not run.wiring.slopes(reader)[position]:
            return f"the {symbol} chose another"
    if not terms and z not in run.wiring.outputs:
        return "nothing that leads to the loss reads its output, as when max() chose another"
    if last or not terms:
        return "the loss is flat in this unit's output here"
    if not any(any(term.slopes) for term in terms):
        return "what reads its output multiplies it by 0, as dropout, a gate or a weight of 0 does"
    sources = " or ".join(dict.fromkeys(symbols.source(term, use) for term in terms))
    return f"nothing comes back from {sources}: in each term the slope or the gradient is 0"
