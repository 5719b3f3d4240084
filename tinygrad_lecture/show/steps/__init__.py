"""A stepper as a sequence of pictures and workings, and its slides."""
