"""A lecturer's file of checks: reading it, and running one check on one student's functions."""

from __future__ import annotations

import ast
import contextlib
import inspect
import random
import sys
import traceback
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ...introspection import parameters_of
from .containment import describe
from .loading import load_functions
from .locating import Version
from .processes import Save

_PREFIXES = ("test_", "check_")
_LONGEST_MESSAGE = 4000  # characters


@dataclass(frozen=True)
class Result:
    """One check's verdict on one submission: "pass", "fail" or "missing"."""

    verdict: str
    message: str = ""
    slips: list[str] = field(default_factory=list)
    crash: str = ""  # what cut the check short, unless it was an error in the student's own code
    is_lecturers: bool = False  # whether no submission could have caused that error


class ChecksFile:
    """The file, run. If it cannot be, or has no checks, that is a ValueError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.asserted: object = None  # what the latest `assert` in the file was given
        try:
            tree = ast.parse(path.read_bytes(), path)
            module = self._run(_KeepAsserted().visit(tree))
        except (Exception, SystemExit) as error:
            raise ValueError(self.located(error)) from error
        # Only its own functions count: check_backward is imported, and is no check.
        own = [s.name for s in tree.body if isinstance(s, ast.FunctionDef | ast.AsyncFunctionDef)]
        self.checks = {name: getattr(module, name) for name in own if name.startswith(_PREFIXES)}
        if not self.checks:
            raise ValueError(f"{path.name} has no function whose name starts with test_ or check_")
        for name, check in self.checks.items():
            if not needed_by(check):
                raise ValueError(f"{name} in {path.name} has no parameter to name what it checks")
            if inspect.isgeneratorfunction(check) or inspect.iscoroutinefunction(check):
                raise ValueError(f"{name} in {path.name} must not use yield or async")

    def located(self, error: BaseException) -> str:
        """The error, with the last line of this file that it passed through."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.path)]
        place = f"line {lines[-1]} of {self.path.name}" if lines else self.path.name
        return f"{place} {describe(error)}"

    def _keep(self, asserted: object) -> object:
        self.asserted = asserted
        return asserted

    def _run(self, tree: ast.Module) -> ModuleType:
        module = sys.modules["_checks"] = ModuleType("_checks")
        vars(module).update(__file__=str(self.path), _keep_asserted=self._keep)
        code = compile(ast.fix_missing_locations(tree), self.path, "exec", 0, True, optimize=0)
        folder, before = self.path.parent, set(sys.modules)
        sys.path.insert(0, str(folder))
        try:
            with contextlib.chdir(folder):  # for any data that it reads
                exec(code, vars(module))
        finally:
            # A student's `import layers` must find their own file, and never the model answer.
            sys.path.remove(str(folder))
            for name in sys.modules.keys() - before:
                top = name.partition(".")[0]
                is_beside = (folder / f"{top}.py").exists() or (folder / top).is_dir()
                if is_beside and top not in before:
                    del sys.modules[name]
        return module


class _KeepAsserted(ast.NodeTransformer):
    """A bare `assert report` would lose the report, which is the student's feedback."""

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        node.msg = node.msg or ast.Constant(f"This is not true: {ast.unparse(node.test)}")
        node.test = ast.Call(ast.Name("_keep_asserted", ast.Load()), [node.test], [])
        return node


def needed_by(check: Callable[..., object]) -> list[str]:
    """The student's functions that a check takes: its parameters that have no default."""
    named = [p for p in parameters_of(check).values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    return [p.name for p in named if p.default is p.empty]


def run_check(path: Path, name: str, submission: Path, version: Version, save: Save) -> None:
    """Save its `Result`. This changes how the process imports, so it needs one of its own."""
    random.seed(0)
    np.random.seed(0)
    try:
        file = ChecksFile(path)
    except ValueError as error:
        return save(asdict(Result("fail", crash=str(error), is_lecturers=True)))
    needed = needed_by(file.checks[name])
    found, problems = load_functions(submission, {k: version[k] for k in needed if k in version})
    if absent := [k for k in needed if k not in found]:
        result = Result("missing", f"There is no {' or '.join(absent)}.")
    else:
        result = _attempt(file, name, found, submission)
    skipped = [f"Skipped, because {p}." for p in problems[:3] if result.verdict != "pass"]
    save(asdict(result) | {"message": "\n".join([result.message[:_LONGEST_MESSAGE], *skipped])})


def _attempt(file: ChecksFile, name: str, functions: dict[str, Any], submission: Path) -> Result:
    try:
        answer = file.checks[name](**functions)
        if answer is None or answer:
            return Result("pass")
        return _reported(answer) or Result("fail", f"The check gives {answer}.")
    except BaseException as error:  # exit() too
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [f for f in frames if Path(f.filename).is_relative_to(submission)]
        if theirs and theirs[-1].filename != str(file.path):
            place = f"{theirs[-1].name}, in {Path(theirs[-1].filename).name},"
            return Result("fail", f"{place} {describe(error)}", [type(error).__name__])
        if isinstance(error, AssertionError):
            return _reported(file.asserted) or Result("fail", str(error).strip())
        crash, is_here = file.located(error), frames[-1].filename == str(file.path)
        is_lecturers = is_here and isinstance(error, NameError | ImportError)
        return Result("fail", f"The check could not go on: {crash}", [], crash, is_lecturers)


def _reported(answer: object) -> Result | None:
    """The report's own words and named mistakes, if the answer is a report that did not pass."""
    if not hasattr(answer, "verdict") or answer:
        return None
    slips = [*getattr(answer, "slips", {}).values()]  # of arrays
    slips += [failure.slip for failure in getattr(answer, "failures", [])]  # of an engine
    return Result("fail", str(answer), list(dict.fromkeys(slips)))
