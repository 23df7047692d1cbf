import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax.camera import Camera
from gntcn_jax.detection import rotation
from gntcn_jax.detection.background import Background
from tests import clips, synthetic

SIZE = (320, 240)
CAMERA = Camera.from_fov(SIZE, 50)
WORLD = clips.texture((900, 600))[..., 0]
WORLD_CAMERA = Camera(CAMERA.fx, CAMERA.fy, 450, 300)
NOBODY = np.zeros((0, 4))


def pan(degrees, frames):
    return Rotation.from_rotvec(np.linspace(0, 1, frames)[:, None] * degrees, degrees=True).as_matrix()


def view(turn, camera=CAMERA):
    pixels = np.indices(SIZE).T + 0.5
    source = WORLD_CAMERA.project(camera.rays(pixels) @ turn.T) - 0.5
    return cv2.remap(WORLD, source.astype(np.float32), None, cv2.INTER_LINEAR)


def follow(views, camera=CAMERA, people=None):
    background = Background(camera, SIZE)
    return np.array([background.rotation(grey, people[t] if people else NOBODY) for t, grey in enumerate(views)])


def degrees_apart(a, b):
    return np.degrees(Rotation.from_matrix(a.swapaxes(-1, -2) @ b).magnitude()).max()


@pytest.mark.parametrize(
    ("degrees", "frames"), [((0, 20, 0), 40), ((0, -20, 0), 6), ((8, 12, 10), 20), ((0, 1, 0), 60)]
)
def test_a_pan_is_recovered(degrees, frames):
    truth = pan(degrees, frames)
    assert degrees_apart(follow(map(view, truth)), truth) < 0.3


def test_a_pan_through_a_distorting_lens():
    camera, truth = Camera(*CAMERA.intrinsics, distortion=(-0.25, 0.05, 0, 0)), pan((0, 20, 0), 10)
    assert degrees_apart(follow((view(turn, camera) for turn in truth), camera), truth) < 0.3


@pytest.mark.parametrize("known", [True, False])
def test_a_still_camera_stays_exactly_still_behind_someone_large(known):
    rng, coat = np.random.default_rng(0), clips.texture((210 if known else 120, 240), seed=1)[..., 0]
    views, people, still = [], [], view(np.eye(3))
    for left in range(0, 110, 2):
        grey = still.copy()
        grey[:, left : left + coat.shape[1]] = coat
        views.append(np.clip(grey + rng.normal(0, 3, grey.shape), 0, 255).astype(np.uint8))
        people.append(np.array([[left, 0, left + coat.shape[1], 240.0]]) if known else NOBODY)
    assert (follow(views, people=people) == np.eye(3)).all()


def zooms(views):
    background = Background(CAMERA, SIZE)
    turns, zoom = zip(*((background.rotation(grey, NOBODY), background.zoom) for grey in views), strict=True)
    return np.array(turns), np.array(zoom)


@pytest.mark.parametrize("degrees", [0, 6])
def test_a_zoom_is_recovered_with_or_without_a_pan(degrees):
    truth, zoom = pan((0, degrees, 0), 20), np.geomspace(1, 1.5, 20)
    turns, found = zooms(
        view(R, Camera(z * CAMERA.fx, z * CAMERA.fy, 160, 120)) for R, z in zip(truth, zoom, strict=True)
    )
    np.testing.assert_allclose(found, zoom, rtol=0.02)
    assert degrees_apart(turns, truth) < (0.3 if degrees else 1e-9)


def test_walking_down_a_corridor_is_no_zoom():
    rays = CAMERA.rays(np.indices(SIZE).T + 0.5)
    depth = 1 / np.maximum(np.abs(rays[..., :2]).max(-1, keepdims=True), 0.05)
    sources = (WORLD_CAMERA.project(depth * rays + (0, 0, 0.02 * step)) - 0.5 for step in range(20))
    assert (zooms(cv2.remap(WORLD, each.astype(np.float32), None, cv2.INTER_LINEAR) for each in sources)[1] == 1).all()


def test_a_blank_background_is_a_still_camera():
    assert (follow([np.full(SIZE[::-1], level, np.uint8) for level in (0, 90, 90)]) == np.eye(3)).all()


def test_a_pan_measured_with_the_wrong_focal_length_is_put_right():
    truth, assumed = pan((0, 20, 0), 20), Camera.from_fov(SIZE, 70)
    measured = follow(map(view, truth), assumed)
    keypoints = synthetic.keypoints(synthetic.walk(20), image_size=SIZE, camera=assumed, camera_rotation=measured)
    corrected = rotation.for_camera(keypoints, CAMERA)
    assert degrees_apart(measured, truth) > 4
    assert degrees_apart(corrected.camera_rotation, truth) < 0.5
    assert corrected.camera == CAMERA


def test_each_shot_starts_from_the_identity():
    turns, shot = np.concatenate([pan((0, 9, 0), 4), pan((0, 0, 0), 4)]), np.repeat([0, 1], 4)
    keypoints = synthetic.keypoints(synthetic.walk(8), camera=synthetic.CAMERA, camera_rotation=turns, shot=shot)
    corrected = rotation.for_camera(keypoints, Camera.from_fov(synthetic.IMAGE_SIZE, 30))
    assert (corrected.camera_rotation[[0, 4, 5, 6, 7]] == np.eye(3)).all()


def test_importing_loads_no_detector():
    script = (
        "import sys, gntcn_jax.detection.rotation; sys.exit('jax' in sys.modules or 'ai_edge_litert' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def estimated(views):
    background = Background(Camera.from_fov(SIZE), SIZE)
    for grey in views:
        background.rotation(grey, NOBODY)
    return background.lens.camera(SIZE)


@pytest.mark.parametrize(("fov", "degrees"), [(41, (0, 20, 0)), (50, (9, -16, 0)), (74, (0, 24, 0))])
def test_a_pan_tells_the_focal_length(fov, degrees):
    truth = Camera.from_fov(SIZE, fov)
    camera = estimated(view(turn, truth) for turn in pan(degrees, 30))
    assert camera.source == "estimated"
    assert camera.fx == pytest.approx(truth.fx, rel=0.04)


@pytest.mark.parametrize(
    "views",
    [
        [view(turn) for turn in pan((0, 3, 0), 10)],
        [view(turn) for turn in pan((0, 0, 60), 40)],
        [WORLD[:240, left : left + 320].copy() for left in range(0, 200, 5)],
        [view(turn, Camera.from_fov(SIZE, 50 - 0.7 * t)) for t, turn in enumerate(pan((0, 20, 0), 30))],
    ],
    ids=["hardly moving", "rolling", "travelling past a wall", "zooming"],
)
def test_other_motion_tells_no_focal_length(views):
    assert estimated(views) is None
