"""Finding what a class offers: its number, gradient and backward pass, and its operations."""

from __future__ import annotations

import dis
import inspect
import itertools
import math
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...introspection import arguments_needed, names_in, parameters_of
from ..expressions import Statement
from . import cases, mistakes
from .bench import Bench, Mismatch, number_in
from .containment import StepCounter
from .dialect import (
    BACKWARD,
    OPERATION_NAMES,
    STEMS,
    WHOLE_PASS,
    Dialect,
    Spelling,
    method_spelling,
    operation_called,
    usual_spelling,
)

ESSENTIAL = ("add", "multiply")
_TELLTALE = 2.75  # a number that no attribute holds by chance
_OF_GRADIENTS = re.compile("grad|deriv|diff|adjoint|partial|delta", re.IGNORECASE)
_NO_PASS = re.compile("^_|zero|reset|clear|descen|step|update", re.IGNORECASE)


def find_dialect(cls: type, names: Mapping[str, Any], beside: Mapping[str, Any]) -> Dialect:
    """The dialect of `cls`. `names` has what the user said, and `beside` functions that may help.

    What cannot be found keeps its usual name, so that the first trial shows it to be missing.
    """
    return _Search(cls, names, beside).dialect()


def functions_beside(cls: type) -> dict[str, Any]:
    """What the module or notebook that defines `cls` defines itself, and did not import."""
    methods = [entry for entry in vars(cls).values() if inspect.isfunction(entry)]
    home = methods[0].__globals__ if methods else vars(sys.modules.get(cls.__module__, cls))
    return {k: f for k, f in home.items() if getattr(f, "__module__", None) == cls.__module__}


def is_written(function: Any) -> bool:
    """Whether it is more than a stub, which can only raise or does nothing with its operands."""
    code = getattr(function, "__code__", None)
    if code is None:
        return callable(function)
    steps = " ".join(instruction.opname for instruction in dis.get_instructions(code))
    if "RETURN" not in steps:
        return "RAISE" not in steps
    reads = "LOAD_FAST" in steps or "LOAD_DEREF" in steps or "LOAD_CLOSURE" in steps
    return reads or not set(code.co_names) <= {"NotImplemented", "print"}


class _Search:
    def __init__(self, cls: type, names: Mapping[str, Any], beside: Mapping[str, Any]) -> None:
        self.cls, self.names, self.beside = cls, names, beside
        self.attempt = StepCounter(cls.__module__.partition(".")[0]).attempt
        self.options = {"requires_grad": True} if "requires_grad" in parameters_of(cls) else {}
        leaf = self._leaf(_TELLTALE)
        public_first = sorted(dir(cls if leaf is None else leaf), key=lambda k: k.startswith("_"))
        self.members = {k: self.attempt(getattr, leaf, k) for k in public_first if k[:2] != "__"}
        self.data: str = names.get("data") or self._data()

    def dialect(self) -> Dialect:
        found = {name: next(self._spellings(name), None) for name in OPERATION_NAMES}
        operations = {name: spelling for name, spelling in found.items() if spelling}
        passes, grads = self._passes(), self._grads()
        guesses = (
            self._with_grad_type(Dialect(self.cls, self.options, self.data, grad, p, operations))
            for p in passes
            for grad in grads
        )
        likely = next(guesses)
        joins = [name for name in ("multiply", "add") if name in operations]
        if not joins or len(passes) == len(grads) == 1:
            return likely
        # Names suggest, and a trial decides.
        chain = cases.Case(
            (Statement(joins[0], (0, 1)), Statement(joins[0], (3, 2))), (2.0, 3.0, 5.0)
        )
        right = (
            guess for guess in itertools.chain([likely], guesses) if not Bench(guess).run(chain)
        )
        return next(right, likely)

    def _with_grad_type(self, dialect: Dialect) -> Dialect:
        """An engine for second derivatives never keeps a number as a gradient, even at first."""

        def grad_after_adding() -> Any:
            a = dialect.leaf(2.0)
            dialect.backward.call(dialect.spelling("add").call(a, dialect.leaf(3.0)))
            return getattr(a, dialect.grad)

        if self.attempt(number_in, self.members.get(dialect.grad)) is not None:
            return dialect
        return replace(dialect, grad_is_node=isinstance(self.attempt(grad_after_adding), self.cls))

    def _leaf(self, number: float) -> Any:
        return self.attempt(lambda: self.cls(number, **self.options))

    def _holding(self, number: float) -> list[str]:
        return [k for k, entry in self.members.items() if self.attempt(number_in, entry) == number]

    def _data(self) -> str:
        if "data" in self.members and not callable(self.members["data"]):
            return "data"
        return next(iter(self._holding(_TELLTALE)), "data")

    def _grads(self) -> list[str]:
        """The attributes that may hold the gradient, the likeliest first."""
        if "grad" in self.names:
            return [self.names["grad"]]
        plain = [k for k, entry in self.members.items() if not callable(entry) and k != self.data]
        if "grad" in plain:
            return ["grad"]
        named = [k for k in plain if _OF_GRADIENTS.search(k) and k not in self.options]
        return list(dict.fromkeys([*named, *self._holding(0.0), "grad", *plain]))

    def _passes(self) -> list[Spelling]:
        """The methods and functions that may run the whole backward pass, the likeliest first."""
        if BACKWARD in self.names:
            return [self._seeded(*self._named(BACKWARD, 1))]
        methods = [(method_spelling(k), f) for k, f in self.members.items() if callable(f)]
        functions = [(_function_spelling(k, f, 1), f) for k, f in self.beside.items()]
        found = [
            (spelling, f)
            for spelling, f in methods + functions
            if not _NO_PASS.search(spelling.name) and WHOLE_PASS.search(spelling.name)
        ]
        # A `backward` gives way only to something that calls it, as one node's step of the pass.
        usual = [pair for pair in found if pair[0].name == BACKWARD]
        others = [pair for pair in found if not usual or BACKWARD in names_in(pair[1])]
        passes = [self._seeded(*pair) for pair in usual + others] or [method_spelling(BACKWARD)]
        vague = [(s, f) for s, f in methods if _OF_GRADIENTS.search(s.name) and not usual]
        return passes + [self._seeded(s, f) for s, f in vague if not _NO_PASS.search(s.name)]

    def _seeded(self, spelling: Spelling, function: Any) -> Spelling:
        """A pass that must be told the output's own gradient is told 1."""
        needs_it = arguments_needed(function) == (1 if spelling.text.startswith("{}") else 2)
        return _given(spelling, 1.0) if needs_it else spelling

    def _spellings(self, operation: str) -> Iterator[Spelling]:
        """The ways in which the class offers an operation: an operator, a method, a function."""
        operands = cases.width(cases.forms(operation)[0])
        if operation in self.names:
            yield self._named(operation, operands)[0]
        usual = usual_spelling(operation)
        if operation in STEMS and is_written(getattr(self.cls, usual.name, None)):
            yield usual
        functions = dict(self.beside)
        # Of ln and log, ln comes first: beside it, log may have another base.
        for name in sorted(k for k in self.members if operation_called(k) == operation):
            member = self.members[name]
            if isinstance(inspect.getattr_static(self.cls, name, 0), staticmethod | classmethod):
                functions[f"{self.cls.__name__}.{name}"] = member
            elif operation == "log" and arguments_needed(member) == 1:  # it asks for the base
                yield _given(method_spelling(name), math.e)
            elif is_written(member) and (operands == 1 or parameters_of(member)):
                yield method_spelling(name, operands - 1)
        for name in sorted(functions):
            function = functions[name]
            if operation_called(name.rpartition(".")[2]) == operation and is_written(function):
                takes_them = arguments_needed(function) == operands
                if takes_them and self._is_for_nodes(function, operands):
                    yield _function_spelling(name, function, operands)

    def _is_for_nodes(self, function: Any, operands: int) -> bool:
        """Whether it is part of the engine, rather than a helper for floats or for logging."""
        if {self.cls.__name__, self.data} & set(names_in(function)):
            return True
        results = [self.attempt(function, *map(self._leaf, [x] * operands)) for x in (2.0, -2.0)]
        is_node = [isinstance(result, self.cls) for result in results]
        return is_node[0] and (is_node[1] or results[1] is None)

    def _named(self, part: str, operands: int) -> tuple[Spelling, Any]:
        name = self.names[part]
        if callable(name):
            return _function_spelling(getattr(name, "__name__", part), name, operands), name
        if name in self.beside and name not in self.members:
            return _function_spelling(name, self.beside[name], operands), self.beside[name]
        return method_spelling(name, operands - 1), self.members.get(name)


