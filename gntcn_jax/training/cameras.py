"""Virtual cameras that stand, wander or follow, anywhere from under a person to straight above."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry, smoothing
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.training import draws
from gntcn_jax.training.draws import log_uniform, pick

_DISTANCES_M = {(2.2, 10): 0.86, (0.9, 2.2): 0.06, (10, 60): 0.08}
_STEP_FRAMES = 16  # of an operator who walks


class Path(NamedTuple):
    """The camera in each frame, or in all of them."""

    R_world_camera: Float[np.ndarray, "#t 3 3"]
    position: Float[np.ndarray, "#t 3"]

    def sees(self, points_world: Float[np.ndarray, "t points 3"]) -> Float[np.ndarray, "t points 3"]:
        return (points_world - self.position[:, None]) @ self.R_world_camera


def standing(
    points: Float[np.ndarray, "t points 3"], fov_deg: float, rng: np.random.Generator, *, count: int = 1
) -> Path:
    """One camera that has the whole motion in front; or with `count`, one for each frame."""
    facing, aim = _viewpoints(count, fov_deg, rng)
    points = points.reshape(count, -1, *points.shape[1:])[:, ::4]
    middle, forward = points[:, :, PELVIS].mean(1), facing[..., 2]
    distance = np.maximum(_distances(count, rng), _clearance(points.reshape(count, -1, 3) - middle[:, None], forward))
    return Path(facing @ aim, middle - forward * distance[:, None])


def moving(points: Float[np.ndarray, "t points 3"], fov_deg: float, rng: np.random.Generator, *, follow: float) -> Path:
    """A camera that keeps the person in view, and goes `follow` of their way with them. It may be held in a hand."""
    count, (facing, aim) = len(points), _viewpoints(1, fov_deg, rng)
    lagging = smoothing.smooth(points[:, [PELVIS]], np.ones((count, 1)), frames=log_uniform(rng, 5, 40))[:, 0]
    anchor = lagging.mean(0) + follow * (lagging - lagging.mean(0)) * (1, 1, rng.random())
    orbit = (
        follow
        * rng.random() ** 2
        * (0.008 * rng.normal() * np.arange(count) + 0.4 * draws.sway(rng, (count,), frames=400))
    )
    facing = _turn(2, np.degrees(orbit)) @ facing

    hand = pick(rng, {0: 0.25, 0.05: 0.45, 0.4: 0.3}) * rng.random()
    anchor += hand * draws.sway(rng, (count, 3), frames=250) * (1, 1, 0.3)
    anchor += 0.04 * rng.random() * max(follow, hand) * draws.sway(rng, (count, 3), frames=_STEP_FRAMES)
    forward = facing[..., 2]
    distance = max(_distances(1, rng)[0], _clearance(points[::4] - anchor[::4, None], forward[::4]).max())
    position = anchor - forward * distance * np.exp(
        follow * rng.uniform(0, 0.25) * (1.5 + draws.sway(rng, (count, 1), frames=500))
    )

    towards = geometry.cross(forward, geometry.unit(lagging - position))
    shake = draws.sway(rng, (count, 3), frames=60) * (0.03 * rng.random() * (hand > 0))
    return Path((geometry.rotation(towards + shake) @ facing @ aim).astype(np.float32), position.astype(np.float32))


def as_measured(R_world_camera: Float[np.ndarray, "t 3 3"], rng: np.random.Generator) -> Float[np.ndarray, "t 3 3"]:
    """The rotation that the background tells: it jitters and drifts."""
    noise = draws.normal(rng, 2, len(R_world_camera), 3) * log_uniform(rng, 3e-5, 8e-4)
    return R_world_camera @ geometry.rotation(noise[0] + np.cumsum(noise[1], 0))


def tumbled(
    points: Float[np.ndarray, "t points 3"], count: int, rng: np.random.Generator
) -> Float[np.ndarray, "t points 3"]:
    """Turns each of `count` bodies any way, since captures hold little lying and hardly anyone upside down."""
    first, second = rng.uniform(-180, 180, (2, count))
    return points @ (_turn(2, first) @ _turn(0, second))


def _viewpoints(count: int, fov_deg: float, rng: np.random.Generator) -> tuple[Float[np.ndarray, "n 3 3"], ...]:
    """The `R_world_camera` of cameras that face the person, and the turn by which each then aims aside."""
    kind = rng.random(count)
    above = np.select(
        [kind < 0.72, kind < 0.965], [rng.normal(10, 9, count), rng.uniform(-22, 60, count)], rng.uniform(60, 95, count)
    )
    roll = np.where(rng.random(count) < 0.93, rng.normal(0, 1.5, count), rng.uniform(-40, 40, count))
    roll = np.where((rng.random(count) < 0.99) & (above < 75), roll, rng.uniform(-180, 180, count))
    roll += rng.choice([0, 90, -90, 180], count, p=[0.95, 0.022, 0.022, 0.006])  # files that lost their rotation tag
    down, aside = rng.uniform(-1, 1, (2, count)) * fov_deg * np.array([[0.22], [0.36]])  # seldom in the middle
    level = _turn(0, -90 - above)
    return _turn(2, rng.uniform(0, 360, count)) @ level, level.mT @ _turn(2, aside) @ level @ _turn(0, down) @ _turn(
        2, roll
    )


def _distances(count: int, rng: np.random.Generator) -> Float[np.ndarray, "n"]:
    near, far = pick(rng, _DISTANCES_M)
    return near * (far / near) ** rng.random(count, np.float32)


def _clearance(offsets: Float[np.ndarray, "n points 3"], forward: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "n"]:
    """How far back a camera must be to have these points well in front."""
    along = geometry.dot(offsets, forward[:, None])
    across = np.sqrt(np.maximum(geometry.dot(offsets, offsets) - along**2, 0))
    return (0.5 + 1.1 * across - along).max(1)


def _turn(axis: int, degrees: Float[np.ndarray, "n"]) -> Float[np.ndarray, "n 3 3"]:
    first, second, angle = (axis + 1) % 3, (axis + 2) % 3, np.radians(degrees)
    matrices = np.zeros((len(angle), 3, 3), np.float32)
    matrices[:, axis, axis] = 1
    matrices[:, first, first] = matrices[:, second, second] = np.cos(angle)
    matrices[:, second, first], matrices[:, first, second] = np.sin(angle), -np.sin(angle)
    return matrices
