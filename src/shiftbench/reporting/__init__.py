"""The reporting bundle, and the summary of a run."""
