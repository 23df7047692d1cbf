"""Who is there now and how they stand, from the detections of the last seconds."""

import collections
import itertools

import jax
import numpy as np
from jaxtyping import Float

from gntcn_jax import lifting, progress, tracking
from gntcn_jax.camera import Camera
from gntcn_jax.lifting import networks
from gntcn_jax.live.watching import Past
from gntcn_jax.models.network import Inputs
from gntcn_jax.models.weights import Weights
from gntcn_jax.options import Options
from gntcn_jax.records import Keypoints, Poses
from gntcn_jax.scene import levelling
from gntcn_jax.tracking import identities

_CONTEXT_S, _CHUNK_SIZES = 1.45, (128,)
"""At any rate of steps, someone's context and its mirror image fit into a chunk."""
_RELINK_S = 0.1
_LEVELLING_ROWS = 300


class People:
    def __init__(self, weights: Weights, options: Options) -> None:
        self._weights, self._options = Weights(weights.config, jax.device_put(weights.params)), options
        self._ids: dict[int, int] = {}
        """By tracklet."""
        self._new_ids, self._linked_s, self._tried = itertools.count(), -np.inf, set[int]()
        self._stood: collections.deque[tuple[np.ndarray, np.ndarray]] = collections.deque(maxlen=_LEVELLING_ROWS)
        blank = Inputs.blank(1, weights.config.body)
        networks.predict(
            weights, [blank], chunk_sizes=_CHUNK_SIZES
        )  # so that nobody's first pose waits for the compiler

    def lift(self, past: Past) -> Poses:
        """The latest frames of those who are seen in the last one, in a level world."""
        recent = past.keypoints(_CONTEXT_S)
        seconds = recent.timestamps[-1]
        now = recent.frame == len(recent.timestamps) - 1
        strangers = set(_tracklets(recent)[now].tolist()) - self._ids.keys()
        if strangers - self._tried or (strangers and seconds - self._linked_s > _RELINK_S):
            self._linked_s, self._tried = seconds, strangers
            self._identify(past.keypoints(), past.camera)
        ids = np.array([self._ids.get(tracklet, -1) for tracklet in _tracklets(recent).tolist()], int)
        kept = np.flatnonzero((ids >= 0) & np.isin(ids, ids[now]))
        kept = kept[np.unique(np.column_stack([recent.frame, ids])[kept], axis=0, return_index=True)[1]]
        present = tracking.mend_swaps(recent.take(kept).replace(track_id=ids[kept]))
        heights, fusion = self._options.heights(ids[kept].tolist(), strict=True), self._options.fusion
        with progress.shown(False):
            poses = lifting.lift(
                present, past.camera, self._weights, heights=heights, fusion=fusion, chunk_sizes=_CHUNK_SIZES
            )
        return poses.replace(camera_to_world=self._level(poses))

    def _identify(self, past: Keypoints, camera: Camera) -> None:
        """Tracklets keep the ids that they have been given. A new one gets that of the last that it is linked to."""
        rows, identity = identities.identify(past, camera)
        self._ids = {each: self._ids[each] for each in set(_tracklets(past).tolist()) & self._ids.keys()}
        now = _tracklets(past)[past.frame == len(past.timestamps) - 1].tolist()
        for person in np.unique(identity):
            tracklets = _tracklets(past)[rows[identity == person]].tolist()
            taken = {self._ids.get(each) for each in now if each not in tracklets}
            known = [self._ids[each] for each in tracklets if each in self._ids and self._ids[each] not in taken]
            if unknown := set(tracklets) - self._ids.keys():
                self._ids |= dict.fromkeys(unknown, known[-1] if known else next(self._new_ids))

    def _level(self, poses: Poses) -> Float[np.ndarray, "t 4 4"]:
        """From the poses of the last seconds in which anyone was there."""
        count = len(poses.timestamps)
        R_shot_camera = np.tile(np.eye(3), (count, 1, 1)) if poses.camera_rotation is None else poses.camera_rotation
        for row in np.flatnonzero(poses.frame == count - 1):
            assert poses.up is not None
            self._stood.append((poses.points()[row] @ R_shot_camera[-1].T, R_shot_camera[-1] @ poses.up[row]))
        if not self._stood:
            return levelling.empty_shot(R_shot_camera)
        points, ups = map(np.array, zip(*self._stood, strict=True))
        return levelling.world(R_shot_camera, points, ups)


def _tracklets(keypoints: Keypoints) -> np.ndarray:
    assert keypoints.track_id is not None
    return keypoints.track_id
