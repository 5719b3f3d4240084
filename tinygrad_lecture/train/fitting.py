"""`fit`: from a model, data and options to a training run."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..arguments import amount, choice, whole
from ..engine import Value
from ..engine.reach import Reach
from ..nn import Dropout, Module
from ..nn.columns import keep_columns
from ..nn.examples import Examples
from ..nn.losses import Loss
from ..nn.members import named_modules, require_held
from ..nn.objective import Objective
from ..nn.structure import parts_of, units_of
from ..nn.weights import weights_of
from ..record import Array
from .bfgs import BFGS
from .ending import refuse_blow_up, warn_if_unlearned
from .history import History, room
from .loop import Callback, Trainer, train
from .optimizers import SGD, Adam, Optimizer, assign, leaves
from .plain import PlainLoss
from .progress import Progress
from .sampling import Batches, Masks
from .standardising import ScaledAdam, standardise
from .trial_run import require_current, require_gradient

OPTIMIZERS: dict[str, Callable[[Iterable[Value]], Optimizer]] = {"sgd": SGD, "adam": Adam}
DEFAULT_STEPS = 1000
MAX_FORMULA = 100  # parameters. The work on them grows as the square of their number
MAX_VALIDATIONS = 100  # unless `every` asks for more


def fit(
    model: Module,
    X: Any,
    T: Any = None,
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

    Given `lr`, it is the lecture's gradient descent. Given neither `lr` nor `optimizer`, it suits
    data in any units: a network gets Adam as on standardised data, and a formula gets BFGS.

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
        raise TypeError(f"fit needs a Module first, as in fit(net, X, T), not {model!r:.60}")
    if T is None:  # it has a default only so that fit(X, T) gets the message above
        raise TypeError("fit needs the targets T as well as the inputs X: write fit(net, X, T)")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback is a function of the history, not {callback!r:.60}")
    if isinstance(compiled, str) and compiled != "numpy":
        raise ValueError(f'compiled is True, False, "numpy" or None, not {compiled!r:.60}')
    objective = Objective.of(model, X, T, loss, reduction)
    objective.in_fit = parameters is None
    objective.l1, objective.l2 = amount(l1, "l1"), amount(l2, "l2")
    objective.clip = _longest_gradient(clip)
    objective.validation = None if validation is None else _held_out(objective, validation)
    if callback or snapshots:  # the caller's arrays may be shuffled or changed before we are done
        objective = objective.with_own_data()
    batches = Batches(len(objective.examples.X), batch_size, sampling, seed)
    steps = _length(steps, epochs, batches)
    if every is not None:
        every = whole(every, "every", 1)
    else:
        every = 1 if callback else _validation_interval(steps, batches)
    trained = _trained(objective, optimizer, parameters)
    modules = {} if objective.is_standard else named_modules(model)
    if any(isinstance(module, Dropout) for module in modules.values()):
        batches.masks = Masks(seed)
    if optimizer is None and lr is None:
        updater, start = _default(objective, trained, momentum, batches.full and not batches.masks)
    else:
        updater, start = _chosen(optimizer or "sgd", trained, lr, momentum), None
    copies = 0 if snapshots is None else min(whole(snapshots, "snapshots", 2), steps + 1)
    copied = leaves(model.parameters()) if copies else []
    validations = steps // every if objective.validation else 0
    history = History(
        loss=room(steps, "steps"),
        validation_loss=room(validations, "validations"),
        validation_steps=room(validations, "validations", dtype=np.int64),
        gradient_norm=room(steps, "steps") if record_norms else None,
        path=room(steps, "steps with record_path", len(trained)) if record_path else None,
        snapshots=room(copies, "snapshots", len(copied)) if copies else None,
        snapshot_steps=room(copies, "snapshots", dtype=np.int64) if copies else None,
        steps_per_epoch=batches.per_epoch,
        optimizer=updater,
        rescaled=start is not None and steps > 0,
        _copied=(objective, copied) if copies else None,
    )
    if start is not None and steps:
        assign(trained, start.tolist())
    if isinstance(model, Module) and objective.columns:
        keep_columns(model, objective.columns)
    if isinstance(model, Module) and objective.targets:
        keep_columns(model, objective.targets, "target_columns")
    plain = PlainLoss(objective, updater, batches, Progress(steps, progress))
    trainer = Trainer(plain, history, steps, compiled)
    start = trainer.values
    train(trainer, steps, every, callback, copies)
    refuse_blow_up(objective, history, start)
    warn_if_unlearned(objective, history)
    return history


def _longest_gradient(clip: float | None) -> float:
    if clip == 0:
        raise ValueError("clip=0 would stop every update: leave it out to train without clipping")
    return math.inf if clip is None or clip == math.inf else amount(clip, "clip")


def _held_out(objective: Objective, validation: tuple[Any, Any]) -> Examples:
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise TypeError("validation is a pair of inputs and targets: (X, T)")
    objective.first_call()  # so that a fault in the training set is not blamed on this one
    try:
        return objective.read(*validation)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in the validation set, {error}") from None


def _length(steps: int | None, epochs: int | None, batches: Batches) -> int:
    if epochs is None:
        return DEFAULT_STEPS if steps is None else whole(steps, "steps", 0)
    if steps is not None:
        raise ValueError("give steps or epochs, not both")
    return whole(epochs, "epochs", 0) * batches.per_epoch


def _validation_interval(steps: int, batches: Batches) -> int:
    """An epoch, or as few whole epochs as keep the number of validations within the limit."""
    return batches.per_epoch * max(1, -(-steps // (batches.per_epoch * MAX_VALIDATIONS)))


def _trained(
    objective: Objective, optimizer: str | Optimizer | None, parameters: Iterable[Value] | None
) -> list[Value]:
    """The parameters to train: an optimiser's own, or those given, or else all of the model's."""
    if isinstance(optimizer, Optimizer):
        if type(optimizer).step is not Optimizer.step:
            raise TypeError("fit runs an optimiser's rule(), not its step(): override rule instead")
        if parameters is not None and set(leaves(parameters)) != set(optimizer.parameters):
            raise ValueError("parameters differs from the optimiser's own: give only the optimiser")
        require_current(objective, optimizer.parameters)
        return optimizer.parameters
    if parameters is not None:
        return leaves(parameters)
    if not objective.is_standard:
        require_held(objective.model, Reach([objective.model]))
    return leaves(objective.model.parameters())


def _default(
    objective: Objective, trained: list[Value], momentum: float | None, is_steady: bool
) -> tuple[Optimizer, Array | None]:
    """The default optimiser, and any other weights to start from.

    A line search needs a loss that `is_steady`: the same function at every step.
    """
    require_gradient(objective, trained)
    layers = parts_of(named_modules(objective.model)).values()
    neurons = [neuron for layer in layers for neuron in units_of(layer)]
    in_layers = {p for neuron in neurons for p in weights_of(neuron)}
    is_formula = len(trained) <= MAX_FORMULA and in_layers.isdisjoint(trained)
    if is_formula and is_steady and momentum is None and objective.clip == math.inf:
        return BFGS(trained), None
    adam = ScaledAdam(trained)
    if momentum is not None:
        adam.betas = amount(momentum, "momentum", below=1), adam.betas[1]
    outside = np.flatnonzero([p not in in_layers for p in trained])
    if len(outside) <= MAX_FORMULA:
        adam.outside = outside
    return adam, standardise(adam, objective, neurons) if neurons else None


def _chosen(
    optimizer: str | Optimizer, trained: list[Value], lr: float | None, momentum: float | None
) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        name = "optimizer, unless it is made as in Adam(net.parameters()),"
        optimizer = OPTIMIZERS[choice(optimizer, name, OPTIMIZERS)](trained)
    if momentum is not None:
        if not isinstance(optimizer, SGD):
            raise ValueError(f"momentum is for SGD, not for {type(optimizer).__name__}")
        optimizer.momentum = amount(momentum, "momentum")
    if lr is not None:
        optimizer.lr = lr
    return optimizer
