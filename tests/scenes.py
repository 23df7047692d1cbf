"""Made-up scenes for tests of the solve: whole bodies whose feet are really planted, in a world with z up."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gntcn_jax import scene, skeleton
from gntcn_jax.body import HUMAN, anatomy
from gntcn_jax.records import Hints, Keypoints, followed
from gntcn_jax.skeleton import CONTACTS, DEFAULT_HEIGHT_M, WHOLE_BODY
from tests import synthetic

FPS = 30
LEVEL = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
"""The `R_world_camera` of a level camera that faces +y."""


class Person(NamedTuple):
    points: np.ndarray
    contact: np.ndarray
    height_m: float = DEFAULT_HEIGHT_M

    def moved(self, offset):
        return self._replace(points=self.points + np.reshape(offset, (-1, 1, 3)))


def coordinate(node, axis=0):
    return [each[:2] for each in HUMAN.coordinates].index((node, axis))


def stroll(frames=90, *, at=(-1.0, 5.0), heading_deg=90, height_m=DEFAULT_HEIGHT_M, pace=1.0):
    """A walk on flat feet, at about a metre a second times `pace`. A heading of 90 is along +x, and 0 along -y."""
    pose, time = np.tile(HUMAN.limits[2], (frames, 1)), np.arange(frames) / FPS
    for side, phase in (("left", 0), ("right", np.pi)):
        cycle = 2 * np.pi * 0.9 * time + phase
        hip, knee = -0.3 * pace * np.sin(cycle) - 0.05, 0.1 + 0.8 * pace * np.maximum(np.cos(cycle), 0) ** 2
        hip -= 0.4 * (knee - 0.1)
        for part, angle in {"hip": hip, "knee": knee, "ankle": -hip - knee}.items():
            pose[:, coordinate(f"{side}_{part}")] = angle
    facing = Rotation.from_euler("xz", (90, heading_deg), degrees=True).as_matrix()
    points = height_m * HUMAN.points(np.zeros((frames, len(HUMAN.shapes))), pose) @ facing.T
    feet = points[:, CONTACTS].reshape(frames, 2, 2, 3).mean(2)
    stance = (np.cos(2 * np.pi * 0.9 * time) < 0).astype(int)  # right, then left
    steps = np.diff(feet, axis=0)[np.arange(frames - 1), stance[1:]] * (1, 1, 0)
    points += (np.vstack([np.zeros(3), -np.cumsum(steps, 0)]) + np.append(at, 0))[:, None]
    clearance = anatomy.CLEARANCES_M[CONTACTS[0]] * height_m / DEFAULT_HEIGHT_M
    points[..., 2] += clearance - feet[np.arange(frames), stance, 2:]
    return Person(points, np.maximum(np.eye(2)[stance], pace == 0).repeat(2, 1), height_m)


def jump(rise_m=0.5, *, at=(0.0, 5.0)):
    """Standing, a flight under gravity, and standing again."""
    person = stroll(75, at=at, pace=0)
    height = np.maximum(rise_m - 9.81 / 2 * (np.arange(-37, 38) / FPS) ** 2, 0)
    return person.moved(np.outer(height, (0, 0, 1)))._replace(contact=person.contact * (height == 0)[:, None])


def squats(count, *, at=(1.0, 6.0), seat=False):
    """Two seconds each, to 100 degrees at the knees. Onto a `seat`, the shanks and the trunk stay upright."""
    bend = np.radians(50) * (1 - np.cos(np.pi * np.arange(60 * count + 1) / FPS))
    pose, shank, trunk = (
        np.tile(HUMAN.limits[2], (len(bend), 1)),
        bend * (0.05 if seat else 0.33),
        bend * (0.05 if seat else 0.4),
    )
    for side in ("left", "right"):
        for part, angle in {"hip": shank - bend - trunk, "knee": bend, "ankle": -shank}.items():
            pose[:, coordinate(f"{side}_{part}")] = angle
    facing = Rotation.from_euler("x", (np.pi / 2 + trunk)[:, None]).as_matrix()
    points = DEFAULT_HEIGHT_M * HUMAN.points(np.zeros((len(bend), len(HUMAN.shapes))), pose) @ facing.mT
    points += np.array([*at, anatomy.CLEARANCES_M[CONTACTS[0]]]) - points[:, CONTACTS].mean(1, keepdims=True)
    return Person(points, np.ones((len(bend), 4)))


def solved(*people, place=(0, 0, 1.4)):
    """The exact poses of people before a level camera."""
    seen, joints = [(each.points - place) @ LEVEL for each in people], len(skeleton.JOINTS)
    transform = np.block([[LEVEL, np.array(place)[:, None]], [np.eye(4)[3]]])
    return synthetic.poses(
        *(each[:, :joints] for each in seen),
        landmarks=np.concatenate(seen)[:, joints:],
        contact=np.concatenate([each.contact for each in people]),
        camera_to_world=np.tile(transform, (max(map(len, seen)), 1, 1)),
    )


def film(*people, place=(0, 0, 1.4), turn=None, seed=0):
    """What the networks and a detector would give: poses at the default height that wander and jitter, and keypoints.

    `turn` is of the camera against a level one, and it and `place` may have a value for each frame.
    """
    rng, frames = np.random.default_rng(seed), max(len(each.points) for each in people)
    R = np.broadcast_to(LEVEL @ (turn or Rotation.identity()).as_matrix(), (frames, 3, 3))
    frame = np.concatenate([np.arange(len(each.points)) for each in people])
    world = np.concatenate([each.points for each in people])
    shrink = np.concatenate([[DEFAULT_HEIGHT_M / each.height_m] * len(each.points) for each in people])[:, None, None]
    seen = shrink * (world - np.broadcast_to(place, (frames, 3))[frame, None]) @ R[frame]
    velocity = shrink * FPS * np.concatenate([np.gradient(each.points, axis=0) for each in people]) @ R[frame]
    guessed = seen + rng.normal(0, 0.01, seen.shape) + 0.02 * np.sin(frame / 9)[:, None, None] * seen[:, :1]

    rows, joints = len(frame), len(skeleton.JOINTS)
    shared = {"image_size": synthetic.IMAGE_SIZE, "timestamps": np.arange(frames) / FPS, "frame": frame}
    shared["track_id"] = np.repeat(np.arange(len(people)), [len(each.points) for each in people])
    shared["camera_rotation"] = R[0].T @ R if np.ptp(R, axis=0).any() else None
    hints = Hints(
        errors=np.tile((0.03, 0.02, 0.012), (rows, len(WHOLE_BODY), 1)),
        scale_m=np.full(rows, DEFAULT_HEIGHT_M),
        velocity=followed(velocity + rng.normal(0, 0.05, velocity.shape)),
        velocity_error=np.full(rows, 0.15),
    )
    poses = synthetic.poses(
        guessed[:, :joints],
        landmarks=guessed[:, joints:],
        contact=np.concatenate([each.contact for each in people]),
        up=np.vecmat(Rotation.from_euler("x", 2, degrees=True).apply((0, 0, 1)), R[frame]),
        hints=hints,
        **shared,
    )
    indices = WHOLE_BODY.layout_indices("halpe136")
    pixels = np.full((rows, len(skeleton.LAYOUTS["halpe136"]), 2), np.nan)
    pixels[:, indices[indices >= 0]] = synthetic.CAMERA.project(seen)[:, indices >= 0]
    pixels += rng.normal(0, 1.5, pixels.shape)
    return poses, Keypoints(skeleton="halpe136", keypoints=pixels, confidence=np.ones(pixels.shape[:2]), **shared)


def in_world(poses):
    """Each person's points."""
    return [scene.world_points(poses, rows) for _, rows in poses.tracks()]
