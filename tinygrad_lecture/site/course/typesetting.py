"""A notebook's Markdown as HTML. Its mathematics becomes MathML, which needs no script."""

import re
from collections.abc import Mapping

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from ...show.text.markup import Html

_LINK_TO_A_NOTEBOOK = re.compile(r'href="0*(\d+)-[^"/]*\.ipynb[^"]*"')
# LaTeX stretches a bracket only after \left or \right. A browser stretches any that does not say.
_PLAIN_BRACKET = re.compile(r"<mo>(&#x0(?:0028|0029|005B|005D|007C|002F|2016);|[()\[\]|/])</mo>")


def typeset(markdown: str) -> Html:
    """The text as HTML, in which a link to a notebook leads to its chapter."""
    html = _MARKDOWN.render(markdown)
    return Html(_LINK_TO_A_NOTEBOOK.sub(r'href="#course?chapter=\1"', html))


def _mathml(latex: str, options: Mapping[str, bool]) -> str:
    mathml = convert(latex, display="block" if options["display_mode"] else "inline")
    return _PLAIN_BRACKET.sub(r'<mo stretchy="false">\1</mo>', mathml)


_MARKDOWN = (
    MarkdownIt().enable("table").use(dollarmath_plugin, renderer=_mathml, double_inline=True)
)
