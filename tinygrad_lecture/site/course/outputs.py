"""A cell's output as HTML, whether a notebook stored it or a visitor has just run the cell."""

import re
from collections.abc import Mapping

from ...show.text.markup import Html, tag

# The forms that Jupyter asks an object for, with the best first.
_METHODS = {"text/html": "_repr_html_", "text/markdown": "_repr_markdown_"}


def forms_of(value: object) -> dict[str, str]:
    """The best form in which an object shows itself, by its media type."""
    for kind, method in _METHODS.items():
        if hasattr(type(value), method) and (text := getattr(value, method)()):
            return {kind: text}
    return {"text/plain": repr(value)}


def shown(forms: Mapping[str, str]) -> Html:
    """The best of an output's forms."""
    if html := forms.get("text/html"):
        # The site has the player's script once, in a file.
        return tag("div.rich", Html(re.sub(r"<script>.*?</script>", "", html, flags=re.S)))
    if markdown := forms.get("text/markdown"):
        from .typesetting import typeset  # few cells need it, and it is slow to load

        return tag("div.prose.sheet", typeset(markdown))
    if png := forms.get("image/png"):
        source = f"data:image/png;base64,{png}"
        return tag("img.plot-image", src=source, alt=forms.get("text/plain", "").strip("<>"))
    return printed(forms.get("text/plain", ""))


def printed(text: str) -> Html:
    """Text as a terminal leaves it, where a progress bar has written over its own line."""
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")]
    return tag("pre.printed", "\n".join(lines), tabindex=0) if text.strip() else Html()
