"""From a file's frame numbers to the frames of one video."""

import logging
from collections.abc import Collection

import numpy as np
from jaxtyping import Int

from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints.detections import Frame

MAX_FRAMES = 2_000_000


def place(frames: Collection[Frame], video_length: int | None) -> tuple[dict[Frame, int], Int[np.ndarray, "t"]]:
    """Each frame's index, and the clip of every index. Several clips follow one another, in order of their names."""
    clips: dict[str, list[int]] = {}
    for frame in sorted(frames, key=lambda frame: frame.clip):
        if frame.number < 0:
            raise InputError(f"has a frame number {frame.number}; frames count from 0")
        clips.setdefault(frame.clip, []).append(frame.number)
    if len(clips) > 1:
        several = f"{len(clips)} videos or images, such as {' and '.join(list(clips)[:2])}"
        if video_length is not None:
            raise InputError(f"holds {several}, but --video is one")
        logging.getLogger(__name__).warning("The keypoints are of %s. They follow one another as shots.", several)

    if len(clips) == 1 and len(frames) == video_length:  # also where they bear the numbers of images with gaps
        return {frame: index for index, frame in enumerate(sorted(frames))}, np.zeros(len(frames), int)

    origins, lengths, total = {}, [], 0
    for clip, numbers in clips.items():
        first = _first_number(min(numbers), max(numbers), video_length, alone=len(clips) == 1)
        origins[clip] = first - total
        lengths.append(video_length or max(numbers) - first + 1)
        total += lengths[-1]
    if total > MAX_FRAMES:
        raise InputError(f"its frame numbers span {total:,} frames; the limit is {MAX_FRAMES:,}")
    indices = {frame: frame.number - origins[frame.clip] for frame in frames}
    lengths = lengths or [video_length or 1]
    return indices, np.repeat(np.arange(len(lengths)), lengths)


def _first_number(low: int, high: int, video_length: int | None, *, alone: bool) -> int:
    """The number of a clip's first frame. It is 0, so that results keep the file's numbers, wherever that can be."""
    if video_length is None:
        return 0 if alone and low < high < MAX_FRAMES else low
    if high < video_length:
        return 0
    if high - low + 1 == video_length or (low > 0 and high == video_length):
        return high + 1 - video_length
    raise InputError(f"has frames {low} to {high}, but --video has {video_length} frames")
