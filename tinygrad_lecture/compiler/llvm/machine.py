"""This processor, and LLVM's compiler for it. No other file imports llvmlite."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from llvmlite import binding

from .ir import Kernel

MAX_KEPT = 256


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
