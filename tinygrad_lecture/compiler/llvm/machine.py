"""Writing LLVM's intermediate representation, and compiling it for this processor."""

import struct
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding

MAX_KEPT = 256


class Kernel(NamedTuple):
    """A function's text, with @SELF for its name, and declarations of what it calls."""

    text: str
    helpers: frozenset[str]


@dataclass
class CountedLoop:
    """A loop's counter, and the values that go round it. The body assigns new ones to `carried`."""

    index: str
    carried: list[str]


class KernelCode:
    """A kernel on vectors of `lanes` doubles. Its arguments come as a list of words."""

    def __init__(self, lanes: int, pointers: int, integers: int) -> None:
        self.lanes = lanes
        self.doubles, self.ints, self.bools = (f"<{lanes} x {t}>" for t in ("double", "i64", "i1"))
        self.helpers: set[str] = set()
        self._lines = ["start:"]
        self._block = "start"
        self.pointers = [self.entry("%words", k) for k in range(pointers)]
        self.integers = [self.entry("%words", pointers + k, "i64") for k in range(integers)]

    def do(self, instruction: str) -> None:
        """Add an instruction that has no result."""
        self._lines.append(instruction)

    def let(self, instruction: str) -> str:
        """Add an instruction, and name its result."""
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def constant(self, number: float) -> str:
        """A vector with exactly `number` in every lane."""
        return f"splat (double 0x{struct.pack('>d', number).hex()})"

    def spread(self, x: str, kind: str = "double") -> str:
        """A vector with `x` in every lane."""
        vector = f"<{self.lanes} x {kind}>"
        first = self.let(f"insertelement {vector} poison, {kind} {x}, i32 0")
        everywhere = f"<{self.lanes} x i32> zeroinitializer"
        return self.let(f"shufflevector {vector} {first}, {vector} poison, {everywhere}")

    def shuffle(self, x: str, y: str, picks: Sequence[int]) -> str:
        """A vector of the lanes of `x` and then `y` that `picks` names."""
        mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
        return self.let(f"shufflevector {self.doubles} {x}, {self.doubles} {y}, {mask}")

    def add(self, x: str, y: str) -> str:
        """x + y, lane by lane."""
        return self.let(f"fadd {self.doubles} {x}, {y}")

    def select(self, condition: str, yes: str, no: str) -> str:
        """`yes if condition else no`, lane by lane."""
        return self.let(
            f"select {self.bools} {condition}, {self.doubles} {yes}, {self.doubles} {no}"
        )

    def clipped(self, x: str, index: str, count: str) -> str:
        """`x`, from `index` in a row of `count` numbers, with 0 in the lanes past the end."""
        left = self.spread(self.let(f"sub i64 {count}, {index}"), "i64")
        numbers = ", ".join(f"i64 {lane}" for lane in range(self.lanes))
        inside = self.let(f"icmp sgt {self.ints} {left}, <{numbers}>")
        return self.select(inside, x, self.constant(0.0))

    def store_sum(self, x: str, pointer: str) -> None:
        """Add the sum of the lanes of `x` to the number there."""
        name = f"double @llvm.vector.reduce.fadd.v{self.lanes}f64"
        self.helpers.add(f"declare {name}(double, {self.doubles})")
        operands = f"double {self.load(pointer, 'double')}, {self.doubles} {x}"
        self.store(self.let(f"call reassoc {name}({operands})"), pointer, "double")

    def sums(self, vectors: Sequence[str]) -> str:
        """A vector whose k-th lane is the sum of the k-th of `lanes` vectors."""
        while len(vectors) > 1:
            halves = [range(first, 2 * self.lanes, 2) for first in (0, 1)]
            pairs = zip(vectors[::2], vectors[1::2], strict=True)
            parts = [[self.shuffle(x, y, half) for half in halves] for x, y in pairs]
            vectors = [self.add(even, odd) for even, odd in parts]
        return vectors[0]

    def lines_from(self, first: str, count: int, limit: str) -> list[str]:
        """`count` numbers from `first` on. The last one below `limit` stands in for any beyond."""
        last = self.let(f"sub i64 {limit}, 1")
        numbers = (self.let(f"add i64 {first}, {k}") for k in range(1, count))
        return [first, *(self.external("llvm.smin.i64", "i64", k, last) for k in numbers)]

    def entry(self, table: str, index: str | int, kind: str = "ptr") -> str:
        """One word of a table."""
        return self.load(self.at(table, index), kind)

    def at(self, pointer: str, index: str | int, stride: str | None = None) -> str:
        """The address `index` × `stride` doubles on from `pointer`."""
        if index == 0:
            return pointer
        offset = self.let(f"mul i64 {index}, {stride}") if stride else index
        return self.let(f"getelementptr double, ptr {pointer}, i64 {offset}")

    def load(self, pointer: str, kind: str | None = None) -> str:
        """A vector, or one `kind`."""
        return self.let(f"load {kind or self.doubles}, ptr {pointer}, align 8")

    def store(self, x: str, pointer: str, kind: str | None = None) -> None:
        """Write a vector, or one `kind`."""
        self.do(f"store {kind or self.doubles} {x}, ptr {pointer}, align 8")

    def intrinsic(self, name: str, *operands: str) -> str:
        """One of LLVM's own functions, on vectors."""
        return self.external(f"llvm.{name}.v{self.lanes}f64", self.doubles, *operands)

    def external(self, name: str, kind: str, *operands: str) -> str:
        """A function from outside whose operands and result are all of one `kind`."""
        self.helpers.add(f"declare {kind} @{name}({', '.join([kind] * len(operands))})")
        return self.let(f"call {kind} @{name}({', '.join(f'{kind} {x}' for x in operands)})")

    @contextmanager
    def loop(
        self, stop: str, step: str | int, carried: Sequence[str] = ()
    ) -> Iterator[CountedLoop]:
        """`for index in range(0, stop, step)`, which must run at least once. It carries vectors."""
        before, head = self._block, f"loop{len(self._lines)}"
        self._branch(f"label %{head}", head)
        first = len(self._lines)
        index, *names = (self.let("") for _ in range(1 + len(carried)))  # filled in below
        loop = CountedLoop(index, names)
        yield loop
        following = self.let(f"add nsw i64 {index}, {step}")
        kinds = ["i64"] + [self.doubles] * len(carried)
        ways_in = zip(kinds, ["0", *carried], [following, *loop.carried], strict=True)
        for line, (kind, initial, later) in enumerate(ways_in, start=first):
            self._lines[line] += f"phi {kind} [{initial}, %{before}], [{later}, %{self._block}]"
        again = self.let(f"icmp slt i64 {following}, {stop}")
        self._branch(f"i1 {again}, label %{head}, label %after.{head}", f"after.{head}")

    @contextmanager
    def only_if(self, condition: str) -> Iterator[None]:
        """`if condition:`, for one bool."""
        name = f"if{len(self._lines)}"
        self._branch(f"i1 {condition}, label %{name}, label %after.{name}", name)
        yield
        self._branch(f"label %after.{name}", f"after.{name}")

    def _branch(self, where: str, next_block: str) -> None:
        self._lines += f"br {where}", f"{next_block}:"
        self._block = next_block

    def finish(self) -> Kernel:
        """The finished kernel."""
        body = "\n".join([*self._lines, "ret void"])
        text = f"define void @SELF(ptr %words) nounwind {{\n{body}\n}}"
        return Kernel(text, frozenset(self.helpers))


