"""Problems to do by hand, their worked solutions, and marking."""

from .generator import exercise
from .grades import Grades
from .homework import Homework
from .marking import mark
from .marks import Mark, Marks
from .problem import Exercise

__all__ = ["Exercise", "Grades", "Homework", "Mark", "Marks", "exercise", "mark"]
