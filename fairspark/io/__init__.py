"""Reading tables, and publishing results."""
