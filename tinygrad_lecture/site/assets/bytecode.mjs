// Run by Node when the site is built: copies source.zip to bytecode.zip, with each .py compiled.
import { readFileSync, writeFileSync } from "node:fs";
import { loadPyodide } from "./pyodide.mjs";

// With a fixed seed the bytecode is the same each time, so a rebuilt site is not a new version.
const pyodide = await loadPyodide({ env: { PYTHONHASHSEED: "0" } });
pyodide.FS.writeFile("source.zip", readFileSync("source.zip"));
const [home, only] = process.argv.slice(2);
if (only) pyodide.unpackArchive(new Uint8Array(readFileSync("libraries.zip")), "zip", { extractDir: pyodide.runPython("import site; site.getsitepackages()[0]") });
pyodide.globals.set("home", home);
pyodide.globals.set("only", only);
pyodide.runPython(`
import marshal
import sys
from importlib.util import MAGIC_NUMBER
from zipfile import ZipFile

if only:
    exec(f"import {only}")
imported = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
with ZipFile("source.zip") as source, ZipFile("bytecode.zip", "w") as target:
    for name in source.namelist():
        content = source.read(name)
        if name.endswith(".py") and (not only or f"{home}/{name}" in imported):
            code = compile(content, f"{home}/{name}", "exec", dont_inherit=True)
            name, content = f"{name}c", MAGIC_NUMBER + bytes(12) + marshal.dumps(code)
        target.writestr(name, content)
`);
writeFileSync("bytecode.zip", pyodide.FS.readFile("bytecode.zip"));
