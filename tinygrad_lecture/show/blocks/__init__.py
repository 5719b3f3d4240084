"""The picture of any model, as blocks."""
