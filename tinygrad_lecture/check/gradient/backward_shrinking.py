"""Finding, with Hypothesis, the smallest shapes and simplest numbers that still show a failure."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from hypothesis import Phase, Verbosity, configuration, errors, find, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from .backward_inputs import Inputs, Sizes, has_gradient
from .backward_trial import Trial

MOST_NUMBERS = 100  # in an example that is still worth printing
MOST_TRIES = 30  # of sizes, and again of numbers, so that a student does not wait long

_SIMPLEST_FIRST = st.sampled_from([1.0, 2.0, -1.0, 3.0, -2.0, 0.5, -3.0])
_SEARCH = settings(
    max_examples=MOST_TRIES,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate, Phase.shrink],
    verbosity=Verbosity.quiet,
)


def smallest_example(
    failed: Trial, sizes: Sizes, inputs: Inputs, trial_at: Callable[[Sizes, int], Trial]
) -> Trial | None:
    """A simpler trial with the same fault as the one that `failed`, unless all are too large."""

    def resized(choice: dict[str, int]) -> Iterator[Trial]:
        # With only a few entries, one draw of numbers may well miss a fault such as a ReLU's.
        return (trial_at(choice, seed) for seed in (1, 2))

    smaller = {name: st.integers(1, size) for name, size in sizes.items()}
    small = _simplest(smaller, resized, failed)
    if sum(x.size for x in small.arrays.values() if isinstance(x, np.ndarray)) > MOST_NUMBERS:
        return None

    def simpler(name: str, x: Any) -> st.SearchStrategy[Any]:
        if name in inputs.shapes or name == "dout":
            return arrays(float, x.shape, elements=_SIMPLEST_FIRST, fill=st.nothing())
        # Other numbers may have to be positive, or to add up to 1, so they are only rounded.
        if name in inputs.makers and has_gradient(x):
            return st.sampled_from([2, 4, 8]).map(lambda decimals: np.asarray(x.round(decimals)))
        return st.just(x)

    def renumbered(choice: dict[str, Any]) -> Iterator[Trial]:
        given = {name: choice[name] for name in small.inputs}
        yield Trial(small.layer, given, lambda shape: np.resize(choice.get("dout", 1.0), shape))

    numbers = {name: simpler(name, x) for name, x in small.arrays.items()}
    return _simplest(numbers, renumbered, small)


def _simplest(
    choices: dict[str, st.SearchStrategy[Any]],
    trials_of: Callable[[dict[str, Any]], Iterator[Trial]],
    failed: Trial,
) -> Trial:
    """The trial of the simplest choice that has the same fault, or else `failed` itself."""
    tried: dict[str, Trial | None] = {}

    def failing(choice: dict[str, Any]) -> Trial | None:
        key = repr([choice[name] for name in choices])
        if key not in tried and len(tried) < MOST_TRIES:
            same = (t for t in trials_of(choice) if t.outcome.fault == failed.outcome.fault)
            tried[key] = next(same, None)
        return tried.get(key)

    with _leaving_no_files(), contextlib.suppress(errors.NoSuchExample):
        simplest = find(
            st.fixed_dictionaries(choices), lambda c: bool(failing(c)), settings=_SEARCH
        )
        return failing(simplest) or failed
    return failed


@contextlib.contextmanager
def _leaving_no_files() -> Iterator[None]:
    """Hypothesis would put a cache in the student's folder. It does without, if it cannot write."""
    home = configuration.storage_directory(intent_to_write=False)
    configuration.set_hypothesis_home_dir(os.devnull)
    try:
        yield
    finally:  # older versions give the path itself
        configuration.set_hypothesis_home_dir(getattr(home, "path", None) or str(home))
