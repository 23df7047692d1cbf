"""Model-labelled poses: the runs of frames that `python -m experiments.autolabel` chose to keep."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from datasets import base, features, files
from datasets.autolabels import selection
from gntcn_jax.formats import npz
from gntcn_jax.records import Poses

REPORT = "report.json"
_STEADY = 0.998  # the length of the mean of unit vectors that lie about 4 degrees from it


class Builder(base.LocalBuilder):
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"Expected the folder that experiments.autolabel writes, with its {REPORT}."
    FEATURES = features.FILMED
    LANDMARKS = (REPORT,)

    def read(self, source: Path) -> Mapping[str, Iterable[base.Example]]:
        return {"train": _examples(source)}


def _examples(source: Path) -> Iterator[base.Example]:
    with files.blaming(source / REPORT):
        for video in json.loads((source / REPORT).read_bytes())["videos"]:
            if any(track["kept"] for track in video["tracks"]):
                yield from _runs(video, source / video["result"])


def _runs(video: Mapping[str, Any], result: Path) -> Iterator[base.Example]:
    poses = npz.read_poses(result / "poses.npz")
    pixels, confidence = selection.detections(poses, npz.read_keypoints(result / "keypoints.npz"))
    rows_of = dict(poses.tracks())
    for track in video["tracks"]:
        for first, last in track["kept"]:
            rows = rows_of[track["track"]]
            rows = rows[(poses.frame[rows] >= first) & (poses.frame[rows] <= last)]
            name = f"{video['video']}/track{track['track']}/frame{first}"
            yield features.filmed(
                name=name,
                sequence=name,  # people who share a sequence start in its first frame, and these do not
                fps=(last - first) / (poses.timestamps[last] - poses.timestamps[first]),
                image_size=poses.image_size,
                camera=poses.camera,
                joints=poses.joints[rows],
                keypoints=pixels[rows],
                confidence=confidence[rows],
                up=_up(poses, slice(first, last + 1)),
            )


def _up(poses: Poses, frames: slice) -> Float[np.ndarray, "3"]:
    """The scene's vertical, if the camera neither tilts nor rolls; else zeros, for unknown."""
    up = np.zeros(3) if poses.camera_to_world is None else poses.camera_to_world[frames, 2, :3].mean(0)
    return up / length if (length := np.linalg.norm(up)) > _STEADY else np.zeros(3)
