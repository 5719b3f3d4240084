"""How a record shows itself in a notebook. What draws it loads only when it is shown."""

from collections.abc import Sequence


def first_few(words: Sequence[str], most: int) -> str:
    """Up to `most` of them with commas between, and … if there are more."""
    shown = ", ".join(words[:most])
    return f"{shown}, …" if len(words) > most else shown


class Shown:
    """A record that a notebook shows as its picture, if it has one, and then its `repr`."""

    def _repr_html_(self) -> str:
        from .show import export

        return export.html(self)

    def _repr_latex_(self) -> str:
        from .show import export

        return export.latex(self)
