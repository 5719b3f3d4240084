"""Names of a package that load when they are first used."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from .advice import IMPORTS


def loader(
    package: str, modules: Mapping[str, str], homes: Mapping[str, str]
) -> Callable[[str], Any]:
    """A package's `__getattr__`. A name is one of its `modules`, or is defined in its home.

    The package repeats each as an import under `TYPE_CHECKING`, for mypy and the import check.
    """

    def load(name: str) -> Any:
        if name in modules:
            return import_module(f".{modules[name]}", package)
        if name in homes:
            return getattr(import_module(f".{homes[name]}", package), name)
        if name in IMPORTS:  # `from ... import` would drop the text of an AttributeError
            raise ImportError(f"{package} has no {name}: {IMPORTS[name]}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
