import inspect
import subprocess
import sys
from importlib import import_module

import pytest

PACKAGES = ["", ".engine", ".nn", ".check", ".train", ".show", ".lecture"]


def test_nothing_heavy_loads_until_it_is_used():
    script = """
import sys
from tinygrad_lecture import Value, fit, gradcheck, lecture, steps
str(lecture.worked_example().backprop([1, -1], 1)), str(steps(Value(1) * 2))
heavy = {"graphviz", "hypothesis", "ipywidgets", "llvmlite", "matplotlib", "pygraphviz"}
print(sorted(heavy & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_name_has_a_docstring(package):
    module = import_module(f"tinygrad_lecture{package}")
    things = {name: getattr(module, name) for name in module.__all__}
    for name, thing in list(things.items()):
        if inspect.isclass(thing):
            things |= {
                f"{name}.{key}": getattr(thing, key)
                for key, member in vars(thing).items()
                if key[0] != "_" and (inspect.isfunction(member) or isinstance(member, property))
            }
    assert [name for name, thing in things.items() if not inspect.getdoc(thing)] == []
