"""SMPL (Loper et al. 2015) as the body: its joints, and two points of its head. Axes: x left, y up, z forward."""

import dataclasses
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from gntcn_jax import checks, skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.refinement.body import Motion, usual_lengths
from gntcn_jax.refinement.geometry import axes, cross, squared, unit

PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 20, 21)
NUM_JOINTS, NUM_BETAS = len(PARENTS), 10
_HEAD, _NOSE, _CROWN = 15, 24, 25  # the last two are vertices, which turn with the head
_CARRIERS = np.array([0, *PARENTS[1:], _HEAD, _HEAD])
_POINT = np.eye(len(_CARRIERS), dtype=np.float32)
_OURS_FROM_POINTS = np.stack(
    [(_POINT[1] + _POINT[2]) / 2, *_POINT[[2, 5, 8, 1, 4, 7, 6, 12, _NOSE, _CROWN, 16, 18, 20, 17, 19, 21]]]
)
_STEPS_FROM_POINTS = _POINT - _POINT[_CARRIERS] * (np.arange(len(_POINT)) > 0)[:, None]
_OURS_FROM_STEPS = _OURS_FROM_POINTS @ np.linalg.inv(_STEPS_FROM_POINTS)
_CENTRED_FROM_STEPS = _OURS_FROM_STEPS - _OURS_FROM_STEPS.mean(0)

_LEFT, _UP, _ = np.eye(3)[..., None]
_LIMBS = (  # three of our joints; SMPL's upper joint, and those below it; the axis about which the limb bends at rest
    ((4, 5, 6), 1, [4, 7, 10], _LEFT),
    ((1, 2, 3), 2, [5, 8, 11], _LEFT),
    ((11, 12, 13), 16, [18, 20, 22], -_UP),
    ((14, 15, 16), 17, [19, 21, 23], _UP),
)
_CHEST = [6, 9, 12, 13, 14, _HEAD]
_STIFF = np.array([3, 6, 7, 8, 9, 10, 11, 12, 13, 14, _HEAD, 20, 21, 22, 23])
"""The joints whose angles our 17 joints do not settle."""
_STIFF_SPREAD_RAD = 0.4
_BETA_M = 0.03  # about how far a unit of shape moves a joint
_BETA_WEIGHT = 0.02


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Smpl:
    """The shape is 10 betas. A pose is each joint's orientation in the still frame, as a quaternion xyzw of any length.

    Unlike SMPL's own angles, which `parameters` gives, these have no singular point and need no walk down the tree.
    """

    rest: Float[Any, "3 26"]
    """The 24 joints, the nose and the crown of the mean body."""
    per_beta: Float[Any, "3 26 10"]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads a model's `.npz`."""
        if path.suffix.lower() == ".pkl":
            raise InputError(f"{path}: gntcn reads SMPL's .npz form, not its pickle")
        with npz.opened(path) as arrays:
            npz.require(arrays, "v_template", "shapedirs", "J_regressor", "weights", "kintree_table")
            parents = checks.array("kintree_table", arrays["kintree_table"], (2, None), np.int64)[0]
            if tuple(parents[1:]) != PARENTS[1:]:
                raise InputError(f"its tree of {len(parents)} joints is not SMPL's (SMPL+H and SMPL-X are not read)")
            vertices = checks.array("v_template", arrays["v_template"], (None, 3), np.float32)
            shapes = checks.array("shapedirs", arrays["shapedirs"], (len(vertices), 3, None), np.float32)
            regressor = checks.array("J_regressor", arrays["J_regressor"], (NUM_JOINTS, len(vertices)), np.float32)
            skin = checks.array("weights", arrays["weights"], (len(vertices), NUM_JOINTS), np.float32)
            if shapes.shape[-1] < NUM_BETAS:
                raise InputError(f"shapedirs has {shapes.shape[-1]} shapes, and {NUM_BETAS} are needed")
            if not len(head := np.flatnonzero(skin.argmax(-1) == _HEAD)):
                raise InputError("weights tie no vertex to the head")
        nose_and_crown = head[vertices[head].argmax(0)[[2, 1]]]
        points = np.concatenate([regressor, np.arange(len(vertices)) == nose_and_crown[:, None]], dtype=np.float32)
        return cls((points @ vertices).T, points @ shapes[..., :NUM_BETAS].swapaxes(0, 1))

    def guess(self, joints: Float[np.ndarray, "3 17 t"], trust: Float[np.ndarray, "17 t"]) -> Motion:
        shape = _BETA_M * self._betas(usual_lengths(joints, trust, skeleton.SIZE_SEGMENTS))
        turns = _orientations(joints, (self._points(shape) @ _OURS_FROM_POINTS.T)[..., None])
        quaternions = Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_quat().reshape(NUM_JOINTS, -1, 4)
        flips = (quaternions[:, 1:] * quaternions[:, :-1]).sum(-1, keepdims=True) < 0  # q and -q are one rotation
        quaternions[:, 1:] *= np.cumprod(1 - 2 * flips, axis=1)
        return Motion(shape, joints.mean(1), np.moveaxis(quaternions, -1, 0).reshape(4 * NUM_JOINTS, -1))

    def joints(self, motion: Motion) -> Float[Any, "3 17 t"]:
        return motion.centre[:, None] + _CENTRED_FROM_STEPS @ self._steps(motion)

    def strain(self, motion: Motion) -> Float[Any, "t"]:
        quaternions = _quaternions(motion)
        half_cosines = (quaternions[:, _STIFF] * quaternions[:, _CARRIERS[_STIFF]]).sum(0)
        bending = 4 * (1 - half_cosines**2).sum(0) / _STIFF_SPREAD_RAD**2
        return bending + _BETA_WEIGHT * squared(motion.shape / _BETA_M)

    def parameters(
        self, motion: Motion, camera_from_still: Float[np.ndarray, "t 3 3"], scale: float
    ) -> dict[str, Float[np.ndarray, "t _"]]:
        count = len(camera_from_still)
        turns = Rotation.from_quat(_quaternions(motion).T.reshape(-1, 4)).as_matrix().reshape(count, -1, 3, 3)
        turns = camera_from_still[:, None] @ turns
        turns[:, 1:] = turns[:, PARENTS[1:]].mT @ turns[:, 1:]
        root = motion.centre - _OURS_FROM_STEPS.mean(0)[1:] @ self._steps(motion)[:, 1:]
        return {
            "smpl_betas": np.tile(motion.shape / _BETA_M, (count, 1)),
            "smpl_pose": Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_rotvec().reshape(count, -1),
            "smpl_trans": scale * (np.einsum("tij,jt->ti", camera_from_still, root) - self._points(motion.shape)[:, 0]),
            "smpl_scale": np.full((count, 1), scale),
        }

    def _points(self, shape: Float[Any, "10"]) -> Float[Any, "3 26"]:
        return self.rest + self.per_beta @ shape / _BETA_M

    def _steps(self, motion: Motion) -> Float[Any, "3 26 t"]:
        """The way to each point from the joint that carries it."""
        quaternions = _quaternions(motion)[:, _CARRIERS]
        at_rest = (self._points(motion.shape) @ _STEPS_FROM_POINTS.T)[..., None]
        twist = 2 * cross(quaternions[:3], at_rest)
        return at_rest + quaternions[3] * twist + cross(quaternions[:3], twist)

    def _betas(self, lengths: Float[np.ndarray, "10"]) -> Float[np.ndarray, "10"]:
        """The likeliest betas, to first order, given the `lengths` of `skeleton.SIZE_SEGMENTS` to a centimetre."""
        ends = _OURS_FROM_POINTS[skeleton.SIZE_SEGMENTS]
        segments = self.rest @ (ends[:, 1] - ends[:, 0]).T
        slopes = (unit(segments)[..., None] * ((ends[:, 1] - ends[:, 0]) @ self.per_beta)).sum(0)
        missing = lengths - np.linalg.norm(segments, axis=0)
        return np.linalg.solve(slopes.T @ slopes + 0.01**2 * np.eye(NUM_BETAS), slopes.T @ missing)


