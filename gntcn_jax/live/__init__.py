"""Poses while they happen: the same detector, tracker and networks, on the latest frames and with no future."""

from gntcn_jax.live.streaming import stream

__all__ = ["stream"]
