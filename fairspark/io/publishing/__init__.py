"""Write a result so that its folder always holds a whole one, or none."""
