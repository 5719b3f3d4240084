"""Getting an engine or functions out of a submission, by running no more of it than they need.

This changes how the whole process imports, so each submission has a process of its own.
"""

from __future__ import annotations

import ast
import importlib
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from ...files import files_in
from .cells import is_source, read_source
from .containment import MISHAPS, PATIENT_STEPS, StepCounter, describe
from .locating import classes, no_class
from .pruning import Piece, is_engine_part, is_import, is_unfinished, needed, piece


class Loaded(NamedTuple):
    """The names that were asked for and found, and why any statement was skipped."""

    found: dict[str, Any]
    problems: list[str]


def load_functions(submission: Path, homes: Mapping[str, Path]) -> Loaded:
    """Each function or class from the file that defines it."""
    importers: list[_Importer] = []
    found = {}
    for name, file in homes.items():
        modules = [m for i in importers for m in i.modules.values() if m.__file__ == str(file)]
        if not modules:
            importers.append(_Importer(submission, file, set(homes), is_engine=False))
            modules.append(importers[-1].start())
        if hasattr(modules[0], name):
            found[name] = getattr(modules[0], name)
    return Loaded(found, [problem for importer in importers for problem in importer.problems])


def load_engine(submission: Path, file: Path, name: str, parts: Collection[str]) -> Loaded:
    """The class `name` and all that is defined beside it. If there is none, it is a ValueError."""
    importer = _Importer(submission, file, {name, *parts}, is_engine=True)
    cls = getattr(importer.start(), name, None)
    if not isinstance(cls, type):
        missing = no_class(file, name, classes(read_source(file)))
        raise ValueError(importer.problems[0] if importer.problems else missing)
    _refuse_if_borrowed(cls, name, set(importer.modules))
    for path in files_in(submission):  # such as an ops.py that imports the class to write tanh(v)
        if path.parent == file.parent and path.suffix == ".py" and path != file:
            imports = [s for _, s in read_source(path).statements if isinstance(s, ast.ImportFrom)]
            if any(alias.name == name for statement in imports for alias in statement.names):
                StepCounter().attempt(importlib.import_module, importer.module_name(path))
    beside = {
        key: entry
        for module in importer.modules.values()
        for key, entry in vars(module).items()
        if getattr(entry, "__module__", None) in importer.modules
    }
    return Loaded(beside | {name: cls}, importer.problems)


def _refuse_if_borrowed(cls: type, name: str, own_modules: set[str]) -> None:
    owners = [
        next((base.__module__ for base in cls.__mro__ if method in vars(base)), cls.__module__)
        for method in ("__add__", "__mul__")
    ]
    if own_modules.isdisjoint(owners):
        raise ValueError(f"{name} comes from {owners[0]}, which is no part of the submission")
    held: list[Any] = []
    StepCounter().attempt(lambda: held.extend(filter(_is_graph_node, vars(cls(2.0)).values())))
    if foreign := {type(x).__module__ for x in held} - own_modules:
        raise ValueError(f"{name} wraps {min(foreign)}, which is no part of the submission")


def _is_graph_node(x: Any) -> bool:
    """A tensor that only holds the number is none."""
    return hasattr(type(x), "backward") and bool(getattr(x, "requires_grad", True))


