"""Motion-capture clips on our joints, to be filmed by virtual cameras."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
import tensorflow_datasets as tfds

from datasets import base
from datasets.mocap import clips, cmu, ends, standing
from gntcn_jax import skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.training import captures

VALIDATION_SUBJECTS = ("cmu_01", "cmu_02", "cmu_05", "cmu_49", "cmu_86", "cmu_105", "cmu_127", "cmu_135")
FULL_RATE_FORMATS = ("amc", "bvh")
WEIGHTS = {"amc": 2.0, "bvh": 1.5, "markers": 0.3, "a2m-6fps": 0.6, "daz-pooled": 0.2}
"""More for files with rotations. Less for much repeated exercises, for clips that were interpolated from 6 frames a
second, and for dances on an average body."""


class Builder(base.LocalBuilder):
    VERSION = tfds.core.Version("2.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    At any depth, the folder must hold .bvh files, or .amc files beside their .asf, as mocap.cs.cmu.edu offers them,
    or archives of them; or at its top index.csv and a folder clips/ of .npz files.
    """
    FEATURES: ClassVar = {
        "name": tfds.features.Text(),
        "joints": base.tensor(None, len(skeleton.JOINTS), 3),  # metres, world frame, z up, the floor at 0
        "axes": base.tensor(None, len(captures.ENDS), 3, 3),
        "contact": base.tensor(None, len(skeleton.CONTACTS)),
        "fps": tfds.features.Scalar(np.float32),
        "weight": tfds.features.Scalar(np.float32, doc="How often to sample each frame, relative to other clips'."),
    }

    @dataclasses.dataclass(eq=False)
    class Config(tfds.core.BuilderConfig):
        validation: Sequence[str] | None = None
        """The subjects to hold out. None: those of `VALIDATION_SUBJECTS` that are there."""

    def read(self, source: Path) -> Mapping[str, Iterable[base.Example]]:
        found, named = clips.read(source), self.builder_config.validation
        subjects = sorted({clip.subject for clip in found})
        if unknown := [name for name in named or () if name not in subjects]:
            raise InputError(f"{source} has no subject {', '.join(unknown)}; it has: {', '.join(subjects)}")
        held_out = {cmu.performer(subject) for subject in (VALIDATION_SUBJECTS if named is None else named)}
        splits: dict[str, list[base.Example]] = {"train": [], "validation": []}
        for clip, motion in _corrected(found):
            example = {"name": clip.name, **motion._asdict(), "fps": ends.FPS, "weight": WEIGHTS.get(clip.format, 1)}
            if cmu.performer(clip.subject) not in held_out:
                splits["train"].append(example)
            elif clip.format in FULL_RATE_FORMATS:
                splits["validation"].append(example)
        return splits


def _corrected(found: Sequence[clips.Clip]) -> Iterator[tuple[clips.Clip, captures.Capture]]:
    """A collection is the subjects whose names start alike, as `cmu_01` and `cmu_02` do."""
    by_collection: dict[str, dict[object, list[clips.Clip]]] = collections.defaultdict(dict)
    for clip in found:
        by_collection[clip.subject.partition("_")[0]].setdefault((clip.subject, clip.rig), []).append(clip)
    for performers in by_collection.values():
        motions = standing.corrected([[clip.motion for clip in each] for each in performers.values()])
        yield from zip(itertools.chain(*performers.values()), itertools.chain(*motions), strict=True)
