"""A document as plain text, in which equals signs and columns line up."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from .document import Block, Document, Equation, Matrix, Row, Side
from .tables import align, visible, width

LINE_LENGTH = 56  # of a sum, so that it fits a page beside its left-hand side
SENTENCE_LENGTH, ROW_LENGTH = 100, 124


def document(whole: Document) -> str:
    """The title and the blocks, with empty lines between."""
    parts = [whole.title] if whole.title else []
    for _, group in groupby(whole.blocks, type):
        blocks = list(group)
        rows = [block for block in blocks if isinstance(block, Row)]
        parts += [_rows(rows)] if rows else map(_block, blocks)
    return "\n\n".join(parts)


def lines(equation: Equation) -> Iterator[tuple[str | Matrix, ...]]:
    """Each side after its equals sign. A long sum goes on below, on lines that start with +."""
    for side in equation.sides:
        if not isinstance(side, str):
            yield ("= ", *side)
            continue
        line, *terms = f"= {side}".split(" + ")
        for term in terms:
            if len(line) + len(term) > LINE_LENGTH:
                yield (line,)
                line = " "
            line += f" + {term}"
        yield (line,)


def pieces(side: Side) -> tuple[str | Matrix, ...]:
    """A side's texts and matrices, from left to right."""
    return (side,) if isinstance(side, str) else side


def _block(block: Block) -> str:
    if isinstance(block, str) and len(block) > SENTENCE_LENGTH:
        return "\n".join(textwrap.fill(line, SENTENCE_LENGTH) for line in block.splitlines())
    if not isinstance(block, Equation):
        return str(block)
    indent = " " * width(block.left)
    rows = [(indent if k else block.left, " ", *line) for k, line in enumerate(lines(block))]
    if len(block.remark) > LINE_LENGTH:
        rows += [(indent, "   ", line) for line in textwrap.wrap(f"({block.remark})", LINE_LENGTH)]
    elif block.remark:
        rows[-1] += (f"    ({block.remark})",)
    return "\n".join(map(_side_by_side, rows))


def _rows(rows: Sequence[Row]) -> str:
    """In columns; or, if those would be too wide, an equation under another."""
    if any(isinstance(side, tuple) for row in rows for e in row for side in e.sides):
        return "\n\n".join(_side_by_side(list(_in_a_line(row))) for row in rows)
    cells = [list(map(_on_one_line, row)) for row in rows]
    shown = align(list(zip(*zip_longest(*cells, fillvalue=""), strict=True)), gap="    ")
    if max(map(len, shown)) > ROW_LENGTH:
        each = [(equation, _on_one_line(equation)) for row in rows for equation in row]
        shown = [line if len(line) <= ROW_LENGTH else _block(equation) for equation, line in each]
    return textwrap.indent("\n".join(shown), "  ")


def _on_one_line(equation: Equation) -> str:
    return visible(equation.line() + (f"  ({equation.remark})" if equation.remark else ""))


def _in_a_line(row: Row) -> Iterator[str | Matrix]:
    for k, equation in enumerate(row):
        yield f",    {equation.left}" if k else equation.left
        yield from (piece for side in equation.sides for piece in (" = ", *pieces(side)))


def _side_by_side(row: Sequence[str | Matrix]) -> str:
    """Each text stands level with the middle of the matrices."""
    if all(isinstance(piece, str) for piece in row):
        return visible("".join(map(str, row)))
    columns = [
        [x] if isinstance(x, str) else [f"[{line}]" for line in align(x, [True] * len(x[0]))]
        for x in row
    ]
    height = max(map(len, columns))
    centred = [([""] * ((height - len(c)) // 2) + c + [""] * height)[:height] for c in columns]
    return "\n".join(align(list(zip(*centred, strict=True)), gap=""))
