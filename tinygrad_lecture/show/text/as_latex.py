"""A document as LaTeX, or as Markdown with its mathematics in LaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from .as_text import ROW_LENGTH, lines
from .document import Block, Document, Equation, Heading, Illustration, Matrix, Row, Sentence
from .latex import escape
from .notation import raised

_FITTED = (  # shrinks an equation that is wider than the page
    r"\providecommand{\fitted}[1]"
    r"{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{$\displaystyle #1$}}"
)
_LETTER = (  # a character if the document's fonts have it, and else what stands in for it
    r"\providecommand{\glyphor}[2]{\ifdefined\Umathcode\iffontchar\font`#1 #1\else#2\fi"
    r"\else\ifcsname u8:\detokenize{#1}\endcsname#1\else#2\fi\fi}"
)
_MORE_LETTERS = r"""\ifdefined\Umathcode
\usepackage{fontspec}\IfFontExistsTF{DejaVu Serif}{\setmainfont{DejaVu Serif}}{}
\else\usepackage[T1]{fontenc}\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}\fi
"""
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,graphicx}
\setlength{\parindent}{0pt}\setlength{\parskip}{0.5em}
"""


def document(whole: Document, standalone: bool) -> str:
    """A file, or a part of one."""
    blocks = _blocks(
        whole,
        r"\[\fitted{{{}}}\]".format,
        "${}$".format,
        _words,
        r"\subsection*{{{}}}",
        lambda picture: picture._repr_latex_(),
    )
    title = _words(unicodedata.normalize("NFC", whole.title))
    body = "\n\n".join([rf"\section*{{{title}}}", *blocks]) + "\n"
    body = body.replace("\n\n\\[", "\n\\[")  # an equation starts no paragraph
    commands, preamble = _FITTED, _PREAMBLE
    if r"\glyphor" in body:
        commands, preamble = commands + _LETTER, preamble + _MORE_LETTERS
    if r"\pgfpicture" in body:
        preamble += "\\usepackage{pgf,amssymb}\n"
    body = f"{commands}\n\n{body}"
    return f"{preamble}\\begin{{document}}\n{body}\\end{{document}}\n" if standalone else body


def markdown(whole: Document) -> str:
    """For GitHub as well as Jupyter."""

    def words(text: str) -> str:
        return re.sub(r"[$<&*_`\[\\#~]", lambda sign: f"&#{ord(sign[0])};", text)

    blocks = _blocks(
        whole,
        lambda maths: f"$$\n{_unlike_markdown(maths)}\n$$",
        lambda maths: f"${_unlike_markdown(maths).strip()}$",
        words,
        "**{}**",
        lambda picture: picture.image(),
    )
    return "\n\n".join([f"#### {' '.join(words(whole.title).split())}", *blocks]) + "\n"


def maths(blocks: Sequence[Block]) -> str:
    """Equations and sentences under one another, flush left, for maths mode. It needs amsmath."""
    rows = [_equation(b) if isinstance(b, Equation) else _sentence(str(b)) for b in blocks]
    return "\\begin{aligned}\n&" + " \\\\[1ex]\n&".join(rows) + "\n\\end{aligned}"


def _blocks(
    whole: Document,
    displayed: Callable[[str], str],
    inline: Callable[[str], str],
    words: Callable[[str], str],
    heading: str,
    shown: Callable[[Illustration], str],
) -> Iterator[str]:
    for block in whole.blocks:
        if isinstance(block, (Equation, Row)):
            row = block if isinstance(block, Row) else [block]
            for line in [row] if _fits(row) else [[equation] for equation in row]:
                yield displayed(r", \qquad ".join(_equation(e, _fits([e])) for e in line))
        elif not isinstance(block, str):
            yield shown(block)
        elif isinstance(block, Sentence):
            symbols = [*(inline(_piece(symbol)) for symbol in block.symbols), ""]
            yield "".join(words(w) + s for w, s in zip(block.words, symbols, strict=True))
        else:
            yield heading.format(words(block)) if isinstance(block, Heading) else words(block)


def _fits(row: Sequence[Equation]) -> bool:
    """Whether it can take one line, in letters that are not shrunk much. Only text is counted."""
    sides = [side for e in row for side in (e.left, *e.sides, e.remark) if isinstance(side, str)]
    return len(" = ".join(sides)) <= ROW_LENGTH


def _sentence(text: str) -> str:
    """Maths mode does not break lines, so we do."""
    return " \\\\\n&".join(map(_piece, textwrap.wrap(text, 80)))


def _equation(equation: Equation, one_line: bool = False) -> str:
    """A side on each line; or, if that is asked for and no sum is too long, all on one."""
    left, rows = _piece(equation.left), [" ".join(map(_piece, line)) for line in lines(equation)]
    if equation.remark:
        rows[-1] += rf" \qquad ({_piece(equation.remark)})"
    if one_line and len(rows) == len(equation.sides):
        return " ".join([left, *rows])
    return f"\\begin{{aligned}}{left} &" + " \\\\\n&".join(rows) + "\\end{aligned}"


def _piece(piece: str | Matrix) -> str:
    if isinstance(piece, str):
        return escape(re.sub(r"(?<=\d)e(-?\d+)", lambda power: f" × 10{raised(power[1])}", piece))
    body = r" \\ ".join(" & ".join(map(_piece, row)) for row in piece)
    return rf"\left[\begin{{array}}{{{'r' * len(piece[0])}}}{body}\end{{array}}\right]"


def _unlike_markdown(maths: str) -> str:
    """GitHub reads maths as Markdown first. It keeps \\\\ only at a line's end, and pairs up _."""
    return re.sub(r"\\\\\s*", r"\\\\\n", maths.replace("_", " _ "))


def _words(text: str) -> str:
    """Text in which nothing can act as a command, and no letter stops LaTeX or goes missing."""

    def convert(found: re.Match[str]) -> str:
        maths = escape(character := found[0])
        if maths.isascii() and not character.isalpha():
            return f"${maths}$"
        bare = unicodedata.normalize("NFD", character)[0]  # without its accents
        stand_in = bare if bare.isascii() else f"${escape(bare)}$"
        if not stand_in.isascii():
            stand_in = rf"{{\tiny[U+{ord(character):04X}]}}\allowbreak"
        return rf"\glyphor{{{character}}}{{{stand_in}}}"

    return re.sub(r"[^A-Za-z0-9 .,:;!?()'-]", convert, text)
