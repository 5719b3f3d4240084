"""The site's `sklearn.datasets`. The whole of scikit-learn is too large, so it has the digits only.

The build puts this file there, beside scikit-learn's own copy of the data and its description.
"""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np


def load_digits(*, return_X_y: bool = False) -> Any:
    """1,797 handwritten digits of 8 × 8 pixels, collected by E. Alpaydin and C. Kaynak."""
    folder = Path(__file__).parent
    table = np.loadtxt(folder / "data/digits.csv.gz", delimiter=",")
    data, target = table[:, :-1], table[:, -1].astype(int)
    if return_X_y:
        return data, target
    return SimpleNamespace(
        data=data,
        target=target,
        images=data.reshape(-1, 8, 8),
        target_names=np.arange(10),
        DESCR=(folder / "descr/digits.rst").read_text("utf-8"),
    )
