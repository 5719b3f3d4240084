"""Data in frames: picking columns by name, and seeing that the rows of X and T pair up."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any


def names_of(X: Any) -> tuple[str, ...]:
    """The column names of a frame, or of a pandas row. Empty if there are none to go by."""
    names = _labels(X)
    return names if len(set(names)) == len(names) else ()


def kept_columns(model: object, attribute: str = "columns") -> tuple[str, ...]:
    """The names that a model was trained on, for its inputs or for its "target_columns"."""
    return getattr(model, _home(model, attribute), ())


def keep_columns(model: object, names: Sequence[str], attribute: str = "columns") -> None:
    """Have a model remember the names of its inputs, or of its "target_columns"."""
    object.__setattr__(model, _home(model, attribute), tuple(names))  # even in a frozen dataclass


def in_order(X: Any, columns: Sequence[str], name: str = "X") -> Any:
    """The `columns` of a frame, picked by name. Data without names goes by position."""
    labels = _labels(X) if columns else ()
    a_whole_column = len(columns) == 1 and not hasattr(X, "columns")  # its labels are the rows'
    if not labels or labels == tuple(columns) or a_whole_column:
        return X
    counts, place = Counter(labels), {label: k for k, label in enumerate(labels)}
    if twice := [column for column in columns if counts[column] > 1]:
        raise ValueError(f"{name} has more than one column called {twice[0]!r}")
    if _are_renamed(labels, columns):
        pairs = dict(zip(labels, columns, strict=True))
        warnings.warn(
            f"no column of {name} has a name used in training, so they are taken in order: "
            f"{pairs!r:.200}. Rename them, or pass {name}.to_numpy()",
            stacklevel=2,
        )
        return X
    if missing := [column for column in columns if column not in place]:
        others = [label for label in labels if label not in columns]
        instead = f", and has {others!r:.200} instead" if others else ""
        raise ValueError(
            f"{name} lacks columns that were used in training: {missing!r:.200}{instead}. "
            f"Pass {name}.reindex(columns=...) if get_dummies left a category out, or "
            f"{name}.to_numpy() to go by position"
        )
    if hasattr(X, "iloc"):
        return X.take([place[column] for column in columns], axis=X.ndim - 1)
    return X[list(columns)]


def check_pairing(X: Any, T: Any) -> None:
    """Refuse pandas data of which one side was shuffled, sorted or filtered without the other."""
    if not (hasattr(X, "iloc") and hasattr(T, "iloc")) or len(X) != len(T):
        return
    if not X.index.equals(T.index):
        if set(X.index) == set(T.index):
            fault, by_label = "the same index in different orders", "T.loc[X.index]"
        else:
            fault, by_label = "different rows in their indexes", '*X.align(T, "inner", axis=0)'
        raise ValueError(
            f"X and T have {fault}: pass {by_label} to pair the rows by label, or T.to_numpy() "
            "to pair them by position"
        )


def _home(model: object, attribute: str) -> str:
    """Where the names are kept. The user may have another use for it, as in `self.columns = 2`."""
    held = getattr(model, attribute, ())
    holds_names = type(held) is tuple and all(isinstance(name, str) for name in held)
    return attribute if holds_names else f"_trained_{attribute}"


def _are_renamed(labels: Sequence[str], columns: Sequence[str]) -> bool:
    """Whether every name is new, and none is an old one respelled, as "Red " is, out of place."""
    if len(labels) != len(columns) or set(labels) & set(columns):
        return False
    new, old = ([re.sub(r"[\W_]", "", x.casefold()) for x in names] for names in (labels, columns))
    known = set(old)
    return all(a == b or a not in known for a, b in zip(new, old, strict=True))


def _labels(X: Any) -> tuple[str, ...]:
    if not hasattr(X, "iloc"):  # polars has no index, and only text for names
        names = tuple(getattr(X, "columns", ()))
        return names if all(isinstance(name, str) for name in names) else ()
    names = tuple(X.axes[-1])
    return () if names == tuple(range(len(names))) else tuple(map(str, names))
