"""What a folder holds: videos, or the numbered images of one clip."""

import logging
import os
import re
from pathlib import Path

import numpy as np
from jaxtyping import Float

from gntcn_jax.errors import InputError

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
)
_log = logging.getLogger(__name__)


def videos_in(path: Path) -> list[Path]:
    """The videos in a folder; none if `path` is a file, or a folder with more images than videos, which is one clip."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path's raises on some bad names
        return []
    videos = _files(path, VIDEO_SUFFIXES)
    return videos if len(videos) >= len(_files(path, IMAGE_SUFFIXES)) else []


def numbered_images(folder: Path) -> tuple[list[Path], Float[np.ndarray, "images"]]:
    """The images in the order of the numbers in their names, and how many usual steps each comes after the first."""
    if not (files := _files(folder, IMAGE_SUFFIXES)):
        raise InputError(f"{folder}: the folder holds no images ({', '.join(IMAGE_SUFFIXES)})")
    if videos := _files(folder, VIDEO_SUFFIXES):
        _log.warning(f"{folder}: its images are read as one clip, and {videos[0].name} and any other video is left out")
    by_number: dict[tuple[int, ...], Path] = {}
    series = re.split("[0-9]+", files[0].stem.lower())
    for file in files:
        if re.split("[0-9]+", file.stem.lower()) != series:
            raise InputError(f"{folder}: {files[0].name} and {file.name} are not of one numbered series of images")
        if (twin := by_number.setdefault(tuple(map(int, re.findall("[0-9]+", file.stem))), file)) != file:
            raise InputError(f"{folder}: {twin.name} and {file.name} have the same number")
    numbers = sorted(by_number)
    varying = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    steps = np.arange(len(numbers), dtype=float)
    if len(varying) == 1:  # several, as in a date and a time, tell only the order
        steps = np.array([number - varying[0][0] for number in varying[0]], float)
        if (usual := np.quantile(np.diff(steps), 0.5, method="lower")) > 1:
            _log.warning(f"{folder}: its numbers go in steps of {usual:g}, and --fps is the rate of these steps")
        steps /= usual
    return [by_number[number] for number in numbers], steps


def _files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    try:
        return [file for file in sorted(folder.iterdir()) if file.suffix.lower() in suffixes and file.name[0] != "."]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
