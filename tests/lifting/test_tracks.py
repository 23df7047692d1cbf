"""Laws of lifting, with the shipped weights."""

import jax
import numpy as np
import pytest
import scipy.interpolate
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry, lifting, skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.lifting import networks, normalise, resample
from gntcn_jax.models import weights
from gntcn_jax.skeleton import WHOLE_BODY
from tests import scenes, synthetic

WALK = synthetic.walk(90, velocity=(0.7, 0.3))
LIMBS = np.unique(skeleton.SIZE_SEGMENTS)


@pytest.fixture(scope="module")
def lift():
    shipped = weights.load()
    return lambda keypoints, camera=synthetic.CAMERA, **options: lifting.lift(keypoints, camera, shipped, **options)


def error_mm(joints, truth):
    return 1e3 * np.linalg.norm((joints - joints[:, :1]) - (truth - truth[:, :1]), axis=-1)[:, LIMBS].mean()


@pytest.mark.parametrize("layout", ["h36m17", "coco17", "mpii16", "body25"])
def test_one_model_lifts_every_layout(lift, layout):
    poses = lift(synthetic.keypoints(WALK, layout=layout))
    assert error_mm(poses.joints, WALK) < 70
    np.testing.assert_allclose(poses.joints[:, 0, 2], WALK[:, 0, 2], rtol=0.06)
    assert (poses.confidence > 0).all(0).tolist() == (skeleton.JOINTS.layout_indices(layout) >= 0).tolist()
    assert poses.up[:, 1].mean() < -0.9


@pytest.mark.parametrize(("fps", "frames"), [(5, 15), (25, 75), (240, 720), (30, 1), (60, 2)])
def test_any_frame_rate_and_length(lift, fps, frames):
    truth = synthetic.walk(frames, fps=fps, velocity=(0.7, 0.3))
    assert error_mm(lift(synthetic.keypoints(truth, fps=fps)).joints, truth) < 100


def test_mirroring_the_input_mirrors_the_output_to_a_tenth_of_a_millimetre(lift):
    mirrored = lift(synthetic.keypoints(synthetic.mirror(WALK))).joints
    np.testing.assert_allclose(mirrored, synthetic.mirror(lift(synthetic.keypoints(WALK)).joints), atol=1e-4)


@pytest.mark.parametrize("junk", [1e6, np.nan, np.inf])
def test_coordinates_at_zero_confidence_change_nothing(lift, junk):
    clean = synthetic.keypoints(WALK, confidence=np.random.default_rng(0).random((90, 17)) > 0.3)
    dirty = clean.replace(keypoints=np.where(clean.confidence[..., None] > 0, clean.keypoints, junk))
    np.testing.assert_array_equal(lift(dirty).joints, lift(clean).joints)


def test_row_order_and_other_people_change_nothing(lift):
    both = synthetic.keypoints(WALK, synthetic.walk(40, start=(1, 7)))
    shuffled = lift(both.take(np.random.default_rng(0).permutation(130)))
    np.testing.assert_array_equal(shuffled.joints[:90], lift(synthetic.keypoints(WALK)).joints)


def test_image_resolution_changes_nothing(lift):
    large = synthetic.keypoints(WALK)
    small = large.replace(keypoints=large.keypoints / 5, image_size=(256, 144))
    np.testing.assert_allclose(lift(small, Camera(220, 220, 128, 72)).joints, lift(large).joints, atol=1e-4)


def test_chunk_size_and_padding_change_nothing():
    points = scenes.stroll(1700, pace=0.02).points @ scenes.LEVEL + np.random.default_rng(0).normal(
        0, 0.02, (1700, 29, 3)
    )
    inputs, _ = normalise.normalise(points, np.ones((1700, 29)), np.ones((1700, 28)), WHOLE_BODY, focal=1.0)
    short = jax.tree.map(lambda field: field[:90], inputs)
    (padded,), (alone,) = (networks.predict(weights.load(), [track], chunk_sizes=[4096]) for track in (inputs, short))
    first, chunked, last = networks.predict(weights.load(), [short, inputs, short], chunk_sizes=[1024])
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), [first, chunked, last], [alone, padded, alone]
    )


@pytest.mark.parametrize("fusion", [False, True])
def test_a_gap_is_filled_and_marked_and_the_track_ends_at_its_last_sighting(lift, fusion):
    keypoints = synthetic.keypoints(WALK, confidence=np.tile(np.arange(90)[:, None] < 85, 17))
    poses = lift(keypoints.take(np.r_[3:40, 55:90]), fusion=fusion)
    assert poses.frame.tolist() == list(range(3, 85))
    assert poses.frame[~poses.confidence.any(1)].tolist() == list(range(40, 55))
    assert np.linalg.norm(poses.joints[37:52] - WALK[40:55], axis=-1).mean() < 0.35


