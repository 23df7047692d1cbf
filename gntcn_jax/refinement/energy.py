"""The energy: E_R, E_P and E_T of Arnab, Doersch and Zisserman (2019), and what holds the world.

Each term says what should be near what, and how near. Errors in the image are angles times the person's distance,
which makes them metres, whatever the lens, the resolution and the place in the picture.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from gntcn_jax import geometry
from gntcn_jax.body import Body, anatomy
from gntcn_jax.body.limbs import ANKLES, HIPS, KNEES, PELVIS
from gntcn_jax.records import OF_CENTRE, OF_FEET, OF_PELVIS
from gntcn_jax.refinement import prior, sizes
from gntcn_jax.refinement.evidence import UNKNOWN, Evidence
from gntcn_jax.refinement.unknowns import Scene, rotated
from gntcn_jax.skeleton import CONTACTS, DEFAULT_HEIGHT_M, JOINTS, WHOLE_BODY

HUBER, CAUCHY, WELSCH = 0.5, 1.0, 16.0
"""Past its knee an error pulls no harder, less, or soon not at all."""
_RISE_IS_SEEN = np.array([1, 1, 6], np.float32)  # the picture tells a rise better, and a drift in depth far worse
_SHAPE_HEIGHT = 0.01  # a miss of this share costs as much as one spread of the shape
_HEELS = (WHOLE_BODY.pair("heel")[:, None] == CONTACTS).argmax(1)
_STANDING_M_S = 0.5
_GUESSED_M = 0.09  # the mean error of a pose of which little is seen
_JOINTS, _LANDMARKS = slice(len(JOINTS)), slice(len(JOINTS), None)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, kw_only=True)
class Weights:
    """Each is a spread: the error that costs 1. Infinity turns its term off."""

    keypoint: float = 1.5
    """Of a keypoint about its point, in its own expected errors."""
    network: float = 1.5
    """Of the networks' points, in their expected errors."""
    network_bone_m: float = 0.035
    """Of the depth along each of the networks' bones."""
    network_distance: float = 0.08
    """Of the networks' distance, as a share of it."""
    held_distance: float = 0.14
    """Of the distance at which a held pose fits the keypoints, as a share of it, if that pose is a guess."""
    held_distance_per_s: float = 0.03
    network_up_rad: float = 0.12
    network_velocity: float = 0.1
    """Of the networks' velocities, in their expected errors plus the speed. Narrow: other terms' errors last longer."""
    joint_acceleration_m_s2: float = 15.0
    """Of a point about the pelvis."""
    centre_acceleration_m_s2: float = 2.0
    """Of the centre of mass, on the ground or against a free fall."""
    camera_acceleration_m_s2: float = 1.0
    camera_drift_rad_s: float = 0.004
    """Of the measured tilt of a camera that turns."""
    camera_drift_share: float = 0.15
    """And what it gains from each radian turned, since the lens is not known exactly."""
    pose_prior: float = 4.0
    """In the mixture's own spreads. Wide, since the networks have learnt the same poses."""
    joint_angle: float = 0.6
    """In the body's own spreads."""
    joint_range_rad: float = 0.02
    """Past the end of its range."""
    standing_knee_rad: float = 0.09
    """Of the bend of a leg that is stood on."""
    shape: float = 4.0
    """In the body's own spreads."""
    log_size: float = 0.05
    """Of a height about the usual one."""
    planted_m_s: float = 0.01
    """Of the speed of a point that is surely planted."""
    floor_m: float = 0.025
    """Of its height."""
    underground_m: float = 0.01


class Given(NamedTuple):
    """All that a term knows beside the scene."""

    evidence: Evidence
    weights: Weights
    body: Body
    slack: float
    """1 while the poses are held, and so cannot give way to the floor; 0 while they are free."""


class Term(NamedTuple):
    """The cost of each of k vectors is its squared error, in spreads, made robust."""

    value: Float[Array, "t k d"]
    spread: Float[Any, "#t #k #d"]
    target: Float[Any, "#t #k #d"] = 0.0
    """Held during a step, as the spread is."""
    order: int = 0
    """The target is that of this derivative in time, up to the row's own step."""
    robustness: float = 0.0
    knee: float = 2.0


