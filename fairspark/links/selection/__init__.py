"""How links are chosen from the scored candidates."""
