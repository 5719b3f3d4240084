"""Training on the compiled path."""
