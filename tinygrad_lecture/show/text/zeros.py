"""Why a gradient is 0."""

from __future__ import annotations

from collections.abc import Sequence

from ...engine import Value
from ...record import Connection, Use
from ...record.terms import terms_of
from ...record.wiring import Wiring
from .run_symbols import RunSymbols

MAX_FOLLOWED = 100  # operations between a unit and a max


def short_reason(c: Connection) -> str:
    """A few words for a table; empty unless δ·z is 0 in every row."""
    part, reasons = c.part, []
    if not part.uses:
        return "the loss does not use this layer"
    if not part.delta[:, c.j - 1].any():
        state = _relu_state([(use, c.j - 1) for use in part.uses])
        reasons.append(f"δ = 0: its ReLU is {state}" if state else "δ = 0")
    if not part.inputs[:, c.i - 1].any():
        reasons.append("z = 0: the input is 0")
    return "; ".join(reasons)


def why_zero(symbols: RunSymbols, c: Connection) -> list[str]:
    """Sentences that say why δ·z is 0; none when it is not."""
    run, n, part, l = c.run, symbols.notation, c.part, c.part.number or ""
    if c.terms.any():
        return [] if c.grad != 0 else ["The gradient is 0 because its terms cancel."]
    whole = c.grad == 0 and not run.share_of
    because = f"{'The gradient' if whole else f'{n.error_signal}·{n.unit_output}'} is 0 because"
    deltas, inputs = part.delta[:, c.j - 1], part.inputs[:, c.i - 1]
    sentences = []
    if not deltas.any():
        reason = why_no_signal(symbols, part.uses, c.j)
        sentences.append(f"{because} {n.delta(l, c.j)} = 0: {reason}.")
    if part.uses and not inputs.any():
        state = _relu_state([run.wiring.senders.get(use.inputs[c.i - 1]) for use in part.uses])
        sender = f", as the sending unit's ReLU is {state}" if state else ""
        start = "Also," if sentences else because
        sentences.append(f"{start} the input is 0: {n.z_into(l, c.i)} = 0{sender}.")
    if not sentences and ((deltas == 0) | (inputs == 0)).all():
        return [
            f"{because} in every {_row(symbols)} either {n.error_signal} is 0 or the input is 0."
        ]
    return sentences or [f"{because} the product is too small for a float64."]


def why_no_signal(symbols: RunSymbols, uses: Sequence[Use], j: int) -> str:
    """Why the δ of unit j is 0 in all of `uses`."""
    reasons = dict.fromkeys(_no_signal(symbols, use, j, len(uses) == 1) for use in uses)
    if len(reasons) > 1:
        return f"in each {_row(symbols)}, " + ", or ".join(reasons)
    reason = next(iter(reasons), "the loss does not use this layer")
    dead = _relu_state([(use, j - 1) for use in uses]) == "dead" and symbols.run.row == "example"
    if len(uses) > 1:
        reason += f", in every {_row(symbols)}"
    return f"{reason}, so the unit is dead" if dead else reason


def _no_signal(symbols: RunSymbols, use: Use, j: int, alone: bool) -> str:
    run, part, delta = symbols.run, use.part, symbols.notation.error_signal
    a, name = part.a[use.row, j - 1], part.activations[j - 1]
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
    if chooser := _passed_over(run.wiring, use.z[j - 1]):
        return f"the {chooser} chose another"
    if not by_z and use.z[j - 1] not in run.wiring.outputs and not run.is_chain:
        return "nothing that leads to the loss reads its output, as when max() chose another"
    if last:
        return "the loss is flat in this unit's output here"
    if any(w * d for term in by_z for w, d in zip(term.slopes, term.upstream, strict=True)):
        return "the next layer's contributions cancel" if run.is_chain else "its terms cancel"
    if any(term.kind == "operations" for term in by_z) and not any(any(t.slopes) for t in by_z):
        return "what reads its output multiplies it by 0, as dropout or a closed gate does"
    if not all(isinstance(term.block, Use) for term in by_z):
        return "nothing comes back from " + " or ".join(dict.fromkeys(map(symbols.source, by_z)))
    if not any(any(term.upstream) for term in by_z):
        return f"every {delta} in the next layer is 0"
    return f"each connection out of the unit has a weight of 0 or ends where {delta} is 0"


def _passed_over(wiring: Wiring, node: Value | None) -> str:
    """The max or min that all the ways on from `node` end at, if they do."""
    choosers, waiting = set(), [node]
    for current in waiting:  # the list grows as we walk it
        for reader, position in wiring.readers.get(current, ()) if current is not None else ():
            if not isinstance(reader, Value) or reader.op is None:
                return ""
            if reader.op.symbol in ("max", "min") and not wiring.slopes(reader)[position]:
                choosers.add(reader.op.symbol)
            elif len(waiting) > MAX_FOLLOWED:
                return ""
            else:
                waiting.append(reader)
    return " or ".join(sorted(choosers))


def _relu_state(units: Sequence[tuple[Use, int] | None]) -> str:
    """Of a ReLU that is off in all these uses: "dead" if they span several examples, else "off"."""
    examples = set()
    for use, j in (unit or (None, 0) for unit in units):
        if not use or use.weights.activations[j] != "relu" or use.numbers["a"][j] > 0:
            return ""
        examples.add(use.example)
    return "dead" if len(examples) > 1 else "off"


def _row(symbols: RunSymbols) -> str:
    return symbols.run.row if symbols.run.is_chain else "use"
