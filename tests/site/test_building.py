import gzip
import os
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from tests.site.visiting import built
from tinygrad_lecture.cli import main
from tinygrad_lecture.site import building, runtime
from tinygrad_lecture.site.visit import Visit

WITHIN = ["mpdecimal", "Expat", "zstd", "HACL*", "STIX Two Math", "Alpaydin", "scikit_learn"]


@pytest.fixture
def folder():
    return Path(built().name, "course/backprop")


@pytest.fixture
def version(monkeypatch):
    """Makes the site a few small files with the given text."""

    def choose(text, names=("index.html", "first/a.json", "offline.js")):
        monkeypatch.setattr(building, "site_files", lambda say, student: dict.fromkeys(names, text))

    return choose


def test_it_is_small_and_carries_its_licences(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert sum(len(gzip.compress(path.read_bytes(), 3)) for path in files) < 16e6
    licences = (folder / "licences.txt").read_text("utf-8")
    for name in "Pyodide", "Mozilla Public License", "PYTHON SOFTWARE", *runtime.WHEELS, *WITHIN:
        assert name.replace("-", "_") in licences


def test_a_rebuild_replaces_only_its_own_files(tmp_path, version):
    (tmp_path / "CNAME").write_text("mine")
    for text in b"one", b"two":
        version(text)
        building.build(tmp_path)
        assert (tmp_path / "first/a.json").read_bytes() == text
    (tmp_path / "index.html").write_text("edited")
    version(b"three")
    with pytest.raises(ValueError, match=r"would replace your .*index\.html"):
        building.build(tmp_path)
    texts = [(tmp_path / name).read_text() for name in ("CNAME", "index.html", "first/a.json")]
    assert texts == ["mine", "edited", "two"]


def test_it_leaves_someone_elses_home_page_alone(tmp_path, version, capsys):
    (tmp_path / "index.html").write_text("mine")
    version(b"site")
    assert main(["site", str(tmp_path)]) == 2 and "nothing was written" in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["index.html"]


@pytest.mark.parametrize("tool", ["npm", "pip"])
def test_it_names_the_missing_tool(tool, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(shutil, "which", lambda name: None if tool == "npm" else name)
    monkeypatch.setattr(runtime, "find_spec", lambda name: None)
    assert main(["site", str(tmp_path / "site")]) == 2
    assert f"needs {tool}" in capsys.readouterr().err and not os.listdir(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="it sends Ctrl-C as a signal")
def test_once_fetched_it_builds_the_same_site_without_npm_and_serves_it(folder, tmp_path):
    command = [sys.executable, "-m", "tinygrad_lecture", "site", tmp_path, "--serve", "--port", "0"]
    environment = os.environ | {"PATH": "", "BROWSER": shutil.which("true")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stdout if "Serving" in line).split()[3]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"{address}offline.js") as response:
                assert response.read() == (folder / "offline.js").read_bytes()  # it has a digest
        finally:
            server.send_signal(signal.SIGINT)
    assert address.startswith("http://127.0.0.1:")


def test_a_browser_may_leave_during_a_download(tmp_path):
    (tmp_path / "large").write_bytes(bytes(20_000_000))
    with building.server(tmp_path, 0) as server:
        with socket.create_connection(server.server_address) as browser:
            browser.sendall(b"GET /large HTTP/1.0\r\n\r\n")
            connection, address = server.get_request()
        with connection:
            server.finish_request(connection, address)  # whatever it raises, --serve would print


def test_a_link_cannot_write_into_the_visitors_own_work():
    event = '{"link": {"table": "planted", "lr": "0.3"}, "kept": {"table": "mine", "lr": "1"}}'
    frame = Visit().answer("playground", event)
    assert "planted" not in frame and "mine" in frame and '"lr": "0.3"' in frame
