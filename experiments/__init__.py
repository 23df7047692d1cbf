"""Binaries for research: run them from a checkout, as `python -m experiments.train`."""
