"""One colour per identity, the same in the overlay, the viewer and the glTF."""

import colorsys

import numpy as np

from gntcn_jax.records import Poses

Colour = tuple[int, int, int]
_GOLDEN_TURN = (3 - 5**0.5) / 2
_FIRST_HUE = 0.09


def track_colours(poses: Poses) -> dict[int, Colour]:
    """8-bit sRGB by track id. Hues step by the golden angle, so tracks that follow each other never look alike."""
    return {track: _colour(rank) for rank, track in enumerate(np.unique(poses.track_id).tolist())}


def _colour(rank: int) -> Colour:
    lightness = 0.75 if rank // 5 % 2 else 0.58  # every fifth hue comes close to an earlier one
    red, green, blue = (round(255 * c) for c in colorsys.hls_to_rgb(_FIRST_HUE + rank * _GOLDEN_TURN, lightness, 0.95))
    return red, green, blue
