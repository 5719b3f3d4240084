"""Why a gradient is 0."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from ...record import Connection, Use
from ...record.wiring import from_the_loss, rule_of, terms_into
from .run_symbols import RunSymbols

MAX_FOLLOWED = 100  # operations between a unit and a max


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
    for reader, position in islice(symbols.operations_after(z), MAX_FOLLOWED):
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
