"""The metric tensor: the tables of a run, in memory and on disk."""
