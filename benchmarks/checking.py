"""The gradient checker beside `torch.autograd.gradcheck` at its defaults, on the same cases.

Run it with `python benchmarks/checking.py`. It exits with 1 if a requirement is missed.
"""

import math
import random
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from checking_cases import COMPOSED, RULES, Function, Rule, extreme, ordinary, planted_faults
from micrograd.engine import Value as Micrograd
from timing import duration, machine, print_table, side_by_side

import tinygrad_lecture as tl
from tinygrad_lecture.check import assert_gradients, check_engine, gradcheck

POINTS = {"0.1 to 3": (ordinary, 50), "1e-12 to 1e12": (extreme, 200)}  # for each function
missed: list[str] = []


class Case(NamedTuple):
    """One function for each checker."""

    ours: Function
    theirs: Function
    arguments: int
    positive: bool = False


def custom(rule: Rule) -> Case:
    """The same forward function and partials, as an `Op` and as a `torch.autograd.Function`."""

    class Custom(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *x: torch.Tensor) -> torch.Tensor:
            ctx.numbers = [entry.item() for entry in x]
            return torch.tensor(rule.forward(*ctx.numbers), dtype=torch.float64)

        @staticmethod
        def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor, ...]:
            return tuple(upstream * slope(*ctx.numbers) for slope in rule.partials)

    op = tl.Op(rule.name, rule.forward, *rule.partials)
    return Case(op, Custom.apply, len(rule.partials), rule.usual[0] > 0)


def composed(f: Function) -> Case:
    return Case(partial(f, tl), partial(f, torch), f.__code__.co_argcount - 1)


def tensors(point: list[float]) -> tuple[torch.Tensor, ...]:
    return tuple(torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in point)


def torch_verdict(f: Function, point: list[float]) -> str:
    try:
        return (
            "pass" if torch.autograd.gradcheck(f, tensors(point), raise_exception=False) else "fail"
        )
    except (ArithmeticError, ValueError):  # its step left the domain of a custom operation
        return "error"


def defined_points(case: Case, pick: Callable[..., Any], count: int) -> Iterator[list[float]]:
    source = random.Random(1)
    while count:
        point = pick(source, case.arguments, case.positive)
        try:
            finite = math.isfinite(case.ours(*point))
        except (ArithmeticError, ValueError):
            continue
        if finite:
            count -= 1
            yield point


def require(holds: bool, what: str) -> None:
    if not holds:
        missed.append(what)


def right_gradients(cases: list[Case]) -> Iterator[list[object]]:
    for sizes, (pick, count) in POINTS.items():
        pairs = [(case, point) for case in cases for point in defined_points(case, pick, count)]
        ours = Counter(gradcheck(case.ours, point).verdict for case, point in pairs)
        theirs = Counter(torch_verdict(case.theirs, point) for case, point in pairs)
        require(not ours["fail"], "no false fail")
        require(pick is extreme or ours["pass"] >= 0.99 * len(pairs), "99% pass")
        for name, tally in (("gradcheck", ours), ("PyTorch", theirs)):
            neither = len(pairs) - tally["pass"] - tally["fail"]
            yield [
                sizes,
                name,
                *(f"{n:,}" for n in (len(pairs), tally["pass"], neither, tally["fail"])),
            ]


def is_caught(case: Case, limits: tuple[float, float]) -> bool:
    try:
        assert_gradients(case.ours, *[limits] * case.arguments)
    except AssertionError as error:
        return str(error).startswith("wrong gradient")
    return False


def wrong_gradients() -> Iterator[list[object]]:
    """Both checkers get the same ten points in the rule's usual range."""
    source, tallies = random.Random(2), dict[str, Counter[str]]()
    for kind, rule in planted_faults():
        case = custom(rule)
        points = [[source.uniform(*rule.usual) for _ in rule.partials] for _ in range(10)]
        tallies.setdefault(kind, Counter()).update(
            planted=1,
            asserted=is_caught(case, rule.usual),
            ours=any(gradcheck(case.ours, point).verdict == "fail" for point in points),
            theirs=any(torch_verdict(case.theirs, point) == "fail" for point in points),
        )
    tallies["all"] = sum(tallies.values(), Counter())
    require(tallies["all"]["asserted"] == tallies["all"]["planted"], "every fault caught")
    for kind, tally in tallies.items():
        yield [kind, *(int(tally[column]) for column in ("planted", "asserted", "ours", "theirs"))]


