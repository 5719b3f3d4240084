"""Which statements the marked code depends on, so that demos and training are left out.

A statement is needed if it may change a name that is wanted, and then the names it reads are too.
"""

from __future__ import annotations
import __future__

import ast
import dis
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType
from typing import NamedTuple

from ...introspection import nested_code
from .dialect import WHOLE_PASS, operation_called


class Piece(NamedTuple):
    """One top-level statement, ready to run."""

    where: str
    statement: ast.stmt
    code: CodeType
    reads: set[str]
    binds: set[str]
    alters: set[str]  # names of objects that it may add to, as `Value.tanh = tanh` does


def piece(where: str, statement: ast.stmt, filename: str) -> Piece:
    """The statement compiled, with the global names that it touches."""
    module = ast.Module([statement], [])
    plain = compile(module, filename, "exec", dont_inherit=True)
    steps = [(code, step) for code in nested_code(plain) for step in dis.get_instructions(code)]
    reads = {step.argval for _, step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    binds = {
        step.argval
        for code, step in steps
        if step.opname == "STORE_GLOBAL" or (step.opname == "STORE_NAME" and code is plain)
    }
    # Annotations are left unevaluated, as they are from Python 3.14, which the student may have.
    code = compile(module, filename, "exec", __future__.annotations.compiler_flag, True)
    return Piece(where, statement, code, reads, binds, set(_altered(statement, reads)))


def needed(pieces: Sequence[Piece], names: Iterable[str]) -> tuple[set[int], set[str]]:
    """The positions of the pieces that these names depend on, and all the names wanted."""
    imported = {name for p in pieces if is_import(p.statement) for name in p.binds}
    wanted, chosen = set(names), set[int]()
    fixed = imported - wanted  # np.save(...) does not alter the np that the engine uses
    ours = {name for p in pieces if _imports_this_package(p.statement) for name in p.binds}
    functions = {p.statement.name for p in pieces if isinstance(p.statement, ast.FunctionDef)}
    changes = []
    for p in pieces:
        called = _called(p.statement)
        if called in ours:  # nor does check_engine(Value) alter Value
            changes.append(p.binds)
        elif called:  # nor does train(forward, backward) alter any of these three functions
            changes.append(p.binds | p.alters - fixed - functions)
        else:
            changes.append(p.binds | p.alters - fixed)
    while more := {k for k, changed in enumerate(changes) if k not in chosen and changed & wanted}:
        chosen |= more
        for k in more:
            defines = isinstance(pieces[k].statement, ast.FunctionDef | ast.ClassDef)
            wanted |= pieces[k].reads | (pieces[k].binds if defines else set())
    return chosen, wanted


def is_import(statement: ast.stmt) -> bool:
    """Whether it is an import statement of either kind."""
    return isinstance(statement, ast.Import | ast.ImportFrom)


def is_engine_part(name: str) -> bool:
    """Whether a function of this name may be an operation or the backward pass."""
    return bool(operation_called(name) or WHOLE_PASS.search(name))


def is_unfinished(statement: ast.stmt) -> bool:
    """Whether it is a function with a blank, `...`, for its whole body or that of a loop in it."""
    bodies = (n.body for n in ast.walk(statement) if isinstance(n, ast.FunctionDef | ast.For))
    return isinstance(statement, ast.FunctionDef) and any(
        all(isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant) for s in body)
        and ast.unparse(body[-1]) == "..."
        for body in bodies
    )


def _imports_this_package(statement: ast.stmt) -> bool:
    return is_import(statement) and ast.unparse(statement).split()[1].startswith("tinygrad_lecture")


def _called(statement: ast.stmt) -> str:
    """The first name in a statement that is only a call: `lecture` of `lecture.mark(x)`."""
    match statement:
        case ast.Expr(ast.Call(function)):
            return ast.unparse(function).partition(".")[0]
    return ""


def _altered(statement: ast.stmt, reads: set[str]) -> Iterator[str]:
    touched: list[ast.AST] = []
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                touched.append(node)
            case ast.Call(ast.Name("setattr"), [target, *_]):
                touched.append(target)
    match statement:
        case ast.Expr(ast.Call(function, arguments)) if not is_engine_part(ast.unparse(function)):
            touched += [function, *(x for x in arguments if isinstance(x, ast.Name))]
        case ast.ClassDef():  # a base class or a decorator may keep a register
            touched += [*statement.bases, *statement.decorator_list]
        case ast.FunctionDef(decorator_list=[_, *_]):  # such as @patch def tanh(self: Value)
            parts = (*statement.decorator_list, statement.args)
            touched += [node for part in parts for node in ast.walk(part)]
    for node in touched:
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
            if isinstance(node, ast.Attribute):  # as in engine.Value.tanh = tanh
                yield node.attr
        if isinstance(node, ast.Name) and node.id in reads:
            yield node.id
