"""A notebook's Markdown as HTML. Its mathematics becomes MathML, which needs no script."""

import html
import re
from collections.abc import Mapping

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from ...show.text.markup import Html

_LINK_TO_A_NOTEBOOK = re.compile(r'href="0*(\d+)-[^"/]*\.ipynb[^"]*"')
# A browser would start a line with the comma after a formula.
_THEN_PUNCTUATION = re.compile(r'(<span class="math inline">(?:(?!</span>).)*</span>[,.;:?)]+)')
_TIGHT, _THIN = 'lspace="0" rspace="0"', '<mspace width="0.17em"/>'
# Where a browser would set the converter's MathML otherwise than LaTeX does, and what mends it.
_MENDS = {
    # These are symbols, with no space around them.
    r'<mo(?: fence="false")?(?: stretchy="false")?>([/|‖∂∇])</mo>': r"<mtext>\1</mtext>",
    # So is a minus that has nothing to subtract from.
    r"([,=(\[≈←×·⋅]</mo>)<mo>([−±])": rf"\1<mo {_TIGHT}>\2",
    # A function's name stands a little apart from a letter.
    r"(</m[in]>|</msub>)(?=<mi>(log|ln|exp|sin|cos|tanh)<)": rf"\1{_THIN}",
    r"(<mi>(log|ln|exp|sin|cos|tanh)</mi>)(?=<m(i|n|sub)>)": rf"\1{_THIN}",
    r"<mo>(max|min)</mo>": r'<mo lspace="0" rspace="0.1em">\1</mo>',
    # The font's prime is small and raised already.
    r"<msup>(<mi>.</mi>)<mi>′</mi></msup>": r"<mrow>\1<mi>′</mi></mrow>",
}
_CHARACTER = re.compile(r"&#x(?!0003[CE]|00026)\w+;")  # any but <, > and &


def typeset(markdown: str) -> Html:
    """The text as HTML, in which a link to a notebook leads to its chapter."""
    page = _THEN_PUNCTUATION.sub(r'<span class="unbroken">\1</span>', _MARKDOWN.render(markdown))
    return Html(_LINK_TO_A_NOTEBOOK.sub(r'href="#course?chapter=\1"', page))


def _mathml(latex: str, options: Mapping[str, bool]) -> str:
    mathml = convert(latex, display="block" if options["display_mode"] else "inline")
    mathml = _CHARACTER.sub(lambda found: html.unescape(found[0]), mathml)
    for pattern, mended in _MENDS.items():
        mathml = re.sub(pattern, mended, mathml)
    return mathml


_MARKDOWN = (
    MarkdownIt().enable("table").use(dollarmath_plugin, renderer=_mathml, double_inline=True)
)
