"""Weighted smoothing in time."""

import numpy as np
import scipy.linalg
from jaxtyping import Float


def smooth(
    values: Float[np.ndarray, "t series axes"],
    weights: Float[np.ndarray, "t series"],
    *,
    frames: float | Float[np.ndarray, "t-1 series"],
    steps: Float[np.ndarray, "t-1 series axes"] | None = None,
) -> Float[np.ndarray, "t series axes"]:
    """Minimises `sum(weights * (x - values)**2) + sum(frames**2 * (diff(x) - steps)**2)` (Whittaker 1922).

    That blurs over about `frames` where the weight is 1, and interpolates where it is 0: linearly, or along the
    `steps`. A series without any weight comes out as 0.
    """
    count, series, axes = values.shape
    if not np.any(frames):
        return values * (weights > 0)[..., None]
    used, result = (
        np.flatnonzero(weights.max(0) > 0),
        np.zeros((axes, series, count), np.result_type(values, np.float32)),
    )
    if used.size:
        weights, links = (
            weights[:, used].T.astype(float),
            np.zeros((len(used), count)),
        )  # end to end in one system, unlinked
        links[:, 1:] = np.broadcast_to(np.square(frames), (count - 1, series))[:, used].T
        right = weights * values.T[:, used]
        if steps is not None:
            right -= np.diff(links[:, 1:] * steps.T[:, used], prepend=0, append=0)
        bands = np.stack([-links.ravel(), (weights + links + np.roll(links, -1, 1) + 1e-12).ravel()])
        solution = scipy.linalg.solveh_banded(
            bands[1:] if count == 1 else bands, right.reshape(axes, -1).T, check_finite=False
        )
        result[:, used] = solution.T.reshape(axes, -1, count)
    return np.ascontiguousarray(result.T)
