"""A document as HTML that needs no script and no network."""

from __future__ import annotations

import re
from html import escape

from ...assets import asset
from ...scripts import scripts
from .as_text import pieces
from .document import Block, Document, Equation, Heading, Matrix, Row, Sentence
from .tables import NO_MATHJAX, Table, visible

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
{body}
</html>
"""
_LEVELS = {"sup": scripts("super"), "sub": scripts("sub")}


def document(whole: Document, standalone: bool, end: str = "") -> str:
    """A page, or a part of one. `end` is HTML to follow the blocks."""
    title = escape(visible(whole.title))
    parts = [f"<style>{asset(__package__, 'document.css')}</style>"]
    if title:
        parts.append(f"<h1>{title}</h1>")
    body = "\n".join([*parts, *map(_block, whole.blocks)])
    body = f'<article class="tl-document {NO_MATHJAX}">{body}{end}</article>'
    return _PAGE.format(title=title, body=body) if standalone else body


def html_symbols(text: str) -> str:
    """Symbols as HTML, with real indices, since many fonts lack Unicode's."""
    text = escape(visible(text), quote=False)
    text = re.sub(r"(?<![A-Za-z])[A-Za-zδησ](?![A-Za-z])", r"<i>\g<0></i>", text)
    for tag, plain in _LEVELS.items():
        run = f"[{''.join(plain)}]+"
        text = re.sub(f"{run}(?:,{run})*", rf"<{tag}>\g<0></{tag}>", text)
        text = text.translate(str.maketrans(plain))
    return f'<span class="symbols">{text.replace("-", "−")}</span>'


def _block(block: Block) -> str:
    if isinstance(block, Equation):
        return _equation(block)
    if isinstance(block, Row):
        return f'<div class="equations">{"".join(map(_equation, block))}</div>'
    if isinstance(block, Table):
        return block._repr_html_()
    if isinstance(block, Sentence):
        symbols = [*map(html_symbols, block.symbols), ""]
        return f"<p>{''.join(escape(w) + s for w, s in zip(block.words, symbols, strict=True))}</p>"
    return f"<h2>{escape(block)}</h2>" if isinstance(block, Heading) else f"<p>{escape(block)}</p>"


def _equation(equation: Equation) -> str:
    parts = [html_symbols(equation.left)]
    for side in equation.sides:
        tag = "b" if side == equation.answer and len(equation.sides) > 1 else "span"
        parts.append(f'<{tag} class="side">{"".join(map(_piece, ("=", *pieces(side))))}</{tag}>')
    if equation.remark:
        parts.append(f'<span class="remark">({escape(equation.remark)})</span>')
    return f'<div class="equation">{"".join(parts)}</div>'


def _piece(piece: str | Matrix) -> str:
    if isinstance(piece, str):
        return html_symbols(piece)
    cells = "".join(html_symbols(cell) for row in piece for cell in row)
    return f'<span class="matrix" style="--columns:{len(piece[0])}">{cells}</span>'
