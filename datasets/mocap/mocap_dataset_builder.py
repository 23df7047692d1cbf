"""Motion-capture clips on our 17 joints, to be filmed by virtual cameras."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import ClassVar

import numpy as np
import tensorflow_datasets as tfds

from datasets import base
from gntcn_jax import checks, skeleton
from gntcn_jax.formats import npz

VALIDATION_SUBJECTS = ("cmu_01", "cmu_02", "cmu_05", "cmu_49", "cmu_86", "cmu_105", "cmu_127", "cmu_135")
WEIGHTS = {"markers": 0.15, "a2m-6fps": 0.6}


class Builder(base.LocalBuilder):
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Expected index.csv beside a folder clips/ of .npz files."
    FEATURES: ClassVar = {
        "name": tfds.features.Text(),
        "joints": base.tensor(None, skeleton.NUM_JOINTS, 3),
        "fps": tfds.features.Scalar(np.float32),
        "weight": tfds.features.Scalar(np.float32),
    }

    def read(self, source: Path) -> Mapping[str, Iterable[base.Example]]:
        rows = list(csv.DictReader((source / "index.csv").read_text(encoding="utf-8-sig").splitlines()))
        held_out = [row for row in rows if Path(row["file"]).stem in VALIDATION_SUBJECTS]
        return {
            "train": _clips(source, [row for row in rows if Path(row["file"]).stem not in VALIDATION_SUBJECTS]),
            "validation": _clips(source, [row for row in held_out if row["format"] in ("amc", "bvh")]),
        }


def _clips(source: Path, rows: list[dict[str, str]]) -> Iterator[base.Example]:
    for file, clips in itertools.groupby(rows, lambda row: row["file"]):
        with npz.opened(source / "clips" / file) as arrays:
            for row in clips:
                joints = checks.array(row["clip"], arrays[row["clip"]], (None, skeleton.NUM_JOINTS, 3), np.float32)
                name = f"{Path(file).stem}/{row['clip']}"
                yield {"name": name, "joints": joints / 1e3, "fps": 30, "weight": WEIGHTS.get(row["format"], 1)}
