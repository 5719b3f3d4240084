"""Problems to do by hand, their worked solutions, and marking."""

from .making import exercise
from .marking import Mark, Marks, mark
from .problem import Exercise
from .writing import Document

__all__ = ["Document", "Exercise", "Mark", "Marks", "exercise", "mark"]
