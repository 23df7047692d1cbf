"""What someone did, in a coach's terms: strides, repetitions and jumps."""

from gntcn_jax.analysis.findings import Findings, analyse

__all__ = ["Findings", "analyse"]
