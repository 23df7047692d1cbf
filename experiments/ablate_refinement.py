"""The ablation of bundle adjustment (Table 1 of Arnab, Doersch and Zisserman 2019), from detected and from true 2D.

    python -m experiments.ablate_refinement --dataset=human36m/hourglass --sequences='S9/Walking.*'
    python -m experiments.ablate_refinement --dataset=mocap --split=validation

Prints a Markdown table. docs/research.md has the figures to expect.
"""

import collections
import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path

from absl import flags

from experiments import cases, scoring
from gntcn_jax import lifting, progress, refinement, tracking
from gntcn_jax.cli import binary
from gntcn_jax.evaluation import matching, scores
from gntcn_jax.evaluation.protocols import Protocol
from gntcn_jax.models import weights
from gntcn_jax.records import Poses


def _only(*names: str) -> refinement.Weights:
    """The body's own ranges and proportions always hold."""
    kept = {"joint_range_rad", "joint_angle", "shape", "log_size", "network_up_rad", "held_distance", *names}
    fields = (field.name for field in dataclasses.fields(refinement.Weights))
    return refinement.Weights(**{name: math.inf for name in fields if name not in kept})


_E_R, _E_P = ("keypoint",), ("network", "network_bone_m", "network_distance", "pose_prior")
_E_T = ("joint_acceleration_m_s2", "centre_acceleration_m_s2")
VARIANTS = {
    "E_R": _only(*_E_R),
    "E_R + E_P": _only(*_E_R, *_E_P),
    "E_R + E_P + E_T": _only(*_E_R, *_E_P, *_E_T),
    "with velocities, contacts and the floor": refinement.Weights(),
}
_COLUMNS = ("mpjpe", "pa_mpjpe", "mrpe_sized", "accel")


def _for_exact_keypoints(energy: refinement.Weights) -> refinement.Weights:
    """The spreads suit a detector. These factors were chosen on Human3.6M's S9."""
    factors = {"keypoint": 1 / 7, "network": 3, "network_bone_m": 3, "pose_prior": 1 / 2}
    return dataclasses.replace(energy, **{name: factor * getattr(energy, name) for name, factor in factors.items()})


def _results(case: cases.Case, protocol: Protocol, networks: weights.Weights) -> Iterator[tuple[str, Poses]]:
    """As on the poster, all rows have one start, which has never seen the true 2D."""
    detections = tracking.settle(case.detections, case.truth.camera)
    yield "| | initial |", (start := lifting.lift(detections, case.truth.camera, networks))
    for name, energy in VARIANTS.items():
        yield f"| detections | {name} |", refinement.refine(start, detections, weights=energy)
    true = case.true_keypoints(protocol.landmarks)
    for name, energy in VARIANTS.items():
        yield f"| true | {name} |", refinement.refine(start, true, weights=_for_exact_keypoints(energy))


def table(task: scoring.Task, networks: weights.Weights) -> Iterator[str]:
    """Markdown lines."""
    rows, protocol = collections.defaultdict(list), task.protocol
    chosen = cases.read(task.dataset, task.split, task.data_dir, patterns=task.sequences)
    for case in progress.bar(chosen, "adjusting", unit=" sequences"):
        with progress.shown(False):
            for row, poses in _results(case, protocol, networks):
                rows[row].append(scores.score(case.truth, poses, matching.by_identity(case.truth, poses), protocol))
    yield f"| 2D | energy | {' | '.join(_COLUMNS)} |"
    yield "|---|---|" + "--:|" * len(_COLUMNS)
    for row, scored in rows.items():
        figures = scores.overall(scored, protocol)
        yield f"{row} {' | '.join(f'{figures[column]:.1f}' for column in _COLUMNS)} |"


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
