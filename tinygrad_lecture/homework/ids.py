"""Students' ids, which come back in another case, with spaces, or turned into numbers."""

import re
import unicodedata
from typing import Any

from .parsing import is_empty


def id_text(student: Any) -> str:
    """An id as it is shown. A column with a gap in it turns 1234 into 1234.0, which is undone."""
    return "" if is_empty(student) else re.sub(r"^(\d+)\.0+$", r"\1", str(student).strip())


def id_key(student: Any) -> str:
    """What two spellings of one id have in common. It seeds the problem, so it must not change."""
    text = unicodedata.normalize("NFKC", id_text(student)).upper().replace("İ", "I").casefold()
    text = "".join(str(unicodedata.decimal(c, c)) for c in text if c.isprintable() and c != " ")
    text = re.sub(r"""^'|^="(.*)"$""", r"\1", text)  # how spreadsheets keep an id as text
    return re.sub(r"^0+(?=\d+$)", "", text)
