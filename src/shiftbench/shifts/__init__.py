"""Shift generation: the shift interface, and a file for each family."""
