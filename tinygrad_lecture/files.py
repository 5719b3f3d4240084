"""Paths as people type them, the files in a folder, and writing so that no work is lost."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

# The digest of each file that was written into a folder. Sites were the first to have one.
RECORD = ".tinygrad-lecture-site.json"
_CLUTTER = ("__pycache__", "__MACOSX", "site-packages", "node_modules", "Thumbs.db", "desktop.ini")


def full_path(path: str | os.PathLike[str]) -> Path:
    """`path` with ~ expanded, which Windows shells leave to the program. "~draft.svg" is kept."""
    path = Path(path)
    return path.expanduser() if path.parts[:1] == ("~",) else path


def is_clutter(name: str) -> bool:
    """Whether a file or folder of this name was left by some program, and is nobody's work."""
    return name.startswith(".") or name in _CLUTTER


def files_in(path: Path) -> list[Path]:
    """The file itself, or all those in the folder and below it."""
    found = [path] if path.is_file() else []
    for folder, folders, files in os.walk(path):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        found += [Path(folder, name) for name in sorted(files) if not is_clutter(name)]
    return found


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
        _check_replaceable(folder / name, record.get(name), digests[name])
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)
    write_atomically(folder / RECORD, json.dumps(record | digests, indent=0, sort_keys=True))


def check_unedited(path: Path) -> None:
    """Refuse now, before a long job, a file that `write_unless_edited` would refuse after it."""
    _check_replaceable(path, _record(path.parent).get(path.name))


def digest(content: str | bytes) -> str:
    """A short text that changes whenever the content does."""
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:20]


def _record(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (FileNotFoundError, ValueError):  # a merge can spoil it, and then it vouches for nothing
        return {}


def _check_replaceable(path: Path, recorded: str | None, new: str | None = None) -> None:
    content = path.read_bytes() if path.exists() else b""
    # Git on Windows changes the ends of lines, and that is nobody's edit.
    if not content or {digest(content), digest(content.replace(b"\r\n", b"\n"))} & {recorded, new}:
        return
    why = "has been edited since it was saved" if recorded else "may hold work of your own"
    raise ValueError(
        f"this would replace your {path}, which {why}, so nothing was written. Move or delete "
        "that file, or save to another place"
    )
