"""Using each row several times (Choi et al. 2019). The rows stay on the devices, so echoes cost the host nothing."""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator

import jax
import jax.numpy as jnp

from gntcn_jax import skeleton
from gntcn_jax.geometry import FLIP_X
from gntcn_jax.lifting import normalise
from gntcn_jax.skeleton import Skeleton
from gntcn_jax.training.examples import Batch

DELAY_STEPS = 32


def lead(echoes: int) -> int:
    """How many steps' fresh rows go before the first full batch."""
    return (echoes - 1) * DELAY_STEPS


def echoed(fresh: Iterable[Batch], echoes: int, body: Skeleton) -> Iterator[Batch]:
    """Batches `echoes` times as large: fresh rows, and then the batch of `DELAY_STEPS` ago without its oldest rows.

    The axes are (devices, rows). The first `lead(echoes)` of `fresh` yield nothing.
    """

    @jax.pmap
    def joined(new: Batch, old: Batch) -> Batch:
        again = jax.vmap(functools.partial(_echo, body=body))(old)
        return jax.tree.map(lambda first, rest: jnp.concatenate([first, rest[: -len(first)]]), new, again)

    def chained() -> Iterator[Batch]:
        recent: collections.deque[Batch] = collections.deque(maxlen=DELAY_STEPS)
        for new in fresh:
            if not recent:  # placeholders, which have all dropped out by the end of the lead
                recent.extend([jax.tree.map(lambda values: values.repeat(echoes, 1), new)] * DELAY_STEPS)
            recent.append(joined(new, recent[0]))
            yield recent[-1]

    return iter(fresh) if echoes == 1 else itertools.islice(chained(), lead(echoes), None)


def _echo(row: Batch, body: Skeleton) -> Batch:
    """Mirrored, and a frame later, so that a stride lands on other frames. Those pushed out lead as a piece apart."""
    later = jax.tree.map(lambda values: jnp.roll(values, 1, 0), row)
    inputs = later.inputs._replace(segment=later.inputs.segment.at[0].set(-1))
    return _mirrored(Batch(inputs, later.targets, row.stills), body)


def _mirrored(row: Batch, body: Skeleton) -> Batch:
    targets = row.targets._replace(
        points=row.targets.points[:, body.mirrored] * FLIP_X,
        velocity=row.targets.velocity[:, body.mirrored] * FLIP_X,
        up=row.targets.up * FLIP_X,
        contact=row.targets.contact[:, skeleton.MIRRORED_CONTACTS],
        R_virtual_world=row.targets.R_virtual_world * FLIP_X[:, None] * FLIP_X,
    )
    return Batch(normalise.mirror(row.inputs, body), targets, row.stills and _mirrored(row.stills, body))
