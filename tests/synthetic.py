"""Made-up people for tests: a walker with constant bone lengths, and the records of a camera that films them."""

import numpy as np

from datasets.mocap import ends
from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.records import Keypoints, Poses

IMAGE_SIZE = (1280, 720)
CAMERA = Camera(1100.0, 1100.0, 640.0, 360.0)


def matrix(camera):
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1.0]])


def walk(frames=90, *, fps=30.0, start=(-1.0, 5.0), velocity=(0.8, 0.0), phase=0.0):
    """(frames, 17, 3) metres, seen by a level camera 1.2 m above the floor. `start` and `velocity` are (x, z)."""
    time = np.arange(frames) / fps
    forward = np.array([velocity[0], 0, velocity[1]]) / np.hypot(*velocity) if any(velocity) else np.array([0, 0, -1.0])
    up = np.array([0, -1.0, 0])
    left = np.cross(up, forward)

    def hanging(angle):
        return np.sin(angle)[:, None] * forward - np.cos(angle)[:, None] * up

    joints = np.zeros((frames, 17, 3))
    joints[:, 0] = np.array([start[0], 0.33, start[1]]) + time[:, None] * (velocity[0], 0, velocity[1])
    joints[:, 7:11] = joints[:, :1] + np.outer([0.25, 0.52, 0.65, 0.78], up) + np.outer([0, 0, 0.09, 0.02], forward)
    for side, hip, shoulder in ((1, 4, 11), (-1, 1, 14)):
        cycle = 2 * np.pi * 0.9 * time + phase + (side < 0) * np.pi
        thigh, arm = 0.1 + 0.35 * np.sin(cycle), -0.3 * np.sin(cycle)
        joints[:, hip] = joints[:, 0] + side * 0.1 * left
        joints[:, hip + 1] = joints[:, hip] + 0.412 * hanging(thigh)
        joints[:, hip + 2] = joints[:, hip + 1] + 0.413 * hanging(thigh - 0.45 - 0.4 * np.cos(cycle))
        joints[:, shoulder] = joints[:, 0] + 0.478 * up + side * 0.175 * left
        joints[:, shoulder + 1] = joints[:, shoulder] + 0.3 * hanging(arm)
        joints[:, shoulder + 2] = joints[:, shoulder + 1] + 0.257 * hanging(arm + 0.4)
    return joints


def mirror(joints):
    return joints[:, skeleton.JOINTS.mirrored] * (-1, 1, 1)


def captured(frames=80, **course):
    """A walk as an example of motion capture."""
    motion = ends.capture((walk(frames, **course)[..., [0, 2, 1]] * (1, 1, -1) + (0, -5, 1.2)).astype(np.float32))
    return {**motion._asdict(), "fps": 30.0, "weight": 1.0}


def poses(*people, fps=30.0, **fields):
    """`Poses` of people who all start in frame 0, with ids 0, 1, ..."""
    joints = np.concatenate(people)
    defaults = {
        "image_size": IMAGE_SIZE,
        "timestamps": np.arange(max(map(len, people))) / fps,
        "frame": np.concatenate([np.arange(len(person)) for person in people]),
        "track_id": np.repeat(np.arange(len(people)), [len(person) for person in people]),
        "joints": joints,
        "confidence": np.ones(joints.shape[:2]),
        "camera": CAMERA,
    }
    return Poses(**defaults | fields)


def keypoints(*people, fps=30.0, layout="h36m17", **fields):
    """Exact `Keypoints` of the same people, seen by `CAMERA`. Points that are none of our joints are missing."""
    truth, indices = poses(*people, fps=fps), skeleton.JOINTS.layout_indices(layout)
    pixels = np.full((len(truth.frame), len(skeleton.LAYOUTS[layout]), 2), np.nan)
    pixels[:, indices[indices >= 0]] = CAMERA.project(truth.joints)[:, indices >= 0]
    defaults = {name: getattr(truth, name) for name in ("image_size", "timestamps", "frame", "track_id")}
    defaults |= {"skeleton": layout, "keypoints": pixels, "confidence": np.ones(pixels.shape[:2])}
    return Keypoints(**defaults | fields)
