"""Drawing short pieces of motion from a data set, each with its 2D input."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Protocol, SupportsIndex

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.lifting import resample
from gntcn_jax.training import bodies, noise, simulation
from gntcn_jax.training.config import TrainConfig
from gntcn_jax.training.draws import log_uniform
from gntcn_jax.training.simulation import View

Example = Mapping[str, Any]
_RARITY_POWER = 0.45  # 0 samples by frame, and 1 gives every kind of pose the same time
_SEATED_WEIGHT = 2.0  # people sit in far more videos than captures
_BORROWED_ARMS_SHARE = 0.25
_POOL_FRAMES = 600_000


class Source(Protocol):
    """Random access to a split of motion capture (in a world frame), or of filmed people (with `intrinsics`)."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: SupportsIndex) -> Example: ...


class Sampler:
    """Reads a source once to weigh its frames, keeping one number for each; then reads only what it draws.

    Stills come from a pool of bounded size, since reading a clip for each would take longer than learning from it.
    """

    def __init__(self, source: Source, config: TrainConfig) -> None:
        self._source, self._config = source, config
        weights, kinds, self.steps = [], [], 0.0
        for index in range(len(source)):
            example = source[index]
            count, filmed = len(example["joints"]), "intrinsics" in example
            weights.append(example["valid"] if filmed else example["weight"] * _seated_weight(example["joints"]))
            kinds.append(np.zeros(count, np.int16) if filmed else pose_kinds(example["joints"]))
            self.steps += np.count_nonzero(weights[-1]) / resample.frames_per_step(float(example["fps"]))
        if not self.steps:
            raise InputError("a data set to train or validate on holds no frame")
        weight, kind = np.concatenate(weights).astype(float), np.concatenate(kinds)
        # The constant keeps a handful of odd frames, often capture errors, from being drawn all the time.
        self._cumulative = np.cumsum(weight / (np.bincount(kind, weight)[kind] + 300) ** _RARITY_POWER)
        self._starts = np.cumsum([0, *map(len, weights)])
        self._pool = self._poses(min(_POOL_FRAMES, 2 * len(weight))) if config.stills and not filmed else None

    def draw(self, length: int, rng: np.random.Generator) -> tuple[View, resample.Grid | None]:
        """Up to about `length` steps around a random frame; and their grid, if the view is at another rate."""
        example, frame = self._random_frame(rng)
        if "intrinsics" in example:
            return _filmed(example, frame, length, self._config, rng)
        joints = _captured(example, frame, length, rng)
        if rng.random() < _BORROWED_ARMS_SHARE:
            donor = _captured(*self._random_frame(rng), len(joints), rng)
            joints = bodies.with_arms_of(
                np.pad(donor, ((0, len(joints) - len(donor)), (0, 0), (0, 0)), "reflect"), joints
            )
        return simulation.view(joints, rng, augment=rng.random() < self._config.augmented_share), None

    @property
    def has_stills(self) -> bool:
        return self._pool is not None

    def draw_stills(self, count: int, rng: np.random.Generator) -> View:
        """Unrelated poses before one detector."""
        assert self._pool is not None
        borrowed = round(count * _BORROWED_ARMS_SHARE)
        joints = self._pool[rng.integers(len(self._pool), size=count + borrowed)].astype(float)
        joints[::2] = bodies.mirror(joints[::2])
        joints[:borrowed] = bodies.with_arms_of(rng.permutation(joints[count:]), joints[:borrowed])
        return simulation.view(joints[:count], rng, augment=rng.random() < self._config.augmented_share, stills=True)

    def _locate(self, quantiles: Float[np.ndarray, "n"]) -> tuple[Int[np.ndarray, "n"], Int[np.ndarray, "n"]]:
        """The examples, and the frames in them, at which the weights add up to these shares of their total."""
        positions = self._cumulative.searchsorted(quantiles * self._cumulative[-1], "right")
        indices = self._starts.searchsorted(positions, "right") - 1
        return indices, positions - self._starts[indices]

    def _random_frame(self, rng: np.random.Generator) -> tuple[Example, int]:
        index, frame = self._locate(rng.random(1))
        return self._source[index.item()], frame.item()

    def _poses(self, count: int) -> Float[np.ndarray, "count 17 3"]:
        """Frames in proportion to their weights, about the pelvis."""
        indices, frames = self._locate((np.arange(count) + 0.5) / count)
        clips, firsts = np.unique(indices, return_index=True)
        chosen = (self._source[int(i)]["joints"][f] for i, f in zip(clips, np.split(frames, firsts[1:]), strict=True))
        return np.concatenate([(joints - joints[:, :1]).astype(np.float16) for joints in chosen])


