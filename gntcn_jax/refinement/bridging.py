"""Long gaps. Seconds from any sighting, a straight line between the ends is as good a guess as the networks'."""

import numpy as np

from gntcn_jax.records import Poses

_GAP_S, _STRAIGHT_SHARE = (1.0, 3.0), (0.0, 0.6)


def bridged(poses: Poses) -> Poses:
    """The same poses, but blended with that line in gaps of over a second."""
    joints, seen = poses.joints.copy(), poses.confidence.sum(1) > 0
    for _, rows in poses.tracks():
        sightings = np.flatnonzero(seen[rows])
        lengths = np.diff(poses.timestamps[poses.frame[rows[sightings]]])
        for gap in np.flatnonzero((lengths > _GAP_S[0]) & (np.diff(sightings) > 1)):
            span = rows[sightings[gap] : sightings[gap + 1] + 1]
            times = poses.timestamps[poses.frame[span]]
            turn = np.eye(3) if poses.camera_rotation is None else poses.camera_rotation[poses.frame[span]]
            first, *_, last = joints[span] @ turn.mT
            line = first + ((times - times[0]) / lengths[gap])[:, None, None] * (last - first)
            joints[span] += np.interp(lengths[gap], _GAP_S, _STRAIGHT_SHARE) * (line @ turn - joints[span])
    return poses.replace(joints=joints)
