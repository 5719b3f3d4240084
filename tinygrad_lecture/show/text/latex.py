"""LaTeX: maths that both pdflatex (with amsmath) and MathJax accept, and text for a document."""

import re
import textwrap

from ...superscripts import scripts

_RAISED, _LOWERED = scripts("super"), scripts("sub") | {",": ","}
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma "  # noqa: SIM905
        "tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Phi Psi Omega".split(),
        strict=True,
    )
)
_SIGNS = {letter: f"\\{name} " for letter, name in _GREEK.items()} | {
    "Σ": r"\sum ", "∂": r"\partial ", "ℓ": r"\ell ", "ŷ": r"\hat{y}", "×": r"\times ",
    "·": r"\cdot ", "−": "-", "÷": r"\div ", "½": r"\tfrac{1}{2}", "√": r"\surd ",
    "′": r"{}^{\prime}", "ϵ": r"\epsilon ", "ϕ": r"\phi ", "ϑ": r"\vartheta ", "⊙": r"\odot ",
    "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "≈": r"\approx ", "←": r"\leftarrow ",
    "→": r"\rightarrow ", "…": r"\ldots ", "∞": r"\infty ", "∇": r"\nabla ", "±": r"\pm ",
    "✓": r"\checkmark ", "✗": r"\times ", "″": r"{}^{\prime\prime}",
    "\\": r"\backslash ", "{": r"\{", "}": r"\}", "$": r"\$", "&": r"\&", "#": r"\#", "%": r"\%",
    "_": r"\_", "^": r"\hat{\ }", "~": r"\sim ", "<": "<", ">": ">", "|": "|", " ": r"\ ",
}  # fmt: skip
_UP, _DOWN = "".join(_RAISED), "".join(_LOWERED).removesuffix(",")
_PIECES = re.compile(
    rf"(?P<scripts>[{_UP}]*[{_DOWN}]+(?:,[{_DOWN}]+)*|[{_UP}]+)"
    r"|(?P<words>(?:[A-Za-z]{2,}(?:'s\b)?|(?<=\d)'s\b)(?:[ -][A-Za-z]+(?:'s)?\b(?![^ ,.:;)]))*)"
    r"| (?P<sign>[=+−×·]) |(?P<other>.)",
    re.DOTALL,
)


def escape(text: str) -> str:
    """Any text as maths that shows the same characters. Nothing in it can act as a command."""

    def convert(piece: re.Match[str]) -> str:
        if indices := piece["scripts"]:
            raised, lowered = (
                "".join(_character(level[c]) for c in indices if c in level)
                for level in (_RAISED, _LOWERED)
            )
            base = "" if text.endswith("Σ", 0, piece.start()) else "{}"  # something to attach to
            levels = (("^", raised), ("_", lowered))
            return base + "".join(f"{sign}{{{index}}}" for sign, index in levels if index)
        if piece["words"]:
            return rf"\text{{{piece['words']}}}"
        return _character(piece["sign"] or piece["other"])

    return _PIECES.sub(convert, text)


def literal(text: str, maths: str = "${}$") -> str:
    """Any text for text mode. What the text fonts lack, such as δ and ₁, is set in `maths`."""

    def convert(found: re.Match[str]) -> str:
        if (c := found[0]) == " ":
            return "~"
        return (
            rf"\symbol{{{ord(c)}}}" if c.isascii() and c.isprintable() else maths.format(escape(c))
        )

    return re.sub(r"[^A-Za-z0-9.,:;!?()\[\]+\-*/=']", convert, text)


def typewritten(text: str) -> str:
    """Aligned text for a document, small enough for its widest row. It may break across pages."""
    lines = []
    for line in text.splitlines():
        is_a_row = "  " in line.strip()
        lines += textwrap.wrap(line, 175 if is_a_row else 88, subsequent_indent="  ") or [""]
    widest = max(map(len, lines), default=0)
    size = min(10, 880 // max(widest, 1))  # in points: 88 letters fill a line at 10
    rows = (literal(line, r"\z{{{}}}") for line in lines)
    return (
        rf"{{\par\vskip{1.3 * (10 - size):g}pt\parindent=0pt\parskip=0pt"
        rf"\fontsize{{{size}}}{{{1.3 * size:g}}}\ttfamily"
        r"\def\z#1{\makebox[.525em]{$#1$}}"  # as wide as a letter, so that columns line up
        + "".join(f"\n\\mbox{{{row}}}\\par" for row in rows)
        + r"\medskip}"
    )


def _character(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if not character.isprintable():
        return r"\ "
    return character if character.isascii() else rf"\text{{{character}}}"
