"""Optax's L-BFGS with a backtracking line search, in one loop that `jit` can compile."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

_MEMORY = 6
_SHORTEST_STEP = 1e-3


class _Search(NamedTuple):
    point: Float[Array, "n"]
    value: Float[Array, ""]
    direction: Float[Array, "n"]
    slope: Float[Array, ""]
    """How fast the value falls along `direction`."""
    step: Float[Array, ""]
    memory: optax.OptState
    evaluations: Int[Array, ""]
    first_value: Float[Array, ""]


def minimise(
    function: Callable[[Float[Array, "n"]], Float[Array, ""]],
    size: int,
    *,
    tolerance: float | Float[Array, ""],
    max_evaluations: int,
) -> tuple[Float[Array, "n"], Float[Array, ""]]:
    """Descends from 0 until a step promises less than `tolerance`. Returns the point, and how far the value fell.

    `function` should be scaled so that its Hessian is near the identity. Each turn of the loop evaluates it once,
    and either accepts the point or shortens the step. Optax's own line searches would trace and compile it more
    than once, which on a short video takes longer than solving does.
    """
    lbfgs = optax.scale_by_lbfgs(_MEMORY, scale_init_precond=False)

    def turn(search: _Search) -> _Search:
        point = search.point - search.step * search.direction
        value, gradient = jax.value_and_grad(function)(point)

        def accept() -> _Search:
            direction, memory = lbfgs.update(gradient, search.memory, point)
            # Where the function curves downwards, the memory can point uphill.
            direction = jnp.where(jnp.vdot(gradient, jnp.asarray(direction)) > 0, jnp.asarray(direction), gradient)
            slope = jnp.vdot(gradient, direction)
            return search._replace(
                point=point, value=value, direction=direction, slope=slope, step=jnp.ones(()), memory=memory
            )

        fell = value <= search.value - 1e-4 * search.step * search.slope  # Armijo's condition; false for NaN
        following = jax.lax.cond(fell, accept, lambda: search._replace(step=0.3 * search.step))
        first_value = jnp.where(search.evaluations == 0, value, search.first_value)
        return following._replace(evaluations=search.evaluations + 1, first_value=first_value)

    def unfinished(search: _Search) -> Array:
        promising = (search.slope > tolerance) & (search.step > _SHORTEST_STEP)
        return (search.evaluations == 0) | (promising & (search.evaluations < max_evaluations))

    origin, zero, infinity = jnp.zeros(size), jnp.zeros(()), jnp.full((), jnp.inf, jnp.float32)
    start = _Search(origin, infinity, origin, zero, jnp.ones(()), lbfgs.init(origin), jnp.zeros((), int), infinity)
    end = jax.lax.while_loop(unfinished, turn, start)
    return end.point, end.first_value - end.value
