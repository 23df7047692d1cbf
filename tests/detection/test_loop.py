"""The loop, with a detector of coloured rectangles, which also shows that users can bring their own."""

import dataclasses
import random
import time
import weakref

import numpy as np
import pytest

from gntcn_jax import detection, skeleton, threads
from gntcn_jax.detection import loop
from gntcn_jax.errors import InputError
from gntcn_jax.formats.video import open_video
from tests import clips
from tests.rectangles import BLUE, BODY, CAMERA, RED, SHAPE, Rectangles, picture


@pytest.fixture
def detect(tmp_path):
    def run(images, detector=None):
        video = open_video(clips.write(tmp_path / "clip.mkv", images, fps=10))
        return detection.detect(video, CAMERA, detector=detector or Rectangles())

    return run


def spans(keypoints):
    return sorted((keypoints.frame[rows[0]], keypoints.frame[rows[-1]], len(rows)) for _, rows in keypoints.tracks())


@pytest.mark.parametrize("frames", [1, 12])
def test_nobody(detect, frames):
    keypoints = detect([picture()] * frames)
    assert (len(keypoints.timestamps), keypoints.keypoints.shape) == (frames, (0, 17, 2))
    assert keypoints.camera_rotation is keypoints.shot is None
    assert keypoints.camera == CAMERA


def test_one_frame(detect):
    keypoints = detect([picture((20, RED), (120, BLUE))])
    np.testing.assert_allclose(keypoints.keypoints, [(left, 30) + SHAPE * BODY for left in (20, 120)], atol=1e-3)
    np.testing.assert_allclose(keypoints.bone_confidence, np.ones((2, len(skeleton.JOINTS.bones))))
    np.testing.assert_allclose(keypoints.appearance @ keypoints.appearance.T, np.eye(2), atol=0.1)


@pytest.mark.parametrize(("first", "last"), [(7, 13), (21, 22), (0, 2)])
def test_a_visitor_is_followed_from_the_first_frame_to_the_last(detect, first, last):
    keypoints = detect([picture((10, BLUE), *[(80 + 2 * t, RED)] * (first <= t <= last)) for t in range(23)])
    assert spans(keypoints) == sorted([(0, 22, 23), (first, last, last - first + 1)])


def test_no_tracklet_mixes_two_people_who_cross_and_none_has_a_twin(detect):
    keypoints = detect([picture((40 + 3 * t, RED), (130 - 3 * t, BLUE)) for t in range(30)])
    red = keypoints.appearance @ keypoints.appearance[0] > 0.5
    assert all(len(set(red[rows])) == 1 for _, rows in keypoints.tracks())
    assert len(set(keypoints.track_id[~red])) > 1  # the one in front could have been either
    assert keypoints.frame[~red].tolist() == list(range(30))
    assert keypoints.frame[red].tolist() == [t for t in range(30) if abs(90 - 6 * t) > BODY[0] / 2]


def test_a_skeleton_that_stays_behind_without_a_box_is_dropped(detect):
    class Haunted(Rectangles):
        def estimate(self, image, box, previous, others):
            return super().estimate(image, box, previous, others) or previous

    keypoints = detect([picture(*[(50, RED)] * (t < 10)) for t in range(50)], Haunted())
    assert spans(keypoints) == [(0, 9, 10)]


def test_a_poor_skeleton_on_part_of_someone_gives_way_to_the_whole(detect):
    class LegFirst(Rectangles):
        def estimate(self, image, box, previous, others):
            if self.key_frames > 1:
                return super().estimate(image, box, previous, others)
            return None if image[0, 0, 0] < 9 else detection.Sighting((50, 60) + SHAPE * BODY / 2, np.full(17, 0.45))

        def find(self, image):
            return [np.add(box, (0, 30 * (self.key_frames == 1), 0, 0)) for box in super().find(image)]

    images = [picture((50, RED)) for _ in range(8)]
    images[4][:4, :4] = 0
    keypoints = detect(images, LegFirst())
    assert spans(keypoints) == [(0, 7, 8)]
    assert (keypoints.confidence == 1).all()