def reprojection(scene: Scene, given: Given) -> Term:
    """E_R: each point lies on its keypoint's ray."""
    evidence, distance = given.evidence, _distance(given)
    spread = given.weights.keypoint * evidence.errors[..., 2:]
    return Term(_image(scene.seen) * distance, spread, evidence.keypoints * distance, robustness=CAUCHY)


def network_image(scene: Scene, given: Given) -> Term:
    """E_P: the joints lie on the rays of the networks' joints, which have seen through the detector's blunders."""
    network, distance = given.evidence.network[:, _JOINTS], _distance(given)
    spread = given.weights.network * given.evidence.errors[:, _JOINTS, 1:2]
    return Term(_image(scene.seen[:, _JOINTS]) * distance, spread, _image(network) * distance, robustness=HUBER)


def network_depths(scene: Scene, given: Given) -> Term:
    """E_P: they lie as far before and behind each other as the networks say."""
    depths, target = (points[:, _JOINTS, 2:] for points in (scene.seen, _straightened(scene, given)))
    spread = given.weights.network * jnp.hypot(given.evidence.errors[:, _JOINTS, :1], 0.02)
    return Term(
        depths - depths.mean(1, keepdims=True), spread, target - target.mean(1, keepdims=True), robustness=HUBER
    )


def network_bones(scene: Scene, given: Given) -> Term:
    """E_P: so do the ends of each bone, since an error of depth carries on along a limb."""
    depths, target = (
        _bones(points)[:, : len(JOINTS.bones), 2:] for points in (scene.seen, _straightened(scene, given))
    )
    return Term(depths, given.weights.network_bone_m, target, robustness=HUBER)


def network_landmarks(scene: Scene, given: Given) -> Term:
    """E_P: feet, hands and head are turned as the networks say."""
    steps, target = (_bones(points)[:, len(JOINTS.bones) :] for points in (scene.seen, _straightened(scene, given)))
    spread = jnp.where(given.evidence.errors[:, _LANDMARKS, :1] < UNKNOWN, 0.5 * given.weights.network_bone_m, jnp.inf)
    return Term(steps, spread, target, robustness=HUBER)


def network_distance(scene: Scene, given: Given) -> Term:
    """E_P: the person is as far away as the networks say, which counts where little is seen."""
    depth, target = (
        jnp.log(jnp.maximum(points[:, _JOINTS, 2:].mean(1, keepdims=True), 0.05))
        for points in (scene.seen, given.evidence.network)
    )
    return Term(depth, given.weights.network_distance, target, robustness=CAUCHY)


def held_distance(scene: Scene, given: Given) -> Term:
    """E_R: people are about as far away as their pose's size says. A wrong pose, as in sitting, has a wrong size."""
    doubt = jnp.minimum(given.evidence.errors[:, _JOINTS, :1].mean(1, keepdims=True) / _GUESSED_M, 1)
    told = given.evidence.velocity_error[:, None, None] < UNKNOWN  # else nothing knows the distance better
    return Term(scene.farther[:, None, None], jnp.where(told, given.weights.held_distance * doubt**2, 1e-4))


def held_distance_smoothness(scene: Scene, given: Given) -> Term:
    """E_T: that error lasts."""
    return Term(scene.farther[:, None, None], given.weights.held_distance_per_s, order=1)


def network_up(scene: Scene, given: Given) -> Term:
    """Gravity points as the poses suggest. They show the camera's roll better than its pitch."""
    up, sure = geometry.unit(given.evidence.up), geometry.length(given.evidence.up) ** 4
    rolled = geometry.cross(up, np.array([1e-3, 0, 1], np.float32))
    ways = geometry.unit(jnp.stack([geometry.cross(up, rolled), rolled], 1))
    spread = given.weights.network_up_rad / jnp.column_stack([sure, sure * (1 + 3 * geometry.length(rolled))])
    return Term(geometry.dot(ways, scene.R_world_virtual[:, 2:])[:, None], spread[:, None], robustness=CAUCHY)


