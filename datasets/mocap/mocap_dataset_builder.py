"""Motion-capture clips on our 17 joints, to be filmed by virtual cameras."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
import tensorflow_datasets as tfds

from datasets import base
from datasets.mocap import clips, retarget
from gntcn_jax import skeleton
from gntcn_jax.errors import InputError

VALIDATION_SUBJECTS = ("cmu_01", "cmu_02", "cmu_05", "cmu_49", "cmu_86", "cmu_105", "cmu_127", "cmu_135")
FULL_RATE_FORMATS = ("amc", "bvh")
WEIGHTS = {"markers": 0.15, "a2m-6fps": 0.6}
"""Less than 1 for much repeated exercises, and for clips that were interpolated from 6 frames a second."""


class Builder(base.LocalBuilder):
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    At any depth, the folder must hold .bvh files, or .amc files beside their .asf, as mocap.cs.cmu.edu offers them;
    or at its top index.csv and a folder clips/ of .npz files.
    """
    FEATURES: ClassVar = {
        "name": tfds.features.Text(),
        "joints": base.tensor(None, skeleton.NUM_JOINTS, 3),  # metres, world frame, z up, the floor at 0
        "fps": tfds.features.Scalar(np.float32),
        "weight": tfds.features.Scalar(np.float32, doc="How often to sample each frame, relative to other clips'."),
    }

    @dataclasses.dataclass(eq=False)
    class Config(tfds.core.BuilderConfig):
        validation: Sequence[str] | None = None
        """The subjects to hold out. None: those of `VALIDATION_SUBJECTS` that are there."""

    def read(self, source: Path) -> Mapping[str, Iterable[base.Example]]:
        found, named = list(clips.find(source)), self.builder_config.validation
        subjects = sorted({clip.subject for clip in found})
        if unknown := [name for name in named or () if name not in subjects]:
            raise InputError(f"{source} has no subject {', '.join(unknown)}; it has: {', '.join(subjects)}")
        held_out = VALIDATION_SUBJECTS if named is None else named
        return {
            "train": (_example(clip) for clip in found if clip.subject not in held_out),
            "validation": (
                _example(clip) for clip in found if clip.subject in held_out and clip.format in FULL_RATE_FORMATS
            ),
        }


def _example(clip: clips.Clip) -> base.Example:
    return {"name": clip.name, "joints": clip.read(), "fps": retarget.FPS, "weight": WEIGHTS.get(clip.format, 1)}
