"""The Flax modules of GnTCN (Cheng et al. 2021), and their weights."""
