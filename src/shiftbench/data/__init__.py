"""Dataset governance: reading, validating, splitting and windowing panels."""
