"""The parts of the benchmark and of the occlusion tables that are no timings."""

import jax
import numpy as np

import datasets
from experiments import ablate_refinement, benchmark, occlusions, scoring
from experiments.speed import commands, networks
from gntcn_jax import tracking
from gntcn_jax.camera import Camera
from gntcn_jax.models import weights
from tests import synthetic

SOURCE = [synthetic.captured(180, velocity=(0.3, 0))]


def test_products_are_counted_inside_calls_and_loops():
    def program(a, b):
        return jax.lax.scan(lambda x, _: (jax.jit(jax.numpy.matmul)(x, b), None), a, length=5)[0]

    jaxpr = jax.make_jaxpr(program)(np.ones((2, 3)), np.ones((3, 3))).jaxpr
    assert sum(networks.product_flops(jaxpr)) == 5 * 2 * 2 * 3 * 3


def test_a_row_says_whether_its_goal_is_met():
    assert benchmark.Row("a", 3, "b", 2, at_least=1).markdown() == "| a | 3 | b | 2 | 1.50 | at least 1: met |"
    assert "missed" in benchmark.Row("a", 3, "b", 2, at_most=1).markdown()


def test_the_crowd_has_the_people_and_tracks_asked_for_and_blocks_of_rows_change_nothing(monkeypatch):
    crowd = commands.crowd(SOURCE, seconds=4, people=4, tracks=8)
    linked = tracking.link(crowd, Camera.from_fov(crowd.image_size))
    assert set(np.bincount(linked.frame)) == {4} and len(set(linked.track_id)) == 8
    monkeypatch.setattr("gntcn_jax.records.BLOCK_ROWS", 33)
    monkeypatch.setattr("gntcn_jax.tracking.ends.BLOCK_ROWS", 33)
    np.testing.assert_array_equal(tracking.link(crowd, Camera.from_fov(crowd.image_size)).track_id, linked.track_id)


def test_a_longer_gap_costs_more():
    (case,) = occlusions.filmed(SOURCE)
    figures = {(table, row, column): value for table, row, column, value in occlusions.measure(case, weights.load())}
    short, long = (figures["in a gap, MPJPE", "joint-TCN alone", seconds] for seconds in ("0.5 s", "3 s"))
    assert 0 < short < long < 300


def test_true_keypoints_improve_a_start_that_saw_only_detections(monkeypatch):
    monkeypatch.setattr(datasets, "load", lambda *_: [synthetic.captured(60) | {"name": "walk"}])
    lines = ablate_refinement.table(scoring.Task("mocap", "validation", "detections"), weights.load())
    aligned = {(given.strip(), name.strip()): pa for _, given, name, _, pa, *_ in (line.split("|") for line in lines)}
    assert float(aligned["true", "E_R + E_P + E_T"]) < 0.9 * float(aligned["", "initial"])
