"""Unicode's superscripts and subscripts, which formulas and labels are typed with."""

import unicodedata

_RANGES = [(0xB2, 0x2E5), (0x1D2C, 0x1DC0), (0x2070, 0x209D), (0x2C7C, 0x2C7E)]


def scripts(level: str) -> dict[str, str]:
    """Each "super" or "sub" character with its ordinary form: ² is 2, and ₜ is t."""
    return {
        c: unicodedata.normalize("NFKC", c)
        for start, stop in _RANGES
        for c in map(chr, range(start, stop))
        if unicodedata.decomposition(c).startswith(f"<{level}>")
    }
