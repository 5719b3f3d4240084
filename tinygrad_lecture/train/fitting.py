"""`fit`: from a model, data and options to a training run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from ..arguments import amount, choice, whole
from ..engine import Value
from ..engine.undo import undoing
from ..nn import Module
from ..nn.columns import keep_columns
from ..nn.losses import Loss
from ..record import Array
from .advice import warn_if_unscaled
from .history import History, Log
from .loop import Callback, Loop
from .objective import Objective, read_objective, require_gradient
from .optimizers import SGD, Adam, Optimizer, ScaledAdam, assign, leaves
from .plain import PlainTrainer
from .progress import Progress
from .sampling import Batches
from .scaling import note_ending, scaled_adam
from .snapshots import Snapshots

OPTIMIZERS: dict[str, Callable[[Iterable[Value]], Optimizer]] = {"sgd": SGD, "adam": Adam}
DEFAULT_STEPS = 1000
MAX_VALIDATIONS = 100  # unless `every` asks for more


def fit(
    model: Module,
    X: Any,
    T: Any,
    lr: float | None = None,
    steps: int | None = None,
    *,
    epochs: int | None = None,
    batch_size: int | None = None,
    sampling: str = "shuffle",
    seed: int | None = None,
    optimizer: str | Optimizer | None = None,
    momentum: float | None = None,
    loss: Loss | None = None,
    reduction: str = "mean",
    l1: float = 0.0,
    l2: float = 0.0,
    clip: float | None = None,
    parameters: Iterable[Value] | None = None,
    validation: tuple[Any, Any] | None = None,
    callback: Callback | None = None,
    every: int | None = None,
    snapshots: int | None = None,
    record_norms: bool = False,
    record_path: bool = False,
    progress: bool = True,
    compiled: bool | str | None = None,
) -> History:
    """Train `model` on inputs `X` and targets `T`, for `steps` updates or for `epochs`.

    >>> from tinygrad_lecture import MLP
    >>> net = MLP(1, [1], seed=0)
    >>> history = fit(net, [0, 1, 2], [1, 3, 5], lr=0.3, steps=200)
    >>> net.predict([10]).round(3).tolist()
    [21.0]

    Given `lr`, it is the lecture's gradient descent. Given neither `lr` nor `optimizer`, it is Adam
    with steps that suit the units of the data, to which a new model's random weights are rescaled.

    Each step uses the whole set, or `batch_size` examples chosen by `sampling`: "shuffle",
    "replacement" or "cyclic". `optimizer` is "sgd", "adam", or an optimiser to go on with, such as
    `history.optimizer`. `l1` and `l2` add l1·Σ|θ| + l2·Σθ²/2 over the trained `parameters`, and a
    gradient longer than `clip` is shortened to that length.

    After each `every` steps the `validation` loss is measured and `callback(history)` is called,
    which stops the run by returning True. The compiled path runs where it pays: `compiled=False`
    forbids it, and `compiled=True` asks for it even on a small job. No `.grad` is touched.

    It keeps `snapshots` copies of the weights, for `history.backprop` and `history.plot_flow`.
    """
    if not callable(model) or not hasattr(model, "parameters") or isinstance(model, type):
        raise TypeError(f"fit needs a Module with __call__ and parameters, not {model!r:.60}")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback is a function of the history, not {callback!r:.60}")
    if isinstance(compiled, str) and compiled != "numpy":
        raise ValueError(f'compiled is True, False, "numpy" or None, not {compiled!r:.60}')
    objective = read_objective(model, X, T, loss, validation, reduction, l1, l2, clip)
    if callback or snapshots:  # the caller's arrays may be shuffled or changed before we are done
        objective = objective.with_own_data()
    batches = Batches(len(objective.examples.X), batch_size, sampling, seed)
    steps = _length(steps, epochs, batches)
    if every is not None:
        every = whole(every, "every", 1)
    else:
        every = 1 if callback else _validation_interval(steps, batches)
    updater, rescaled = _optimizer(objective, optimizer, parameters, lr, momentum)
    validations = steps // every + 2 if objective.validation else 0
    log = Log(updater, steps, validations, record_norms, record_path)
    if snapshots is not None:
        log.snapshots = Snapshots(objective, snapshots, steps)
    if rescaled is not None and steps:
        assign(updater.parameters, rescaled.tolist())
        log.rescaled = True
    plain = PlainTrainer(objective, updater, batches, log, Progress(steps, progress))
    if isinstance(model, Module) and objective.columns:
        keep_columns(model, objective.columns)
    if isinstance(model, Module) and objective.targets:
        keep_columns(model, objective.targets, "target_columns")
    history = Loop(plain, steps, compiled).run(every, callback)
    if isinstance(updater, ScaledAdam) and steps:
        note_ending(objective, updater)
    warn_if_unscaled(objective, history)
    return history


def _length(steps: int | None, epochs: int | None, batches: Batches) -> int:
    if epochs is None:
        return DEFAULT_STEPS if steps is None else whole(steps, "steps", 0)
    if steps is not None:
        raise ValueError("give steps or epochs, not both")
    return whole(epochs, "epochs", 0) * batches.per_epoch


def _validation_interval(steps: int, batches: Batches) -> int:
    """An epoch, or as few whole epochs as keep the number of validations within the limit."""
    return batches.per_epoch * max(1, -(-steps // (batches.per_epoch * MAX_VALIDATIONS)))


def _optimizer(
    objective: Objective,
    optimizer: str | Optimizer | None,
    parameters: Iterable[Value] | None,
    lr: float | None,
    momentum: float | None,
) -> tuple[Optimizer, Array | None]:
    """The optimiser and, if they are not the model's own, the weights to start from."""
    if not isinstance(optimizer, Optimizer):
        trained = leaves(objective.model.parameters() if parameters is None else parameters)
    elif type(optimizer).step is not Optimizer.step:
        raise TypeError("fit runs an optimiser's rule(), not its step(): override rule instead")
    elif parameters is not None and set(leaves(parameters)) != set(optimizer.parameters):
        raise ValueError("parameters differs from the optimiser's own: give only the optimiser")
    else:
        trained = optimizer.parameters
    if parameters is not None or isinstance(optimizer, Optimizer) or not objective.is_standard:
        require_gradient(objective, trained)
    if optimizer is None and lr is None:
        with undoing(objective.model, objective.loss):
            adam, start = scaled_adam(objective, trained)
        if momentum is not None:
            adam.betas = amount(momentum, "momentum", below=1), adam.betas[1]
        return adam, start
    if not isinstance(optimizer, Optimizer):
        name = "sgd" if optimizer is None else optimizer
        kind = OPTIMIZERS[choice(name, "optimizer, unless it is an Optimizer,", OPTIMIZERS)]
        optimizer = kind(trained)
    if momentum is not None:
        if not isinstance(optimizer, SGD):
            raise ValueError(f"momentum is for SGD, not for {type(optimizer).__name__}")
        optimizer.momentum = amount(momentum, "momentum")
    if lr is not None:
        optimizer.lr = lr
    return optimizer, None
