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


def test_a_brief_track_goes_only_if_it_is_also_faint():
    def with_blip(confidence):
        scores = np.repeat([0.9, confidence], [60, 6])[:, None] * np.ones(17)
        return list(tracks(synthetic.keypoints(SITTER, NEIGHBOUR[:6], confidence=scores)))

    assert (with_blip(0.3), with_blip(0.8)) == ([0], [0, 1])
