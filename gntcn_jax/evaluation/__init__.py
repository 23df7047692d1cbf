"""Metrics and evaluation protocols, in NumPy. See docs/evaluation.md."""
