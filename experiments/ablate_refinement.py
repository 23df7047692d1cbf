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
from gntcn_jax import lifting, refinement
from gntcn_jax.camera import Camera
from gntcn_jax.cli import binary
from gntcn_jax.models import weights
from gntcn_jax.records import Keypoints, Poses

_FULL = refinement.Weights()
_TIMELESS = dataclasses.replace(
    _FULL, joint_acceleration_m_s2=math.inf, image_acceleration_m_s2=math.inf, centre_acceleration_m_s2=math.inf
)
VARIANTS = {
    "initial": None,
    "E_R": dataclasses.replace(_TIMELESS, network_joint_m=math.inf, network_distance=math.inf, pose_prior=0.0),
    "E_R + E_P": _TIMELESS,
    "E_R + E_P + E_T": _FULL,
}
_COLUMNS = ("mpjpe", "pa_mpjpe", "mrpe_sized", "accel")


def _predictor(networks: weights.Weights, energy: refinement.Weights | None) -> scoring.Predictor:
    def predict(keypoints: Keypoints, camera: Camera) -> Poses:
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
