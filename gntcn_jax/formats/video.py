"""A video file, a folder of numbered images or one still, as a stream of timed RGB frames."""

import dataclasses
import functools
import itertools
import logging
import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float

from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.formats import video_decoding
from gntcn_jax.formats.video_decoding import Image

DEFAULT_FPS = 30.0
IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
)
_ROUNDING_S = 1e-6

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Video:
    """The part of a clip from `start` up to, but without, `end`. Made by `open_video`; holds no open file."""

    path: Path
    image_size: tuple[int, int]
    """Width and height as displayed: after rotation, flips, and stretching to square pixels."""
    estimated_frames: int | None
    """From the header, which may be wrong: for progress bars only."""
    fps: float
    """The nominal frame rate. Times come from `frames` and `timestamps`."""
    camera: Camera | None = None
    """From the focal length in the file's metadata."""
    start: float = 0.0
    end: float = math.inf
    images: tuple[Path, ...] = dataclasses.field(default=(), repr=False)
    """The file of each frame, where the frames are image files."""
    _warned: set[str] = dataclasses.field(default_factory=set, repr=False, compare=False)

    def frames(self, *, skip: int = 0) -> Iterator[tuple[float, Image]]:
        """Yields (seconds, RGB). Seconds increase strictly, and count from the first frame of the whole clip."""
        for seconds, load in itertools.islice(self._timed(), skip, None):
            image = load()
            if image.shape[1::-1] != self.image_size:  # streams may change their resolution as they go
                image = cv2.resize(image, self.image_size, interpolation=cv2.INTER_AREA)
            yield seconds, image

    def timestamps(self) -> Float[np.ndarray, "t"]:
        """The seconds that `frames` yields. Decodes a video file once."""
        return np.array([seconds for seconds, _ in self._timed()])

    def _timed(self) -> Iterator[tuple[float, Callable[[], Image]]]:
        timed: Iterator[tuple[float, Callable[[], Image]]]
        if self.images:
            timed = ((i / self.fps, functools.partial(self._read_image, file)) for i, file in enumerate(self.images))
        else:
            timed = video_decoding.read_frames(self.path, start=self.start, warn=self._warn_once)
        for seconds, load in timed:
            if seconds >= self.end - _ROUNDING_S:
                return
            if seconds >= self.start - _ROUNDING_S:
                yield seconds, load

    def _read_image(self, file: Path) -> Image:
        image = video_decoding.read_image(file)
        if (size := image.shape[1::-1]) != self.image_size:
            sizes = "{}x{}, but the first image is {}x{}".format(*size, *self.image_size)
            raise InputError(f"{file}: is {sizes}; the frames of one video must have one size")
        return image

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            _log.warning(message)


def open_video(
    path: Path | str, *, start: float | None = None, end: float | None = None, fps: float | None = None
) -> Video:
    """Checks that `path` has a frame between `start` and `end` (seconds). `fps` times images, which carry no clock."""
    path, start, end = Path(path), start or 0.0, math.inf if end is None else end
    if not 0 <= start < end:
        raise InputError(f"{path}: start must be at least 0 and end later than start, not {start:g} and {end:g}")
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"{path}: fps must be a positive number, not {fps}")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: is a pipe or a device; save the video to a file first")

    images: tuple[Path, ...] = ()
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        images = tuple(_numbered_images(path)) if path.is_dir() else (path,)
        if fps is None and len(images) > 1:
            _log.warning(f"{path}: images have no frame rate; assuming {DEFAULT_FPS:g} a second (set it with --fps)")
        fps = fps or DEFAULT_FPS
        header = dataclasses.replace(video_decoding.read_header(images[0]), fps=fps, duration=len(images) / fps)
    else:
        header = video_decoding.read_header(path)
        if fps is not None:
            raise InputError(f"{path}: fps is for images; a video's times come from the file")

    estimate = max(1, round((min(end, header.duration) - start) * header.fps)) if header.duration else None
    video = Video(
        path=path,
        image_size=header.image_size,
        estimated_frames=estimate,
        fps=header.fps,
        camera=Camera.from_35mm(header.image_size, header.focal_35mm) if header.focal_35mm else None,
        start=start,
        end=end,
        images=images,
    )
    if next(video._timed(), None) is None:
        length = f"; it lasts {header.duration:.2f} s" if header.duration else ""
        until = "its end" if math.isinf(end) else f"{end:g} s"
        raise InputError(f"{path}: has no frame from {start:g} s to {until}{length}")
    return video


def videos_in(path: Path) -> list[Path]:
    """The videos in a folder; none if `path` is a file, or a folder with more images than videos, which is one clip."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path's raises on some bad names
        return []
    videos = _files(path, VIDEO_SUFFIXES)
    return videos if len(videos) >= len(_files(path, IMAGE_SUFFIXES)) else []


def _files(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    try:
        return [file for file in sorted(folder.iterdir()) if file.suffix.lower() in suffixes and file.name[0] != "."]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None


def _numbered_images(folder: Path) -> list[Path]:
    """The folder's images in the order of the numbers in their names, so that 2 comes before 10."""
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
    return [by_number[number] for number in sorted(by_number)]
