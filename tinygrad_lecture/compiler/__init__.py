"""The compiled path: the plain path's own rules, traced, and run on many examples at once.

docs/compiled.md follows a job through the files.
"""

from .prediction import Predictor
from .refusal import Untraceable

__all__ = ["Predictor", "Untraceable"]
