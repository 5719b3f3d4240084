"""Tables as people paste them and as programs export them. Every cell stays text."""

import csv
import io
import re
from collections.abc import Callable

Row = list[str]


def read_rows(text: str, starts: Callable[[Row], bool], spaces: bool = False) -> dict[int, Row]:
    """The rows of a table, all of one length, each under the number of its line.

    The table begins at the first row that `starts` accepts, if there is one, so a title above it
    is left out. Empty rows and columns are left out too. Cells are separated by tabs, semicolons or
    commas, or failing those by `spaces`.

    >>> read_rows("Class list\\n\\nName, first;ID\\nRoe, Zoë;007", lambda row: "ID" in row)
    {3: ['Name, first', 'ID'], 4: ['Roe, Zoë', '007']}
    """
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    separator = _separator(text) or (" " if spaces else ",")
    if separator == " ":
        text = re.sub(r"[^\S\n]+", " ", text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = {}, 1
    try:
        for row in reader:
            if "".join(row).strip():
                rows[line] = [cell.strip() for cell in row]
            line = reader.line_num + 1  # a cell in quotes can run over several lines
    except csv.Error as error:
        raise ValueError(f"line {line} cannot be read, so check its quotes: {error}") from None

    first = next((line for line, row in rows.items() if starts(row)), min(rows, default=1))
    rows = {line: row for line, row in rows.items() if line >= first}
    for line, row in rows.items():
        if any(row[len(rows[first]) :]):
            raise ValueError(
                f"line {line} has more cells than line {first}, where the table starts"
            )
    used = sorted({k for row in rows.values() for k, cell in enumerate(row) if cell})
    return {line: [row[k] if k < len(row) else "" for k in used] for line, row in rows.items()}


def _separator(text: str) -> str | None:
    """The mark that stands outside quotes in most lines, if any stands in half of them.

    People put a space after a comma or a semicolon, and programs do not. So in "Roe, Zoë;007" the
    semicolon is the separator.
    """
    lines = [line for line in re.sub(r'"[^"]*"', '""', text).split("\n") if line.strip()]

    def lines_with(pattern: str) -> int:
        return sum(bool(re.search(pattern, line)) for line in lines)

    common = [mark for mark in "\t;," if 2 * lines_with(mark) >= len(lines)]
    if "\t" in common:
        return "\t"
    return max(common, key=lambda mark: lines_with(f"{mark}(?! )"), default=None)
