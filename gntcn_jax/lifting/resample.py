"""Between a video's own frames and the even steps, about 30 a second, that the networks work on."""

import math

import numpy as np
import scipy.linalg
import scipy.sparse
from jaxtyping import Float

WORKING_FPS = 30.0
_LONGEST_INTERVAL_S = 3.0  # frames further apart tell nothing about each other, so longer pauses cost no steps


def frames_per_step(fps: float) -> float:
    """A whole number or its reciprocal, so that steps fall on frames: 2 at 50 or 60 fps, 1 at 25, 1/3 at 10."""
    ratio = max(fps / WORKING_FPS, WORKING_FPS / fps)
    whole = math.floor(math.sqrt(ratio**2 + 0.25) + 0.5)  # the nearest in ratio, not in difference
    return whole if fps >= WORKING_FPS else 1 / whole


def counted_intervals(timestamps: Float[np.ndarray, "frames"]) -> Float[np.ndarray, "frames-1"]:
    return np.minimum(np.diff(timestamps), _LONGEST_INTERVAL_S)


class Grid:
    """Even steps from a track's first frame to its last."""

    def __init__(self, timestamps: Float[np.ndarray, "frames"]) -> None:
        intervals = counted_intervals(timestamps)
        self._times = np.concatenate([[0], np.cumsum(intervals)])
        usual = float(np.median(intervals)) if len(intervals) else 1 / WORKING_FPS
        # Containers round timestamps, often to milliseconds; the mean of the usual intervals is the true one.
        alike = np.abs(intervals - usual) < 0.25 * usual
        usual = float(intervals[alike].mean()) if alike.any() else usual
        self.step_s = usual * frames_per_step(1 / usual)
        self._steps = self.step_s * np.arange(math.ceil(self._times[-1] / self.step_s - 0.01) + 1)
        self._interpolate = _interpolation(self._steps, self._times)
        # Interpolation serves the steps between frames; its converse lets frames between steps count too.
        mix = self._interpolate + _interpolation(self._times, self._steps).T
        self._mix = scipy.sparse.diags_array(1 / mix.sum(1)) @ mix

    def sample(self, values: Float[np.ndarray, "frames *rest"]) -> Float[np.ndarray, "steps *rest"]:
        """Values that every frame has, interpolated linearly."""
        return _apply(self._interpolate, values)

    def observe(
        self, values: Float[np.ndarray, "frames points axes"], confidence: Float[np.ndarray, "frames points"]
    ) -> tuple[Float[np.ndarray, "steps points axes"], Float[np.ndarray, "steps points"]]:
        """Detections at the steps: the mean of the nearby frames, in which the surer ones count more."""
        confidence = confidence.astype(float)
        share, first, second = (_apply(self._mix, v) for v in (1.0 * (confidence > 0), confidence, confidence**2))
        mean = _apply(self._mix, values * confidence[..., None] ** 2) / np.maximum(second, 1e-300)[..., None]
        return mean, second / np.maximum(first, 1e-300) * np.minimum(2 * share, 1)

    def restore(self, values: Float[np.ndarray, "steps *rest"]) -> Float[np.ndarray, "frames *rest"]:
        """Results at the frames. The spline keeps accelerations smooth where there are more frames than steps."""
        if len(self._steps) == 1:
            return values.repeat(len(self._times), 0)
        # SciPy's spline would take longer to import than a short clip takes to lift.
        position = self._times / self._steps[1]
        before = np.minimum(position.astype(int), len(values) - 2)
        flat, late = values.reshape(len(values), -1), (position - before)[:, None]
        bends = np.zeros(flat.shape)  # second derivatives; 0 at both ends
        if len(flat) > 2:
            bands = np.array([[1.0], [4.0], [1.0]]).repeat(len(flat) - 2, 1)
            bends[1:-1] = scipy.linalg.solve_banded((1, 1), bands, 6 * np.diff(flat, 2, axis=0), check_finite=False)
        ends = ((1 - late, before), (late, before + 1))
        spline = sum(share * (flat[step] + (share**2 - 1) / 6 * bends[step]) for share, step in ends)
        return np.reshape(spline, (-1, *values.shape[1:]))


def _interpolation(at: Float[np.ndarray, "m"], known: Float[np.ndarray, "n"]) -> scipy.sparse.csr_array:
    """The (m, n) matrix of linear interpolation."""
    # Rounding keeps a frame that falls on a step, up to float error, from leaking into the next one.
    position = np.interp(at, known, np.arange(len(known))).round(2)
    before, rows = position.astype(int), np.arange(len(at))
    weights = np.concatenate([1 - (position - before), position - before])
    columns = np.concatenate([before, np.minimum(before + 1, len(known) - 1)])
    return scipy.sparse.csr_array((weights, (np.tile(rows, 2), columns)), (len(at), len(known)))


def _apply(matrix: scipy.sparse.csr_array, values: Float[np.ndarray, "n *rest"]) -> Float[np.ndarray, "m *rest"]:
    return (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
