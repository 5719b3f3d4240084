"""Why a gradient is 0."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from ...record import Connection, Use
from ...record.terms import terms_of
from .run_symbols import RunSymbols

MAX_FOLLOWED = 100  # operations between a unit and a max


def short_reason(c: Connection) -> str:
    """A few words for a table; empty unless δ·z is 0 in every row."""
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
    run, part, delta = symbols.run, use.part, symbols.notation.error_signal
    a, z, name = part.a[use.row, j - 1], use.z[j - 1], part.activations[j - 1]
    at = f" at {symbols.notation.a(part.number or '', j)} = {symbols.number(a)}" if alone else ""
    rule, by_z, _, _ = terms_of(run.wiring, use, j - 1)
    last = all(term.kind == "loss" for term in by_z)
    if rule == "target" or (last and by_z and run.loss == 0 and run.loss_name):
        return "the prediction equals the target"
    if part.slope[use.row, j - 1] == 0:
        if name == "relu":
            kink = ", its kink, where the slope is taken as 0" if a == 0 else ""
            return f"the ReLU is off{at}{kink}"
        return f"the {name} is {'saturated' if name in ('tanh', 'sigmoid') else 'flat'}{at}"
    if any(w * d for term in by_z for w, d in zip(term.slopes, term.upstream, strict=True)):
        return "the terms that come back to it cancel"
    for reader, position in islice(symbols.operations_after(z), MAX_FOLLOWED):
        symbol = reader.op and reader.op.symbol
        if symbol in ("max", "min") and not run.wiring.slopes(reader)[position]:
            return f"the {symbol} chose another"
    if not by_z and z not in run.wiring.outputs and not run.is_chain:
        return "nothing that leads to the loss reads its output, as when max() chose another"
    if last:
        return "the loss is flat in this unit's output here"
    if any(term.kind == "operations" for term in by_z) and not any(any(t.slopes) for t in by_z):
        return "what reads its output multiplies it by 0, as dropout or a closed gate does"
    if not all(isinstance(term.block, Use) for term in by_z):
        return "nothing comes back from " + " or ".join(dict.fromkeys(map(symbols.source, by_z)))
    if not any(any(term.upstream) for term in by_z):
        return f"every {delta} in the next layer is 0"
    return f"each connection out of the unit has a weight of 0 or ends where {delta} is 0"