def test_a_cut_ends_all_tracklets(detect):
    keypoints = detect([picture((50, RED), seed=t // 8) for t in range(16)])
    assert keypoints.shot.tolist() == [0] * 8 + [1] * 8
    assert spans(keypoints) == [(0, 7, 8), (8, 15, 8)]


def test_a_quiet_scene_needs_few_key_frames(detect):
    detector = Rectangles()
    assert spans(detect([picture((20 + 2 * t, RED)) for t in range(45)], detector)) == [(0, 44, 45)]
    assert detector.key_frames == 2  # at 0 and 2 s


def test_joints_outside_the_image_are_missing(detect):
    class Tall(Rectangles):
        def estimate(self, *arguments):
            sighting = super().estimate(*arguments)
            return dataclasses.replace(sighting, keypoints=sighting.keypoints * (1, 1.5))

    keypoints = detect([picture((50, RED))], Tall())
    assert np.flatnonzero(keypoints.confidence[0] == 0).tolist() == [3, 6]
    assert np.flatnonzero(keypoints.bone_confidence[0] == 0).tolist() == [2, 5]


def test_memory_is_bounded_and_costs_no_frame(detect, monkeypatch):
    class Counting(Rectangles):
        images, most = weakref.WeakValueDictionary(), 0

        def boxes(self, image):
            self.images[id(image)] = image
            self.most = max(self.most, len(self.images))
            return super().boxes(image)

    monkeypatch.setattr(loop, "_BUFFER_BYTES", 2 * picture().nbytes)
    detector = Counting()
    keypoints = detect([picture((10, BLUE), *[(100, RED)] * (t > 10)) for t in range(30)], detector)
    assert spans(keypoints) == [(0, 29, 30), (11, 29, 19)]
    assert detector.most < 10


def test_a_wrong_detector_is_named(detect):
    class Short(Rectangles):
        skeleton = "body25"

    with pytest.raises(InputError, match="the detector's keypoints has shape"):
        detect([picture((50, RED))], Short())
    with pytest.raises(InputError, match="unknown detector 'openpose'"):
        detect([picture()], "openpose")


def test_restless_scenery_soon_stops_calling_for_key_frames_but_a_visitor_still_does(detect):
    images = [picture((10, BLUE), *[(80, RED)] * (24 <= t <= 31)) for t in range(46)]
    for t, image in enumerate(images):
        image[5:15, 170:180] = 255 * (t // 5 % 2)
    detector = Rectangles()
    assert spans(detect(images, detector)) == [(0, 45, 46), (24, 31, 8)]
    assert detector.key_frames < 8  # of ten chances


def test_threads_change_nothing(detect, monkeypatch):
    class Wary(Rectangles):
        """Its result depends on where it is told that the others are."""

        def estimate(self, image, box, previous, others):
            time.sleep(0.002 * random.random())
            seen = super().estimate(image, box, previous, others)
            nudge = sum(other.keypoints.mean() for other in others) % 1
            return seen and dataclasses.replace(seen, keypoints=seen.keypoints + nudge)

    images = [picture((40 + 3 * t, RED), (130 - 3 * t, BLUE)) for t in range(30)]
    in_turn = detect(images, Wary())
    monkeypatch.setattr(threads, "count", lambda: 4)
    Wary.thread_safe = True
    np.testing.assert_array_equal(detect(images, Wary()).keypoints, in_turn.keypoints)


def test_a_shadow_calls_for_no_key_frame(detect):
    y, x = np.mgrid[:120, :200]
    shadows = [1 - 0.5 * np.exp(-((x - 100 - t) ** 2 + (y - 90) ** 2) / 900)[..., None] for t in range(45)]
    detector = Rectangles()
    assert spans(detect([(picture((10, BLUE)) * each).round().astype(np.uint8) for each in shadows], detector)) == [
        (0, 44, 45)
    ]
    assert detector.key_frames == 2
