"""Which back end runs. LLVM is faster, and NumPy is everywhere."""

import functools

from .program import Program

OLDEST_LLVMLITE = 0, 45


@functools.cache
def why_no_llvm() -> str:
    """What stands in the way of the LLVM back end, or "" if nothing does."""
    try:
        import llvmlite

        if tuple(map(int, llvmlite.__version__.split(".")[:2])) < OLDEST_LLVMLITE:
            return f"llvmlite {llvmlite.__version__} is too old"
        from llvmlite import binding

        binding.check_jit_execution()
    except ModuleNotFoundError:
        return "llvmlite is not installed"
    except (ImportError, OSError, ValueError) as error:
        return f"llvmlite does not load: {str(error).splitlines()[0]}"
    return ""


def program_type(machine_code: bool) -> type[Program]:
    """LLVM's kind of program if `machine_code` is wanted and can be had, and else NumPy's."""
    if machine_code and not why_no_llvm():
        from .llvm.program import MachineProgram

        return MachineProgram
    from .numpy.program import ArrayProgram

    return ArrayProgram
