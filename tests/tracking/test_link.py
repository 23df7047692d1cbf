import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import skeleton, tracking
from gntcn_jax.tracking import joining
from tests import synthetic
from tests.synthetic import CAMERA, walk


def film(*people, fps=30.0, layout="coco17"):
    """Noisy keypoints with the true ids."""
    exact = synthetic.keypoints(*people, fps=fps, layout=layout)
    return exact.replace(keypoints=exact.keypoints + np.random.default_rng(0).normal(0, 2, exact.keypoints.shape))


def hide(truth, track, start, stop):
    seconds = truth.timestamps[truth.frame]
    return truth.take(~((truth.track_id == track) & (start <= seconds) & (seconds < stop)))


def link(truth):
    return tracking.link(truth.replace(track_id=None), CAMERA)


def assert_same(linked, truth):
    truth = truth.take(np.lexsort((truth.track_id, truth.frame)))
    np.testing.assert_array_equal(linked.track_id, truth.track_id)
    np.testing.assert_array_equal(linked.frame, truth.frame)
    np.testing.assert_array_equal(linked.keypoints, truth.keypoints)


def crossing(fps=30.0, *, speed=0.8, depth=5.6):
    """The second person is hidden for three seconds, during which the two change sides."""
    frames, reach = round(6 * fps), 3 * speed
    near = walk(frames, fps=fps, start=(-reach, 5), velocity=(speed, 0))
    far = walk(frames, fps=fps, start=(reach, depth), velocity=(-speed, 0), phase=1)
    return hide(film(near, far, fps=fps), 1, 1.5, 4.5)


@pytest.mark.parametrize("fps", [5, 12.5, 30, 240])
@pytest.mark.parametrize(("speed", "depth"), [(0.15, 5.4), (0.8, 5), (0.8, 7), (2, 5.6)])
def test_two_cross_while_one_is_hidden_for_three_seconds(fps, speed, depth):
    truth = crossing(fps, speed=speed, depth=depth)
    assert_same(link(truth), truth)


def test_two_cross_while_both_are_hidden():
    truth = hide(crossing(), 0, 1.5, 4.5)
    assert_same(link(truth), truth)


def test_a_brief_track_is_no_bridge_between_two_others_within_one_round():
    before, after, odds = np.arange(4), np.arange(1, 5), np.array([5.0, 9.0, 2.0, 3.0])
    kept = joining._one_at_a_time(before, after, odds, np.array([False, True, False, False, True]))
    assert kept.tolist() == [False, True, True, True]


def test_depth_tells_two_people_on_one_line_of_sight_apart():
    truth = film(walk(start=(-0.01, 4), velocity=(0, 0)), walk(start=(0, 6), velocity=(0, 0)))
    truth = hide(hide(truth, 0, 1, 2), 1, 1, 2)
    assert_same(link(truth), truth)


def test_row_order_and_resolution_change_nothing():
    truth = crossing()
    shuffled = truth.take(np.random.default_rng(1).permutation(len(truth.frame)))
    small = shuffled.replace(keypoints=shuffled.keypoints / 4, image_size=(320, 180), track_id=None)
    linked = tracking.link(small, type(CAMERA)(*CAMERA.intrinsics / 4))
    assert_same(linked.replace(keypoints=linked.keypoints * 4), truth)


def test_a_variable_frame_rate():
    truth = crossing(120)
    frames = np.cumsum(np.random.default_rng(2).choice([1, 2, 4, 20], 200))
    frames = frames[frames < len(truth.timestamps)]
    truth = truth.take(np.isin(truth.frame, frames))
    truth = truth.replace(timestamps=truth.timestamps[frames], frame=np.searchsorted(frames, truth.frame))
    assert_same(link(truth), truth)


@pytest.mark.parametrize("stride", [5, 30])
def test_a_detector_that_skipped_frames(stride):
    truth = film(walk(180, start=(-2, 5), velocity=(0.3, 0)), walk(180, start=(2, 6), velocity=(0, 0)))
    truth = truth.take(truth.frame % stride == 0)
    assert_same(link(truth), truth)


def test_the_cameras_rotation_is_taken_out():
    """A blurred whip pan leaves the first person behind, and puts the second where the first one stood."""
    people = [walk(start=(x, 5), velocity=(0, 0)) for x in (-1.25, 1.25)]
    rotation = Rotation.from_euler("y", np.interp(np.arange(90), [30, 39], [0, 0.49])[:, None]).as_matrix()
    truth = hide(hide(film(*(person @ rotation for person in people)), 0, 1, 9), 1, 1, 1.3)
    assert_same(link(truth.replace(camera_rotation=rotation)), truth)
    assert link(truth).track_id[-1] == 0


