import jax
import numpy as np
import pytest

from gntcn_jax.lifting import normalise
from gntcn_jax.models import config, heads, network, tcn
from tests import scenes, tiny


def frames_that_matter(module, values, frame):
    segment = np.zeros(len(values), np.int32)
    variables = tiny.random_variables(module, values, segment)
    gradient = jax.jit(jax.grad(lambda x: jax.tree.leaves(module.apply(variables, x, segment))[0][frame].sum()))(values)
    return np.flatnonzero(np.asarray(gradient).reshape(len(values), -1).any(1))


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("preset", [config.PAPER, config.COMPACT])
def test_both_presets_state_243_frames(preset):
    assert network.GnTcn(preset).receptive_field == 243


def test_an_output_depends_on_exactly_243_frames():
    assert frames_that_matter(tcn.Tcn(16, 1), noise(400, 2), 200).tolist() == list(range(79, 322))


def test_a_kernel_of_one_sees_one_frame():
    assert frames_that_matter(tcn.Tcn(8, 1, kernel=1), noise(20, 2), 7).tolist() == [7]


def test_the_velocity_tcn_sees_neither_the_future_nor_the_present():
    frames = frames_that_matter(heads.VelocityTcn(tiny.CONFIG), noise(400, 17, 3), 300)
    assert (frames.min(), frames.max()) == (300 - 244, 299)  # 243 velocities take 244 poses


def test_the_velocity_in_the_world_sees_no_later_state():
    frames = frames_that_matter(heads.WorldVelocityTcn(tiny.WHOLE_BODY), noise(100, 5), 60)
    assert frames.max() == 60 and frames.min() < 50


def test_training_on_every_third_frame_trains_the_function_that_runs_on_all():
    model, body = network.GnTcn(tiny.WHOLE_BODY), tiny.WHOLE_BODY.body
    points = scenes.stroll(60).points @ scenes.LEVEL
    inputs, _ = normalise.normalise(points, np.ones((60, len(body))), np.ones((60, len(body) - 1)), body, focal=1.0)
    variables = jax.tree.map(lambda values: 0.3 * values, tiny.random_variables(model, inputs))
    every, third = (jax.jit(model.apply, static_argnums=2)(variables, inputs, step) for step in (1, 3))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a[::3], b, rtol=1e-4, atol=1e-4), every, third)


def test_sequences_that_lie_end_to_end_do_not_see_each_other():
    module, values, segment = tcn.Tcn(8, 2), noise(130, 3), np.repeat([0, 1, 2], [20, 100, 10])
    variables = tiny.random_variables(module, values, segment)
    together = jax.jit(module.apply)(variables, values, segment)[0][20:120]
    np.testing.assert_allclose(
        together, jax.jit(module.apply)(variables, values[20:120], segment[20:120])[0], atol=1e-5
    )


def test_eq_6_soft_argmax():
    logits = np.log([[1.0, 1, 2], [1e-9, 1, 1e-9]])
    np.testing.assert_allclose(jax.jit(heads.soft_argmax)(logits, np.array([2.0, 4, 10])), [6.5, 4], atol=1e-5)


def test_the_sixty_bins_serve_a_face_and_a_distant_figure_without_steps():
    assert len(heads.DEPTH_BINS) == 60
    module, apparent = heads.RootTcn(tiny.CONFIG), np.geomspace(0.25, 650, 200, dtype=np.float32)
    inputs = (np.zeros((200, 1), np.float32), apparent, np.zeros(200, np.int32))
    silent = jax.tree.map(np.zeros_like, tiny.random_variables(module, *inputs))
    np.testing.assert_allclose(jax.jit(module.apply)(silent, *inputs)[0], apparent, rtol=2e-3)


def test_eq_7_adds_the_velocity_predicted_from_the_previous_frame():
    module = heads.VelocityTcn(config.ModelConfig(velocity_width=1, kernel=1, dilations=()))
    joints, segment = np.zeros((4, 17, 3), np.float32), np.zeros(4, np.int32)
    joints[:, :, 0] = np.array([0, 0.05, 0.15, 9])[:, None]
    variables = jax.tree.map(np.zeros_like, tiny.random_variables(module, joints, segment))
    layers = variables["params"]["Tcn_0"]
    layers["TemporalConv_0"]["Dense_0"]["kernel"][51], layers["output"]["kernel"][0, 0] = (
        1,
        1,
    )  # the pelvis's x velocity
    # Velocities enter as asinh(v / 0.05) and leave times 0.05: asinh(1) = 0.88137, asinh(2) = 1.44364.
    np.testing.assert_allclose(module.apply(variables, joints, segment)[:, 0, 0], [0, 0, 0.044069, 0.072182], atol=1e-6)
