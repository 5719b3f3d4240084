"""A whole run of backprop, or one part of it, as text, a table or LaTeX."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...record import Part, Run, Use
from ...record.parts import each_connection
from . import as_latex
from .matrices import MatrixWorking
from .notation import GivenNotation
from .numbers import counted, tidy
from .tables import Table, cell
from .working import Working, share_note, signal_loss
from .zeros import short_reason

MAX_PRINTED = 60  # connections, or uses
MAX_PRINTED_MATRIX = 12  # entries; a larger δzᵀ is left to the list of connections


@np.errstate(all="ignore")  # inf and nan speak for themselves
def text(subject: Run | Part) -> str:
    """The forward pass, the error signals and every δ·z."""
    run: Run = subject if isinstance(subject, Run) else subject.run
    work, loss = Working(run), f"loss = {tidy(run.loss)}"
    parts, of = list(run.parts.values()), signal_loss(run, work.notation)
    if isinstance(subject, Part):
        parts, shape = [subject], "×".join(map(str, subject.W.shape))
        heading = f"{work.title(subject)}: {shape} weights, {counted(len(subject.uses), 'use')}"
        sections = [heading, f"δ = ∂{of}/∂a\n{_uses(run, subject.uses)}"]
    elif not run.is_chain:
        size = f"{counted(len(run.uses), 'use')} of {counted(len(parts), 'layer')}"
        on = f" on {counted(run.examples, 'example')}" * run.per_example
        sections = [f"Backprop{f' through {size}' * bool(parts)}{on}: {loss}"]
        if run.uses:
            sections.append(f"Forward pass and error signals, δ = ∂{of}/∂a\n{_uses(run, run.uses)}")
    elif run.batched:
        whose = "∂ℓₙ/∂a, of example n's own loss" if run.per_example else "∂L/∂a, of the loss given"
        sections = [
            f"Backprop through a {_shape(run)} network on {counted(run.examples, run.row)}: {loss}"
            f"\nδₙ = {whose}. run.example(n) shows one {run.row}."
        ]
    else:
        target = "" if run.targets is None else f", t = {_vector(run.targets[0])}"
        sections = [
            f"Backprop through a {_shape(run)} network: x = {_vector(run.x[0])}{target}",
            f"Forward pass\n{_forward_pass(run)}\ny = {_vector(run.layers[-1].z[0])}, {loss}",
            f"Error signals, δ = ∂{of}/∂a\n{_error_signals(run, str(of))}",
        ]
    if parts:
        sections.append(f"Gradients: error signal × input\n{_gradients(work, parts)}")
    if run.loose and subject is run:
        rows = (
            {"name": p.node.label or p.name, "value": p.value, "gradient": p.grad}
            for p in run.loose
        )
        sections.append(
            f"Parameters outside any layer\n{_start(rows, len(run.loose), 'run.table()')}"
        )
    return "\n\n".join([*sections, *share_note(run)])


def table(run: Run) -> Table:
    """See `Run.table`. Where there are several uses, delta and z hold a tuple with one for each."""
    rows, with_direct = [], run.has_direct
    labelled = any(part.labels for part in run.parts.values())
    labelled = labelled or any(p.node.label for p in run.loose)

    def row(place: Any, j: Any, i: Any, label: str, *numbers: Any) -> dict[str, Any]:
        cells = {"l" if run.is_chain else "part": place, "j": j, "i": i}
        cells |= {"label": label} if labelled else {}
        cells |= zip(("weight", "delta", "z", "direct", "grad"), numbers, strict=True)
        return {key: x for key, x in cells.items() if with_direct or key != "direct"}

    for part in run.parts.values():
        several = run.batched or len(part.uses) != 1
        deltas, inputs = (
            [tuple(unit) if several else unit[0] for unit in numbers.T.tolist()]
            for numbers in (part.delta, part.inputs)
        )
        place = part.number - 1 if part.number else part.name
        W, direct, grad = part.W.tolist(), part.direct_W.tolist(), part.grad_W.tolist()
        for (j, delta), (i, z) in itertools.product(enumerate(deltas), enumerate(inputs)):
            label = part.labels.get((j + 1, i + 1), "")
            rows.append(
                row(place, j + 1, i + 1, label, W[j][i], delta, z, direct[j][i], grad[j][i])
            )
    for p in run.loose:
        rows.append(row(p.name, None, None, p.node.label, p.value, None, None, p.grad, p.grad))
    return Table(rows)


def latex(run: Run, notation: GivenNotation, digits: int) -> str:
    """See `Run.latex`."""
    work = Working(run, notation, digits)
    gradient = MatrixWorking(work, work.number).gradient
    called = [part for part in run.parts.values() if part.uses]
    return as_latex.maths([*map(gradient, reversed(called)), *share_note(run)])


def _shape(run: Run) -> str:
    return "-".join(map(str, run.sizes))


def _vector(numbers: Any) -> str:
    return cell(numbers.tolist() if len(numbers) > 1 else float(numbers[0]))


def _start(rows: Iterable[dict[str, Any]], count: int, where: str) -> str:
    """The first of `count` rows."""
    more = f"\n… and {count - MAX_PRINTED:,} more in {where}" * (count > MAX_PRINTED)
    return f"{Table(itertools.islice(rows, MAX_PRINTED))}{more}"


def _uses(run: Run, uses: Sequence[Use]) -> str:
    rows = (
        ({run.row: use.example} if run.examples > 1 else {})
        | ({} if run.is_chain else {"layer": use.part.title, "use": use.number})
        | {
            name: _vector(getattr(use.part, key)[use.row])
            for name, key in (("input", "inputs"), ("a", "a"), ("z", "z"), ("δ", "delta"))
        }
        for use in uses
    )
    return _start(rows, len(uses), "each part's inputs, a, z and delta")


def _forward_pass(run: Run) -> Table:
    rows = [{"layer": 1, "activation": "(input)", "a": None, "z": _vector(run.x[0])}]
    for l, layer in enumerate(run.layers, start=2):
        names = ", ".join(dict.fromkeys(layer.activations))
        rows += [
            {"layer": l, "activation": names, "a": _vector(layer.a[0]), "z": _vector(layer.z[0])}
        ]
    return Table(rows)


def _error_signals(run: Run, loss: str) -> Table:
    rows = []
    for l, layer in reversed(list(enumerate(run.layers, start=2))):
        outer = f"see run.grad_W({l - 1})"
        if layer.W.size <= MAX_PRINTED_MATRIX:
            outer = cell(layer.products[:, :-1].tolist())
        rows.append({"layer": l, f"∂{loss}/∂z": _vector(layer.grad_z[0])})
        rows[-1] |= {"δ": _vector(layer.delta[0]), "δzᵀ, for the weights into it": outer}
    return Table(rows)


def _gradients(work: Working, parts: Sequence[Part]) -> str:
    run, most = work.run, max(len(part.uses) for part in parts)
    shown = list(itertools.islice(each_connection(parts), MAX_PRINTED))
    reasons, rows, n = list(map(short_reason, shown)), [], "ₙ" * run.is_chain
    several, with_direct = run.batched or most > 1, run.has_direct
    product = f"(1/{run.examples}) " * (run.scale != 1) + (f"Σ{n} δ{n}·z{n}" if several else "δ·z")
    for c, reason in zip(shown, reasons, strict=True):
        symbol = work.notation.w_into(c.part.number or c.part.name, c.j, c.i)
        row: dict[str, Any] = {"weight": f"{c.label} = " * bool(c.label) + str(symbol)}
        row["w"] = c.weight
        if most <= 4:
            delta, z = (np.asarray(numbers).tolist() for numbers in (c.delta, c.z))
            row |= {f"δ{n * several}": delta, f"z{n * several}": z}
        row[product] = c.scale * float(c.terms.sum()) if with_direct else c.grad
        if with_direct:
            row |= {"direct": c.direct, "gradient": c.grad}
        rows.append(row | ({"why 0": reason} if any(reasons) else {}))
    return _start(rows, sum(part.W.size for part in parts), "run.table()")
