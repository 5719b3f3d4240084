"""A visitor's ways with a chapter of the course, for tests and benchmarks."""

import json

from tinygrad_lecture.lecture.course import notebooks

NOTEBOOKS = {int(path.name.partition("-")[0]): path for path in notebooks()}


def code_cells(number):
    cells = json.loads(NOTEBOOKS[number].read_text("utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def press(visitor, cell, label):
    cell.get_by_role("button", name=label, exact=True).click()
    visitor.wait()


def run(visitor, cell, code=None):
    """Run a cell, after typing `code` into it. Gives the text of its output."""
    if code is not None:
        cell.locator("textarea").first.fill(code)
    press(visitor, cell, "Run")
    return cell.locator("> .output").inner_text().strip()