def network_velocity(scene: Scene, given: Given) -> Term:
    """The pelvis moves through the world as the velocity-TCN says. That is what tells a camera's travel."""
    velocity = rotated(scene.R_world_virtual, given.evidence.velocity[:, [OF_PELVIS]])
    error = given.evidence.velocity_error[:, None] + geometry.length(velocity)  # a misjudged pace lasts
    spread = given.weights.network_velocity * error[..., None] * _RISE_IS_SEEN
    return Term(scene.world[:, [PELVIS]], spread, _midway(velocity), order=1, robustness=CAUCHY, knee=15.0)


def pose_prior(scene: Scene, given: Given) -> Term:
    """E_P: the pose is likely under the nearest component of a Gaussian mixture."""
    mixture, features = prior.load(), prior.features(scene.seen)
    nearest = prior.component_costs(mixture, features).argmin(0)
    white = jnp.einsum(
        "tij,tj->ti", jnp.asarray(mixture.whiteners)[nearest], features - jnp.asarray(mixture.means)[nearest]
    )
    return Term(white[:, None], given.weights.pose_prior, robustness=CAUCHY)


def joint_ranges(scene: Scene, given: Given) -> Term:
    """E_P: each joint stays in its range, and near its usual angle where nothing else tells it."""
    low, high, usual, spread = given.body.limits
    inside = jnp.clip(scene.pose, low, high)
    beyond = inside != scene.pose
    spread = jnp.where(beyond, given.weights.joint_range_rad, given.weights.joint_angle * spread)
    return Term(scene.pose[..., None], spread[..., None], jnp.where(beyond, inside, usual)[..., None])


def standing_knees(scene: Scene, given: Given) -> Term:
    """E_P: people stand on straight legs, or on plainly bent ones. From the front the networks give a mean of both."""
    thighs, shanks = (
        geometry.unit(scene.seen[:, end] - scene.seen[:, start]) for start, end in ((HIPS, KNEES), (KNEES, ANKLES))
    )
    speed = geometry.length(given.evidence.velocity[:, [OF_PELVIS]])
    stood_on = given.evidence.contact[:, _HEELS] / (1 + (speed / _STANDING_M_S) ** 2)
    return Term(shanks - thighs, given.weights.standing_knee_rad / stood_on[..., None], robustness=WELSCH, knee=10.0)


def proportions(scene: Scene, given: Given) -> Term:
    """E_P: the shape is an ordinary one; and where shapes have a height, it has the person's."""
    excess = jnp.log(given.body.stature(scene.shape) / DEFAULT_HEIGHT_M) - scene.log_size
    values = jnp.column_stack([scene.shape, *[excess / _SHAPE_HEIGHT] * given.body.sized])
    return Term(values[..., None], given.weights.shape)


def size(scene: Scene, given: Given) -> Term:
    """People are about as tall as is usual, or as their falls say. Many are much smaller, and none much taller."""
    log_size, usual = scene.log_size[:, None, None], given.evidence.usual_log_size[:, None, None]
    return Term(log_size, given.weights.log_size, usual, robustness=CAUCHY * (log_size < usual), knee=1.0)


def joint_smoothness(scene: Scene, given: Given) -> Term:
    """E_T: no point jerks about the pelvis. Past the knee that costs linearly, which spares kicks and landings."""
    about_pelvis = scene.world[:, 1:] - scene.world[:, [PELVIS]]
    return Term(about_pelvis, given.weights.joint_acceleration_m_s2, order=2, robustness=HUBER, knee=0.7)


def centre_smoothness(scene: Scene, given: Given) -> Term:
    """E_T: the centre of mass moves evenly, and falls at g in flight: off its feet, and speeding up downwards."""
    evidence, centre = given.evidence, anatomy.centre_of_mass(scene.world)
    gravity = sizes.GRAVITY_M_S2 * jnp.exp(-scene.log_size)
    rising = geometry.dot(evidence.velocity[:, OF_CENTRE], scene.R_world_virtual[:, 2])
    falling = (jnp.roll(rising, 2) - rising) / (2 * evidence.step_s * gravity)
    flight = jax.nn.sigmoid(12 * (falling - sizes.FALLING)) * jnp.roll(1 - evidence.contact.max(1), 1)
    target = (flight * gravity)[:, None, None] * np.array([0, 0, -1])
    return Term(centre[:, None], given.weights.centre_acceleration_m_s2, target, order=2, robustness=HUBER, knee=1.5)