class _Importer(MetaPathFinder, Loader):
    """Imports the submission's own modules, each as a `_Partial`."""

    def __init__(self, submission: Path, file: Path, names: set[str], is_engine: bool) -> None:
        self.file, self.names, self.is_engine = file, names, is_engine
        self.modules: dict[str, ModuleType] = {}
        self.problems: list[str] = []
        self.wanted: set[str] = set()  # by any module so far
        self.top = file  # the outermost package that the file is in, or else the file itself
        levels = [getattr(statement, "level", 0) for _, statement in read_source(file).statements]
        for depth, folder in enumerate(file.parents):
            if depth >= max(levels, default=0) and not (folder / "__init__.py").exists():
                break
            self.top = folder
        stem = self.top.name if self.top.is_dir() else self.top.stem
        usable = stem.isidentifier() and stem not in {*sys.modules, *sys.stdlib_module_names}
        self.top_name = stem if usable else "submission"
        while self.top_name in sys.modules:
            self.top_name += "_"
        self.roots = [self.top.parent, file.parent, *[submission] * submission.is_dir()]

    def start(self) -> ModuleType:
        """The file's module."""
        sys.path[:0] = map(str, self.roots)
        sys.meta_path.insert(0, self)
        return importlib.import_module(self.module_name(self.file))

    def module_name(self, path: Path) -> str:
        """The name to import one of the files by."""
        if self.top.is_file():
            return self.top_name if path == self.top else path.stem
        parts = [p.replace(".", "_") for p in path.relative_to(self.top).with_suffix("").parts]
        return ".".join([self.top_name, *parts]).removesuffix(".__init__")

    def is_own(self, statement: ast.stmt) -> bool:
        """Whether it imports one of the submission's modules, which may add to the class."""
        if getattr(statement, "level", 0):
            return True
        aliases = statement.names if isinstance(statement, ast.Import) else []
        modules = [getattr(statement, "module", ""), *(alias.name for alias in aliases)]
        tops = [module.partition(".")[0] for module in modules if module]
        paths = [root / f"{top}{end}" for root in self.roots for top in tops for end in ("", ".py")]
        return any(path.exists() for path in paths)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """A spec with this loader, for a file of the submission."""
        if name == self.top_name:
            origin = self.top / "__init__.py" if self.top.is_dir() else self.top
            top = ModuleSpec(name, self, origin=str(origin))
            top.submodule_search_locations = [str(self.top)] if self.top.is_dir() else None
            return top
        if name == self.module_name(self.file):  # which may be a notebook
            spec = PathFinder.find_spec(name, path) if self.file.suffix == ".py" else None
            spec = spec or ModuleSpec(name, self, origin=str(self.file))
        else:
            spec = None if name in sys.stdlib_module_names else PathFinder.find_spec(name, path)
        origin = Path(spec.origin or "") if spec else Path()
        within = [origin.relative_to(root) for root in self.roots if origin.is_relative_to(root)]
        # A library may lie under the same folder, in a virtual environment.
        is_own = any(len(inner.parts) <= name.count(".") + 2 for inner in within)
        if not (spec and is_own and is_source(origin.name)):
            return None
        spec.loader = self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        """Run what the marked code needs of it. The rest runs if something asks for it."""
        assert module.__spec__ and module.__spec__.origin
        module.__file__ = module.__spec__.origin
        self.modules[module.__name__] = module
        _Partial(self, module, Path(module.__file__)).start()


class _Partial:
    """A module whose statements run only when a name that they define is wanted."""

    def __init__(self, importer: _Importer, module: ModuleType, path: Path) -> None:
        self.importer, self.names = importer, vars(module)
        self.pieces: list[Piece] = []
        self.done: set[tuple[int, int]] = set()
        statements, problems, _ = read_source(path) if path.exists() else ([], [], ())
        importer.problems += problems
        for where, statement in statements:
            try:
                self.pieces.append(piece(where, statement, str(path)))
            except SyntaxError as error:  # such as `await` outside a function
                importer.problems.append(f"{where} {describe(error)}")

    def start(self) -> None:
        self.names["__getattr__"] = self._on_demand
        wanted = set(self.importer.names)
        if self.importer.is_engine:  # whose operations may be functions beside the class
            defined = [getattr(p.statement, "name", "") for p in self.pieces]
            wanted.update(filter(is_engine_part, defined))
        own_imports = [k for k, p in enumerate(self.pieces) if self.importer.is_own(p.statement)]
        self._run(wanted, own_imports)

    def _on_demand(self, name: str) -> Any:
        if name == "__all__":  # `from here import *`
            self._run({name, *self.importer.wanted})
        elif not name.startswith("__"):
            self._run({name})
        if name not in self.names:
            raise AttributeError(f"module {self.names['__name__']!r} has no attribute {name!r}")
        return self.names[name]

    def _run(self, names: Iterable[str], also: Sequence[int] = ()) -> None:
        chosen, wanted = needed(self.pieces, names)
        self.importer.wanted |= wanted
        for k, part in enumerate(self.pieces):
            # `import *` brings only what is wanted so far, so it runs again whenever more is.
            is_star = is_import(part.statement) and not part.binds
            run = k, len(self.importer.wanted) * is_star
            if (is_star or k in chosen or k in also) and run not in self.done:
                self.done.add(run)
                self._execute(part)

    def _execute(self, part: Piece) -> None:
        home = self.names["__name__"]
        earlier = self.names.get(getattr(part.statement, "name", ""))
        # The blank for a later stage does not undo the work of an earlier one.
        if is_unfinished(part.statement) and getattr(earlier, "__module__", None) == home:
            self.importer.problems.append(f"{part.where} is unfinished: the earlier one counts")
            return
        own = {
            name: x
            for name, x in self.names.items()
            if (isinstance(x, type) or name in self.importer.names)
            and getattr(x, "__module__", None) == home
        }
        try:
            if is_import(part.statement):
                exec(part.code, self.names)
                self.names.update(own)  # micrograd's Value, imported to compare with, is not theirs
            else:
                StepCounter().run(lambda: exec(part.code, self.names), PATIENT_STEPS)
        except MISHAPS as error:
            outcome = describe(error).replace("never finishes", "runs for too long")
            self.importer.problems.append(f"{part.where} {outcome}")
