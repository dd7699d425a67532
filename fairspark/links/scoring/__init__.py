"""What an edit is worth: its gain in share, its breadth, or how likely it looks."""
