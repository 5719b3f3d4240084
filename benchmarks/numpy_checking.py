"""Checking NumPy gradients, beside a loop of central differences and PyTorch's `gradcheck`.

Run it with `python -m benchmarks.numpy_checking`. It exits with 1 if a requirement is missed.
Both peers are given the same examples as `check_backward`, at every one of its shapes.
"""

import contextlib
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from tinygrad_lecture import check_backward, gradcheck
from tinygrad_lecture.check.gradient.backward_inputs import Inputs
from tinygrad_lecture.check.gradient.backward_trial import Layer, Trial, output_of

from .numpy_cases import NETWORK_MISTAKES, RIGHT, Case, edited, network, wrong_cases
from .numpy_layers import network_grads, network_loss
from .timing import duration, machine, print_table, side_by_side

STEP = 1e-5
LOOP_TOLERANCE = 1e-4  # of the largest relative error: the most lenient that such courses suggest
SMALL, LARGE = (39, 100, 10), (784, 128, 10)  # 5,010 and 101,770 parameters


def ours(loss: Callable, point: dict, grads: dict) -> bool:
    return bool(gradcheck(loss, point, grad=grads))


def loop(loss: Callable, point: dict, grads: dict) -> bool:
    """A central difference for every entry."""
    point, worst = {name: x.copy() for name, x in point.items()}, 0.0
    for name, x in point.items():
        if np.shape(grads[name]) != x.shape:
            return False
        measured = np.zeros_like(x)
        for at in np.ndindex(x.shape):
            kept = x[at]
            x[at] = kept + STEP
            above = loss(**point)
            x[at] = kept - STEP
            measured[at] = (above - loss(**point)) / (2 * STEP)
            x[at] = kept
        size = np.maximum(np.abs(measured) + np.abs(grads[name]), 1e-8)
        worst = np.maximum(worst, np.max(np.abs(measured - grads[name]) / size))
    return bool(worst < LOOP_TOLERANCE)


def pytorch(loss: Callable, point: dict, grads: dict, fast_mode: bool = False) -> bool:
    """`torch.autograd.gradcheck` at its defaults, on the same NumPy functions."""

    class Wrapped(torch.autograd.Function):
        @staticmethod
        def forward(context, *tensors):
            arrays = {name: x.detach().numpy() for name, x in zip(point, tensors, strict=True)}
            return torch.tensor(float(loss(**arrays)), dtype=torch.float64)

        @staticmethod
        def backward(context, dout):
            return tuple(dout * torch.tensor(np.array(grads[name], float)) for name in point)

    tensors = [torch.tensor(x, requires_grad=True) for x in point.values()]
    try:
        return torch.autograd.gradcheck(Wrapped.apply, tensors, fast_mode=fast_mode)
    except RuntimeError:
        return False


PEERS = {"loop": loop, "PyTorch": pytorch, "PyTorch, fast_mode": partial(pytorch, fast_mode=True)}


def examples(case: Case) -> list[tuple[Callable, dict, dict] | None]:
    """A loss, a point and the claimed gradients at each shape, or None where the code raises."""
    layer = Layer(case.forward, case.backward, None, case.no_grad.split())
    described, found = Inputs(case.inputs), []
    for seed, sizes in enumerate(described.sizes_to_try(), start=1):
        make_dout = np.random.RandomState(1000 + seed).standard_normal
        trial = Trial(layer, described.make(sizes, seed), make_dout)
        dout = trial.arrays.get("dout", np.array(1.0))

        def loss(trial=trial, dout=dout, **point):
            np.random.seed(0)  # the same mask each time, for dropout
            return np.sum(output_of(case.forward, trial.inputs, **point) * dout)

        found.append(None)
        with contextlib.suppress(ValueError):  # a planted mistake whose shapes do not fit
            found[-1] = (loss, trial.variables, trial.gradients(dout))
    return found


def naming(expected: dict[str, str], given: dict[str, str]) -> Counter:
    tally = Counter(listed=sum(kind != "unknown" for kind in expected.values()))
    for name, kind in given.items():
        if kind != "unknown":
            tally["rightly" if kind == expected.get(name) else "wrongly"] += 1
    tally["right arrays blamed"] = len(given.keys() - expected.keys())
    return tally


