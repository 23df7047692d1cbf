"""What missing joints cost, on held-out motion capture: gaps, legs out of the picture, and an unknown height.

    python -m experiments.occlusions [--weights=FILE]

Prints three Markdown tables. docs/model_card.md has the figures to expect.
"""

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from absl import flags
from jaxtyping import Bool, Float

import datasets
from gntcn_jax import pipeline, progress, skeleton
from gntcn_jax.body.limbs import PELVIS, SPINE
from gntcn_jax.cli import binary
from gntcn_jax.geometry import length
from gntcn_jax.models import weights as weight_files
from gntcn_jax.options import Options
from gntcn_jax.records import Keypoints
from gntcn_jax.skeleton import JOINTS
from gntcn_jax.training import draws, pieces, simulation

GAPS_S = (0.5, 1.0, 3.0)
_FPS, _FRAMES, _FEWEST_FRAMES = 30, 240, 180
_NOISE_M = 0.01
_UPPER_BODY = JOINTS.ancestry[:, SPINE] > 0


@dataclasses.dataclass(frozen=True)
class Filmed:
    keypoints: Keypoints
    truth: Float[np.ndarray, "t 17 3"]
    height_m: float


def filmed(source: pieces.Source) -> Iterator[Filmed]:
    """The middle of each clip that is long enough, on a random body, before a random camera, in a random layout.

    The detector is a good one: every joint, with a white and a drifting error of `_NOISE_M` each.
    """
    for index in range(len(source)):
        example, rng = source[index], np.random.default_rng(index)
        if (count := len(example["joints"])) < _FEWEST_FRAMES or round(float(example["fps"])) != _FPS:
            continue
        motion = pieces.capture(example).take(np.arange(count)[max(count - _FRAMES, 0) // 2 :][:_FRAMES])
        seen = simulation.view(motion, rng, augment=False, camera="stands")
        joints, pixels, confidence = (each[:, : len(JOINTS)] for each in (seen.points, seen.pixels, seen.confidence))
        error = _NOISE_M * (rng.standard_normal(pixels.shape) + draws.drift(rng, pixels.shape, frames=15))
        frame, height = np.arange(len(joints)), rng.uniform(1.5, 1.95)
        keypoints = Keypoints(
            skeleton="h36m17",
            image_size=seen.image_size,
            timestamps=frame / _FPS,
            frame=frame,
            track_id=np.zeros_like(frame),
            keypoints=pixels + error * seen.camera.fx / joints[:, [PELVIS], 2:],
            confidence=0.9 * confidence,
            camera=seen.camera,
        )
        yield Filmed(keypoints, joints * height / skeleton.DEFAULT_HEIGHT_M, height)


def _without(keypoints: Keypoints, missing: Bool[np.ndarray, "#t #17"]) -> Keypoints:
    return keypoints.replace(confidence=keypoints.confidence * ~missing)


def _relative_mm(joints: Float[np.ndarray, "t 17 3"], truth: Float[np.ndarray, "t 17 3"]) -> Float[np.ndarray, "t 17"]:
    return 1e3 * np.linalg.norm(joints - joints[:, [PELVIS]] - truth + truth[:, [PELVIS]], axis=-1)


def _root_percent(joints: Float[np.ndarray, "t 17 3"], truth: Float[np.ndarray, "t 17 3"]) -> float:
    return 100 * float((length(joints[:, PELVIS] - truth[:, PELVIS]) / length(truth[:, PELVIS])).mean())


def _bias_percent(joints: Float[np.ndarray, "t 17 3"], truth: Float[np.ndarray, "t 17 3"]) -> float:
    return 100 * float((length(joints[:, PELVIS]) / length(truth[:, PELVIS])).mean() - 1)


def measure(case: Filmed, weights: weight_files.Weights) -> Iterator[tuple[str, str, str, float]]:
    """The table, row, column and value of each of one clip's figures."""

    def lift(keypoints: Keypoints, **options: bool | None) -> Float[np.ndarray, "t 17 3"]:
        return pipeline.reconstruct(keypoints, weights, Options.of(**{"height_m": case.height_m} | options)).joints

    frame = case.keypoints.frame
    for seconds in GAPS_S:
        first = (len(frame) - (count := round(seconds * _FPS))) // 2
        gap = (frame >= first) & (frame < first + count)
        keypoints = _without(case.keypoints, gap[:, None])
        alone = lift(keypoints, refine=False, fusion=False)
        straight = alone.copy()
        straight[gap] = np.linspace(alone[first - 1], alone[first + count], count + 2)[1:-1]
        fillings = {"linear interpolation": straight, "joint-TCN alone": alone}
        fillings["with the velocity-TCN"] = lift(keypoints, refine=False, fusion=True)
        fillings["the default: that, refined"] = lift(keypoints)
        for name, joints in fillings.items():
            yield "in a gap, MPJPE", name, f"{seconds:g} s", _relative_mm(joints, case.truth)[gap].mean()
            yield (
                "in a gap, absolute",
                name,
                f"{seconds:g} s",
                1e3 * length(joints - case.truth)[gap].mean(),
            )

    legless = _without(case.keypoints, JOINTS.by_part(knee=1, ankle=1) > 0)
    for name, keypoints in {"the whole body": case.keypoints, "no knees and ankles": legless}.items():
        joints = lift(keypoints)
        yield "in view", name, "upper-body MPJPE", _relative_mm(joints, case.truth)[:, _UPPER_BODY].mean()
        yield "in view", name, "root error, %", _root_percent(joints, case.truth)
        yield "in view", name, "bias of the distance, %", _bias_percent(joints, case.truth)
        yield (
            "in view",
            name,
            "root error without `--height_m`, %",
            _root_percent(lift(keypoints, height_m=None), case.truth),
        )


def tables(cases: Sequence[Filmed], weights: weight_files.Weights) -> Iterator[str]:
    """Markdown lines. Each cell is the mean over the clips."""
    values: dict[str, dict[str, dict[str, list[float]]]] = collections.defaultdict(
        lambda: collections.defaultdict(dict)
    )
    for case in progress.bar(cases, "measuring", unit="clip"):
        with progress.shown(False):
            for table, row, column, value in measure(case, weights):
                values[table][row].setdefault(column, []).append(value)
    for table, rows in values.items():
        columns = next(iter(rows.values()))
        yield f"\n| {table} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}"
        yield from (
            f"| {row} | {' | '.join(f'{np.mean(v):.1f}' for v in cells.values())} |" for row, cells in rows.items()
        )


def main() -> None:
    given = flags.FLAGS
    cases = list(filmed(datasets.load(given.dataset, given.split, given.data_dir)))[:: given.stride]
    print(f"{len(cases)} clips", *tables(cases, weight_files.load(given.weights and Path(given.weights))), sep="\n")


if __name__ == "__main__":
    flags.DEFINE_string("dataset", "mocap", "The name that the motion capture was prepared under.")
    flags.DEFINE_string("split", "validation", "One that the weights did not train on.")
    flags.DEFINE_integer("stride", 1, "Take only every n-th clip.", lower_bound=1)
    flags.DEFINE_string("data_dir", None, "Where it was prepared; else TFDS's own folder.")
    flags.DEFINE_string("weights", None, "A weights file; else the shipped one.")
    binary.run(main)
