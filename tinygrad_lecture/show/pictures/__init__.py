"""Pictures. `drawing.draw` builds a scene of plain marks, which `svg` and `printing` render."""