@pytest.mark.parametrize("layout", ["halpe136", "coco17"])
def test_feet_and_contacts_come_from_layouts_with_and_without_them(lift, layout):
    person = scenes.stroll()
    truth, keypoints = scenes.film(person)
    kept = np.isin(skeleton.LAYOUTS["halpe136"], skeleton.LAYOUTS[layout])
    poses = lift(keypoints.replace(confidence=keypoints.confidence * kept))
    ours, theirs = (np.diff(each.points()[:, skeleton.CONTACTS], axis=1)[:, ::2] for each in (poses, truth))
    assert np.degrees(geometry.angle(ours, theirs)).mean() < 22
    assert poses.contact[person.contact > 0].mean() > poses.contact[person.contact == 0].mean() + 0.2


def test_hidden_joints_are_less_certain(lift):
    seen, hidden = (lift(synthetic.keypoints(WALK, confidence=np.tile(np.arange(17) < k, (90, 1)))) for k in (17, 15))
    assert hidden.uncertainty[:, 16].mean() > 1.3 * seen.uncertainty[:, 16].mean()
    assert not seen.uncertainty[:, 0].any()


def test_a_known_zoom_is_taken_out(lift):
    zoom = np.geomspace(1 / 1.2, 1.2, 90)
    zoomed = synthetic.keypoints(WALK, keypoints=synthetic.CAMERA.project(WALK, zoom[:, None, None]), camera_zoom=zoom)
    np.testing.assert_allclose(lift(zoomed).joints, lift(synthetic.keypoints(WALK)).joints, atol=1e-3)


def test_a_height_scales_about_the_camera(lift):
    plain, tall = lift(synthetic.keypoints(WALK)), lift(synthetic.keypoints(WALK), heights={0: 2.0})
    assert np.median(skeleton.stature(tall.joints)) == pytest.approx(2.0, abs=1e-4)
    np.testing.assert_allclose(plain.camera.project(tall.joints), plain.camera.project(plain.joints), atol=0.01)


def test_a_known_pan_is_not_taken_for_motion(lift):
    R_world_camera = Rotation.from_euler("y", 15 * np.sin(np.arange(90) / 6)[:, None], degrees=True).as_matrix()
    panned = lift(synthetic.keypoints(WALK @ R_world_camera, camera_rotation=R_world_camera))
    assert error_mm(panned.joints @ R_world_camera.mT, lift(synthetic.keypoints(WALK)).joints) < 15


def test_lens_distortion_is_taken_out(lift):
    lens = Camera(1100, 1100, 640, 360, (-0.3, 0.1, 0.002, 0.001))
    bent = lift(synthetic.keypoints(WALK, keypoints=lens.project(WALK)), lens)
    np.testing.assert_allclose(bent.joints, lift(synthetic.keypoints(WALK)).joints, atol=1e-3)


@pytest.mark.parametrize("pixel", [0.0, 300.0, 1e30])
@pytest.mark.parametrize("joints", [1, 17])
def test_degenerate_keypoints_give_finite_poses(lift, pixel, joints):
    confidence = np.tile(np.arange(17) < joints, (90, 1))
    poses = lift(synthetic.keypoints(WALK, keypoints=np.full((90, 17, 2), pixel), confidence=confidence))
    assert poses.joints.shape == (90, 17, 3)
    assert np.isfinite(poses.joints).all()


def test_nobody_gives_no_rows(lift):
    poses = lift(synthetic.keypoints(WALK, confidence=np.zeros((90, 17))))
    assert (poses.joints.shape, len(poses.timestamps)) == ((0, 17, 3), 90)


def test_a_small_file_cannot_ask_for_days_of_poses(lift):
    twice = synthetic.keypoints(WALK[:2])
    with pytest.raises(InputError, match=r"lasts 16\.7 hours; the limit is 12"):
        lift(twice.replace(timestamps=3.0 * np.arange(20_001), frame=[0, 20_000]))
    with pytest.raises(InputError, match="absent for 1,099,999 frames"):
        lift(twice.replace(timestamps=np.arange(1_100_001) / 1000, frame=[0, 1_100_000]))


@pytest.mark.parametrize("frames", [2, 3, 4, 31])
def test_results_come_back_on_the_natural_spline(frames):
    grid = resample.Grid(times := np.arange(frames) / 60)
    values = np.random.default_rng(0).normal(size=(frames // 2 + 1, 2, 3))
    spline = scipy.interpolate.CubicSpline(np.arange(len(values)) / 30, values, bc_type="natural")
    np.testing.assert_allclose(grid.restore(values), spline(times), atol=1e-9)
