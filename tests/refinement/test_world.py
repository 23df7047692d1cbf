"""What the solve makes of whole scenes."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry, scene, skeleton
from gntcn_jax.body import limbs
from gntcn_jax.refinement import Weights, adjustment, refine
from gntcn_jax.skeleton import CONTACTS
from tests import scenes


def solved(*people, heights=None, **camera):
    return refine(*scenes.film(*people, **camera), heights=heights)


def mean_error(points, person):
    return geometry.length(points - person.points).mean()


def slide(points, person):
    planted = np.minimum(person.contact[1:], person.contact[:-1]) > 0
    return scenes.FPS * geometry.length(np.diff(points[:, CONTACTS], axis=0))[planted].mean()


def height(points):
    return np.median(skeleton.stature(points))


def test_planted_feet_stay_put_on_the_floor_before_a_camera_that_stays_exactly_still():
    person = scenes.stroll(heading_deg=120)
    poses, keypoints = scenes.film(person)
    refined = refine(poses, keypoints)
    (before,), (after,) = scenes.in_world(scene.level(poses)), scenes.in_world(refined)
    assert slide(after, person) < 0.06 < 0.3 < slide(before, person)
    assert np.abs(after[:, CONTACTS, 2] - 0.015)[person.contact > 0].mean() < 0.01
    assert mean_error(after, person) < 0.05
    assert not np.ptp(refined.camera_to_world, axis=0).any()


@pytest.mark.parametrize("pitch_and_roll", [(-25, 0), (-10, 90), (0, 180)])
def test_turning_the_camera_leaves_the_worlds_motion_unchanged(pitch_and_roll):
    person = scenes.stroll()
    turned = solved(person, turn=Rotation.from_euler("XZ", pitch_and_roll, degrees=True))
    assert geometry.length(scenes.in_world(turned)[0] - scenes.in_world(solved(person))[0]).mean() < 0.02


def test_someone_whom_the_detector_shrinks_for_a_while_does_not_slide_away():
    person = scenes.stroll(240, pace=0)
    poses, keypoints = scenes.film(person)
    shrunk = np.clip((np.arange(240) - 100) / 40, 0, 1)[:, None, None]
    away, middle = 0.1 * shrunk * poses.joints[:, :1], poses.camera.project(poses.joints[:, :1])
    hints = poses.hints._replace(errors=poses.hints.errors * (1 + 2 * shrunk))
    poses = poses.replace(joints=poses.joints + away, landmarks=poses.landmarks + away, hints=hints)
    keypoints = keypoints.replace(keypoints=middle + (keypoints.keypoints - middle) / (1 + 0.1 * shrunk))
    free, held = (
        np.ptp(refine(poses, keypoints, weights=weights).joints[:, 0, 2])
        for weights in (Weights(), Weights(held_distance=1e-4))
    )
    assert free < 0.1 < held


def test_a_child_beside_an_adult_is_small_and_both_are_on_the_floor():
    people = scenes.stroll(), scenes.stroll(at=(0.5, 5), height_m=1.05, heading_deg=60)
    adult, child = scenes.in_world(solved(*people))
    assert height(adult) == pytest.approx(1.68, abs=0.06)
    assert height(child) == pytest.approx(1.05, abs=0.06)
    assert max(abs(np.median(each[..., 2].min(1))) for each in (adult, child)) < 0.03


@pytest.mark.parametrize(("true_m", "found_m"), [(1.1, 1.1), (1.68, 1.68), (1.9, 1.68)])
def test_someone_who_keeps_jumping_is_a_child_if_they_fall_too_fast_for_an_adult(true_m, found_m):
    person, time = scenes.stroll(150, pace=0, height_m=true_m), np.arange(150) / scenes.FPS % 0.8
    rise = np.maximum(9.81 / 2 * time * (0.55 - time), 0)
    person = person.moved(np.outer(rise, (0, 0, 1)))._replace(contact=person.contact * (rise == 0)[:, None])
    assert height(scenes.in_world(solved(person))[0]) == pytest.approx(found_m, abs=0.08)


def test_one_height_fixes_everyones():
    people = scenes.stroll(height_m=1.95), scenes.stroll(at=(0.5, 5.5), height_m=1.85, heading_deg=60)
    first, second = scenes.in_world(solved(*people, heights={0: 1.95}))
    assert height(first) == pytest.approx(1.95, abs=1e-3)
    assert height(second) == pytest.approx(1.85, abs=0.04)
    assert geometry.length(first[:, 0]).mean() == pytest.approx(
        geometry.length(people[0].points[:, 0]).mean(), rel=0.015
    )


def test_a_jump_keeps_its_height_and_does_not_tilt_the_world():
    person = scenes.jump(0.5)
    refined = solved(person)
    assert np.ptp(scenes.in_world(refined)[0][:, 0, 2]) == pytest.approx(0.5, abs=0.04)
    assert np.degrees(geometry.angle(refined.camera_to_world[0, 2, :3], scenes.LEVEL[2])) < 3


def test_someone_who_drops_from_a_box_stood_on_one_even_if_that_was_most_of_the_time():
    person, time = scenes.stroll(75, at=(0, 4), pace=0), np.clip((np.arange(75) - 42) / scenes.FPS, 0, 0.5)
    flight = (time > 0) & (time < 0.5)
    person = person.moved(np.column_stack([0 * time, -1.5 * time, 0.3 + 1.8525 * time - 4.905 * time**2]))
    refined = solved(person._replace(contact=person.contact * ~flight[:, None]))
    lowest = scenes.in_world(refined)[0][..., 2].min(1)
    assert lowest[:40].mean() == pytest.approx(0.3, abs=0.06)
    assert lowest[-15:].mean() == pytest.approx(0, abs=0.03)
    assert np.degrees(geometry.angle(refined.camera_to_world[0, 2, :3], scenes.LEVEL[2])) < 3


def test_from_the_front_a_knee_that_is_stood_on_is_straight_unless_it_is_plainly_bent():
    def knee_deg(points):
        return np.degrees(limbs.legs(points).flexion).mean()

    squat = scenes.squats(1, at=(0, 5))
    slight, plain = (squat._replace(points=squat.points[[frame] * 61]) for frame in (7, 13))
    assert knee_deg(slight.points) > 12 and knee_deg(solved(slight).joints) < 10
    assert knee_deg(solved(plain).joints) == pytest.approx(knee_deg(plain.points), abs=5)


def test_someone_on_a_roof_stays_there_at_their_size():
    people = scenes.stroll(), scenes.stroll(at=(1, 9)).moved((0, 0, 2.2))
    roof = scenes.in_world(solved(*people))[1]
    assert np.median(roof[..., 2].min(1)) == pytest.approx(2.2, abs=0.2)
    assert height(roof) == pytest.approx(1.68, abs=0.05)


def test_someone_who_walks_up_from_the_floor_climbs():
    person = scenes.stroll(150, at=(-2, 6))
    person = person.moved(np.outer(np.clip(np.arange(150) - 75, 0, None) * 0.012, (0, 0, 1)))
    (points,) = scenes.in_world(solved(person))
    assert points[-1, :, 2].min() == pytest.approx(0.9, abs=0.2)
    assert abs(points[:60, :, 2].min(1).mean()) < 0.04


def test_on_a_treadmill_the_walker_stays_in_place():
    person = scenes.stroll()
    person = person.moved((person.points[0, 0] - person.points[:, 0]) * (1, 1, 0))
    assert np.ptp(scenes.in_world(solved(person))[0][:, 0, :2], axis=0).max() < 0.2


def test_a_treadmill_seen_from_the_front_does_not_fool_the_solve_where_it_fools_the_networks():
    walking = scenes.stroll(at=(0, 7), heading_deg=0)
    poses, keypoints = scenes.film(walking.moved((walking.points[0, 0] - walking.points[:, 0]) * (1, 1, 0)))
    refined = refine(poses.replace(hints=scenes.film(walking)[0].hints), keypoints)
    assert np.ptp(scenes.in_world(refined)[0][:, 0, :2], axis=0).max() < 0.3


def test_a_rider_whose_feet_are_never_planted_keeps_their_path():
    person = scenes.stroll(pace=0).moved(np.outer(np.arange(90) / 30, (1.5, 0, 0)))
    (points,) = scenes.in_world(solved(person._replace(contact=0 * person.contact)))
    assert np.ptp(points[:, 0, 0]) == pytest.approx(4.45, rel=0.03)


def following(person):
    frame = np.arange(len(person.points))
    place = np.linspace(*person.points[[0, -1], 0], len(frame)) * (1, 1, 0) + (1, -5, 1.4)
    return {"place": place, "turn": Rotation.from_euler("y", 4 * np.sin(frame / 20)[:, None], degrees=True)}


def test_a_camera_that_follows_travels_as_far_as_the_steps_say():
    person = scenes.stroll(150)
    refined = solved(person, **following(person))
    travel = np.ptp(person.points[:, 0, 0])
    assert np.ptp(refined.camera_to_world[:, 0, 3]) == pytest.approx(travel, rel=0.08)
    assert slide(scenes.in_world(refined)[0], person) < 0.06


@pytest.mark.parametrize("follows", [False, True])
def test_a_shot_solved_in_windows_is_the_same_and_has_no_seam(monkeypatch, follows):
    person = scenes.stroll(700, at=(-3, 8), pace=0.3)
    camera = following(person) if follows else {}
    (whole,) = scenes.in_world(solved(person, **camera))
    monkeypatch.setattr(adjustment, "WINDOW_STEPS", 300)
    (pieced,) = scenes.in_world(solved(person, **camera))
    assert geometry.length(pieced - whole).mean() < (0.2 if follows else 0.03)
    assert geometry.length(np.diff(pieced - whole, 2, axis=0)).max() < 0.01
    assert np.ptp(geometry.length(pieced[:, 2] - pieced[:, 1])) < 1e-4


def test_a_glimpse_at_a_windows_end_does_not_fix_someones_size(monkeypatch):
    monkeypatch.setattr(adjustment, "WINDOW_STEPS", 300)
    child = scenes.stroll(400, at=(1, 6), pace=0.2, height_m=1.15)
    child = child.moved(np.outer(np.arange(400) < 305, (0, 0, 0.5)))
    poses, keypoints = scenes.film(scenes.stroll(400, pace=0.2), child)
    late = (poses.track_id == 0) | (poses.frame >= 295)
    assert height(scenes.in_world(refine(poses.take(late), keypoints.take(late)))[1]) == pytest.approx(1.15, abs=0.08)


def test_a_zoom_brings_nobody_nearer():
    person = scenes.stroll(pace=0)
    poses, keypoints = scenes.film(person)
    zoom, centre = np.linspace(1, 1.5, 90), poses.camera.intrinsics[2:]
    zoomed = keypoints.replace(
        keypoints=centre + (keypoints.keypoints - centre) * zoom[:, None, None], camera_zoom=zoom
    )
    refined = refine(poses.replace(camera_zoom=zoom), zoomed)
    np.testing.assert_allclose(refined.joints, refine(poses, keypoints).joints, atol=2e-3)