def layers_table(tally: Counter) -> bool:
    wrong, failed, seconds = list(wrong_cases()), Counter(), {True: [], False: []}
    for case in [*RIGHT, *wrong]:
        is_right, start = case.slips is None, time.process_time()
        report = check_backward(case.forward, case.backward, no_grad=case.no_grad, **case.inputs)
        seconds[is_right].append(time.process_time() - start)
        failed["ours", is_right] += not report if is_right else report.verdict == "fail"
        tally += naming(case.slips or {}, report.slips)
        if bool(report) != is_right or report.slips != (case.slips or {}):
            print(f"{case.name}: expected {case.slips}. {report.reason}")
        problems = examples(case)
        for name, passes in PEERS.items():
            failed[name, is_right] += not all(found and passes(*found) for found in problems)
    print_table(
        ["Layers", f"Right code failed, of {len(RIGHT)}", f"Mistakes caught, of {len(wrong)}"],
        ([name, failed[name, True], failed[name, False]] for name in ["ours", *PEERS]),
    )
    print_table(
        ["check_backward", "Median", "Slowest"],
        (
            [
                "right" if is_right else "wrong, with shrinking",
                *map(duration, (np.median(s), max(s))),
            ]
            for is_right, s in seconds.items()
        ),
    )
    return not failed["ours", True] and failed["ours", False] == len(wrong)


def one_wrong_entry(grads: dict, seed: int) -> dict:
    """The gradients with one entry, chosen at random, 10% too large."""
    random = np.random.default_rng(seed)
    spoilt = grads["W1"].copy()
    spoilt.flat[random.integers(spoilt.size)] *= 1.1
    return grads | {"W1": spoilt}


def networks_table(tally: Counter, seeds: int = 10) -> bool:
    checkers, failed = {"ours": ours, **PEERS}, Counter()
    for seed in range(seeds):
        point, data = network(*SMALL, seed=seed)
        loss, grads = partial(network_loss, **data), network_grads(**point, **data)
        for name, passes in checkers.items():
            failed[name, True] += not passes(loss, point, grads)
            failed[name, False] += not passes(loss, point, one_wrong_entry(grads, seed))
    print_table(
        ["5,010 parameters", f"Right failed, of {seeds}", f"One wrong entry caught, of {seeds}"],
        ([name, failed[name, True], failed[name, False]] for name in checkers),
    )
    for old, new, slips in NETWORK_MISTAKES:
        report = gradcheck(loss, point, grad=edited(network_grads, old, new)(**point, **data))
        tally += naming(slips, report.slips)
        if report.slips != slips:
            print(f"network [{old} → {new}]: expected {slips}. {report.reason}")
    return not failed["ours", True] and failed["ours", False] == seeds


def speed_tables() -> bool:
    point, data = network(*SMALL)
    problem = partial(network_loss, **data), point, network_grads(**point, **data)
    checkers = {"ours": ours, **PEERS}
    times = side_by_side({name: partial(f, *problem) for name, f in checkers.items()}, rounds=3)
    print_table(
        ["A right network, 5,010 parameters", "Time", "Times ours"],
        ([name, duration(t), f"{t / times['ours']:.3g}"] for name, t in times.items()),
    )

    point, data = network(*LARGE)
    loss, grads = partial(network_loss, **data), network_grads(**point, **data)
    claims = {"right": grads, "one wrong entry": one_wrong_entry(grads, 0)}
    for old, new, slips in NETWORK_MISTAKES:
        name = ", ".join(f"d{array} {kind}" for array, kind in slips.items())
        claims[f"{name}: {new.strip() or 'without ' + old.strip()}"] = edited(
            network_grads, old, new
        )(**point, **data)
    large = side_by_side({k: partial(ours, loss, point, g) for k, g in claims.items()}, rounds=1)
    verdicts = {name: gradcheck(loss, point, grad=g).verdict for name, g in claims.items()}
    rows = [[name, verdicts[name], duration(t)] for name, t in large.items()]
    call = side_by_side({"loss": partial(loss, **point)}, calls=20)["loss"]
    entries = sum(x.size for x in point.values())
    rows.append(["the loop, estimated from one call", "", duration(2 * entries * call)])
    print_table(["784-128-10, batch of 32", "Verdict", "Time"], rows)
    judged = all(verdicts[name] == ("pass" if name == "right" else "fail") for name in claims)
    return judged and times["loop"] >= 10 * times["ours"] and max(large.values()) < 2


def main() -> int:
    warnings.simplefilter("ignore")
    print(machine("numpy", "torch", "hypothesis"))
    tally = Counter()
    met = [layers_table(tally), networks_table(tally), speed_tables()]
    columns = ["listed", "rightly", "wrongly", "right arrays blamed"]
    print_table(
        ["Mistakes of a listed kind", "Named rightly", "Named wrongly", "Right arrays blamed"],
        [[tally[column] for column in columns]],
    )
    met += [tally["rightly"] >= 0.95 * tally["listed"], not tally["wrongly"], not tally[columns[3]]]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
