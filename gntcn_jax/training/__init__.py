"""Training of the networks. Needs the `train` extra."""
