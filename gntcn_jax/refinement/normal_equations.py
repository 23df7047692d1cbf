"""The Gauss-Newton model of the energy around the unknowns, with reweighting for the robust terms.

A term ties a step to at most the two before it, so the model's matrix has five diagonals of blocks.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from gntcn_jax import geometry
from gntcn_jax.refinement.energy import Given, Term, TermFunction
from gntcn_jax.refinement.unknowns import Scene

CHUNK, REACH = 128, 2
"""Rows that are worked on at once, so that one compilation serves all; and how far back a term looks."""
_Tree = TypeVar("_Tree")


class Model(NamedTuple):
    """In each step's own variables, the energy changes by about `2 gradient x + x' blocks x`."""

    blocks: Float[Any, "t 3 variables variables"]
    """Between each step and itself, the one before, and the one before that."""
    gradient: Float[Any, "t variables"]
    totals: Float[Any, "t variables variables"]
    """The sum of each step's five blocks: its coupling to variables that all steps share."""


def chunks(tree: _Tree, count: int) -> Iterator[tuple[_Tree, np.ndarray]]:
    """The rows of all arrays, `CHUNK` at a time with their neighbours; and which of those exist."""
    for start in range(0, count, CHUNK):
        rows = np.arange(start - REACH, start + CHUNK + 2 * REACH)
        yield (
            jax.tree.map(lambda values, rows=rows: values.take(rows, 0, mode="clip"), tree),
            (rows >= 0) & (rows < count),
        )


def model(
    terms: Sequence[TermFunction], scene: Scene, slopes: Scene, given: Given, real: Array, patience: Array
) -> Model:
    """Of a chunk's inner rows. `slopes` holds the derivatives of `scene` along a last axis of variables.

    `patience` widens the knee of every robust term, so that early steps do not settle on what is nearest.
    """

    def values(scene: Scene) -> tuple[list[Array], list[Term]]:
        found = [term(scene, given) for term in terms]
        return [term.value for term in found], found

    _, linear, found = jax.linearize(values, scene, has_aux=True)
    derivatives = jax.vmap(linear, -1, -1)(slopes)
    orders = [term(scene, given).order for term in terms]  # tracing has made those of `found` arrays
    slopes_by_order, weighted = [[] for _ in range(REACH + 1)], [[] for _ in range(REACH + 1)]  # type: ignore[var-annotated]
    for term, order, derivative in zip(found, orders, derivatives, strict=True):
        slopes_by_order[order].append(derivative.reshape(len(real), -1, derivative.shape[-1]))
        weighted[order].append(_weighted(term._replace(order=order), given, real, patience))

    inner = slice(REACH, REACH + CHUNK)
    blocks: list[Any] = [0.0] * (REACH + 1)
    gradient: Any = 0.0
    for parts, each in zip(slopes_by_order, weighted, strict=True):
        slope, (pull, stiffness) = (
            jnp.concatenate(parts, 1),
            jax.tree.map(lambda *part: jnp.concatenate(part, 1), *each),
        )
        gradient += jnp.einsum("tk,tki->ti", pull, slope)[inner]
        for back, weight in enumerate(stiffness):
            blocks[back] += jnp.einsum("tki,tkj->tij", weight[..., None] * slope, jnp.roll(slope, back, 0))
    later: Any = sum(jnp.roll(blocks[back], -back, 0).mT for back in range(1, REACH + 1))
    return Model(jnp.stack(blocks, 1)[inner], gradient, (sum(blocks) + later)[inner])


def _weighted(term: Term, given: Given, real: Array, patience: Array) -> tuple[Any, list[Any]]:
    """What the term asks of each row's value: the gradient, and the stiffness against that of each row before it."""
    order, evidence = term.order, given.evidence
    stencil = [(-1) ** back * math.comb(order, back) for back in range(order + 1)]
    per_s = evidence.step_s[:, None, None] ** -order
    for back in range(order):
        real &= jnp.roll(evidence.linked, back)
    error = per_s * sum(factor * jnp.roll(term.value, back, 0) for back, factor in enumerate(stencil)) - term.target
    precision = jnp.where(real[:, None, None], jnp.broadcast_to(1 / jnp.asarray(term.spread), error.shape), 0)
    squares = geometry.dot(error * precision, error * precision)[..., None]
    weight = precision**2 * (1 + squares / (patience * term.knee) ** 2) ** -term.robustness

    def ahead(values: Array, steps: int) -> Array:
        return jnp.roll(values, -steps, 0).reshape(len(values), -1)

    pull = sum(factor * ahead(weight * per_s * error, steps) for steps, factor in enumerate(stencil))
    stiffness = [
        sum(
            stencil[steps] * stencil[steps + back] * ahead(weight * per_s**2, steps)
            for steps in range(order + 1 - back)
        )
        for back in range(order + 1)
    ]
    return pull, stiffness