def test_appearance_decides_where_motion_misleads():
    """Out of sight, two people change places."""
    left, right = (walk(150, start=(x, 5), velocity=(0, 0)) for x in (-0.4, 0.4))
    truth = film(np.r_[left[:75], right[75:]], np.r_[right[:75], left[75:]])
    truth = hide(hide(truth, 0, 1, 4), 1, 1, 4)
    tracklets = truth.replace(
        appearance=np.array([[1, 0, 1, 0], [0.6, 0.8, 0.6, 0.8]])[truth.track_id] / 2**0.5,
        track_id=truth.track_id + 2 * (truth.frame > 75),
    )
    assert_same(tracking.link(tracklets, CAMERA), truth)


def test_a_newcomer_is_not_the_one_who_left():
    truth = film(walk(120, start=(1, 5)), walk(120, start=(-4.5, 5)))
    truth = hide(hide(truth, 0, 2, 9), 1, 0, 2.5)
    assert_same(link(truth), truth)


def test_a_long_absence_ends_a_track():
    linked = link(hide(film(walk(210, velocity=(0, 0))), 0, 1, 6))
    np.testing.assert_array_equal(linked.track_id, linked.frame > 100)


def test_a_cut_ends_all_tracks():
    truth = film(walk())
    linked = tracking.link(truth.replace(shot=np.arange(90) // 40), CAMERA)
    np.testing.assert_array_equal(linked.track_id, np.arange(90) // 40)


def test_twins_become_one_track():
    both = film(walk(), walk() + np.array([0.04, 0.02, 0]))
    both = hide(hide(both, 0, 2, 9), 1, 0, 1)
    for linked in (link(both), tracking.link(both, CAMERA)):
        np.testing.assert_array_equal(linked.frame, np.arange(90))
        assert not linked.track_id.any()


def test_a_loose_twin_is_dropped_or_handed_over_to():
    """The second skeleton is too far off to be a twin in any one frame."""
    both = film(walk(), walk() + np.array([0.12, 0, 0]))
    for tracklets in (hide(both, 1, 2, 9), hide(hide(both, 0, 1.6, 9), 1, 0, 1.4)):
        linked = tracking.link(tracklets, CAMERA)
        np.testing.assert_array_equal(linked.frame, np.arange(90))
        assert not linked.track_id.any()


def test_a_skeleton_that_flickers_between_left_and_right_stays_one_track():
    truth = film(walk(velocity=(0.2, -0.6)), layout="h36m17")
    flipped = truth.keypoints[:, skeleton.JOINTS.mirrored]
    truth = truth.replace(keypoints=np.where(truth.frame[:, None, None] % 3 == 1, flipped, truth.keypoints))
    assert_same(link(truth), truth)


def test_someone_who_is_lost_in_a_jump_lands_under_the_same_id():
    seconds = np.clip(np.arange(90) / 30 - 1, 0, 1)
    flight = np.c_[2 * seconds, 4.9 * seconds**2 - 3 * seconds - 1.5, 0 * seconds]
    truth = hide(film(walk(start=(-1, 8), velocity=(0, 0)) + flight[:, None]), 0, 1.1, 1.8)
    assert_same(link(truth), truth)


@pytest.mark.parametrize("phantom", ["blip", "flicker", "faint", "two joints", "no joint"])
def test_phantoms_are_dropped(phantom):
    both = film(walk(300, velocity=(0.1, 0)), walk(300, start=(2, 6), velocity=(0, 0)))
    frame, point = both.frame[:, None], np.arange(17)
    confidence = {
        "blip": (frame >= 50) & (frame < 54),
        "flicker": frame % 20 == 0,
        "faint": 0.15,
        "two joints": np.isin(point, (5, 7)),
        "no joint": 0,
    }[phantom]
    both = both.replace(confidence=both.confidence * np.where(both.track_id[:, None], confidence, 1))
    assert_same(link(both), both.take(both.track_id == 0))


def test_uniformly_low_scores_and_close_ups_are_people():
    truth = film(walk(start=(0, 1.2), velocity=(0.05, 0)))
    truth = truth.replace(confidence=0.2 * truth.confidence * (np.arange(17) < 7))
    assert_same(link(truth), truth)


@pytest.mark.parametrize("frames", [1, 2, 5])
def test_a_very_short_clip_keeps_its_people(frames):
    truth = film(walk(frames), walk(frames, start=(1, 5)))
    assert_same(link(truth), truth)


def test_nobody():
    assert link(hide(film(walk()), 0, 0, 9)).track_id.shape == (0,)


def test_skeletons_collapsed_to_a_point_are_survived():
    truth = film(walk())
    assert not link(truth.replace(keypoints=np.full_like(truth.keypoints, 100))).track_id.any()
