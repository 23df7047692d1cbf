"""One Gauss-Newton step in people's own unknowns: each step's place, turn and joint angles, and each person's shape.

A block Cholesky factorisation along time solves for the motions, and a Schur complement for the shapes.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from gntcn_jax import compiled, geometry, threads
from gntcn_jax.body import Body
from gntcn_jax.refinement import energy, normal_equations, unknowns
from gntcn_jax.refinement.energy import Given, Weights
from gntcn_jax.refinement.evidence import Evidence
from gntcn_jax.refinement.normal_equations import CHUNK
from gntcn_jax.refinement.unknowns import Unknowns

_DAMPING, _RELATIVE_DAMPING = 2.0, 1e-5
"""A step of 0.7 radians or metres costs 1. The second keeps the factorisation sound in float32."""
_LONGEST_STEP = 0.6

_Carry = tuple[Any, ...]


def step(
    state: Unknowns,
    evidence: Evidence,
    person: Int[np.ndarray, "t"],
    free_shape: Bool[np.ndarray, "t"],
    body: Body,
    weights: Weights,
    patience: float,
) -> Unknowns:
    """`person` numbers the rows' people from 0."""
    count, size, shapes = len(person), 6 + state.pose.shape[1], state.shape.shape[1]
    carry: _Carry = tuple(np.zeros((size, width), np.float32) for width in (size, size, size, 1 + shapes, 1 + shapes))

    def model(chunk: tuple[tuple[Unknowns, Evidence], np.ndarray]) -> tuple[Array, Array]:
        return jax.block_until_ready(_own_model(*chunk[0], chunk[1], weights, np.float32(patience), body=body))

    factors, chunks = [], normal_equations.chunks((state, evidence), count)
    for blocks, right in threads.mapped(model, chunks, workers=threads.count(), lead=threads.count()):
        carry, *factor = _forward(carry, blocks, right)
        factors.append(factor)

    # Each row's share of its person's reduced system: the gradient, and then the matrix.
    reduced = np.zeros((person.max() + 1, shapes, 1 + shapes))
    np.add.at(reduced, person, free_shape[:, None, None] * np.concatenate([factor[-1] for factor in factors])[:count])
    by_shape = -np.linalg.solve(reduced[..., 1:] + _DAMPING * np.eye(shapes), reduced[..., :1])[person, :, 0]
    by_shape = np.pad(by_shape.astype(np.float32), ((0, -count % CHUNK), (0, 0)))

    carry, changes = (np.zeros(size, np.float32),) * 2, []
    for factor, shape in zip(factors[::-1], by_shape.reshape(-1, CHUNK, shapes)[::-1], strict=True):
        carry, change = _backward(carry, *factor[:-1], shape)
        changes.append(change)
    move, turn, pose = np.split(np.concatenate(changes[::-1])[:count], [3, 6], 1)
    return state._replace(
        position=state.position + move,
        rotation=geometry.rotation(turn.clip(-_LONGEST_STEP, _LONGEST_STEP)) @ state.rotation,
        pose=state.pose + pose.clip(-_LONGEST_STEP, _LONGEST_STEP),
        shape=state.shape + by_shape[:count],
    )


def _model(state: Unknowns, given: Given, real: Array, patience: Array) -> normal_equations.Model:
    points = given.body.points(state.shape, state.pose)
    by_shape, by_pose = given.body.slopes(state.shape, state.pose)
    count, eye = len(real), jnp.eye(6 + by_pose.shape[-1] + by_shape.shape[-1])
    move, turn, pose, shape = (
        jnp.broadcast_to(each, (count, *each.shape)) for each in jnp.split(eye, [3, 6, 6 + by_pose.shape[-1]])
    )

    def moved(move: Array, turn: Array, pose: Array, shape: Array, points: Array) -> unknowns.Scene:
        rotation = state.rotation + geometry.cross(turn[:, None], state.rotation.mT).mT
        return unknowns.scene(state._replace(position=move, rotation=rotation, pose=pose, shape=shape), points)

    scene, linear = jax.linearize(moved, state.position, jnp.zeros((count, 3)), state.pose, state.shape, points)
    by_all = jnp.concatenate([jnp.zeros((*points.shape, 6)), by_pose, by_shape], -1)
    slopes = jax.vmap(linear, -1, -1)(move, turn, pose, shape, by_all)
    return normal_equations.model(energy.OF_THE_PERSON + energy.OF_BOTH, scene, slopes, given, real, patience)


@compiled.Function
def _own_model(
    state: Unknowns, evidence: Evidence, real: Array, weights: Weights, patience: Array, *, body: Body
) -> tuple[Float[Array, "t 3 own own"], Float[Array, "t own+shape 1+shape"]]:
    """A chunk's blocks; and its right sides, which are the gradient and the coupling to each component of the shape."""
    with jax.default_matmul_precision("highest"):
        blocks, gradient, totals = _model(state, Given(evidence, weights, body, 0.0), real, patience)
    size = 6 + state.pose.shape[1]
    return blocks[..., :size, :size], jnp.concatenate([gradient[..., None], totals[..., size:]], -1)


@compiled.Function
def _forward(carry: _Carry, blocks: Array, right: Array) -> tuple[_Carry, Array, Array, Array, Array, Array]:
    """Factorises a chunk's rows and substitutes forwards."""
    with jax.default_matmul_precision("highest"):
        size = blocks.shape[-1]
        diagonal = jnp.eye(size) * (_DAMPING + _RELATIVE_DAMPING * blocks[:, 0])

        def eliminate(carry: _Carry, row: _Carry) -> tuple[_Carry, _Carry]:
            inverse_1, inverse_2, near_1, solved_1, solved_2 = carry
            own, before, earlier, right = row
            far = earlier @ inverse_2.T
            near = (before - far @ near_1.T) @ inverse_1.T
            lower = jax.lax.linalg.cholesky(own - near @ near.T - far @ far.T, symmetrize_input=False)
            inverse = jax.scipy.linalg.solve_triangular(lower, jnp.eye(size), lower=True)
            solved = inverse @ (right - near @ solved_1 - far @ solved_2)
            return (inverse, inverse_1, near, solved, solved_1), (inverse, near, far, solved)

        rows: _Carry = (blocks[:, 0] + diagonal, blocks[:, 1], blocks[:, 2], right[:, :size])
        carry, (inverse, near, far, solved) = jax.lax.scan(eliminate, carry, rows)
        return carry, inverse, near, far, solved, right[:, size:] - solved[..., 1:].mT @ solved


@compiled.Function
def _backward(
    carry: _Carry, inverse: Array, near: Array, far: Array, solved: Array, by_shape: Float[Array, "t shape"]
) -> tuple[_Carry, Float[Array, "t variables"]]:
    def substitute(owed: _Carry, row: tuple[Array, ...]) -> tuple[_Carry, Array]:
        inverse, near, far, right = row
        change = -(right + owed[0]) @ inverse
        return (owed[1] + change @ near, change @ far), change

    with jax.default_matmul_precision("highest"):
        right = solved[..., 0] + (solved[..., 1:] * by_shape[:, None]).sum(-1)
        return jax.lax.scan(substitute, carry, (inverse, near, far, right), reverse=True)
