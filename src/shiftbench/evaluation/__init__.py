"""Evaluation tracks: suites, their cells, and the running of one cell."""
