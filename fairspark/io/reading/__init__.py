"""Open the input tables, and check their rows."""
