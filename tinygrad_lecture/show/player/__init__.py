"""The player, which shows a stepper in a browser."""

from .embedding import Player, player, script

__all__ = ["Player", "player", "script"]
