"""Whose files are whose, in a folder of submissions or a download from a course site."""

from __future__ import annotations

import re
import shutil
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import yaml

from ...files import files_in, is_clutter
from .archives import ONE_STUDENT, holds_code, is_archive, unpack

# How each site names what it puts in a download. Names with the same `who` are one submission.
NAMING = {
    # Ann Lee_72_assignsubmission_file/engine.py, or Ann Lee_72_assignsubmission_file_engine.py
    "Moodle": r"(?P<who>(?P<name>.+?)(_(?P<id>\d+))?)_assignsubmission_[a-z]+_?(?P<file>.*)",
    # HW 1_ab123_attempt_2026-10-01-10-00-00_engine.py, and a receipt that ends in -00.txt
    "Blackboard": r"(?P<who>.+_(?P<id>[^_]+))_attempt_(?P<time>[\d-]{19})(_(?P<file>.+)|\.txt)",
    # leeann_1001_55_engine.py, leeann_LATE_1001_55_engine.py, or anon_x7Kp2_55_engine.py
    "Canvas": r"(?P<who>((?P<name>\w+?)_)??(LATE_)?(?P<id>(?<=_)\d+|anon_[^\W_]+))"
    r"_((?P<number>\d+)_(?P<file>.+)|text\.html|link\.html)",
    # submission_11/engine.py
    "Gradescope": r"(?P<who>submission_\d+)",
}
GRADESCOPE_LIST = "submission_metadata.yml"
_RECEIPT = re.compile(r".+?: (?P<name>.+) \((?P<id>.+)\)")  # Name: Ann Lee (ab123)
_HANDED_IN_AGAIN = re.compile(r"-\d+(?=\.\w+$)")  # Canvas makes engine-1.py of engine.py


class Student(NamedTuple):
    """As far as the download says."""

    id: str = ""
    name: str = ""


@dataclass
class Submission:
    """What one student or group handed in."""

    name: str
    # Each file under the name that the student gave it. A whole file or folder is under "".
    files: dict[str, Path] = field(default_factory=dict)
    students: Sequence[Student] = (Student(),)
    wanted: str = ""  # the name of its class, if that was given
    among_others: bool = False  # whether it is a lone file that lies beside classmates' work

    def gathered(self, scratch: Path) -> Path:
        """One file or folder with all of it. It is put together in `scratch` if need be."""
        whole = self.files.get("")
        if whole and len(self.files) == 1 and not any(map(is_archive, files_in(whole))):
            if self.among_others:  # from there, it could import a classmate's answer
                scratch.mkdir(parents=True)
                whole = Path(shutil.copyfile(whole, scratch / whole.name))
            return whole.resolve()
        folder = scratch / Path(self.name).name
        folder.mkdir(parents=True)
        for name, path in self.files.items():
            if path.is_dir():
                shutil.copytree(path, folder / name, ignore=_clutter, dirs_exist_ok=True)
            elif is_archive(path) and not name:
                unpack(path, folder, ONE_STUDENT)
            else:
                shutil.copyfile(path, folder / name)
        for archive in filter(is_archive, files_in(folder)):
            if holds_code(archive):
                unpack(archive, archive.with_name(f"{archive.stem}_zip"), ONE_STUDENT)
        return folder


def entries_of(folder: Path, ours: Collection[Path], unzipped: bool = False) -> list[Path]:
    """Each file and folder in it but `ours`, so that no student is left out in silence.

    A package is one entry. A folder that only wraps a download or a zip's contents is opened.
    """
    if (folder / "__init__.py").exists():
        return [folder]
    entries = sorted(p for p in folder.iterdir() if not (is_clutter(p.name) or p.resolve() in ours))
    if len(entries) == 1 and entries[0].is_dir() and not is_download(entries):
        inner = entries_of(entries[0], ours, unzipped)
        if unzipped or is_download(inner):
            return inner
    return entries


def is_download(entries: Sequence[Path]) -> bool:
    """Whether a course site named any of them."""
    return any(_named(entry)[0] for entry in entries)


def submissions_among(entries: Sequence[Path]) -> list[Submission]:
    """The entries that a site named, put together by student, and each of the others alone."""
    named = {entry: _named(entry) for entry in entries}
    # Canvas gives each file a new number, so it did not name hw_26_10_ann.py and hw_26_10_bo.py.
    numbers = Counter((parts.get("who"), parts.get("number")) for _, parts in named.values())
    for entry, (site, parts) in named.items():
        if site == "Canvas" and numbers[parts["who"], parts.get("number")] > 1:
            named[entry] = "", {}
    latest = {  # of several attempts, the last one counts
        parts["who"]: parts["time"] for _, (_, parts) in sorted(named.items()) if "time" in parts
    }
    lists = [entry for entry in entries if entry.name == GRADESCOPE_LIST]
    submitters = _submitters(lists[0]) if lists else {}
    found: dict[str | Path, Submission] = {}
    folders = Counter(entry.parent for entry in entries)
    for entry, (site, parts) in named.items():
        if not site and entry not in lists:
            found[entry] = Submission(entry.name or entry.resolve().name, {"": entry})
            found[entry].among_others = entry.is_file() and folders[entry.parent] > 1
        elif site and parts.get("time") == latest.get(parts["who"]):
            who, file = parts["who"], parts.get("file", "")
            students = submitters.get(who) or [Student(parts.get("id", ""), parts.get("name", ""))]
            submission = found.setdefault(who, Submission(who, {}, students))
            if site == "Canvas" and _HANDED_IN_AGAIN.sub("", file) not in submission.files:
                file = _HANDED_IN_AGAIN.sub("", file)
            if file or entry.is_dir():
                submission.files[entry.name if file in submission.files else file] = entry
            elif site == "Blackboard":
                receipt = _RECEIPT.match(entry.read_text("utf-8", "replace"))
                submission.students = [Student(**receipt.groupdict())] if receipt else students
    return list(found.values())


def _named(entry: Path) -> tuple[str, dict[str, str]]:
    """The site that gave it its name, if any did, and the parts of that name."""
    for site, form in NAMING.items():
        if match := re.fullmatch(form, entry.name):
            return site, {key: part for key, part in match.groupdict().items() if part}
    return "", {}


def _submitters(path: Path) -> Mapping[str, list[Student]]:
    """Who handed in each folder of Gradescope's export."""
    try:  # these loaders make only text, lists and dicts, so an id of 007 stays as it is
        listed = yaml.load(path.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return {
            folder: [Student(s.get(":sid") or s[":email"], s[":name"]) for s in of[":submitters"]]
            for folder, of in listed.items()
        }
    except (yaml.YAMLError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path.name} is not as Gradescope wrote it: export it again") from error


def _clutter(folder: str, names: list[str]) -> list[str]:
    return list(filter(is_clutter, names))