def _quaternions(motion: Motion) -> Float[Any, "4 24 t"]:
    return unit(motion.pose.reshape(4, NUM_JOINTS, -1))


def _turn(now: Float[np.ndarray, "3 3 t"], at_rest: Float[np.ndarray, "3 3 1"]) -> Float[np.ndarray, "t 3 3"]:
    """The rotation between two sets of axes; none where the joints behind `now` lie on one line and give no axes."""
    turn = np.moveaxis(now, -1, 0) @ at_rest[..., 0].T
    return np.where(np.linalg.det(turn)[:, None, None] > 0.5, turn, np.eye(3))


def _orientations(
    joints: Float[np.ndarray, "3 17 t"], rest: Float[np.ndarray, "3 17 1"]
) -> Float[np.ndarray, "24 t 3 3"]:
    """Inverse kinematics in closed form, with knees and elbows as hinges."""

    def trunk(left: int, right: int) -> Float[np.ndarray, "t 3 3"]:
        return _turn(*(axes(each[:, 8] - each[:, 0], each[:, left] - each[:, right]) for each in (joints, rest)))

    turns = np.repeat(trunk(4, 1)[None], NUM_JOINTS, 0)
    turns[_CHEST] = trunk(11, 14)
    for chain, top, below, rest_hinge in _LIMBS:
        upper, lower = unit(np.diff(joints[:, chain], axis=1)).swapaxes(0, 1)
        rest_upper, rest_lower = unit(np.diff(rest[:, chain], axis=1)).swapaxes(0, 1)
        # A straight limb shows no hinge. It gets the one that the shortest swing from rest would give it.
        hanging, hinge = ((turns[PARENTS[top]] @ vector)[..., 0].T for vector in (rest_upper, rest_hinge))
        swung = hinge - (hinge * upper).sum(0) / (1.01 + (hanging * upper).sum(0)) * (hanging + upper)
        hinge = cross(upper, lower) + 0.3 * swung
        turns[top] = _turn(axes(upper, hinge), axes(rest_upper, rest_hinge))
        turns[below] = _turn(axes(lower, hinge), axes(rest_lower, rest_hinge))
    return turns
