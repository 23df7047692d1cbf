import csv

import numpy as np
import pytest

import gntcn_jax
from gntcn_jax import analysis
from gntcn_jax.cli.main import main
from gntcn_jax.formats import npz
from gntcn_jax.motion import Motion
from tests import scenes


def found(person, **fields):
    return analysis.analyse(
        Motion(track=0, fps=scenes.FPS, clip_start_s=0, first_frame=0, points=person.points, **fields)
    )


def mean(events, name):
    return np.mean([getattr(each, name) for each in events])


@pytest.mark.parametrize("heading_deg", [90, 200])
@pytest.mark.parametrize("belt", [0, 1])
def test_strides_over_ground_and_on_a_treadmill(heading_deg, belt):
    walker = scenes.stroll(200, heading_deg=heading_deg)
    way = walker.points[-1, 0] - walker.points[0, 0]
    findings = found(walker.moved(-belt * np.outer(np.linspace(0, 1, 200), way * (1, 1, 0))))
    assert (len(findings.strides), findings.repetitions, findings.jumps) == (10, [], [])
    assert {each.kind for each in findings.strides} == {"walking"}
    assert mean(findings.strides, "duration_s") == pytest.approx(1 / 0.9, rel=0.003)
    assert mean(findings.strides, "speed_m_s") == pytest.approx(np.linalg.norm(way) / 199 * scenes.FPS, rel=0.02)
    assert mean(findings.strides, "step_width_m") == pytest.approx(0.26, abs=0.05)
    assert mean(findings.strides, "step_length_m") == pytest.approx(mean(findings.strides, "length_m") / 2, rel=0.02)


def test_feet_that_slide_forwards_are_on_no_belt():
    walker = scenes.stroll(200).moved(np.outer(np.arange(200) / scenes.FPS, (1, 0, 0)))
    speed = np.ptp(walker.points[:, 0, 0]) / 199 * scenes.FPS
    assert mean(found(walker).strides, "speed_m_s") == pytest.approx(speed, rel=0.02)


def test_walking_backwards_and_standing_are_no_strides():
    assert not found(scenes.stroll(200)._replace(points=scenes.stroll(200).points[::-1]))
    assert not found(scenes.stroll(60, pace=0))


def test_what_was_not_seen_is_left_out_but_a_moment_behind_the_other_leg_is_not():
    confidence = np.ones((200, 17))
    confidence[20:24], confidence[100:, 1:7] = 0, 0
    strides = found(scenes.stroll(200), confidence=confidence).strides
    assert len(strides) == 4 and max(each.start_s + each.duration_s for each in strides) < 100 / scenes.FPS


def test_squats():
    findings = found(scenes.squats(3))
    assert [each.kind for each in findings.repetitions] == ["squat"] * 3 and not findings.strides
    squat = findings.repetitions[1]
    # A raised cosine of 2 s is within 5% of its top for 0.29 s.
    assert (squat.start_s, squat.duration_s, squat.pause_s) == pytest.approx((2.14, 1.71, 0.29), abs=0.03)
    np.testing.assert_allclose(squat.range_deg[:, 1], 100, atol=1)
    assert squat.depth_m == pytest.approx(np.ptp(scenes.squats(1).points[:, 0, 2]), abs=0.01)


def test_a_test_that_begins_and_ends_seated_counts_each_rise():
    person = scenes.squats(6, seat=True)
    repetitions = found(person._replace(points=person.points[30:-30])).repetitions
    assert [each.kind for each in repetitions] == ["sit-to-stand"] * 5
    assert np.isnan(repetitions[0].descent_s)
    assert repetitions[1].descent_s == pytest.approx(repetitions[1].rise_s, abs=0.02)


def test_a_jump():
    ((start_s, flight_s, height_m, rise_m),) = found(scenes.jump(0.4)).jumps
    assert (start_s + flight_s / 2, flight_s) == pytest.approx((37 / 30, 2 * np.sqrt(0.8 / 9.81)), abs=0.02)
    assert (height_m, rise_m) == pytest.approx((0.4, 0.4), abs=0.03)


def test_the_report_shows_only_what_applies_and_what_it_rests_on(tmp_path, capsys):
    poses = scenes.solved(scenes.stroll(200), scenes.squats(2), scenes.stroll(60, pace=0))
    npz.write_poses(poses.replace(assumed=("height",)), path := tmp_path / "&amp;ö.npz")
    assert main(["report", str(path), f"--out={tmp_path}"]) == 0
    assert capsys.readouterr().out.startswith("10 strides, 2 repetitions: ")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("&amp;amp;ö", "Walking: 10 strides", "2 squats", "person 2.", "m &dagger;"))
    assert not any(text in page for text in ("<script", "Running", "Take-off", "nan"))
    strides, repetitions = (
        list(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines())) for name in ("strides", "repetitions")
    )
    assert {row["track_id"] for row in strides} == {"0"}
    assert float(strides[0]["duration_s"]) == pytest.approx(1.11, abs=0.01)
    assert float(repetitions[0]["knee_angle_l_range_deg"]) == pytest.approx(100, abs=1)
    assert main(["report", str(path), f"--out={tmp_path}"]) == 2
    gntcn_jax.report(poses, tmp_path, tracks=[1], overwrite=True)
    assert "&dagger;" not in (tmp_path / "report.html").read_text()
