"""`check_backward`: a layer's backward pass, written in NumPy, checked over many shapes."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ... import display
from .backward_inputs import Inputs, Sizes, has_gradient
from .backward_trial import Array, Function, Layer, Trial
from .report import is_pass
from .wording import are_right


@dataclass(frozen=True, repr=False)
class BackwardReport(display.Shown):
    """The `verdict` is "pass", "fail" or "inconclusive". Only a pass is truthy.

    After a failure, `slips` names the mistake in each wrong gradient, `sizes` are those at which
    it was found, and `code` is a small example to paste.
    """

    verdict: str
    reason: str
    slips: Mapping[str, str] = field(default_factory=dict)
    sizes: Mapping[str, int] = field(default_factory=dict)
    code: str = ""

    def __bool__(self) -> bool:
        return is_pass(self, self.verdict)

    def as_dict(self) -> dict[str, Any]:
        """The report as data for JSON."""
        return asdict(self)

    def __repr__(self) -> str:
        paragraphs = [textwrap.fill(f"{self.verdict.upper()}. {self.reason}", 96)]
        if self.sizes:
            listed = ", ".join(f"{name} = {size}" for name, size in self.sizes.items())
            paragraphs[0] += f"\nThe sizes were {listed}."
        if self.code:
            paragraphs += ["This small example shows it:", textwrap.indent(self.code, "    ")]
        return "\n\n".join(paragraphs)


def check_backward(
    forward: Function,
    backward: Function,
    /,
    *,
    reference: Function | None = None,
    no_grad: str = "",
    **inputs: Any,
) -> BackwardReport:
    """Check that `backward` gives the gradients of `forward`, for inputs of many shapes.

    `forward` returns `out` or `(out, cache)`. `backward` takes `(dout, cache)`, or else
    `(dout, *inputs)` when there is no cache, and returns a gradient for each array of floats.
    If `out` is one number, `backward` need not take `dout`.

    Each input is a shape such as "N D", or a function of the sizes, or anything else to pass as it
    is. `reference` is a forward pass to compare the output with. `no_grad` names the inputs, such
    as targets, that need no gradient.

    >>> def forward(x, w):
    ...     return x @ w
    >>> check_backward(forward, lambda dout, x, w: (dout @ w.T, x.T @ dout), x="N D", w="D M")
    PASS. dx and dw are right, on 7 examples.
    >>> check_backward(forward, lambda dout, x, w: (dout @ w.T, dout.T @ x), x="N D", w="D M").slips
    {'w': 'transposed'}
    """
    __tracebackhide__ = True  # pytest then points at the user's own line
    layer = Layer(forward, backward, reference, no_grad.replace(",", " ").split())
    described = Inputs(inputs)
    all_sizes = described.sizes_to_try()
    _refuse_bad_arguments(layer, described.make(all_sizes[0], seed=1))

    def trial_at(sizes: Sizes, seed: int) -> Trial:
        def make_dout(shape: tuple[int, ...]) -> Array:
            return np.random.RandomState(1000 + seed).standard_normal(shape)

        return Trial(layer, described.make(sizes, seed), make_dout)

    trials = []
    for seed, sizes in enumerate(all_sizes, start=1):
        trials.append(trial := trial_at(sizes, seed))
        if trial.outcome.verdict == "fail":
            break
    else:
        return _without_failure(trials, all_sizes)

    outcome = trial.outcome
    if not outcome.fault:  # the code is unfinished, and no example would help
        return BackwardReport("fail", outcome.reason)
    from .backward_shrinking import smallest_example  # only a failure waits for Hypothesis

    small = smallest_example(trial, sizes, described, trial_at)
    code = small.code() if small else ""
    return BackwardReport("fail", outcome.reason, dict(outcome.slips), sizes, code)


def _refuse_bad_arguments(layer: Layer, example: Mapping[str, Any]) -> None:
    if not (callable(layer.forward) and callable(layer.backward)):
        raise TypeError("give the two functions themselves: check_backward(forward, backward, …)")
    if layer.reference is not None and not callable(layer.reference):
        raise TypeError("reference should be a function that takes the same inputs as forward")
    if unknown := [name for name in layer.no_grad if name not in example]:
        raise ValueError(f"no_grad names {unknown[0]}, which is not one of the inputs")
    if not any(has_gradient(x) and name not in layer.no_grad for name, x in example.items()):
        raise TypeError('give the shape of each input: check_backward(forward, backward, x="N D")')


def _without_failure(trials: list[Trial], all_sizes: list[Sizes]) -> BackwardReport:
    """An example may land on a kink, and a size of 1 may leave a layer undefined."""
    passed = sum(trial.outcome.verdict == "pass" for trial in trials)
    for trial, sizes in zip(trials, all_sizes, strict=True):
        if trial.outcome.verdict == "inconclusive" and 1 not in sizes.values():
            return BackwardReport("inconclusive", trial.outcome.reason, sizes=sizes)
    if 2 * passed < len(trials):
        reason = "Most examples lie on a kink, where there is no slope. Choose other inputs."
        return BackwardReport("inconclusive", reason)
    right = [f"d{name}" for name in trials[0].variables]
    if trials[0].layer.reference:
        right.insert(0, "The output")
    return BackwardReport("pass", f"{are_right(right)}, on {passed} examples.")
