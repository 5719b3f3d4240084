"""Problems to do by hand, their worked solutions, and marking."""

from .generator import exercise
from .grades import Grades
from .homework import Homework
from .marks import Mark, Marks
from .problem import Exercise
from .verdicts import mark

__all__ = ["Exercise", "Grades", "Homework", "Mark", "Marks", "exercise", "mark"]
