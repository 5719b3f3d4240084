"""The record of a backward pass: the graph of layer calls, and δ and z read off it."""

from .assembly import backprop, signals
from .blocks import Operations
from .parts import Connection, Part, Unit, lecture_index
from .run import Run
from .uses import Array, Block, Use

__all__ = [
    "Array", "Block", "Connection", "Operations", "Part", "Run", "Unit", "Use",
    "backprop", "lecture_index", "signals",
]  # fmt: skip
