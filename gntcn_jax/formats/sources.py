"""Keypoints, and the video that they were detected in, opened so that their frames match."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gntcn_jax.errors import InputError
from gntcn_jax.formats import keypoints as keypoint_files
from gntcn_jax.records import Keypoints

if TYPE_CHECKING:
    from gntcn_jax.formats.video import Video

_SAME_TIME_S = 1e-3


def keypoints_and_video(
    keypoints: Keypoints | str | os.PathLike[str],
    video: str | os.PathLike[str] | None,
    *,
    skeleton: str | None,
    image_size: tuple[int, int] | None,
    fps: float | None,
) -> tuple[Keypoints, "Video | None"]:
    """The video starts at the keypoints' first frame, since a run with `start` covers only a part of it."""
    clip = None
    if video is not None:
        from gntcn_jax.formats.video import open_video  # slow to import

        clip = open_video(Path(video), fps=fps if Path(video).is_dir() else None)
    times = None if clip is None else clip.timestamps()
    if not isinstance(keypoints, Keypoints):
        size = image_size or (clip.image_size if clip else None)
        keypoints = keypoint_files.read(Path(keypoints), skeleton=skeleton, image_size=size, fps=fps, timestamps=times)
    if clip is None or times is None:
        return keypoints, None
    if clip.image_size != keypoints.image_size:
        raise InputError(f"{clip.path}: its size {clip.image_size} is not the keypoints' {keypoints.image_size}")
    ours = keypoints.timestamps
    if len(ours) == len(times):
        return keypoints, clip
    part = times[times > ours[0] - _SAME_TIME_S][: len(ours)] if len(ours) else times
    if len(part) != len(ours) or not np.allclose(part, ours, rtol=0, atol=_SAME_TIME_S):
        raise InputError(f"{clip.path}: the keypoints' {len(ours)} frames are not among its {len(times)}")
    return keypoints, dataclasses.replace(clip, start=part[0] - _SAME_TIME_S)
