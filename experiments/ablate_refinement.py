"""The ablation of bundle adjustment (Table 1 of Arnab, Doersch and Zisserman 2019), from detected and from true 2D.

    python -m experiments.ablate_refinement --dataset=human36m/hourglass --sequences='S9/Walking.*'
    python -m experiments.ablate_refinement --dataset=mocap --split=validation

Prints a Markdown table. docs/refinement.md has the figures to expect.
"""

import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path

from absl import flags

from experiments import scoring
from gntcn_jax import lifting, refinement, tracking
from gntcn_jax.camera import Camera
from gntcn_jax.cli import binary
from gntcn_jax.models import weights
from gntcn_jax.records import Keypoints, Poses


def _only(*names: str) -> refinement.Weights:
    """The body's own ranges and proportions always hold."""
    kept = {"joint_range_rad", "joint_angle", "shape", "log_size", "network_up_rad", *names}
    fields = (field.name for field in dataclasses.fields(refinement.Weights))
    return refinement.Weights(**{name: math.inf for name in fields if name not in kept})


_E_R, _E_P = ("keypoint",), ("network", "network_bone_m", "network_distance", "pose_prior")
_E_T = ("joint_acceleration_m_s2", "centre_acceleration_m_s2")
VARIANTS = {
    "initial": None,
    "E_R": _only(*_E_R),
    "E_R + E_P": _only(*_E_R, *_E_P),
    "E_R + E_P + E_T": _only(*_E_R, *_E_P, *_E_T),
    "with velocities, contacts and the floor": refinement.Weights(),
}
_COLUMNS = ("mpjpe", "pa_mpjpe", "mrpe_sized", "accel")


def _predictor(networks: weights.Weights, energy: refinement.Weights | None) -> scoring.Predictor:
    def predict(keypoints: Keypoints, camera: Camera) -> Poses:
        keypoints = tracking.settle(keypoints, camera)
        poses = lifting.lift(keypoints, camera, networks)
        return refinement.refine(poses, keypoints, weights=energy) if energy else poses

    return predict


def table(task: scoring.Task, networks: weights.Weights) -> Iterator[str]:
    """The lines of the table, as they are measured."""
    yield f"| 2D | energy | {' | '.join(_COLUMNS)} |"
    yield "|---|---|" + "--:|" * len(_COLUMNS)
    for given in ("detections", "true"):
        for name, energy in VARIANTS.items():
            figures = scoring.evaluate(dataclasses.replace(task, input=given), _predictor(networks, energy)).overall
            yield f"| {given} | {name} | {' | '.join(f'{figures[column]:.1f}' for column in _COLUMNS)} |"


def main() -> None:
    given = flags.FLAGS
    task = scoring.Task(given.dataset, given.split, "detections", given.data_dir, given.sequences)
    print(*table(task, weights.load(given.weights and Path(given.weights))), sep="\n")


if __name__ == "__main__":
    flags.DEFINE_string("dataset", None, "The name that it was prepared under.", required=True)
    flags.DEFINE_string("split", "test", "A split, or several joined by +.")
    flags.DEFINE_string("data_dir", None, "Where it was prepared; else TFDS's own folder.")
    flags.DEFINE_list("sequences", [], "Shell patterns of the sequences to score; else all.")
    flags.DEFINE_string("weights", None, "A weights file; else the shipped one.")
    binary.run(main)
