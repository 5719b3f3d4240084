"""Paths as people type them, and writing files so that nobody's work is lost."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

# The digest of each file that was written into a folder. Sites were the first to have one.
RECORD = ".tinygrad-lecture-site.json"


def full_path(path: str | os.PathLike[str]) -> Path:
    """`path` with ~ expanded, which Windows shells leave to the program. "~draft.svg" is kept."""
    path = Path(path)
    return path.expanduser() if path.parts[:1] == ("~",) else path


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write a draft beside `path`, then move it into place. Text is written as UTF-8."""
    target = full_path(path).resolve()  # through a link, so that the link survives
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if draft.exists():
            draft.unlink()


def write_unless_edited(folder: str | os.PathLike[str], files: Mapping[str, str | bytes]) -> None:
    """Write each file under its name, in order, or none of them if one would replace a user's work.

    A file is replaced only if this function wrote it and nobody has changed it since.
    """
    folder = full_path(folder)
    record = _record(folder)
    digests = {name: digest(content) for name, content in files.items()}
    for name in files:
        _check_holds(folder / name, record.get(name), digests[name])
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)
    write_atomically(folder / RECORD, json.dumps(record | digests, indent=0))


def check_unedited(path: Path) -> None:
    """Refuse now, before a long job, a file that `write_unless_edited` would refuse after it."""
    _check_holds(path, _record(path.parent).get(path.name))


def digest(content: str | bytes) -> str:
    """A short text that changes whenever the content does."""
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[
        :20
    ]


def _record(folder: Path) -> dict[str, str]:
    return json.loads((folder / RECORD).read_bytes()) if (folder / RECORD).exists() else {}


def _check_holds(path: Path, *digests: str | None) -> None:
    if path.exists() and digest(path.read_bytes()) not in (*digests, digest("")):
        raise ValueError(
            f"this would replace your {path}, which was edited or saved by something else, so "
            "nothing was written. Move or delete that file, or save to another place"
        )
