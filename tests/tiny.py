"""Networks small enough to compile in a moment, with random parameters throughout."""

import dataclasses

import jax
import numpy as np

from gntcn_jax.models.config import ModelConfig

CONFIG = ModelConfig(
    gcn_width=4, gcn_layers=1, gcn_outputs=2, mlp_widths=(8,), joint_width=8, root_width=4, velocity_width=8
)
WHOLE_BODY = dataclasses.replace(
    CONFIG,
    **{"skeleton": "whole_body", "dilations": (6,), "gated_dilations": (3, 6), "stride": 3, "mlp_blocks": 1},
    **dict.fromkeys(("end_to_end", "residual", "anchored", "world"), True),
)


def random_variables(module, *arguments):
    """Unlike `init`, leaves no layer at zero, so that every dependence shows."""
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: module.init(jax.random.key(0), *arguments))
    return jax.tree.map(lambda leaf: rng.normal(0, 0.3, leaf.shape).astype(np.float32), shapes)