def speed(groups: dict[str, list[Case]]) -> Iterator[list[object]]:
    for name, cases in groups.items():
        for sizes, (pick, _) in POINTS.items():
            pairs = [(case, point) for case in cases for point in defined_points(case, pick, 4)]
            times = side_by_side(
                {
                    "ours": lambda pairs=pairs: [gradcheck(c.ours, x) for c, x in pairs],
                    "theirs": lambda pairs=pairs: [torch_verdict(c.theirs, x) for c, x in pairs],
                }
            )
            ratio = times["theirs"] / times["ours"]
            require(ratio >= 2, f"twice the speed ({name}, {sizes})")
            yield [
                name,
                sizes,
                *(duration(t / len(pairs)) for t in times.values()),
                f"{ratio:.1f}×",
            ]


def network_speed(sizes: list[int], examples: int) -> list[object]:
    source = random.Random(3)
    net = tl.MLP(sizes[0], sizes[1:], output="softmax", seed=0)
    X = [[source.gauss(0, 1) for _ in range(sizes[0])] for _ in range(examples)]
    T = [source.randrange(sizes[-1]) for _ in X]
    inputs, labels = torch.tensor(X, dtype=torch.float64), torch.tensor(T)
    arrays = [a for layer in zip(*net.weights(), strict=True) for a in layer]
    parameters = tuple(torch.tensor(array, requires_grad=True) for array in arrays)

    def loss(*p: torch.Tensor) -> torch.Tensor:
        z = inputs
        for k in range(0, len(p), 2):
            z = torch.nn.functional.linear(z.relu() if k else z, p[k], p[k + 1])
        return torch.nn.functional.cross_entropy(z, labels)

    times = side_by_side(
        {
            "ours": lambda: require(bool(gradcheck(net, X, T)), "a right network passes"),
            "theirs": lambda: torch.autograd.gradcheck(loss, parameters),
        },
        rounds=3,
    )
    ratio = f"{times['theirs'] / times['ours']:.2g}×"
    return ["-".join(map(str, sizes)), examples, *map(duration, times.values()), ratio]


def engine_speed() -> Iterator[list[object]]:
    for name, cls in (("micrograd", Micrograd), ("tinygrad_lecture", tl.Value)):
        report = check_engine(cls)
        seconds = side_by_side({name: partial(check_engine, cls)}, rounds=3)[name]
        require(bool(report) and seconds < 5, "check_engine passes within 5 s")
        yield [name, report.verdict, f"{report.trials:,}", duration(seconds)]


def main() -> None:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    print(machine("torch"))
    groups = {
        "built-in operations": [composed(f) for f in COMPOSED.values()],
        "custom operations": [custom(rule) for rule in RULES],
    }
    print_table(
        ["Right gradients, input size", "Checker", "Cases", "Pass", "Undecided", "False fail"],
        right_gradients([case for cases in groups.values() for case in cases]),
    )
    print_table(
        ["Fault", "Planted", "assert_gradients", "gradcheck, 10 points", "PyTorch, 10 points"],
        wrong_gradients(),
    )
    print_table(
        ["Scalar functions", "Input size", "gradcheck", "PyTorch", "Speed-up"], speed(groups)
    )
    print_table(
        ["Network", "Examples", "gradcheck", "PyTorch", "Speed-up"],
        (network_speed(sizes, n) for sizes in ([2, 16, 16, 2], [64, 32, 10]) for n in (1, 8)),
    )
    print_table(["check_engine", "Verdict", "Expressions", "Time"], engine_speed())
    if missed:
        sys.exit(f"\nMissed: {'; '.join(dict.fromkeys(missed))}")


if __name__ == "__main__":
    main()
