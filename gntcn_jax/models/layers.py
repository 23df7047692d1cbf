"""The layers that all networks are made of."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.experimental import layout
from jaxtyping import Array, Float

BFLOAT16 = "BF16_BF16_F32"
"""For `jax.default_matmul_precision`: products round their inputs to bfloat16, and sum in float32."""
SMALL = nn.initializers.variance_scaling(0.1, "fan_in", "normal")


def _dot(a: Float[Array, "m k"], b: Float[Array, "k n"]) -> Float[Array, "m n"]:
    return jnp.dot(a, b, precision="default", preferred_element_type=jnp.float32)


def _in_rows(matrix: Float[Array, "m n"]) -> Float[Array, "m n"]:
    return layout.with_layout_constraint(matrix, layout.Layout((0, 1)))


@jax.custom_vjp
def _rounded_product(values: Float[Array, "m k"], kernel: Float[Array, "k n"]) -> Float[Array, "m n"]:
    """XLA's CPU backend uses the processor's bfloat16 instructions only for operands of that type that lie in rows."""
    return _forward(values, kernel)[0]


def _forward(values: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    values, kernel = (_in_rows(each.astype(jnp.bfloat16)) for each in (values, kernel))
    return _dot(values, kernel), (values, kernel)


def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    (values, kernel), gradient = saved, _in_rows(gradient.astype(jnp.bfloat16))
    return _dot(gradient, _in_rows(kernel.T)), _dot(_in_rows(values.T), gradient)


_rounded_product.defvjp(_forward, _backward)


def product(
    values: Float[Array, "*batch k"], kernel: Float[Array, "k n"], *_: Any, **__: Any
) -> Float[Array, "*batch n"]:
    rows = values.reshape(-1, values.shape[-1])
    by_hand = jax.config.values["jax_default_matmul_precision"] == BFLOAT16 and jax.default_backend() == "cpu"
    return (_rounded_product(rows, kernel) if by_hand else rows @ kernel).reshape(*values.shape[:-1], -1)


Dense = functools.partial(nn.Dense, dot_general=product)


def normed(features: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
    """RMS normalisation without parameters."""
    return features * jax.lax.rsqrt(jnp.square(features).mean(-1, keepdims=True) + 1e-6)


def gated(features: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
    """A ReLU-gated linear unit (Shazeer 2020) in the calling module. Projective geometry is full of products."""
    width = features.shape[-1]
    products = nn.relu(Dense(width, use_bias=False)(features)) * Dense(width, use_bias=False)(features)
    return Dense(width, use_bias=False, kernel_init=SMALL)(products)
