"""A whole run of backprop, or one part of it: as text, a table, LaTeX or a problem's setting."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...nn.activations import title
from ...record import Array, Connection, Part, Run, Use
from ...record.parts import each_connection
from . import as_latex
from .document import Block, Sentence
from .notation import GivenNotation
from .numbers import counted, tidy
from .run_symbols import RunSymbols, loss_formula, share_note, signal_loss
from .tables import Table, cell
from .working import Working

MAX_PRINTED = 60  # connections, or uses
MAX_IN_A_CELL = 6  # entries of a matrix


@np.errstate(all="ignore")  # inf and nan speak for themselves
def text(subject: Run | Part) -> str:
    """The forward pass, the error signals and every δ·z."""
    run = subject if isinstance(subject, Run) else subject.run
    symbols, parts = RunSymbols(run), list(run.parts.values())
    sections = [_heading(run)]
    if isinstance(subject, Part):
        parts, shape = [subject], "×".join(map(str, subject.W.shape))
        sections = [
            f"{symbols.title(subject)}: {shape} weights, {counted(len(subject.uses), 'use')}"
        ]
    if subject.uses:
        of = signal_loss(run, symbols.notation)
        count, where = len(subject.uses), "each layer's inputs, a, z and delta"
        forward = _start(map(_forward, subject.uses), count, where)
        backward = _start(map(_backward, reversed(subject.uses)), count, where)
        sections += [f"Forward pass\n{forward}", f"Error signals, δ = ∂{of}/∂a\n{backward}"]
    if parts:
        sections.append(f"Gradients: error signal × input\n{_gradients(symbols, parts)}")
    if run.loose and subject is run:
        rows = (
            {"name": p.node.label or p.name, "value": p.value, "gradient": p.grad}
            for p in run.loose
        )
        listed = _start(rows, len(run.loose), "run.table()")
        sections.append(f"Parameters outside any layer\n{listed}")
    return "\n\n".join([*sections, *share_note(run)])


def table(run: Run) -> Table:
    """See `Run.table`. Where there are several uses, delta and z hold a tuple with one for each."""
    rows: list[tuple[object, ...]] = []
    for part in run.parts.values():
        several = run.batched or len(part.uses) != 1
        deltas, inputs = (
            enumerate([tuple(unit) if several else unit[0] for unit in numbers.T.tolist()], start=1)
            for numbers in (part.delta, part.inputs)
        )
        place, labels = part.number - 1 if part.number else part.name, part.labels
        W, direct, grad = (
            matrix.ravel().tolist() for matrix in (part.W, part.direct_W, part.grad_W)
        )
        for k, ((j, delta), (i, z)) in enumerate(itertools.product(deltas, inputs)):
            rows.append((place, j, i, labels.get((j, i), ""), W[k], delta, z, direct[k], grad[k]))
    rows += [
        (p.name, None, None, p.node.label, p.value, None, None, p.grad, p.grad) for p in run.loose
    ]
    where = "l" if run.is_chain else "part"
    keys = where, "j", "i", "label", "weight", "delta", "z", "direct", "grad"
    shown = [key != "direct" or run.has_direct for key in keys]
    found = Table(dict(itertools.compress(zip(keys, row, strict=True), shown)) for row in rows)
    return found.without_blank("label")


def latex(run: Run, notation: GivenNotation, digits: int) -> str:
    """See `Run.latex`."""
    gradient = Working(run, notation, digits).matrix_gradient
    called = [part for part in run.parts.values() if part.uses]
    return as_latex.maths([*map(gradient, reversed(called)), *share_note(run)])


def setting(work: RunSymbols) -> Iterator[Block]:
    """What a worksheet or an exercise gives: the layers, the loss, the example and the weights."""
    run, n, parts = work.run, work.notation, work.run.parts.values()
    if run.is_chain:
        sizes = "-".join(map(str, run.sizes))
        yield f"The network is {sizes}, and its input is layer {n.layer_number(1)}."
    if parts:
        bias = f" + {n.b('')}" if any(part.b is not None for part in parts) else ""
        yield Sentence(
            "A layer works out {}, and then its outputs {}. Each row of {} belongs to one unit.",
            *(f"{n.a('')} = {n.w('')} × inputs{bias}", n.unit_output, n.w("")),
        )
        kinds = {work.title(part): dict.fromkeys(map(title, part.activations)) for part in parts}
        listed = ", ".join(f"{' and '.join(kind)} in {where}" for where, kind in kinds.items())
        yield f"The activation is {listed}."
    if any("relu" in part.activations for part in parts):
        yield "Take the slope of ReLU at 0 to be 0."
    each = slice(None) if run.examples > 1 else 0  # an example is a column
    example: dict[object, Array | None] = {f"x = {n.z(1)}": run.x[each].T} if run.is_chain else {}
    if run.loss_name:
        example[n.target] = run.target_vectors.reshape(run.examples, -1)[each].T
        loss = loss_formula(run, n)
        log = ", where log is the natural logarithm" if "log" in loss else ""
        words = f"The loss of the output {{}} is {{}}{log}."
        yield Sentence(words, n.prediction, f"{n.example_loss} = {loss}")
    yield from [work.given(example)] if example else []
    for part in parts:
        l = part.number or part.title
        yield work.given({n.w_into(l): part.W, n.b(l): part.b})


def _heading(run: Run) -> str:
    heading = "Backprop"
    if run.is_chain:
        heading += f" through a {'-'.join(map(str, run.sizes))} network"
    elif run.parts:
        heading += f" through {counted(len(run.uses), 'use')} of {counted(len(run.parts), 'layer')}"
    if run.batched:
        return f"{heading} on {counted(run.examples, run.row)}: loss = {tidy(run.loss)}"
    shown = {"y": run.outputs, "t": run.targets} if run.is_chain else {}
    given = [f"{name} = {_vector(np.ravel(x[0]))}, " for name, x in shown.items() if x is not None]
    return f"{heading}: {''.join(given)}loss = {tidy(run.loss)}"


def _vector(numbers: Array) -> str:
    return cell(numbers.tolist() if len(numbers) > 1 else float(numbers[0]))


def _start(rows: Iterable[dict[str, object]], count: int, where: str) -> str:
    """The first of `count` rows."""
    more = f"\n… and {count - MAX_PRINTED:,} more in {where}" if count > MAX_PRINTED else ""
    return f"{Table(itertools.islice(rows, MAX_PRINTED))}{more}"


def _row(use: Use, columns: dict[str, Array]) -> dict[str, object]:
    part, run = use.part, use.part.run
    cells: dict[str, object] = {run.row: use.example} if run.examples > 1 else {}
    cells |= {"layer": part.number} if run.is_chain else {"layer": part.title, "use": use.number}
    return cells | {name: _vector(rows[use.row]) for name, rows in columns.items()}


def _forward(use: Use) -> dict[str, object]:
    return _row(use, {"input": use.part.inputs, "a": use.part.a, "z": use.part.z})


def _backward(use: Use) -> dict[str, object]:
    part = use.part
    row = _row(use, {"∂ℓ/∂z": part.grad_z, "δ": part.delta})
    product = np.outer(part.delta[use.row], part.inputs[use.row])
    small = product.size <= MAX_IN_A_CELL
    return row | {"δzᵀ, for the weights into it": product.tolist() if small else "…"}


def _gradients(symbols: RunSymbols, parts: Sequence[Part]) -> str:
    run, most = symbols.run, max(len(part.uses) for part in parts)
    product, with_direct = "Σ δ·z" if run.batched or most > 1 else "δ·z", run.has_direct
    if run.scale != 1:
        product = f"(1/{run.examples}) {product}"

    def cells(c: Connection) -> dict[str, object]:
        symbol = symbols.notation.w_into(c.part.number or c.part.name, c.j, c.i)
        row = {"weight": f"{c.label} = {symbol}" if c.label else str(symbol), "w": c.weight}
        if most <= 4:
            row |= {"δ": np.asarray(c.delta).tolist(), "z": np.asarray(c.z).tolist()}
        row[product] = c.scale * float(c.terms.sum()) if with_direct else c.grad
        return row | {"direct": c.direct, "gradient": c.grad} if with_direct else row

    shown = itertools.islice(each_connection(parts), MAX_PRINTED)
    rows = Table(cells(c) | {"why 0": _zero_factors(c)} for c in shown).without_blank("why 0")
    return _start(rows, sum(part.W.size for part in parts), "run.table()")


def _zero_factors(c: Connection) -> str:
    """Which of δ and z is 0 in every row. `explain()` says why at length."""
    part, j, reasons = c.part, c.j - 1, []
    if not part.uses:
        return "the loss does not use this layer"
    if part.off[:, j].all():
        reasons.append(f"δ = 0: the unit is {'dead' if part.dead[j] else 'off'}")
    elif not part.delta[:, j].any():
        reasons.append("δ = 0")
    if not part.inputs[:, c.i - 1].any():
        reasons.append("z = 0: the input is 0")
    return "; ".join(reasons)
