"""A document as HTML that needs no script and no network."""

import re
from functools import lru_cache
from html import escape

from ...assets import asset
from ...superscripts import scripts
from .as_text import pieces
from .document import Block, Document, Equation, Heading, Matrix, Row, Sentence
from .numbers import with_minus_signs
from .tables import NO_MATHJAX, visible

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
{body}
</html>
"""
_APART = "    "  # between the equations of a row
_LEVELS = {"sup": scripts("super"), "sub": scripts("sub")}
_INDEX = re.compile(
    "|".join("[{0}]+(?:,[{0}]+)*".format("".join(each)) for each in _LEVELS.values())
)


def document(whole: Document, standalone: bool, end: str = "") -> str:
    """A page, or a part of one. `end` is HTML to follow the blocks."""
    title = escape(visible(whole.title))
    parts = [f"<style>{asset(__package__, 'document.css')}</style>"]
    if title:
        parts.append(f"<h1>{title}</h1>")
    body = "\n".join([*parts, *map(_block, whole.blocks)])
    body = f'<article class="tl-document {NO_MATHJAX}">{body}{end}</article>'
    return PAGE.format(title=title, body=body) if standalone else body


def step(whole: Document) -> str:
    """A step, small enough for a player to hold thousands. A quiz hides each <b> and secret."""
    parts = [f"<strong>{escape(whole.title, quote=False)}</strong>"]
    for block in whole.blocks:
        if isinstance(block, Row):
            parts.append(f'<div class="tl-row">{_APART.join(map(_on_one_line, block))}</div>')
        else:
            parts.append(f"<div>{escape(str(block), quote=False)}</div>")
    return _with_indices(with_minus_signs(visible("".join(parts))))


def html_symbols(text: str) -> str:
    """Symbols as HTML, with real indices, since many fonts lack Unicode's."""
    text = escape(with_minus_signs(visible(text)), quote=False)
    text = re.sub(r"(?<![A-Za-z])[A-Za-zδησ](?![A-Za-z])", r"<i>\g<0></i>", text)
    return f'<span class="symbols">{_with_indices(text)}</span>'


def _with_indices(markup: str) -> str:
    return _INDEX.sub(lambda found: _index(found[0]), markup)


@lru_cache(maxsize=4096)
def _index(characters: str) -> str:
    tag = "sup" if characters[0] in _LEVELS["sup"] else "sub"
    return f"<{tag}>{characters.translate(str.maketrans(_LEVELS[tag]))}</{tag}>"


def _on_one_line(equation: Equation) -> str:
    text = escape(equation.lead, quote=False)
    if equation.follows:
        asked = escape(equation.question().lead, quote=False)
        text = f'{asked}<span class="tl-secret">{text[len(asked) :]}</span>'
    if equation.answer:
        text += f"\N{NO-BREAK SPACE}<b>{escape(str(equation.answer), quote=False)}</b>"
    if equation.remark:
        secret = ' class="tl-secret"' if equation.answer else ""
        text += f"<span data-remark{secret}> ({escape(equation.remark, quote=False)})</span>"
    return f"<span>{text}</span>"


def _block(block: Block) -> str:
    if isinstance(block, Equation):
        return _equation(block)
    if isinstance(block, Row):
        return f'<div class="equations">{"".join(map(_equation, block))}</div>'
    if not isinstance(block, str):
        return f'<div class="picture">{block.image()}</div>'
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