def planted(scene: Scene, given: Given) -> Term:
    """Planted points stay put. On a treadmill they do not, and the velocity-TCN says so."""
    evidence = given.evidence
    sure = jnp.minimum(evidence.contact, jnp.roll(evidence.contact, 1, 0))
    speed = geometry.length(_midway(evidence.velocity[:, OF_FEET]))
    spread = (given.weights.planted_m_s + 0.2 * given.slack) * (1 + (speed / 0.25) ** 4) / sure**2
    return Term(scene.world[:, CONTACTS], spread[..., None], order=1, robustness=CAUCHY, knee=5.0)


def on_the_floor(scene: Scene, given: Given) -> Term:
    """Planted points are on the one floor, unless they are clearly on a stair, a box or a roof."""
    height = scene.world[:, CONTACTS, 2:] - anatomy.CLEARANCES_M[CONTACTS, None]
    spread = (given.weights.floor_m + given.slack * given.evidence.errors[:, CONTACTS, 1:2]) / given.evidence.contact[
        ..., None
    ] ** 2
    return Term(height, spread, robustness=WELSCH, knee=7.0)


def above_the_floor(scene: Scene, given: Given) -> Term:
    """Nothing is under it."""
    height = scene.world[..., 2:] - anatomy.CLEARANCES_M[:, None]
    known = given.evidence.errors[..., :1] < UNKNOWN
    spread = jnp.where((height < 0) & known, given.weights.underground_m + 0.1 * given.slack, jnp.inf)
    return Term(height, spread, robustness=CAUCHY)


TermFunction = Callable[[Scene, Given], Term]
OF_THE_PERSON: tuple[TermFunction, ...] = (
    network_depths,
    network_bones,
    network_landmarks,
    pose_prior,
    joint_ranges,
    standing_knees,
    proportions,
    joint_smoothness,
)
"""The terms that only a person's pose and shape change."""
OF_THE_SHOT: tuple[TermFunction, ...] = (network_up, size, held_distance, held_distance_smoothness)
"""Those that only gravity, sizes and held distances change."""
OF_BOTH: tuple[TermFunction, ...] = (
    reprojection,
    network_image,
    network_distance,
    network_velocity,
    centre_smoothness,
    planted,
    on_the_floor,
    above_the_floor,
)


def _image(points: Float[Array, "t k 3"]) -> Float[Array, "t k 2"]:
    return points[..., :2] / jnp.maximum(points[..., 2:], 0.05)


def _distance(given: Given) -> Float[Array, "t 1 1"]:
    return geometry.length(given.evidence.network[:, [PELVIS]])[..., None]


def _bones(points: Float[Array, "t points 3"]) -> Float[Array, "t bones 3"]:
    return points[:, 1:] - points[:, WHOLE_BODY.parents[1:]]


def _midway(values: Float[Array, "t *rest"]) -> Float[Array, "t *rest"]:
    """Between each step and the one before."""
    return (values + jnp.roll(values, 1, 0)) / 2


def _straightened(scene: Scene, given: Given) -> Float[Array, "t points 3"]:
    """The networks' points, without the error of lean that their `up` gives away.

    One picture hardly shows whether a body leans away or the camera looks down, so the two err together.
    """
    network, up = given.evidence.network, given.evidence.up
    error = geometry.cross(geometry.unit(up), scene.R_world_virtual[:, 2])[:, :2]
    turn = (
        0.8
        * jnp.minimum(geometry.dot(up, up), 1)[:, None]
        * error
        / (1 + (geometry.length(error)[:, None] / 0.35) ** 4)
    )
    offsets = network - network[:, [PELVIS]]
    return network.at[..., 2].add(turn[:, :1] * offsets[..., 1] - turn[:, 1:] * offsets[..., 0])
