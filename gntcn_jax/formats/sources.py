"""Keypoints, and the video that they were detected in, opened so that their frames match."""

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gntcn_jax import clock, consistency
from gntcn_jax.errors import InputError
from gntcn_jax.formats import keypoints as keypoint_files
from gntcn_jax.formats.keypoints.assembly import Flags, agreeing
from gntcn_jax.records import Keypoints

if TYPE_CHECKING:
    from gntcn_jax.formats.video import Video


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

        clip = open_video(Path(video), fps=fps)
    times = None if clip is None else clip.timestamps()
    if isinstance(keypoints, Keypoints):
        keypoints = consistency.checked(agreeing(keypoints, Flags(None, None, clock.checked_fps(fps), None)))
    else:
        size = image_size or (clip.image_size if clip else None)
        keypoints = keypoint_files.read(Path(keypoints), skeleton=skeleton, image_size=size, fps=fps, timestamps=times)
    if clip is None or times is None:
        return keypoints, None
    if clip.image_size != keypoints.image_size:
        raise InputError(f"{clip.path}: its size {clip.image_size} is not the keypoints' {keypoints.image_size}")
    ours, keypoints = keypoints.timestamps, keypoints.replace(picture=keypoints.picture or clip.picture)
    if len(ours) == len(times):
        return keypoints, clip
    slack = 0.4 / clip.fps
    part = times[times > ours[0] - slack][: len(ours)] if len(ours) else times
    if len(part) != len(ours) or not np.allclose(part, ours, rtol=0, atol=slack):
        raise InputError(f"{clip.path}: the keypoints' {len(ours)} frames are not among its {len(times)}")
    return keypoints, dataclasses.replace(clip, start=part[0] / clip.pace)