class Processor(NamedTuple):
    """What to compile for."""

    name: str
    features: str
    lanes: int  # doubles in a vector; LLVM splits one that is wider than the registers
    tile_vectors: int  # the widest tile of a matrix product that fits the registers


class Routine(NamedTuple):
    """A compiled kernel. Its code lives as long as its `engine`."""

    address: int
    engine: Any


# Keyed by a kernel's whole text, so a changed rule or constant cannot find old code. Nothing is
# written to disk.
_kept: dict[tuple[Kernel, Processor], Routine] = {}
_lock = threading.Lock()


@cache
def host() -> Processor:
    """The processor that this runs on."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = binding.get_host_cpu_features()
    shape = (8, 4) if features.get("avx512f") else (4, 2)
    return Processor(binding.get_host_cpu_name(), features.flatten(), *shape)


def routines(kernels: Iterable[Kernel], processor: Processor) -> dict[Kernel, Routine]:
    """Machine code for each kernel. Those not met before are compiled together."""
    with _lock:
        if len(_kept) > MAX_KEPT:  # a tape keeps the code that it calls
            _kept.clear()
        wanted = dict.fromkeys(kernels)
        if missing := [kernel for kernel in wanted if (kernel, processor) not in _kept]:
            for kernel, routine in zip(missing, _compile(missing, processor), strict=True):
                _kept[kernel, processor] = routine
        return {kernel: _kept[kernel, processor] for kernel in wanted}


def _compile(kernels: list[Kernel], processor: Processor) -> list[Routine]:
    helpers = sorted({helper for kernel in kernels for helper in kernel.helpers})
    texts = [kernel.text.replace("@SELF", f"@kernel{k}") for k, kernel in enumerate(kernels)]
    module = binding.parse_assembly("\n".join([*helpers, *texts]))
    # The text is already in the form wanted, so only code generation runs, and no optimiser.
    target = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        cpu=processor.name, features=processor.features, opt=1, jit=True
    )
    engine = binding.create_mcjit_compiler(module, target)
    engine.finalize_object()
    return [Routine(engine.get_function_address(f"kernel{k}"), engine) for k in range(len(kernels))]