def _function_spelling(name: str, function: Any, operands: int) -> Spelling:
    return Spelling(f"{name}({', '.join(['{}'] * operands)})", function, name.rpartition(".")[2])


def _given(spelling: Spelling, number: float) -> Spelling:
    """A call on one node, with `number` as a further argument."""
    text = f"{spelling.text[:-1]}{'' if spelling.text.endswith('()') else ', '}{number!r})"
    return Spelling(text, lambda node: spelling.call(node, number), spelling.name)


def offer(bench: Bench, name: str) -> tuple[list[Statement], set[str]]:
    """The forms of an operation to test, such as a * b and 3 * a, and the operations it calls.

    A form that the class defines must work. One that it turns down on purpose, or never set out
    to take, is only noted.
    """
    forms = []
    for form in cases.forms(name):
        found = bench.run(next(cases.at_points([form], 1)))
        if found and _declines(bench, form, found):
            continue
        forms.append(form)
        if found and found.slip == mistakes.LOOP:
            break
    if all(type(form.operands[0]) is float for form in forms):  # the tests will say why none works
        forms.insert(0, cases.usual_form(name))
    built_on: set[str] = set()
    for case in cases.at_points(forms[:1], 3):  # of both signs, since it may branch
        bench.run(case)
        built_on |= bench.used_forward - {name}
    return forms, built_on


def _declines(bench: Bench, form: Statement, found: Mismatch) -> bool:
    name, dialect = form.operation, bench.dialect
    if found.slip in ("", mistakes.VALUE, mistakes.LOOP, mistakes.PLAIN):  # no error warns of these
        return False
    if name == "power" and cases.width(form) == 2:  # most engines take only a number as exponent
        usual = bench.run(next(cases.at_points([cases.usual_form(name)], 1)))
        return found.stage == "forward" or not usual or usual.stage == "backward"
    if found.stage == "backward":
        return False
    if type(form.operands[0]) is float and dialect.spelling(name).text.startswith("{}"):
        # A reflected method exists for the sake of this one form.
        reflected = getattr(dialect.cls, f"__r{STEMS[name]}__", None)
        return not (dialect.spelling(name).name[:2] == "__" and is_written(reflected))
    if cases.width(form) == len(form.operands):
        return found.on_purpose and bench.used <= {name} and name not in ESSENTIAL
    # Code that asks what its operand is, and then crashes, did set out to take it.
    return found.on_purpose or not found.tests_types
