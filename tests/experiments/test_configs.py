import dataclasses
import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from experiments import ablate, configs
from gntcn_jax.errors import InputError
from gntcn_jax.models import config as models
from gntcn_jax.models import network
from tests import tiny


@pytest.mark.parametrize("name", configs.NAMES)
def test_every_config_loads(name):
    assert configs.load(name).steps > 0


def test_the_paper_config_is_the_papers_recipe_at_a_rate_that_does_not_diverge():
    paper = configs.load("paper")
    assert (paper.epochs, paper.optimizer, paper.learning_rate, paper.loss) == (100, "adam", 2e-4, "squared")
    assert (paper.model, paper.model.gcn_width, paper.model.joint_width) == (models.PAPER, 512, 1024)


def test_steps_win_over_a_configs_epochs():
    assert configs.load("paper", ["steps=10"]).epochs == 0


def test_overrides_take_their_fields_types():
    changes = ["steps=7", "datasets=a,b/c", "shares=1,2", "model.dilations=3", "model.bone_gcn=false", "bfloat16=True"]
    config = configs.load("shipped", changes)
    assert (config.steps, config.datasets, config.shares, config.bfloat16) == (7, ("a", "b/c"), (1.0, 2.0), True)
    assert (config.model.dilations, config.model.bone_gcn) == ((3,), False)


@pytest.mark.parametrize(
    "override", ["steps", "step=1", "steps=1.5", "steps=0", "loss=huber", "model.kernel=x", "model=3", "shares=1,2"]
)
def test_a_bad_override_is_refused(override):
    with pytest.raises(InputError):
        configs.load("shipped", [override])


def test_ablation_runs_differ_from_each_other_but_not_in_budget():
    runs = {ablate.variant(configs.load("ablation"), run, 0) for _, run, _ in ablate.ROWS}
    assert len(runs) == 8
    assert len({(run.steps, run.rows, run.row_frames, run.learning_rate) for run in runs}) == 1


def test_the_ablation_table_gives_the_mean_and_half_the_range():
    results = {"A*": [{"held_out": {"mpjpe": 100.0}}, {"held_out": {"mpjpe": 103.0}}]}
    assert ablate.markdown(results).splitlines() == [
        "|  | held_out mpjpe |",
        "| --- | ---: |",
        r"| A\* | 101.5 ± 1.5 |",
    ]


def test_rows_without_gcns_cost_as_much_as_those_with_them():
    base = configs.load("ablation")
    for plain, graphs in (("baseline", "gcns"), ("tcns", "full")):
        ours, theirs = (ablate._weights(ablate.variant(base, run, 0).model) for run in (plain, graphs))
        assert ours == pytest.approx(theirs, rel=0.04)


@pytest.mark.parametrize(("run", "reads"), [("baseline", False), ("joint_undirected", False), ("joint", True)])
def test_confidence_reaches_the_pose_through_directed_edges_alone(run, reads):
    base = dataclasses.replace(
        configs.load("ablation"), model=dataclasses.replace(tiny.CONFIG, confidence_feature=False)
    )
    model, rng = network.GnTcn(ablate.variant(base, run, 0).model), np.random.default_rng(0)
    inputs = network.Inputs.blank(2, model.config.body)._replace(pose=rng.normal(size=(2, 17, 2)))
    variables = tiny.random_variables(model, inputs)
    first, second = (
        model.apply(variables, inputs._replace(confidence=each)).pose for each in rng.uniform(size=(2, 2, 17))
    )
    assert np.allclose(first, second) != reads


def test_the_curves_hold_every_run_and_a_step_that_was_repeated_once(tmp_path):
    for run in ablate._MODELS:
        (tmp_path / f"{run}_0").mkdir()
        lines = (json.dumps({"step": step, "mpjpe_mm": 900 / step}) for step in (5, 10, 10, 15))
        (tmp_path / f"{run}_0/validation.jsonl").write_text("\n".join(lines))
    curves = ET.fromstring(ablate.curves(tmp_path, [0])).findall("{*}polyline")
    assert [len(each.get("points").split()) for each in curves] == [3] * 8
