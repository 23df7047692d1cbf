"""Whole-video bundle adjustment (Arnab et al. 2019)."""
