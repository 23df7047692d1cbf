import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import skeleton, tracking
from tests import synthetic

ARMS, LEGS = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")


def approaching(frames=60, fps=30.0, layout="h36m17"):
    return synthetic.keypoints(synthetic.walk(frames, fps=fps, velocity=(0.3, -0.6)), fps=fps, layout=layout)


def swap(keypoints, rows, parts):
    names = skeleton.LAYOUTS[keypoints.skeleton]
    left, right = ([names.index(f"{side}_{part}") for part in parts] for side in ("left", "right"))
    pixels, confidence = keypoints.keypoints.copy(), keypoints.confidence.copy()
    for values in (pixels, confidence):
        values[rows, left + right] = values[rows, right + left]
    return keypoints.replace(keypoints=pixels, confidence=confidence)


def assert_mends_to(given, truth):
    mended = tracking.mend_swaps(given)
    np.testing.assert_array_equal(mended.keypoints, truth.keypoints)
    np.testing.assert_array_equal(mended.confidence, truth.confidence)


@pytest.mark.parametrize("parts", [ARMS, LEGS, ARMS + LEGS, ("wrist",)])
@pytest.mark.parametrize("rows", [slice(0, 3), slice(20, 21), slice(20, 29), slice(58, 60)])
def test_brief_swaps_are_mended(parts, rows):
    truth = approaching()
    truth = truth.replace(confidence=np.random.default_rng(0).uniform(0.8, 1, truth.confidence.shape))
    assert_mends_to(swap(truth, rows, parts), truth)


def test_faint_legs_go_with_a_body_that_is_clearly_swapped():
    truth = approaching()
    truth = truth.replace(confidence=truth.confidence * np.where(np.arange(17) < 7, 0.05, 1))
    assert_mends_to(swap(truth, slice(20, 26), ARMS + LEGS), truth)


@pytest.mark.parametrize("layout", skeleton.LAYOUTS)
def test_every_layout_with_its_hands_feet_and_face(layout):
    truth = approaching(layout=layout)
    others = np.arange(truth.confidence.shape[1])[:, None] * (truth.confidence[..., None] == 0)
    truth = truth.replace(keypoints=truth.keypoints + others, confidence=np.ones_like(truth.confidence))
    parts = [name.removeprefix("left_") for name in skeleton.LAYOUTS[layout] if name.startswith("left_")]
    assert_mends_to(swap(truth, slice(20, 24), parts), truth)


@pytest.mark.parametrize("fps", [15, 240])
def test_frame_rate_and_row_order(fps):
    truth, order = approaching(2 * fps, fps), np.random.default_rng(0).permutation(2 * fps)
    assert_mends_to(swap(truth, slice(fps, fps + fps // 5), ARMS).take(order), truth.take(order))


def test_bone_confidences_go_with_their_limbs():
    scores = np.tile(np.linspace(0, 1, 16, dtype=np.float32), (60, 1))
    given = swap(approaching(), slice(20, 22), LEGS).replace(bone_confidence=scores)
    expected = scores.copy()
    expected[20:22, :6] = scores[20:22, [3, 4, 5, 0, 1, 2]]
    np.testing.assert_array_equal(tracking.mend_swaps(given).bone_confidence, expected)


@pytest.mark.parametrize("fps", [5, 10, 30, 120])
def test_crossing_legs_and_pirouettes_are_left_alone(fps):
    standing = synthetic.walk(3 * fps, fps=fps, start=(0, 0), velocity=(0, 0))
    spin = Rotation.from_euler("y", 2 * np.pi * np.arange(3 * fps)[:, None] / fps).as_matrix()
    truth = synthetic.keypoints(synthetic.walk(3 * fps, fps=fps), standing @ spin + (0, 0, 5), fps=fps)
    truth = truth.replace(keypoints=truth.keypoints + np.random.default_rng(0).normal(0, 2, truth.keypoints.shape))
    assert_mends_to(truth, truth)


def test_a_lasting_change_is_left_alone():
    given = swap(approaching(), slice(30, 60), LEGS)
    assert_mends_to(given, given)


@pytest.mark.parametrize("rows", [0, 1, 2, 3])
def test_short_tracks(rows):
    truth = approaching().take(np.arange(rows))
    assert_mends_to(truth, truth)
