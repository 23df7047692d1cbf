"""Drawing short pieces of motion from a data set, each with its 2D input."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, Protocol, SupportsIndex

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax import geometry
from gntcn_jax.body.limbs import ANKLES, KNEES, PELVIS, THORAX, WRISTS
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.lifting import resample
from gntcn_jax.skeleton import JOINTS, WHOLE_BODY
from gntcn_jax.training import noise, restaging, simulation, sitting
from gntcn_jax.training.captures import Capture
from gntcn_jax.training.config import TrainConfig
from gntcn_jax.training.draws import log_uniform
from gntcn_jax.training.simulation import View

Example = Mapping[str, Any]
_RARITY_POWER = 0.45  # 0 samples by frame, and 1 gives every kind of pose the same time
_SEATED_WEIGHT = 2.5  # people sit in far more videos than captures
_BORROWED_ARMS_SHARE = 0.25
_SLOWED_SHARE = 0.1  # people keep still for longer than performers do, and phones film in slow motion
_POOL_FRAMES = 400_000
_KEPT_FRAMES = 2_000_000  # under a gigabyte


class Source(Protocol):
    """Random access to a split of motion capture (in a world frame), or of filmed people (with `intrinsics`)."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: SupportsIndex) -> Example: ...


class Sampler:
    """Reads a source once to weigh its frames, keeping one number for each; then reads only what it draws, and keeps
    as much of that as fits.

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

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_read"}

    @functools.cached_property
    def _read(self) -> Callable[[int], Example]:
        return functools.lru_cache(len(self._source) * _KEPT_FRAMES // self._starts[-1].item())(
            self._source.__getitem__
        )

    def draw(self, length: int, rng: np.random.Generator) -> tuple[View, resample.Grid | None]:
        """Up to about `length` steps around a random frame; and their grid, if the view is at another rate."""
        example, frame = self._random_frame(rng)
        if "intrinsics" in example:
            return _filmed(example, frame, length, self._config, rng)
        motion = _captured(example, frame, length, rng)
        if rng.random() < _BORROWED_ARMS_SHARE:
            count = len(motion.joints)
            donor = _captured(*self._random_frame(rng), count, rng)
            to_and_fro = np.pad(np.arange(len(donor.joints)), (0, count - len(donor.joints)), "reflect")
            motion = motion.with_arms_of(donor.take(to_and_fro))
        return self._view(motion, rng), None

    def _view(self, motion: Capture, rng: np.random.Generator, *, stills: bool = False) -> View:
        config = self._config
        if config.sitting_share and rng.random() < config.sitting_share:
            motion = sitting.seated(motion, rng, stills=stills)
        augment = rng.random() < config.augmented_share
        return simulation.view(motion, rng, augment=augment, stills=stills, bias_m=config.detector_bias_m)

    @property
    def has_stills(self) -> bool:
        return self._pool is not None

    def draw_stills(self, count: int, rng: np.random.Generator) -> View:
        """Unrelated poses before one detector."""
        assert self._pool is not None
        poses, donors = (self._pool.take(rows) for rows in rng.integers(len(self._pool.joints), size=(2, count)))
        poses = poses.with_arms_of(donors) if rng.random() < _BORROWED_ARMS_SHARE else poses
        poses = poses.mirrored() if rng.random() < 0.5 else poses
        return self._view(poses, rng, stills=True)

    def _locate(self, quantiles: Float[np.ndarray, "n"]) -> tuple[Int[np.ndarray, "n"], Int[np.ndarray, "n"]]:
        """The examples, and the frames in them, at which the weights add up to these shares of their total."""
        positions = self._cumulative.searchsorted(quantiles * self._cumulative[-1], "right")
        indices = self._starts.searchsorted(positions, "right") - 1
        return indices, positions - self._starts[indices]

    def _random_frame(self, rng: np.random.Generator) -> tuple[Example, int]:
        index, frame = self._locate(rng.random(1))
        return self._read(index.item()), frame.item()

    def _poses(self, count: int) -> Capture:
        """Frames in proportion to their weights."""
        indices, frames = self._locate((np.arange(count) + 0.5) / count)
        clips, firsts = np.unique(indices, return_index=True)
        chosen = [
            capture(self._source[int(i)]).take(f) for i, f in zip(clips, np.split(frames, firsts[1:]), strict=True)
        ]
        return Capture._make(map(np.concatenate, zip(*chosen, strict=True)))


def capture(example: Example) -> Capture:
    """An example of motion capture."""
    return Capture._make(example[name] for name in Capture._fields)


def _seated_weight(joints_world: Float[np.ndarray, "t 17 3"]) -> Float[np.ndarray, "t"]:
    """Sitting or lying: both knees about as high as the pelvis."""
    height = joints_world[..., 2] - joints_world[:, [PELVIS], 2]
    seated = np.where(height[:, THORAX] > 0.25, _SEATED_WEIGHT, _SEATED_WEIGHT**0.5)
    return np.where(height[:, KNEES].min(1) > -0.2, seated, 1).astype(np.float32)


def pose_kinds(joints_world: Float[np.ndarray, "t 17 3"]) -> Int[np.ndarray, "t"]:
    """Coarse classes of pose: by the trunk's tilt, and by how high knees, ankles and wrists are held."""
    height = joints_world[..., 2] - joints_world[:, [PELVIS], 2]
    classes = [
        np.digitize(geometry.unit(joints_world[:, THORAX] - joints_world[:, PELVIS])[:, 2], (-0.4, 0.4, 0.85)),
        np.digitize(height[:, KNEES].min(1), (-0.3, -0.15, 0.0)),
        np.digitize(height[:, KNEES].max(1), (-0.3, -0.15, 0.0)),
        np.digitize(height[:, ANKLES].max(1), (-0.55, -0.25)),
        np.digitize(height[:, WRISTS].max(1) - height[:, THORAX], (-0.35, -0.1, 0.15)),
    ]
    return np.ravel_multi_index(classes, (4, 4, 4, 3, 4)).astype(np.int16)


