"""Metrics: point, probabilistic and cost."""
