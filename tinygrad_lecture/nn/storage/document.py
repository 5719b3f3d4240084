"""What both kinds of model file share: the heading, the limits, and how damage is reported."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

from ...files import full_path, write_atomically
from ..columns import keep_columns, kept_columns
from ..initial_weights import MAX_PARAMETERS

MLP_FORMAT, MODULE_FORMAT = "tinygrad_lecture.MLP", "tinygrad_lecture.Module"
VERSIONS = {MLP_FORMAT: 2, MODULE_FORMAT: 2}  # the newest
_COLUMNS = "columns", "target_columns"
MAX_FILE_BYTES = 256 * 2**20  # above the file of the largest network allowed


def write(
    path: str | PathLike[str], model: Any, form: str, version: int, entries: dict[str, Any]
) -> None:
    """Write a model file, with a line for each entry, and then the model's column names."""
    document = {"format": form, "version": version} | entries
    document |= {key: names for key in _COLUMNS if (names := kept_columns(model, key))}
    try:
        lines = [
            f"  {json.dumps(k)}: {json.dumps(v, allow_nan=False)}" for k, v in document.items()
        ]
    except ValueError:
        raise ValueError("some weights are NaN or infinite, so the model was not saved") from None
    write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read(path: str | PathLike[str]) -> dict[str, Any]:
    """The contents of a model file in a format and a version that this release knows."""
    file = full_path(path)
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, the limit for a model")
    content = file.read_bytes()
    # Parsed, a file of very short entries takes thirty times its size.
    if max(map(content.count, (b",", b"[", b"{"))) > 2 * MAX_PARAMETERS:
        raise ValueError(
            f"{path} holds more than {MAX_PARAMETERS:,} numbers, the limit for a model"
        )
    try:
        document = json.loads(content)  # from bytes, json copes with BOMs and UTF-16
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a JSON model file: {error}") from None
    if not isinstance(document, dict) or str(document.get("format")) not in VERSIONS:
        raise ValueError(f"{path} is damaged, or is not a model file written by save")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"{path} is damaged: its format version is {version!r:.60}")
    if version > (newest := VERSIONS[document["format"]]):
        raise ValueError(
            f"{path} has the newer format version {version}, and this release reads up to "
            f"{newest}: upgrade tinygrad_lecture"
        )
    return document


@contextmanager
def blaming(path: str | PathLike[str]) -> Iterator[None]:
    """Report whatever goes wrong in this block as damage to the file."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it has no {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def columns_in(document: dict[str, Any]) -> dict[str, list[str]]:
    """The names of the inputs and of the targets. A file need not have them."""
    columns = {key: document.get(key, []) for key in _COLUMNS}
    for key, names in columns.items():
        named = isinstance(names, list) and all(isinstance(name, str) for name in names)
        if not named or len(names) != len(set(names)):
            raise ValueError(f"its {key} are not different names")
    return columns


def put_columns(model: Any, columns: dict[str, list[str]]) -> None:
    """Give a model the names that `columns_in` found."""
    for key, names in columns.items():
        keep_columns(model, names, key)


def flat_numbers(nested: Any) -> list[Any]:
    """The entries of nested lists, none of which may be true or false."""
    if isinstance(nested, bool):
        raise ValueError("a weight is true or false")
    if not isinstance(nested, list):
        return [nested]
    return [
        x for entry in nested for x in ([entry] if type(entry) is float else flat_numbers(entry))
    ]
