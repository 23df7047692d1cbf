"""What a person looks like: colour histograms of the trunk and of the legs."""

import numpy as np
from jaxtyping import Float

from gntcn_jax.formats.display import Image

_LUMA_BINS = np.array([10.0, 30, 60, 105, 165, 240])
"""Closer in the dark, where most clothes are."""
_CHROMA_BINS = np.array([-0.15, 0, 0.15])
FEATURES = 2 * len(_LUMA_BINS) * len(_CHROMA_BINS) ** 2


def _trunk() -> Float[np.ndarray, "samples 17"]:
    down, across = (grid.ravel() for grid in np.meshgrid(np.linspace(0.05, 0.8, 10), np.linspace(0.1, 0.9, 7)))
    weights = np.zeros((len(down), 17))
    weights[:, [14, 11, 1, 4]] = np.stack([a * b for a in (1 - down, down) for b in (1 - across, across)], -1)
    return weights


def _legs() -> Float[np.ndarray, "samples 17"]:
    joint = np.eye(17)
    along = np.linspace(0.2, 0.9, 12)[:, None]
    return np.concatenate([(1 - along) * joint[top] + along * joint[top + 1] for top in (1, 2, 4, 5)])


_PARTS = (_trunk(), _legs())
"""Where each part is sampled, as weights on the 17 joints."""


def describe(
    image: Image, joints: Float[np.ndarray, "17 2"], confidence: Float[np.ndarray, "17"]
) -> Float[np.ndarray, "features"]:
    """A unit vector of square-rooted histograms, so that a dot product is their Bhattacharyya coefficient.

    The first half is the trunk and the second the legs. A part that is out of the image is zeros.
    """
    parts = []
    for part in _PARTS:
        pixels = np.floor(part @ joints).astype(int)
        seen = ((pixels >= 0) & (pixels < image.shape[1::-1])).all(-1)
        x, y = pixels[seen].T
        counts = (part @ confidence)[seen] ** 3 @ _soft_bins(image[y, x].astype(float))
        parts.append(np.sqrt(counts / max(counts.sum(), 1e-9)))
    vector = np.concatenate(parts)
    return vector / max(np.linalg.norm(vector), 1e-9)


def _soft_bins(rgb: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "n bins"]:
    luma = rgb @ (0.299, 0.587, 0.114)
    # Chroma relative to brightness holds from sun to shade; the offset keeps the noise of dark pixels out of it.
    red, blue = ((rgb[:, channel] - luma) / (luma + 40) for channel in (0, 2))
    shares = [
        np.stack([np.interp(values, bins, unit) for unit in np.eye(len(bins))], -1)
        for values, bins in ((luma, _LUMA_BINS), (red, _CHROMA_BINS), (blue, _CHROMA_BINS))
    ]
    return np.einsum("ni,nj,nk->nijk", *shares).reshape(len(rgb), FEATURES // 2)