def _seated_weight(joints_world: Float[np.ndarray, "t 17 3"]) -> Float[np.ndarray, "t"]:
    height = joints_world[..., 2] - joints_world[:, :1, 2]
    return np.where((height[:, [2, 5]].min(1) > -0.2) & (height[:, 8] > 0.25), _SEATED_WEIGHT, 1).astype(np.float32)


def pose_kinds(joints_world: Float[np.ndarray, "t 17 3"]) -> Int[np.ndarray, "t"]:
    """Coarse classes of pose: by the trunk's tilt, and by how high knees, ankles and wrists are held."""
    height = joints_world[..., 2] - joints_world[:, :1, 2]
    trunk = np.linalg.norm(joints_world[:, 8] - joints_world[:, 0], axis=-1)
    classes = [
        np.digitize(height[:, 8] / np.maximum(trunk, 1e-6), (-0.4, 0.4, 0.85)),
        np.digitize(height[:, [2, 5]].min(1), (-0.3, -0.15, 0.0)),
        np.digitize(height[:, [2, 5]].max(1), (-0.3, -0.15, 0.0)),
        np.digitize(height[:, [3, 6]].max(1), (-0.55, -0.25)),
        np.digitize(height[:, [13, 16]].max(1) - height[:, 8], (-0.35, -0.1, 0.15)),
    ]
    return np.ravel_multi_index(classes, (4, 4, 4, 3, 4)).astype(np.int16)


def _around(frame: float, span: float, first: float, last: float, rng: np.random.Generator) -> float:
    """The start of a span that holds `frame` and lies within `first` to `last`, as far as it can."""
    return max(min(frame - rng.random() * span, last - span), first)


def _captured(example: Example, frame: int, length: int, rng: np.random.Generator) -> Float[np.ndarray, "t 17 3"]:
    joints = example["joints"]
    last = len(joints) - 1
    stride = float(example["fps"]) / resample.WORKING_FPS * log_uniform(rng, 0.65, 1.5)
    times = _around(frame, stride * (length - 1), 0, last, rng) + stride * np.arange(length)
    times = times[times <= last]
    before = times.astype(int)
    joints = joints[before] + (times - before)[:, None, None] * (joints[np.minimum(before + 1, last)] - joints[before])
    return bodies.mirror(joints) if rng.random() < 0.5 else joints


def _filmed(
    example: Example, frame: int, length: int, config: TrainConfig, rng: np.random.Generator
) -> tuple[View, resample.Grid]:
    fps, invalid = float(example["fps"]), np.flatnonzero(~example["valid"])
    first, last = invalid[invalid < frame].max(initial=-1) + 1, invalid[invalid > frame].min(initial=2**31) - 1
    last = min(last, len(example["joints"]) - 1)
    span = int(np.ceil((length - 1) * resample.frames_per_step(fps)))
    start = round(_around(frame, span, first, last, rng))
    frames = slice(start, min(start + span, last) + 1)

    fx, fy, cx, cy = example["intrinsics"].tolist()
    lens = Camera(fx, fy, cx, cy, tuple(example["distortion"].tolist()))
    camera = Camera(fx, fy, 0, 0)  # ideal and centred, so that mirroring only changes signs
    joints, confidence = example["joints"][frames].astype(float), example["confidence"][frames]
    if confidence.any() and rng.random() < config.detected_share:
        pixels = camera.project(lens.rays(example["keypoints"][frames]))
    else:
        pixels, confidence = camera.project(joints), np.ones(joints.shape[:2])
        if rng.random() < config.augmented_share:
            pixels, confidence = noise.corrupt(pixels, confidence, joints, fx, rng)
    view = View(camera, tuple(example["image_size"].tolist()), joints, example["up"], pixels, confidence)
    return _mirrored(view) if rng.random() < 0.5 else view, resample.Grid(np.arange(len(joints)) / fps)


def _mirrored(view: View) -> View:
    return dataclasses.replace(
        view,
        joints=bodies.mirror(view.joints),
        up=view.up * (-1, 1, 1),
        pixels=view.pixels[:, skeleton.MIRRORED_JOINTS] * (-1, 1),
        confidence=view.confidence[:, skeleton.MIRRORED_JOINTS],
    )
