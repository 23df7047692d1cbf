"""How often people are looked at, and what the frames between the looks get."""

import dataclasses

import numpy as np
import pytest

from gntcn_jax import detection
from gntcn_jax.formats.video import open_video
from tests import clips
from tests.rectangles import BLUE, BODY, CAMERA, RED, SHAPE, Rectangles, picture

FPS, FRAMES, WRIST = 60, 120, 13


class Waving(Rectangles):
    """Reads the frame's number from a corner, and moves the red one's wrist by `wave` body heights."""

    def __init__(self, wave):
        super().__init__()
        self.wave, self.looks = wave, {"red": set(), "blue": set()}

    def estimate(self, image, box, previous, others):
        if not (seen := super().estimate(image, box, previous, others)):
            return None
        frame, red = round(image[:2, :8, 1].mean() / 2), seen.keypoints[0, 0] < 100
        self.looks["red" if red else "blue"].add(frame)
        lift = np.outer(np.arange(17) == WRIST, (0, -BODY[1] * self.wave[frame] * red))
        return dataclasses.replace(seen, keypoints=seen.keypoints + lift)


def detected(tmp_path, wave, first=0):
    images = [picture((150, BLUE), *[(40, RED)] * (frame >= first)) for frame in range(FRAMES)]
    for frame, image in enumerate(images):
        image[:2, :8] = 2 * frame
    video = open_video(clips.write(tmp_path / "clip.mkv", images, fps=FPS, codec="ffv1", pixels="bgr0"))
    keypoints = detection.detect(video, CAMERA, detector=(detector := Waving(wave)))
    red = keypoints.take(keypoints.keypoints[:, 0, 0] < 100)
    assert red.frame.tolist() == list(range(first, FRAMES)) and len(set(red.track_id)) == 1
    found = (30 + SHAPE[WRIST, 1] * BODY[1] - red.keypoints[:, WRIST, 1]) / BODY[1]
    return np.abs(found - wave[first:]).max(), detector.looks


def wave(hertz, reach):
    return reach * np.sin(np.pi * hertz * np.arange(FRAMES) / FPS) ** 2


@pytest.mark.parametrize(("hertz", "fewest", "most"), [(0.2, 14, 20), (1.0, 20, 50), (5.0, 90, 120)])
def test_the_quicker_someone_moves_the_more_often_they_alone_are_looked_at(tmp_path, hertz, fewest, most):
    error, looks = detected(tmp_path, wave(hertz, 0.4))
    assert error < 0.03
    assert fewest <= len(looks["red"]) <= most
    assert len(looks["blue"]) < 20


def test_a_leap_of_the_detector_is_not_smeared_over_the_frames_before(tmp_path):
    assert detected(tmp_path, 0.4 * (np.arange(FRAMES) > 44))[0] < 1e-3


def test_a_newcomer_is_followed_back_in_strides_to_their_first_frame(tmp_path):
    error, looks = detected(tmp_path, wave(0.2, 0.1), first=37)
    assert error < 0.01 and len(looks["red"]) < 25
