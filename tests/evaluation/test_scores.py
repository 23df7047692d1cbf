import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax.evaluation import matching, protocols, scores
from gntcn_jax.evaluation.report import Report
from gntcn_jax.evaluation.truth import Truth
from tests import synthetic

NEAR, FAR = synthetic.walk(10), synthetic.walk(10, start=(1.5, 7.0), velocity=(0, -1))
MUPOTS = protocols.PROTOCOLS["mupots"]


def truth_of(*people, **fields):
    rows = synthetic.poses(*people)
    joints = np.concatenate(people)
    known = {
        "sequence": "a",
        "frame": rows.frame,
        "person": rows.track_id,
        "joints": joints,
        "universal_joints": joints,
    }
    return Truth(camera=rows.camera, image_size=rows.image_size, pixels=rows.camera.project(joints), **known | fields)


def scored(truth, poses, protocol=MUPOTS):
    return scores.score(truth, poses, matching.in_image(truth, poses), protocol)


def test_matching_in_the_image_ignores_ids_and_uses_each_prediction_once():
    poses = synthetic.poses(FAR, NEAR + np.array([0, 0.25, 0]), NEAR)
    assert matching.in_image(truth_of(NEAR, FAR), poses).tolist() == [*range(20, 30), *range(10)]
    assert matching.in_image(truth_of(NEAR, NEAR), synthetic.poses(NEAR)).tolist() == [*range(10)] + [-1] * 10
    assert matching.by_identity(truth_of(NEAR, FAR), poses).tolist() == [*range(20)]


def test_the_authors_matching_goes_by_shape_and_may_use_a_prediction_twice():
    assert matching.by_shape(truth_of(NEAR, FAR), synthetic.poses(NEAR + 9)).tolist() == [*range(10)] * 2
    heap = NEAR[:, :1] + np.random.default_rng(0).normal(0, 0.1, NEAR.shape)
    assert matching.by_shape(truth_of(NEAR), synthetic.poses(heap)).tolist() == [-1] * 10


def test_a_missed_person_counts_among_all_poses_and_not_among_the_matched():
    figures = scores.pooled([scored(truth_of(NEAR, FAR), synthetic.poses(NEAR))])
    expected = {"found": 50, "pck": 50, "pck_abs": 50, "ap25": 50, "pck_matched": 100, "mpjpe": 0, "accel": 0}
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-2)


def test_finding_nobody_scores_zero_and_leaves_distances_out():
    figures = scores.overall([scored(truth_of(NEAR), synthetic.poses(NEAR).take(np.zeros(10, bool)))], MUPOTS)
    assert set(figures.values()) == {0} and "pck_abs_aligned" in figures and "mpjpe" not in figures


def test_a_wrong_size_is_forgiven_only_where_the_protocol_says():
    figures = scores.pooled([scored(truth_of(NEAR), synthetic.poses(1.2 * NEAR))])
    assert figures["mrpe"] == pytest.approx(200 * np.linalg.norm(NEAR[:, 0], axis=1).mean())
    assert figures["mpjpe"] > 50 and max(figures[name] for name in ("pa_mpjpe", "mpjpe_sized", "mrpe_sized")) < 0.01
    assert [figures[name] for name in ("pck", "pck_abs", "ap25", "pck_abs_aligned", "ap25_aligned")] == [
        100,
        0,
        0,
        100,
        100,
    ]


def test_a_wrong_heading_is_forgiven_only_by_the_aligned_protocol():
    turned = NEAR[:, :1] + (NEAR - NEAR[:, :1]) @ Rotation.from_euler("y", 90, degrees=True).as_matrix()
    figures = scores.pooled([scored(truth_of(NEAR), synthetic.poses(turned))])
    assert figures["pck"] < 70 and figures["pck_aligned"] == 100


def test_a_second_root_on_one_person_is_no_hit_and_unannotated_frames_do_not_count():
    roots = NEAR[[0, 0, 1, 1], 0] + [(0.1, 0, 0), (0.2, 0, 0), (0.3, 0, 0), (0, 0, 0)]
    kept, hits = matching.root_hits(truth_of(NEAR), np.array([0, 0, 1, 99]), roots, np.array([0.5, 0.9, 0.8, 1]))
    assert kept.tolist() == [0.5, 0.9, 0.8] and hits.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("mean_over", "expected"),
    [("pose", (90 + 60 + 60) / 12), ("sequence", (10 + 60 + 30) / 3), ("action", (15 + 30) / 2)],
)
def test_means_weigh_what_the_protocol_names(mean_over, expected):
    sequences = [
        scored(truth_of(NEAR[:n], sequence=str(n), action=action), synthetic.poses(NEAR[:n] + np.array([0, 0, error])))
        for n, action, error in ((9, "walk", 0.01), (1, "walk", 0.06), (2, "sit", 0.03))
    ]
    assert scores.overall(sequences, protocols.Protocol(mean_over=mean_over))["mrpe"] == pytest.approx(
        expected, abs=0.01
    )


def test_the_subset_holds_the_worst_boxes_and_its_delta_is_against_all():
    bent, confidence = NEAR.copy(), np.ones((10, 17))
    bent[[2, 7], 13] += 0.5
    confidence[[2, 7], 1:7] = 0.3
    truth = truth_of(NEAR)
    overlap = matching.box_overlap(truth, synthetic.keypoints(NEAR, confidence=confidence))
    assert np.flatnonzero(overlap < 0.99).tolist() == [2, 7]
    subset = scores.occlusion_subset([scored(truth, synthetic.poses(bent))], overlap, 2)
    assert subset["poses"] == 2 and subset["pa_mpjpe"] > 30
    assert subset["delta"] == pytest.approx(0.8 * subset["pa_mpjpe"], abs=0.01)


def test_a_report_names_both_protocols_and_keeps_names_as_text():
    sequences = [scored(truth_of(NEAR, sequence="<b>a|b"), synthetic.poses(NEAR))]
    tables = {"by_action": scores.grouped(sequences, "action"), "by_sequence": scores.grouped(sequences, "sequence")}
    report = Report(
        protocol=MUPOTS, settings={}, overall=scores.overall(sequences, MUPOTS), occlusion_subset={}, **tables
    )
    text = report.markdown()
    assert protocols.OFFICIAL.name in text and protocols.ALIGNED.name in text and "By action" not in text
    assert r"| \<b\>a\|b | 100.0 | 0.0 |" in text
    assert json.loads(report.json())["by_sequence"]["<b>a|b"]["pck_aligned"] == 100
