import numpy as np

from gntcn_jax import tracking
from tests import synthetic

FRAME = np.arange(60)
SITTER, NEIGHBOUR = (synthetic.walk(60, start=(x, 5), velocity=(0.02, 0)) for x in (0, 0.6))


def tracks(keypoints):
    settled = tracking.settle(keypoints, synthetic.CAMERA)
    return {track: settled.frame[rows].tolist() for track, rows in settled.tracks()}


def test_two_ids_that_take_turns_on_one_person_become_one(caplog):
    assert tracks(synthetic.keypoints(SITTER, track_id=np.where(FRAME % 10 < 6, 7, 3))) == {7: FRAME.tolist()}
    assert "track 3 takes turns with track 7" in caplog.text


def test_a_neighbour_who_is_seen_while_someone_is_missed_stays_a_neighbour():
    keypoints = synthetic.keypoints(SITTER, NEIGHBOUR).take(np.r_[FRAME % 10 < 6, FRAME % 10 >= 6])
    assert list(tracks(keypoints)) == [0, 1]


def test_someone_who_walks_in_and_stands_in_front_of_another_stays_someone_else():
    behind, visitor = (
        synthetic.walk(150, start=(0, 5), velocity=(0, 0)),
        synthetic.walk(70, start=(0, 4.6), velocity=(0, 0)),
    )
    visitor[:, :, 0] += np.clip(20 - np.arange(70), 0, None)[:, None] / 10
    assert list(tracks(synthetic.keypoints(behind, visitor).take(np.r_[:20, 70:220]))) == [0, 1]


def test_a_skeleton_on_one_pixel_is_nobody():
    keypoints = synthetic.keypoints(SITTER, NEIGHBOUR)
    pixels = np.where(keypoints.track_id[:, None, None] == 1, (300.0, 200), keypoints.keypoints)
    assert list(tracks(keypoints.replace(keypoints=pixels))) == [0]


def test_a_brief_track_goes_only_if_it_is_also_faint():
    def with_blip(confidence):
        scores = np.repeat([0.9, confidence], [60, 6])[:, None] * np.ones(17)
        return list(tracks(synthetic.keypoints(SITTER, NEIGHBOUR[:6], confidence=scores)))

    assert (with_blip(0.3), with_blip(0.8)) == ([0], [0, 1])
