"""Numbers as people type them, in a box, on a sheet or in a table.

The grammar is one regular expression, `NUMBER`, which means the same in Python and in JavaScript.
So a homework sheet can flag the very boxes that the marker could not read.
"""

import math
import re
import unicodedata

MINUS_SIGNS = "-−–—－"

# JavaScript's \d is only 0 to 9, so the Arabic, Persian, Devanagari and wide digits are listed.
_DIGITS, _ZEROS, _POINTS = "0-9٠-٩۰-۹०-९０-９", "0٠۰०０", ".,٫．，"
_DIGIT, _SIGN, _SLASH = f"[{_DIGITS}]", f"[{MINUS_SIGNS}+＋]", "[/⁄／]"
_SPACE = r"[\s\u200b\u200e\u200f\ufeff]"  # with the invisible marks that come along in a paste
_GLYPH = "[¼-¾⅐-⅞]"

_GROUPED = "|".join(
    f"{_DIGIT}{{1,3}}(?:{between}{_DIGIT}{{3}})+{decimals}"
    for between, decimals in [
        (",", f"[.]{_DIGIT}+"),  # 1,250.5
        ("[.]", f",{_DIGIT}+"),  # 1.250,5
        (_SPACE, f"[.,]{_DIGIT}+"),  # 1 250,5
        (r"[\xa0\u202f]", ""),  # 1 250, but only with the space that a spreadsheet writes
    ]
)
_DECIMAL = f"{_GROUPED}|{_DIGIT}+(?:[{_POINTS}]{_DIGIT}*)?|[{_POINTS}]{_DIGIT}+"
_TIMES_TEN = rf"{_SPACE}?(?:[eE]|[×xX*·]{_SPACE}?10(?:\^|(?=[⁻⁰¹²³⁴-⁹]))){_SPACE}?"
_EXPONENT = f"{_SIGN}?{_DIGIT}{{1,3}}|⁻?[⁰¹²³⁴-⁹]{{1,3}}"
_SCIENTIFIC = f"({_DECIMAL})(?:{_TIMES_TEN}({_EXPONENT}))?"
_NOT_ZERO = f"(?![{_ZEROS}{_POINTS}]*(?![{_DIGITS}{_POINTS}]))"
_FRACTION_ENDS_IT = f"{_DIGIT}+{_SLASH}{_DIGIT}+(?:{_SPACE}|[)])*$"

NUMBER = (
    f"^(?:{_SPACE}|['≈(])*"  # a spreadsheet puts ' before -2, and the player writes (-2)
    f"(?:({_SIGN}){_SPACE}*)?"
    f"(?:({_DIGIT}+)(?:{_SPACE}?(?={_GLYPH})|{_SPACE}(?={_FRACTION_ENDS_IT})))?"  # 1½ and 1 1/2
    f"(?:({_GLYPH})|{_SCIENTIFIC}"
    f"(?:{_SPACE}*{_SLASH}{_SPACE}*({_SIGN})?{_NOT_ZERO}{_SCIENTIFIC})?)"
    f"(?:{_SPACE}|[)])*$"
)
_NUMBER = re.compile(NUMBER)


def typed_number(text: str) -> float | None:
    """The number in `text`, or None if it is not one. A lone comma is a decimal comma.

    >>> [typed_number(text) for text in (" −0,5", "1/4", "1½", "(-2)", "3×10⁻²", "2²")]
    [-0.5, 0.25, 1.5, -2.0, 0.03, None]
    """
    if not (match := _NUMBER.match(text)):
        return None
    sign, whole, glyph, top, top_exponent, bottom_sign, bottom, bottom_exponent = match.groups("")
    size = unicodedata.numeric(glyph) if glyph else _decimal(top, top_exponent)
    if bottom:
        divisor = _signed(bottom_sign, _decimal(bottom, bottom_exponent))
        size = size / divisor if divisor else math.inf  # 1e-999 is 0 as a float
    return _signed(sign, float(whole or 0) + size)


def read_number(text: str, name: str) -> float:
    """The finite number that was typed for `name`, where nothing tells how large it should be.

    So 1,250 is refused, and so is (2), which accountants write for −2.
    """
    x = typed_number(text)
    if x is None or not math.isfinite(x):
        raise ValueError(f"{name} must be a number, not {text[:40]!r}")
    typed = text.strip()
    if re.fullmatch(rf"{_SIGN}?[1-9]\d{{0,2}},\d{{3}}", typed):
        one, other = typed.replace(",", ""), typed.replace(",", ".")
    elif typed.startswith("(") and x > 0:
        one, other = typed.strip("( )"), "-" + typed.strip("( )")
    else:
        return x
    raise ValueError(f"{typed} could be {one} or {other}: type one of those for {name}")


def _decimal(digits: str, exponent: str) -> float:
    """The last point or comma starts the decimals, and any before it mark thousands."""
    *groups, last = re.split(f"[{_POINTS}]", re.sub(_SPACE, "", digits))
    plain = f"{''.join(groups)}.{last}" if groups else last
    power = re.sub(f"[{MINUS_SIGNS}]", "-", unicodedata.normalize("NFKC", exponent))
    return float(f"{plain}e{power or 0}")


def _signed(sign: str, size: float) -> float:
    return -size if sign and sign in MINUS_SIGNS else size