def _around(frame: float, span: float, first: float, last: float, rng: np.random.Generator) -> float:
    """The start of a span that holds `frame` and lies within `first` to `last`, as far as it can."""
    return max(min(frame - rng.random() * span, last - span), first)


def _captured(example: Example, frame: int, length: int, rng: np.random.Generator) -> Capture:
    last = len(example["joints"]) - 1
    speed = log_uniform(rng, *((0.12, 0.65) if rng.random() < _SLOWED_SHARE else (0.65, 1.45)))
    stride = float(example["fps"]) / resample.WORKING_FPS * speed
    times = _around(frame, stride * (length - 1), 0, last, rng) + stride * np.arange(length)
    motion = capture(example).at(times[times <= last])
    return motion.mirrored() if rng.random() < 0.5 else motion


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
    detected = confidence.any() and rng.random() < config.detected_share
    misses = camera.project(lens.rays(example["keypoints"][frames])) - camera.project(joints) if detected else 0
    if config.restaged_share and rng.random() < config.restaged_share:
        # A detector's errors belong to the side from which it saw the person.
        joints = restaging.restaged(joints, example["up"], rng, turn_rad=0.15 if detected else np.pi)
    pixels = camera.project(joints) + misses
    if not detected:
        confidence = np.ones(joints.shape[:2])
        if rng.random() < config.augmented_share:
            stand_ins = np.where(
                np.arange(len(WHOLE_BODY)) < len(JOINTS), np.arange(len(WHOLE_BODY)), WHOLE_BODY.parents
            )
            present = np.pad(confidence, ((0, 0), (0, len(WHOLE_BODY) - len(JOINTS))))
            found = noise.corrupt(
                pixels[:, stand_ins], present, joints[:, stand_ins], fx, rng, bias_m=config.detector_bias_m
            )
            pixels, confidence = (each[:, : len(JOINTS)] for each in found)
    view = View(camera, tuple(example["image_size"].tolist()), joints, example["up"][None], pixels, confidence)
    return _mirrored(view) if rng.random() < 0.5 else view, resample.Grid(np.arange(len(joints)) / fps)


def _mirrored(view: View) -> View:
    return dataclasses.replace(
        view,
        points=view.points[:, JOINTS.mirrored] * geometry.FLIP_X,
        up=view.up * geometry.FLIP_X,
        pixels=view.pixels[:, JOINTS.mirrored] * (-1, 1),
        confidence=view.confidence[:, JOINTS.mirrored],
    )
