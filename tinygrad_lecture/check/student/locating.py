"""Where in a submission its engine or its functions are. Nothing is run here."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from ...files import files_in
from .cells import ParsedFile, is_source, read_source
from .dialect import WHOLE_PASS, operation_called

USUAL_NAME = "Value"

Version = dict[str, Path]  # the file to take each name from. A submission may hold several.


class _Likeness(NamedTuple):
    """How much a class looks like an engine, with the strongest sign first."""

    has_usual_name: bool
    is_complete: bool  # it has add, multiply and a backward pass
    is_begun: bool  # it has some operation and a backward pass
    parts: int
    methods: int


def locate(
    submission: Path, wanted: str = "", chosen: Collection[Path] = ()
) -> list[tuple[Path, str]]:
    """Each file that holds an engine, with the name of its class. `chosen` files come instead."""
    sources, name = _sources(submission), wanted or USUAL_NAME
    likeliest: dict[Path, tuple[_Likeness, str]] = {}
    for path, source in sources.items():
        for cls, likeness in _likenesses(source).items():
            is_possible = cls == wanted if wanted else likeness.has_usual_name or likeness.parts
            if is_possible and (path not in likeliest or likeness > likeliest[path][0]):
                likeliest[path] = likeness, cls
    engines = {p: cls for p, (like, cls) in likeliest.items() if cls == name or like.is_complete}
    # A file that does not parse counts too, or else the handout beside it would earn the marks.
    engines |= {p: name for p, source in sources.items() if name in source.unread}
    if engines:
        files = _preferring(chosen, engines)
        bases = {stem for p in files for stem in _built_on(sources[p], engines[p]) - {p.stem}}
        files = _preferring([path for path in files if path.stem not in bases], files)
        return [(path, engines[path]) for path in files]

    problems = [problem for source in sources.values() for problem in source.problems]
    best = max(_preferring(chosen, likeliest), key=likeliest.__getitem__, default=None)
    # A Neuron with a backward method is no stand-in for an engine in a file that is broken.
    if best and (not problems or likeliest[best][0].is_begun):
        return [(best, likeliest[best][1])]
    if problems:
        raise ValueError(problems[0])
    if submission.is_file():  # it may import the class, or make it by a call
        return [(submission, name)]
    defined = [cls for source in sources.values() for cls in classes(source)]
    raise ValueError(no_class(submission, wanted, defined))


def locate_functions(
    submission: Path, names: Collection[str], chosen: Collection[Path]
) -> list[Version]:
    """Where the names are defined: one version, or one for each file that repeats a name."""
    sources = _sources(submission)
    defined = {path: _defined(source) for path, source in sources.items()}
    if not any(each.intersection(names) for each in defined.values()):
        problems = [problem for source in sources.values() for problem in source.problems]
        lacking = f"{submission.name} defines none of {', '.join(names)}"
        raise ValueError(problems[0] if problems else lacking)
    homes = {
        name: _preferring(chosen, [p for p in sources if name in defined[p] | sources[p].unread])
        for name in names
    }
    versions: list[Version] = []
    for path in sources:
        version = {k: path if path in files else files[0] for k, files in homes.items() if files}
        if version not in versions:
            versions.append(version)
    return versions


def classes(source: ParsedFile) -> list[ast.ClassDef]:
    """Those that a file defines, in order."""
    return [statement for _, statement in source.statements if isinstance(statement, ast.ClassDef)]


def no_class(path: Path, wanted: str, defined: list[ast.ClassDef]) -> str:
    """What to say when the class is not found."""
    names = list(dict.fromkeys(cls.name for cls in defined))
    hint = f"; it has {', '.join(names[:10])}. Choose one as PATH:CLASS" if names else ""
    return f"{path.name} has no class {wanted or f'{USUAL_NAME}, or any like it'}{hint}"


def _sources(submission: Path) -> dict[Path, ParsedFile]:
    sources = {path: read_source(path) for path in files_in(submission) if is_source(path.name)}
    if not sources:
        raise ValueError(f"{submission.name} holds no .py or .ipynb file")
    return sources


def _preferring(chosen: Collection[Path], files: Iterable[Path]) -> list[Path]:
    return [path for path in files if path in chosen] or list(files)


def _likenesses(source: ParsedFile) -> dict[str, _Likeness]:
    """For each class of the file. Of two with the same name, the last counts."""
    methods: dict[str, set[str]] = {}
    found = {}
    for cls in classes(source):
        own = {part.name for part in cls.body if isinstance(part, ast.FunctionDef)}
        inherited = [methods.get(getattr(base, "id", ""), set()) for base in cls.bases]
        known = methods[cls.name] = own.union(*inherited)
        operations = {operation_called(name) for name in known} - {""}
        has_pass = any(map(WHOLE_PASS.search, known))
        found[cls.name] = _Likeness(
            has_usual_name=cls.name == USUAL_NAME,
            is_complete=has_pass and {"add", "multiply"} <= operations,
            is_begun=has_pass and bool(operations),
            parts=len(operations) + has_pass,
            methods=len(own),
        )
    return found


def _built_on(source: ParsedFile, name: str) -> set[str]:
    """The modules that the class may inherit from. Those are part of it, and no other engine."""
    if not any(cls.name == name and cls.bases for cls in classes(source)):
        return set()
    imports = [s for _, s in source.statements if isinstance(s, ast.Import | ast.ImportFrom)]
    modules = [alias.name for statement in imports for alias in statement.names]
    modules += [s.module for s in imports if isinstance(s, ast.ImportFrom) and s.module]
    return {module.rpartition(".")[2] for module in modules}


def _defined(source: ParsedFile) -> set[str]:
    """The names that the file gives to its own work. What it only imports is not among them."""
    names = set()
    for _, statement in source.statements:
        match statement:
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
                names.add(name)
    return names
