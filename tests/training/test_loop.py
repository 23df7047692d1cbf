import dataclasses
import logging

import jax
import numpy as np
import pytest

from gntcn_jax.errors import InputError
from gntcn_jax.models import network, weights
from gntcn_jax.training import batches, checkpoints, loop, pieces, step
from gntcn_jax.training.config import TrainConfig
from tests import synthetic, tiny

MODEL = dataclasses.replace(tiny.CONFIG, dilations=(), joint_width=32, bone_gcn=False)
PAPER_RECIPE = {"optimizer": "adam", "schedule": "staircase", "loss": "squared", "learning_rate": 1e-2}
CONFIG = TrainConfig(model=MODEL, rows=2, row_frames=32, steps=30, checkpoint_every=10, validation_batches=2)
CONFIG = dataclasses.replace(CONFIG, shortest_piece=4, **PAPER_RECIPE)


def load(name, split):
    return [synthetic.captured(60)]


def test_the_validation_loss_falls_and_another_config_cannot_take_over_the_run(tmp_path, caplog):
    with caplog.at_level(logging.INFO, loop.__name__):
        loop.train(dataclasses.replace(CONFIG, checkpoint_every=3), tmp_path, load)
    losses = [float(line.split("loss/pose ")[1].split(",")[0]) for line in caplog.messages if "validation:" in line]
    assert len(losses) == 10
    assert losses[-1] < 0.7 * losses[0]
    with pytest.raises(InputError, match="another seed, rows"):
        loop.train(dataclasses.replace(CONFIG, seed=1, rows=4), tmp_path, load)


def test_the_whole_body_learns_alike_however_many_rows_are_taken_at_once():
    config = TrainConfig(model=tiny.WHOLE_BODY, rows=2, row_frames=30, shortest_piece=9, stills=8, optimizer="adam")
    (batch,) = batches.batches(
        batches.Rows([pieces.Sampler(load("", ""), config)], [1], config, 0), config, start=0, stop=1
    )
    params, results = network.initialiser(config.model)(jax.random.key(0)), []
    for rows in (0, 1):
        state = step.replicate(step.State(params, step.optimizer(config).init(params)))
        results.append(step.train_step(dataclasses.replace(config, rows_at_once=rows))(state, batch))
    assert all(np.isfinite(results[0][1][f"loss/{name}"]) for name in ("contact", "size", "doubts", "velocity"))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), *(state.optimizer for state, _ in results))


def test_a_non_finite_loss_stops_a_bfloat16_fine_tuning_run_and_spares_the_last_checkpoint(tmp_path, monkeypatch):
    sound = batches.Rows.__getitem__

    def poisoned(self, index):
        row = sound(self, index)
        return row._replace(inputs=row.inputs._replace(pose=row.inputs.pose * np.nan)) if index == 2 * 19 else row

    monkeypatch.setattr(batches.Rows, "__getitem__", poisoned)
    initial = weights.Weights(MODEL, jax.tree.map(lambda x: x + 0.01, network.initialiser(MODEL)(jax.random.key(5))))
    weights.save(initial, tmp_path / "initial.npz")
    config = dataclasses.replace(
        CONFIG, model=tiny.CONFIG, init_from=str(tmp_path / "initial.npz"), validation_split="", bfloat16=True
    )
    with pytest.raises(FloatingPointError, match="by step 20"):
        loop.train(config, tmp_path, load)
    last = checkpoints.export(tmp_path)
    assert '"step": 10' in last.provenance
    assert last.config == MODEL
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=0.15), last.params, initial.params)


def test_the_papers_schedule_falls_tenfold_every_40_of_100_epochs():
    rate = step.schedule(TrainConfig(steps=100, schedule="staircase", learning_rate=1e-3))
    np.testing.assert_allclose([rate(epoch) for epoch in (0, 39, 40, 79, 80)], [1e-3, 1e-3, 1e-4, 1e-4, 1e-5], 1e-5)


def test_the_linear_schedule_warms_up_holds_and_ends_at_zero():
    rate = step.schedule(TrainConfig(steps=400, learning_rate=1.0))
    np.testing.assert_allclose([rate(at) for at in (0, 20, 100, 250, 400)], [0.05, 1, 1, 0.5, 0], atol=1e-6)


def test_muon_evens_out_hidden_matrices_and_leaves_outputs_to_adam():
    gradients = {name: {"kernel": np.diag(np.float32([1, 0.1])) + 0.01} for name in ("hidden", "output")}
    optimizer = step.optimizer(TrainConfig(steps=1, weight_decay=0))
    updates, _ = jax.jit(lambda g: optimizer.update(g, optimizer.init(g), g))(gradients)
    assert np.linalg.cond(updates["hidden"]["kernel"]) < 2
    np.testing.assert_allclose(updates["output"]["kernel"], updates["output"]["kernel"][0, 0], rtol=1e-3)
