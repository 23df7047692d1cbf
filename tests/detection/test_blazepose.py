"""The real networks, on frames of the demo clip."""

import functools

import cv2
import numpy as np
import pytest

from gntcn_jax import detection, downloads, skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.detection import blazepose, detr
from gntcn_jax.formats.video import open_video
from tests import clips

SIDE = 496
ANKLES_AND_KNEES, NOSE, SHOULDERS = [2, 3, 5, 6], 9, [11, 14]


@functools.cache
def square_frames():
    """Three square frames, so that DETR compiles once: the walker at the bottom, the man on the roof above her."""
    video = open_video(downloads.demo_clip(), start=4.2, end=4.3)
    return [cv2.resize(image[:, 300:1294], (SIDE, SIDE), interpolation=cv2.INTER_AREA) for _, image in video.frames()]


@pytest.fixture(scope="module")
def detect(tmp_path_factory):
    detector, folder = blazepose.BlazePose(), tmp_path_factory.mktemp("clips")

    def run(images, **encoding):
        video = open_video(clips.write(folder / "clip.mp4", images, **encoding))
        return detection.detect(video, Camera.from_fov(video.image_size), detector=detector)

    return run


@pytest.fixture(scope="module")
def upright(detect):
    return detect(square_frames())


def walker(keypoints):
    pixels, confidence = keypoints.take(keypoints.frame == 0).joints()
    row = pixels[:, NOSE, 1].argmax()
    return pixels[row], confidence[row]


def assert_on_walker(pixels, upright, joints):
    """Within 5% of her height; seen from the side, left and right may be exchanged."""
    expected = walker(upright)[0]
    errors = [np.linalg.norm(pixels - each, axis=-1) for each in (expected, expected[skeleton.JOINTS.mirrored])]
    assert np.minimum(*errors)[joints].mean() < 10


@pytest.mark.models
def test_both_people_are_followed(upright):
    assert [len(rows) for _, rows in upright.tracks()] == [3, 3]
    pixels, confidence = walker(upright)
    assert 240 < pixels[NOSE, 1] < pixels[SHOULDERS, 1].min() < pixels[ANKLES_AND_KNEES, 1].min() < SIDE
    assert confidence[[NOSE, *SHOULDERS]].min() > 0.5
    templates = np.array([upright.appearance[rows].mean(0) for _, rows in upright.tracks()])
    assert all(
        ((upright.appearance[rows] @ templates.T).argmax(1) == n).all() for n, (_, rows) in enumerate(upright.tracks())
    )
    assert upright.camera_rotation is upright.shot is None


@pytest.mark.models
def test_a_clip_stored_rotated_gives_the_same_keypoints(detect, upright):
    rotated = detect([np.rot90(image, -1) for image in square_frames()], prepare=lambda s: s.set_display_rotation(90))
    np.testing.assert_allclose(rotated.keypoints, upright.keypoints, atol=1e-3)


@pytest.mark.models
@pytest.mark.parametrize("turns", [1, 2])
def test_people_lying_or_upside_down(detect, upright, turns):
    pixels, _ = detect([np.rot90(square_frames()[0], turns)]).joints()
    for _ in range(turns):
        pixels = np.stack([SIDE - pixels[..., 1], pixels[..., 0]], -1)
    assert_on_walker(pixels[pixels[:, NOSE, 1].argmax()], upright, [NOSE, *SHOULDERS, *ANKLES_AND_KNEES])


@pytest.mark.models
def test_an_upper_body_shot(detect, upright):
    left, top = (walker(upright)[0][NOSE] - (50, 40)).astype(int)
    pixels, confidence = walker(
        detect([cv2.resize(square_frames()[0][top : top + 124, left : left + 124], (SIDE,) * 2)])
    )
    assert not confidence[ANKLES_AND_KNEES].any()
    assert_on_walker(pixels / 4 + (left, top), upright, [NOSE, *SHOULDERS])


@pytest.mark.models
def test_nobody_in_a_picture_of_trees(detect):
    _, image = next(open_video(downloads.demo_clip()).frames())
    assert not len(detect([image[:SIDE, 1100 : 1100 + SIDE]]).frame)


def test_a_point_moves_to_the_heat_near_it_and_ignores_heat_far_away():
    logits = np.full((64, 64, 2), -30.0)
    logits[20, 10:12, 0] = logits[50, 50, 1] = 0
    points, peaks = blazepose._on_heatmaps(np.array([[37.0, 83], [37, 83]]), logits)
    np.testing.assert_allclose(points, [[42, 80], [37, 83]], atol=1e-6)
    np.testing.assert_allclose(peaks, [0.5, 0], atol=1e-6)


def test_unsure_boxes_of_parts_and_groups_are_left_out():
    person, behind, part, group = [0, 0, 40, 100], [25, 10, 40, 60], [0, 0, 20, 50], [0, 0, 200, 100]
    apart, unlikely, twice = [300, 0, 340, 100], [400, 0, 440, 100], [1, 0, 41, 100]
    found = np.array([apart, part, group, person, behind, unlikely, twice], float)
    kept = detr.distinct(found, np.array([0.75, 0.8, 0.8, 0.99, 0.95, 0.5, 0.97]))
    assert kept.tolist() == [person, behind, apart]


@pytest.mark.models
def test_the_heavy_network_agrees_with_the_usual_one(upright, tmp_path):
    video = open_video(clips.write(tmp_path / "clip.mp4", square_frames()[:1]))
    heavy = detection.detect(video, Camera.from_fov(video.image_size), detector="blazepose-heavy")
    assert_on_walker(walker(heavy)[0], upright, [NOSE, *SHOULDERS, *ANKLES_AND_KNEES])
