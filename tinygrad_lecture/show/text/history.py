"""A training history in a few lines."""

from ...train import History
from ...train.bfgs import BFGS
from ...train.optimizers import Optimizer
from ...train.standardising import ScaledAdam
from .numbers import tidy
from .tables import align


def text(history: History) -> str:
    """How long the run was, where its losses started and ended, and which path ran."""
    per_epoch, steps = history.steps_per_epoch, history.steps
    epochs = f" ({tidy(steps / per_epoch, 6)} epochs of {per_epoch:,})" if per_epoch > 1 else ""
    rows = [["steps", f"{steps:,}{epochs}"]]
    if steps:
        span = min(per_epoch, max(steps // 2, 1))
        ends = f"{_short(history.loss[:span].mean())} → {_short(history.loss[-span:].mean())}"
        rows.append(["loss", f"{ends} (means of {span:,} batches)" if span > 1 else ends])
    if len(losses := history.validation_loss):
        best = int(losses.argmin())
        lowest = f" (lowest: {_short(losses[best])} at step {history.validation_steps[best]:,})"
        ends = f"{_short(losses[0])} → {_short(losses[-1])}"
        rows.append(["validation", ends + lowest if best < len(losses) - 1 else ends])
    if steps and (norms := history.gradient_norm) is not None:
        rows.append(["gradient norm", f"{_short(norms[0])} → {_short(norms[-1])}"])
    rows.append(["optimiser", _optimizer(history.optimizer)])
    if history.rescaled:
        rows.append(["start", "the random weights, rescaled to the data's units"])
    path = {"llvm": "compiled by LLVM", "numpy": "compiled to NumPy"}.get(history.backend, "plain")
    rows.append(["path", f"{path}: {history.reason}" if history.reason else path])
    return "\n".join(align(rows))


def _optimizer(optimizer: Optimizer) -> str:
    if isinstance(optimizer, BFGS):
        return "BFGS with a line search (the default for a formula)"
    if isinstance(optimizer, ScaledAdam):
        return f"Adam, η = {_short(optimizer.lr)} on standardised data (the default)"
    momentum = getattr(optimizer, "momentum", 0)
    settings = f", momentum {_short(momentum)}" if momentum else ""
    return f"{type(optimizer).__name__}, η = {_short(optimizer.lr)}{settings}"


def _short(x: float) -> str:
    return tidy(float(x), 4)
