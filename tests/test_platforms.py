"""It installs and prints where students are: Colab, Windows, and machines without our wheels."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
# From pip-freeze.txt in googlecolab/backend-info. Its numba 0.61.2 needs this llvmlite.
COLAB = {
    "anywidget": "0.9.21", "cycler": "0.12.1", "graphviz": "0.21", "ipython": "7.34.0",
    "ipywidgets": "7.7.1", "llvmlite": "0.44.0", "matplotlib": "3.10.0", "nbformat": "5.11.1",
    "numpy": "2.1.3", "pillow": "11.3.0", "tqdm": "4.67.3", "traitlets": "5.7.1",
}  # fmt: skip


def required(system, machine, python):
    where = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    requirements = map(Requirement, PROJECT["dependencies"])
    return {r.name: r.specifier for r in requirements if not r.marker or r.marker.evaluate(where)}


def test_installing_on_colab_changes_none_of_its_packages():
    needs = required("linux", "x86_64", "3.13")
    assert [name for name in needs if name in COLAB and COLAB[name] not in needs[name]] == []


# A system, a machine and a Python, then the packages that publish a wheel for them.
WHEELS = """
linux       x86_64   3.15  llvmlite
linux       aarch64  3.11  llvmlite
linux       armv7l   3.11
darwin      arm64    3.15  llvmlite
darwin      x86_64   3.13  llvmlite
darwin      x86_64   3.14
win32       AMD64    3.11  llvmlite
win32       ARM64    3.11
win32       ARM64    3.12  llvmlite
win32       ARM64    3.14  llvmlite
win32       ARM64    3.15
emscripten  wasm32   3.14
"""


@pytest.mark.parametrize("row", WHEELS.strip().splitlines())
def test_binary_packages_are_asked_for_where_they_have_wheels(row):
    system, machine, python, *wheels = row.split()
    assert {"llvmlite"} & set(required(system, machine, python)) == set(wheels)


def test_the_readmes_commands_suit_windows_powershell():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert blocks and not re.search(r"&&|\|\||\\\n", "".join(blocks))


def printed(script, encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    return subprocess.check_output([sys.executable, "-c", script], env=environment)


@pytest.mark.parametrize("encoding", ["cp1252:surrogateescape", "ascii"])
def test_every_record_prints_legibly_into_a_windows_pipe(encoding):
    script = """
from tinygrad_lecture import Value, gradcheck, lecture, steps
net = lecture.worked_example()
run, problem = net.backprop([1, -1], 1), lecture.exercise(seed=1)
stepper = steps((Value(2, "x") ** 2 - 1).sigmoid() / 3)
print(net, run, run.table(), run.connection(2, 1, 1).explain(), run.unit(2, 1).explain())
print(*run.steps(), *stepper, stepper.table(), gradcheck(net, [1, -1], 1), problem)
"""
    text = printed(script, encoding).decode("cp1252")
    assert "delta" in text and "-0.16" in text
    assert re.findall(r"\\[ux]\w+", text) == []


def test_only_what_the_pipe_lacks_is_spelt_out():
    script = f"import tinygrad_lecture; print({'é ∂L/∂w⁽²⁾₁ = δ·z − x² 日'!a}, '\\udcff', end='')"
    expected = "é dL/dw(²)1 = delta·z - x² \\u65e5 ÿ"
    assert printed(script, "cp1252:surrogateescape") == expected.encode("cp1252")
