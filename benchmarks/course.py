"""The course in headless Chromium: reading a chapter, running cells, starting Python, and size.

    python benchmarks/course.py [OTHER]

OTHER is a folder that holds another version's site, whose Python is then started in turn with
this one's. Each start is a first visit, from a server on this machine, and the quickest counts.
"""

import gzip
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from timing import duration, machine, print_table

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.site.reading import NOTEBOOKS, run
from tests.site.visiting import LAPTOP, Visitor, serving
from tinygrad_lecture.site.building import build

STARTS = 3
# From Ctrl+Enter to the animation frame after the output has changed.
PRESS = """async (cell) => {
    const times = [], key = { key: "Enter", ctrlKey: true, bubbles: true };
    for (let k = 0; k < 15; k++) {
        await new Promise((done) => setTimeout(done, 200));
        const start = performance.now();
        await new Promise((done) => {
            const watcher = new MutationObserver(() => (watcher.disconnect(), done()));
            watcher.observe(cell.querySelector(".output"), { childList: true });
            cell.querySelector("textarea").dispatchEvent(new KeyboardEvent("keydown", key));
        });
        await new Promise(requestAnimationFrame);
        times.push((performance.now() - start) / 1000);
    }
    return times;
}"""
ON_SCREEN = """async () => {
    while (!document.querySelector(".chapter h1")) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() / 1000;
}"""


def python_ready(browser: Browser, folder: Path) -> float:
    with serving(folder) as address, browser.new_context(viewport=LAPTOP) as context:
        return Visitor(context, address).open("formula").page.evaluate("performance.now()") / 1000


def readable(browser: Browser, address: str, number: int) -> float:
    """The time to a chapter's text. Python, which is asked for only after that, is left out."""
    with browser.new_context(viewport=LAPTOP) as context:
        page = context.new_page()
        page.route("**/worker.js", lambda route: route.fulfill(content_type="text/javascript"))
        page.goto(f"{address}#course?chapter={number}", wait_until="commit")
        return page.evaluate(ON_SCREEN)


def chapters(browser: Browser, folder: Path) -> None:
    with serving(folder) as address:
        reading = {number: readable(browser, address, number) for number in NOTEBOOKS}
        visitor = Visitor(browser.new_context(viewport=LAPTOP), address)
        rows = []
        for number in NOTEBOOKS:
            visitor.open("course", chapter=number)
            start = time.perf_counter()
            visitor.press("Run all")
            rows.append([number, duration(reading[number]), duration(time.perf_counter() - start)])
        print_table(["Chapter", "Readable", "Run from top to bottom"], rows)
        cell = visitor.open("course", chapter=1).page.locator(".cell").nth(1)
        run(visitor, cell, "x = Value(2.0)\n(x * x).backward()\nx.grad")
        times = cell.evaluate(PRESS)
        row = [duration(statistics.median(times)), duration(max(times))]
        print_table(["A small cell, median", "Slowest"], [row])


if __name__ == "__main__":
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print(machine(), "Chromium", chromium.version)
        build(Path(scratch))
        sites = {"This version": Path(scratch)} | {name: Path(name) for name in sys.argv[1:]}
        starts = [{n: python_ready(chromium, sites[n]) for n in sites} for _ in range(STARTS)]
        rows = []
        for name, folder in sites.items():
            size = sum(len(gzip.compress(path.read_bytes())) for path in folder.rglob("*.*"))
            rows.append([name, duration(min(s[name] for s in starts)), f"{size / 1e6:.1f} MB"])
        print_table(["Site", "Python ready", "Whole site, gzipped"], rows)
        chapters(chromium, Path(scratch))
