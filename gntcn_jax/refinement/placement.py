"""One Gauss-Newton step in what people share, with their poses held: gravity, the floor, the camera's travel, and each
person's size and place. These are the slow modes of the problem, and few enough for one sparse factorisation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from jaxtyping import Array, Bool, Float, Int

from gntcn_jax import compiled, geometry
from gntcn_jax.body import Body
from gntcn_jax.refinement import energy, normal_equations, unknowns
from gntcn_jax.refinement.camera_path import Path
from gntcn_jax.refinement.energy import Given, Weights
from gntcn_jax.refinement.evidence import Evidence
from gntcn_jax.refinement.normal_equations import REACH
from gntcn_jax.refinement.unknowns import Unknowns

_DAMPING = 1e-3


class Shared(NamedTuple):
    """How rows depend on the unknowns that they share."""

    person: Int[np.ndarray, "t"]
    free_size: Bool[np.ndarray, "people"]
    clock: Float[np.ndarray, "t"]
    """The time of each row."""
    path: Path


def step(
    state: Unknowns, evidence: Evidence, shared: Shared, body: Body, weights: Weights, patience: float
) -> tuple[Unknowns, Path]:
    count, path = len(shared.person), shared.path
    wide = jax.tree.map(lambda values: values if values.dtype == bool else values.astype(float), (state, evidence))
    with jax.enable_x64():  # in float32, the rounding of the stiff terms swamps what little tells the slow modes
        models = [
            _model(*chunk, real, weights, np.float32(patience), body=body)
            for chunk, real in normal_equations.chunks(wide, count)
        ]
    blocks, gradient = (np.concatenate(each)[:count] for each in zip(*models, strict=True))

    if not (np.isfinite(blocks).all() and np.isfinite(gradient).all()):
        raise FloatingPointError("the energy is not finite")

    # From all unknowns to each row's own ten: its place and distance, its size, the camera's place, and the tilt.
    sizes = scipy.sparse.eye_array(len(shared.free_size), format="csr")[shared.person][:, shared.free_size]
    bases = (scipy.sparse.eye_array(count), sizes, *path.bases(shared.clock))
    parts = np.split(np.eye(gradient.shape[1]), [4, 5, 8], 1)
    spread = scipy.sparse.hstack(
        [scipy.sparse.kron(basis, part) for basis, part in zip(bases, parts, strict=True)], "csr"
    )
    spread.eliminate_zeros()
    prior, pull = path.prior(weights)
    others = spread.shape[1] - len(pull)
    matrix = spread.T @ _banded(blocks) @ spread + scipy.sparse.block_diag(
        [scipy.sparse.csr_array((others, others)), prior]
    )
    matrix += _DAMPING * scipy.sparse.eye_array(spread.shape[1])
    right = spread.T @ gradient.ravel() + np.pad(pull, (others, 0))

    # In order of time the matrix is banded, but for the unknowns that last, which come last.
    order = np.argsort(np.concatenate([shared.clock.repeat(4), _last_seen(shared), path.times()]), kind="stable")
    factors = scipy.sparse.linalg.splu(matrix.tocsr()[order][:, order].tocsc(), "NATURAL", diag_pivot_thresh=0)
    change = np.empty_like(right)
    change[order] = -factors.solve(right[order])

    move, farther, log_size, _ = np.split((spread @ change).reshape(count, -1).astype(np.float32), [3, 4, 5], 1)
    path = path.moved(change[others:])
    return state._replace(
        position=state.position + move,
        farther=state.farther + farther[:, 0],
        log_size=state.log_size + log_size[:, 0].clip(-0.2, 0.2),
    ), path


def _last_seen(shared: Shared) -> Float[np.ndarray, "free"]:
    last = np.full(len(shared.free_size), -np.inf)
    np.maximum.at(last, shared.person, shared.clock)
    return last[shared.free_size]


def _banded(blocks: Float[np.ndarray, "t 3 n n"]) -> scipy.sparse.csr_array:
    count, size = len(blocks), blocks.shape[-1]
    columns = np.maximum(np.arange(count)[:, None] - np.arange(REACH + 1), 0)  # the blocks before the first row are 0
    halved = blocks * np.array([0.5, 1, 1])[:, None, None]
    arrays = halved.reshape(-1, size, size), columns.ravel(), np.arange(count + 1) * (REACH + 1)
    lower = scipy.sparse.bsr_array(arrays, (count * size, count * size)).tocsr()
    return lower + lower.T


@compiled.Function
def _model(
    state: Unknowns, evidence: Evidence, real: Array, weights: Weights, patience: Array, *, body: Body
) -> tuple[Array, Array]:
    def moved(change: Float[Array, "t 10"]) -> unknowns.Scene:
        move, farther, log_size, camera, tilt = jnp.split(change, [3, 4, 5, 8], 1)
        R = state.R_world_virtual
        return unknowns.scene(
            state._replace(
                position=state.position + move,
                farther=state.farther + farther[:, 0],
                log_size=state.log_size + log_size[:, 0],
                camera=state.camera + camera,
                R_world_virtual=R + geometry.cross(jnp.pad(tilt, ((0, 0), (0, 1)))[:, None], R.mT).mT,
            ),
            points,
        )

    with jax.default_matmul_precision("highest"):
        points = body.points(state.shape, state.pose)
        scene, linear = jax.linearize(moved, jnp.zeros((len(real), 10)))
        slopes = jax.vmap(linear, -1, -1)(jnp.broadcast_to(jnp.eye(10), (len(real), 10, 10)))
        given = Given(evidence, weights, body, 1.0)
        return normal_equations.model(energy.OF_THE_SHOT + energy.OF_BOTH, scene, slopes, given, real, patience)[:2]
