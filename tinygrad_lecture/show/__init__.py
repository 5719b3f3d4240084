"""Text, pictures, the player and plots."""
