"""The lecture's pictures, as data. `demos` shows them live, and `figures` still."""
