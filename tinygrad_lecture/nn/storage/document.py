"""Reading and writing a model file. An MLP's is laid out differently, but has the same contents."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ...files import full_path, write_atomically
from ..weights import MAX_PARAMETERS

File = str | PathLike[str]
MLP_FORMAT, MODULE_FORMAT, NEWEST = "tinygrad_lecture.MLP", "tinygrad_lecture.Module", 2
COLUMNS = "columns", "target_columns"
MAX_FILE_BYTES = 256 * 2**20  # above the file of the largest network allowed


class Contents(NamedTuple):
    """What a file says of a model, by path. Only an MLP's has `sizes`."""

    parameters: dict[str, Any]  # arrays
    activations: dict[str, str]
    probes: dict[str, Any]  # arrays, for the layers with a custom activation
    state: dict[str, dict[str, Any]]
    columns: dict[str, list[str]]
    sizes: list[int] | None
    version: int


def write(path: File, document: dict[str, Any]) -> None:
    """Write JSON with a line for each entry."""
    encode = json.JSONEncoder(allow_nan=False, default=np.ndarray.tolist).encode
    try:
        lines = [f"  {encode(key)}: {encode(entry)}" for key, entry in document.items()]
    except ValueError:
        raise ValueError("some weights are NaN or infinite, so the model was not saved") from None
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    _limit_entries(path, text.encode())  # or else it could not be read again
    write_atomically(path, text)


def read(path: File) -> Contents:
    """The checked contents of a model file of either format."""
    file = full_path(path)
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, the limit for a model")
    _limit_entries(path, text := file.read_bytes())
    with blaming(path):
        document = json.loads(text)  # from bytes, json copes with BOMs and UTF-16
        if type(document) is not dict or document.get("format") not in (MLP_FORMAT, MODULE_FORMAT):
            raise ValueError("it is not a model file written by save")
        version = document["version"]
        if type(version) is not int or version < 1:
            raise ValueError(f"its format version is {version!r:.60}")
        if version <= NEWEST:
            return _contents(_by_path(document) if document["format"] == MLP_FORMAT else document)
    raise ValueError(
        f"{path} has the newer format version {version}, and this release reads up to {NEWEST}: "
        "upgrade tinygrad_lecture"
    )


@contextmanager
def blaming(path: File) -> Iterator[None]:
    """Report whatever goes wrong in this block as damage to the file."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it has no {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _limit_entries(path: File, text: bytes) -> None:
    """Parsed, a file of very short entries takes thirty times its size."""
    if max(map(text.count, (b",", b"[", b"{"))) > 2 * MAX_PARAMETERS:
        raise ValueError(f"{path} holds more than {MAX_PARAMETERS:,} numbers, a model's limit")


def _by_path(mlp: dict[str, Any]) -> dict[str, Any]:
    """An MLP's file, laid out as any Module's."""
    parameters = {f"layers.{k}.W": W for k, W in enumerate(mlp["W"])}
    parameters |= {f"layers.{k}.b": b for k, b in enumerate(mlp["b"] or ())}
    listed = {f"layers.{k}": x for k, x in enumerate([*mlp["activations"], mlp["output"]])}
    custom = {path: x for path, x in listed.items() if not isinstance(x, str)}
    return mlp | {
        "parameters": parameters,
        "activations": listed | {path: x["custom"] for path, x in custom.items()},
        "probes": {path: x["probes"] for path, x in custom.items()},
    }


def _contents(document: dict[str, Any]) -> Contents:
    columns = {key: document.get(key, []) for key in COLUMNS}
    for key, names in columns.items():
        if type(names) is not list or len({x for x in names if type(x) is str}) != len(names):
            raise ValueError(f"its {key} are not different names")
    return Contents(
        {name: _array(name, nested) for name, nested in document["parameters"].items()},
        dict(document["activations"]),
        {name: np.array(rows, float) for name, rows in document.get("probes", {}).items()},
        document.get("state", {}),
        columns,
        [*document["sizes"]] if document["format"] == MLP_FORMAT else None,
        document["version"],
    )


def _array(name: str, nested: Any) -> Any:
    entries = np.array(nested, object)
    if {*map(type, entries.flat)} - {float, int} or not np.isfinite(entries.astype(float)).all():
        raise ValueError(f"{name!r} holds something other than finite numbers")
    return entries.astype(float)
