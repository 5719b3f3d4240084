"""Opening a zip archive that someone else made, within limits and inside one folder."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

from ...files import is_clutter
from .cells import is_source


class Size(NamedTuple):
    """The most that an archive may hold, once it is unpacked."""

    files: int
    megabytes: int


ONE_STUDENT, WHOLE_CLASS = Size(10_000, 500), Size(200_000, 10_000)


def is_archive(path: Path) -> bool:
    """Whether it is a file with the name of a zip archive."""
    return path.suffix.lower() == ".zip" and path.is_file()


def holds_code(archive: Path) -> bool:
    """Whether there is a script or a notebook in it, and not only data."""
    with _opened(archive) as zipped:
        return any(is_source(entry.filename) for entry in _entries(zipped))


def unpack(archive: Path, folder: Path, most: Size) -> Path:
    """`folder`, filled with the archive's files. None of them can land outside it."""
    with _opened(archive) as zipped:
        entries = _entries(zipped)
        # zipfile reads no more of an entry than the size that it declares.
        megabytes = sum(entry.file_size for entry in entries) / 2**20
        if len(entries) > most.files or megabytes > most.megabytes:
            raise ValueError(
                f"{archive.name} unpacks to {len(entries):,} files and {megabytes:,.0f} MB, "
                f"and the limits are {most.files:,} files and {most.megabytes:,} MB"
            )
        folder.mkdir(parents=True, exist_ok=True)
        zipped.extractall(folder, entries)
    return folder


def _entries(zipped: ZipFile) -> list[ZipInfo]:
    for entry in zipped.infolist():
        entry.filename = entry.filename.replace("\\", "/")  # as PowerShell 5 writes them
    return [
        entry
        for entry in zipped.infolist()
        if not any(map(is_clutter, PurePosixPath(entry.filename).parts))
    ]


@contextmanager
def _opened(archive: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(archive) as zipped:
            yield zipped
    except (BadZipFile, zlib.error, EOFError, OSError) as error:
        raise ValueError(f"{archive.name} cannot be unpacked: {error}") from error
    except RuntimeError as error:
        raise ValueError(f"{archive.name} has a password, or an unusual compression") from error
