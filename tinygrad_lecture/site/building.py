"""Writing the site into a folder, and serving it."""

from __future__ import annotations

import json
import threading
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from typing import Any

from .. import __version__
from ..files import digest, write_unless_edited
from ..show.player import script
from .contents import PAGES
from .course.chapters import course_files
from .runtime import runtime_files

PACKAGE = Path(__file__).parent.parent


def build(folder: Path, say: Callable[[str], object] = print, student: bool = False) -> None:
    """Write the site. It replaces only what an earlier build wrote and nobody has changed."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and the site needs a folder")
    files = site_files(say, student)
    # In this order a visitor's browser learns of a new version only once all of it is there.
    order = sorted(files, key=lambda name: name == "offline.js")
    write_unless_edited(folder, {name: files[name] for name in order})


def site_files(say: Callable[[str], object] = print, student: bool = False) -> dict[str, bytes]:
    """Every file of the site, by its path. For a `student` there are no solutions."""
    files = runtime_files(say) | course_files(student)
    for path in [*(PACKAGE / "site/assets").iterdir(), *(PACKAGE / "live/assets").glob("front.*")]:
        files[path.name] = path.read_bytes()
    files["front.css"] += (PACKAGE / "show/charts/assets/chart.css").read_bytes()
    files["player.js"] = script().encode()
    files["start-players.js"] = script("start.js").encode()
    del files["bytecode.mjs"]  # only the build runs it
    for name, entry in PAGES.items():
        files[f"first/{name}.json"] = _json(entry.make().frame()).encode()
    _fill(
        files, "site.js",
        PAGES={name: entry._asdict() | {"make": None} for name, entry in PAGES.items()},
    )  # fmt: skip
    heavy = [name for name in files if name.endswith((".wasm", ".zip"))]
    _fill(files, "worker.js", SIZES={name: len(files[name]) for name in heavy})
    files["index.html"] = files["index.html"].replace(b"$VERSION", __version__.encode())
    names = sorted(files.keys() - {"offline.js"})
    _fill(files, "offline.js", FILES=names, VERSION=digest(b"".join(map(files.__getitem__, names))))
    return files


def serve(folder: Path, port: int) -> None:
    """Open the site in the user's browser, and serve it until Ctrl-C."""
    with server(folder, port) as running:
        address = f"http://127.0.0.1:{running.server_port}/"
        print(f"Serving it at {address} until you press Ctrl-C", flush=True)
        # A browser in the terminal would block until it had a page.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        running.serve_forever()


def server(folder: Path, port: int) -> ThreadingHTTPServer:
    """A server of the folder that only this machine can reach. Port 0 is any free one."""
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, directory=str(folder)))
    except (OSError, OverflowError) as error:
        raise ValueError(f"cannot serve on port {port} ({error}): give another --port") from error


class _Handler(SimpleHTTPRequestHandler):
    extensions_map = {".js": "text/javascript"}  # noqa: RUF012 (Windows may call it plain text)

    def handle(self) -> None:
        with suppress(ConnectionError):  # a tab was closed or reloaded during a download
            super().handle()

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")  # the next server on this port may be another
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _fill(files: dict[str, bytes], name: str, **values: Any) -> None:
    texts: Mapping[str, str] = {key: _json(value) for key, value in values.items()}
    files[name] = Template(files[name].decode()).safe_substitute(texts).encode()


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
