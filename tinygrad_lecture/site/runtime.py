"""Python and its libraries for a browser: fetched once through npm and pip, then kept."""

from __future__ import annotations

import io
import json
import os
import posixpath
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path

from ..assets import asset
from ..files import digest, write_atomically

PACKAGE = Path(__file__).parent.parent
NPM = {
    "pyodide": "314.0.7",
    "spdx-license-list": "6.12.0",
    "prism-code-editor": "5.4.0",
    "@fontsource/stix-two-math": "5.3.0",
}
WHEELS = {
    "numpy": "2.6.0", "hypothesis": "6.179.0", "sortedcontainers": "2.4.0", "tqdm": "4.70.2",
    "markdown-it-py": "4.4.0", "mdurl": "0.1.2", "mdit-py-plugins": "0.8.0",
    "latex2mathml": "3.81.1",
}  # fmt: skip
PLATFORM = "pyemscripten_2026_0_wasm32"
SCIKIT_LEARN = "1.9.1"  # only its digits are taken, so any platform's wheel will do
STDLIB, SITE_PACKAGES = "/lib/python314.zip", "/lib/python3.14/site-packages"
# What these import is sent as bytecode. The rest stays source, which is smaller.
OFTEN_USED = (
    "numpy, numpy.random, hypothesis.strategies, "
    "copy, csv, dataclasses, fractions, gzip, html, importlib.resources, statistics, tempfile, uuid"
)

# Each file's name on the site, and its name in Pyodide. Not every server knows .mjs.
FROM_NPM = {
    "pyodide.js": "pyodide.mjs",
    "pyodide.asm.js": "pyodide.asm.mjs",
    "pyodide.asm.wasm": "pyodide.asm.wasm",
    "pyodide-lock.json": "pyodide-lock.json",
}
EDITOR = [
    "index.js", "layout.css", "extensions/commands/index.js", "languages/python.js",
    "prism/languages/python.js",
]  # fmt: skip
# Pyodide's npm package carries no licence file, so the standard text of each licence is given.
NOTICES = [
    ("Pyodide", "MPL-2.0", "The Pyodide contributors and Mozilla", "github.com/pyodide/pyodide"),
    ("CPython, in Pyodide", "Python-2.0", "Python Software Foundation", "python.org"),
    ("Emscripten, in Pyodide", "MIT", "The Emscripten authors", "emscripten.org"),
    ("mpdecimal, in Pyodide", "BSD-2-Clause", "Stefan Krah", "bytereef.org/mpdecimal"),
    (
        "Expat, in Pyodide", "MIT",
        "Thai Open Source Software Center Ltd, Clark Cooper and the Expat maintainers",
        "libexpat.github.io",
    ),
    (
        "zstd, in Pyodide", "BSD-3-Clause", "Meta Platforms, Inc. and affiliates",
        "github.com/facebook/zstd",
    ),
    (
        "HACL*, in Pyodide", "MIT", "INRIA, CMU, Microsoft Corporation and the HACL* contributors",
        "github.com/hacl-star/hacl-star",
    ),
    ("latex2mathml", "MIT", "Ronie Martinez", "github.com/roniemartinez/latex2mathml"),
    ("Its table of symbols", "LPPL-1.3c", "Günter Milde", "milde.users.sourceforge.net/LUCR/Math"),
    (
        "The handwritten digits, as scikit-learn has them", "CC-BY-4.0",
        "E. Alpaydin and C. Kaynak", "archive.ics.uci.edu/dataset/80",
    ),
]  # fmt: skip
UNUSED = re.compile(
    r"/(tests|f2py|_core/include|_core/lib|hypofuzz)/|_tests\.|\.(pyi|pxd|a)$|/RECORD$"
)
OFFLINE = "could not fetch the site's runtime, which needs the network once."


def runtime_files(say: Callable[[str], object]) -> dict[str, bytes]:
    """Python, its libraries and this package, by path on the site. `say` hears of a download."""
    recipe = digest(Path(__file__).read_bytes() + asset(__package__, "bytecode.mjs").encode())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tinygrad-lecture")
    kept = cache / f"runtime-{recipe}.zip"
    if not kept.exists():
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError(
                "building the site needs npm, once, to fetch Python for the browser: "
                "install Node.js from nodejs.org, then run this again"
            )
        if find_spec("pip") is None:
            raise RuntimeError(
                "building the site needs pip, once, to fetch NumPy for the browser: "
                "run `python -m ensurepip`, then run this again"
            )
        say(f"Fetching Python for the browser, about 30 MB. It is kept in {cache}")
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            write_atomically(kept, zipped(_fetch(npm, Path(scratch))))
    files = _unzipped(kept.read_bytes())
    source = zipped(_package())
    compiled = cache / f"package-{recipe}-{digest(source)}.zip"
    if not compiled.exists() and shutil.which("node"):
        write_atomically(compiled, _as_bytecode(source, SITE_PACKAGES, files))
    # Without Node the package stays source, which only starts more slowly.
    return files | {"package.zip": compiled.read_bytes() if compiled.exists() else source}


def zipped(files: Mapping[str, bytes]) -> bytes:
    """A zip file that is the same whenever it is made, so that a rebuilt site is not a new one."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name], zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _unzipped(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}


def _package() -> dict[str, bytes]:
    """This package's files that the browser's Python needs."""
    files = {
        path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes()
        for path in PACKAGE.rglob("*")
        if path.suffix in (".py", ".html", ".css", ".js") and path.parent != PACKAGE / "site/assets"
    }
    files["sklearn/datasets/__init__.py"] = (PACKAGE / "site/course/digits.py").read_bytes()
    return files


def _as_bytecode(source: bytes, home: str, runtime: Mapping[str, bytes], only: str = "") -> bytes:
    """A zip file, with a .pyc in place of each .py. `home` is their folder in the browser.

    Compiling would be half of a visitor's wait. Bytecode suits one version of Python only, so
    Pyodide itself makes it, under Node. With `only`, it compiles just what those modules import.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in [*FROM_NPM, "python_stdlib.zip", "libraries.zip"]:
            (folder / FROM_NPM.get(name, name)).write_bytes(runtime[f"runtime/{name}"])
        (folder / "bytecode.mjs").write_text(asset(__package__, "bytecode.mjs"), "utf-8")
        (folder / "source.zip").write_bytes(source)
        command = ["node", "bytecode.mjs", home, only]
        _run("Node could not compile Python for the site.", command, folder)
        return zipped(_unzipped((folder / "bytecode.zip").read_bytes()))


def _fetch(npm: str, folder: Path) -> dict[str, bytes]:
    packages = _from_npm(npm, folder)
    pyodide, editor = packages["pyodide"], packages["prism-code-editor"]
    font = packages["@fontsource/stix-two-math"]
    files = {f"runtime/{name}": pyodide[source] for name, source in FROM_NPM.items()}
    files["runtime/python_stdlib.zip"] = pyodide["python_stdlib.zip"]
    files["runtime/mathematics.woff2"] = font["files/stix-two-math-latin-400-normal.woff2"]
    for path in _with_imports(EDITOR, editor):
        files[f"runtime/editor/{path}"] = editor[f"dist/{path}"]

    notices = {}
    for name, licence, holder, home in NOTICES:
        text = json.loads(packages["spdx-license-list"][f"licenses/{licence}.json"])["licenseText"]
        text = re.sub("<year> <(copyright holders|owner)>", holder, text)
        notices[f"{name}. Copyright {holder}. Source: https://{home}"] = text
    notices["prism-code-editor"] = editor["LICENSE"].decode()
    notices["The font STIX Two Math"] = font["LICENSE"].decode()
    libraries = {}
    for path, content in _from_pip(WHEELS, PLATFORM, folder).items():
        if ".dist-info/licenses/" in path or ".dist-info/LICEN" in path:
            notices[path] = content.decode(errors="replace")
        elif not UNUSED.search(path):
            libraries[path] = content
    scikit_learn = _from_pip({"scikit-learn": SCIKIT_LEARN}, "manylinux_2_28_x86_64", folder)
    for path in "sklearn/datasets/data/digits.csv.gz", "sklearn/datasets/descr/digits.rst":
        libraries[path] = scikit_learn[path]
    copying = f"scikit_learn-{SCIKIT_LEARN}.dist-info/licenses/COPYING"
    notices[copying] = scikit_learn[copying].decode()

    files["runtime/libraries.zip"] = zipped(libraries)
    homes = {"runtime/python_stdlib.zip": STDLIB, "runtime/libraries.zip": SITE_PACKAGES}
    files |= {name: _as_bytecode(files[name], homes[name], files, OFTEN_USED) for name in homes}
    rule = "=" * 80
    pages = [f"{rule}\n{title}\n{rule}\n\n{text}\n" for title, text in notices.items() if text]
    licences = "\n".join(["This site carries the following software and data.\n", *pages])
    # The mark tells a browser the encoding, where the server does not.
    return files | {"licences.txt": licences.encode("utf-8-sig")}


def _from_npm(npm: str, folder: Path) -> dict[str, dict[str, bytes]]:
    """The files of each package in `NPM`."""
    pins = [f"{name}@{version}" for name, version in NPM.items()]
    _run(f"npm {OFFLINE}", [npm, "pack", "--ignore-scripts", "--loglevel=error", *pins], folder)
    packages: dict[str, dict[str, bytes]] = {name: {} for name in NPM}
    for name, version in NPM.items():
        with tarfile.open(folder / f"{name.strip('@').replace('/', '-')}-{version}.tgz") as archive:
            for member in archive:
                if file := archive.extractfile(member):
                    packages[name][member.name.removeprefix("package/")] = file.read()
    return packages


def _from_pip(versions: Mapping[str, str], platform: str, folder: Path) -> dict[str, bytes]:
    """The files in some wheels."""
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    command += ["--platform", platform, "--python-version", "3.14", "--dest", platform]
    command += [f"{name}=={version}" for name, version in versions.items()]
    _run(f"pip {OFFLINE}", command, folder)
    files: dict[str, bytes] = {}
    for wheel in sorted((folder / platform).glob("*.whl")):
        files |= _unzipped(wheel.read_bytes())
    return files


def _with_imports(paths: list[str], package: Mapping[str, bytes]) -> list[str]:
    """Some scripts of an npm package, and all that they import."""
    found = list(paths)
    for path in found:
        for target in re.findall(r'^import .*"(\..*)";$', package[f"dist/{path}"].decode(), re.M):
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            if imported not in found:
                found.append(imported)
    return found


def _run(failure: str, command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(f"{failure} It said: {done.stderr.strip()[-400:]}")
