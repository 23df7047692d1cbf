"""A video file, a folder of numbered images or one still, as a stream of timed RGB frames."""

import dataclasses
import itertools
import logging
import math
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from jaxtyping import Float, UInt8

from gntcn_jax import checks, clock
from gntcn_jax.camera import Camera, Picture
from gntcn_jax.errors import InputError, blaming
from gntcn_jax.formats import bars, display, folders, video_decoding, video_tags
from gntcn_jax.formats.display import Display, Image, Timed

_ROUNDING_S = 1e-6
_SURELY_RETIMED = 2.5  # a phone set to 60 frames a second takes 30 in the dark, and still tags the file with 60
_LOOKS_FOR_BARS = (0, 0.3, 0.6, 0.9)

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Video:
    """The part of a clip from `start` up to, but without, `end`. Made by `open_video`; holds no open file."""

    path: Path
    display: Display = dataclasses.field(repr=False)
    image_size: tuple[int, int]
    """Width and height as displayed: after cropping, rotation, flips, and stretching to square pixels."""
    picture: Picture | None = None
    estimated_frames: int | None
    """From the header, which may be wrong: for progress bars only."""
    fps: float
    """The nominal rate of capture. Times come from `frames` and `timestamps`."""
    pace: float = 1.0
    """The true seconds in one of a player's."""
    camera: Camera | None = None
    """From the focal length in the file's metadata."""
    start: float = 0.0
    end: float = math.inf
    """Both on a player's clock."""
    images: dict[Path, float] = dataclasses.field(default_factory=dict, repr=False)
    """The file and the time of each frame, where the frames are image files."""
    _warned: set[str] = dataclasses.field(default_factory=set, repr=False, compare=False)

    def frames(self, *, skip: int = 0) -> Iterator[tuple[float, Image]]:
        """Yields (seconds, RGB). Seconds increase strictly, and count from the first frame of the whole clip."""
        return ((seconds, self.image(frame)) for seconds, frame in self.decoded(skip=skip))

    def decoded(self, *, skip: int = 0) -> Iterator[Timed]:
        """The same as the decoder gives them, in half the memory. `image` and `grey` show them."""
        if self.images:
            return ((seconds, self._read_image(file)) for file, seconds in self._images()[skip:])
        return itertools.islice(display.deinterlaced(self._stored()), skip, None)

    def image(self, frame: av.VideoFrame) -> Image:
        return self._sized(self.display.image(frame))

    def grey(self, frame: av.VideoFrame) -> UInt8[np.ndarray, "height width"]:
        return self._sized(self.display.grey(frame))

    def luma(self, frame: av.VideoFrame) -> UInt8[np.ndarray, "height width"]:
        return self._sized(self.display.luma(frame))

    def timestamps(self) -> Float[np.ndarray, "t"]:
        """The seconds that `frames` yields. Decodes a video file once."""
        return np.array([seconds for _, seconds in self._images()] or [seconds for seconds, _ in self._stored()])

    def _sized(self, image: np.ndarray) -> np.ndarray:
        """Streams may change their resolution as they go."""
        same = image.shape[1::-1] == self.image_size
        return image if same else cv2.resize(image, self.image_size, interpolation=cv2.INTER_AREA)

    def _images(self) -> list[tuple[Path, float]]:
        return [each for each in self.images.items() if self.start <= each[1] + _ROUNDING_S < self.end]

    def _stored(self) -> Iterator[Timed]:
        if not self.images:
            for seconds, frame in video_decoding.read_frames(self.path, start=self.start, warn=self._warn_once):
                if seconds >= self.end - _ROUNDING_S:
                    return
                if seconds >= self.start - _ROUNDING_S:
                    yield self.pace * seconds, frame

    def _read_image(self, file: Path) -> av.VideoFrame:
        frame = video_decoding.read_header(file).first
        if (size := self.display.size(frame)) != self.image_size:
            raise _other_size(file, size, self.image_size)
        return frame

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            _log.warning(message)


def open_video(
    path: Path | str, *, start: float | None = None, end: float | None = None, fps: float | None = None
) -> Video:
    """Checks that `path` has a frame between `start` and `end` (seconds). `fps` is the true rate of its frames."""
    path, start, end = Path(path), start or 0.0, math.inf if end is None else end
    if not 0 <= start < end:
        raise InputError(f"{path}: start must be at least 0 and end later than start, not {start:g} and {end:g}")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: is a pipe or a device; save the video to a file first")
    of_images = path.is_dir() or path.suffix.lower() in folders.IMAGE_SUFFIXES
    header, tags, images = _open_images(path, clock.checked_fps(fps)) if of_images else _open_file(path)

    tagged = tags.capture_fps and abs(math.log(tags.capture_fps / header.fps)) > math.log(_SURELY_RETIMED)
    pace = clock.pace(header.fps, clock.checked_fps(fps) or (tags.capture_fps if tagged else None))
    if not clock.FPS_RANGE[0] <= (rate := header.fps / pace) <= clock.FPS_RANGE[1]:
        limits = "{:g} to {:,.0f}".format(*clock.FPS_RANGE)
        raise InputError(f"{path}: has {rate:g} frames a second, outside the limits of {limits}; --fps overrides it")
    shown = Display(path, header.pixel_aspect, header.transfer, tags.aperture)
    estimate = max(1, round((min(end, header.duration) - start) * header.fps)) if header.duration else None
    video = Video(
        path=path,
        display=shown,
        image_size=shown.size(header.first),
        estimated_frames=estimate,
        fps=rate,
        pace=pace,
        start=start,
        end=end,
        images=images,
    )
    if next(video.decoded(), None) is None:
        length = f"; it lasts {header.duration:.2f} s" if header.duration else ""
        until = "its end" if math.isinf(end) else f"{end:g} s"
        raise InputError(f"{path}: has no frame from {start:g} s to {until}{length}")
    picture = bars.picture(_greys(video, header))
    camera = Camera.from_35mm(video.image_size, tags.focal_35mm, picture) if tags.focal_35mm else None
    return dataclasses.replace(video, picture=picture, camera=camera)


_Opened = tuple[video_decoding.Header, video_tags.Tags, dict[Path, float]]


def _open_file(path: Path) -> _Opened:
    header = video_decoding.read_header(path)
    return header, video_tags.of_video(path, header.metadata, header.track_id), {}


def _open_images(path: Path, fps: float | None) -> _Opened:
    """Reads the header of each, so that one that does not belong is refused before any work is done."""
    files, steps = folders.numbered_images(path) if path.is_dir() else ([path], np.zeros(1))
    if fps is None and len(files) > 1:
        _log.warning(f"{path}: images have no frame rate; assuming {clock.USUAL_FPS:g} a second (set it with --fps)")
    header, fps = video_decoding.read_header(files[0]), fps or clock.USUAL_FPS
    first = header.first.width, header.first.height
    for file in files[1:]:
        if sorted(size := video_decoding.stored_size(file)) != sorted(first):  # EXIF may yet turn it
            raise _other_size(file, size, first)
    with blaming(path):
        seconds = checks.timestamps(steps / fps).tolist()
    header = dataclasses.replace(header, fps=fps, duration=seconds[-1] + 1 / fps)
    return header, video_tags.of_image(files[0]), dict(zip(files, seconds, strict=True))


def _other_size(file: Path, size: tuple[int, int], first: tuple[int, int]) -> InputError:
    sizes = "{}x{}, but the first image is {}x{}".format(*size, *first)
    return InputError(f"{file}: is {sizes}; the frames of one video must have one size")


def _greys(video: Video, header: video_decoding.Header) -> Iterator[UInt8[np.ndarray, "height width"]]:
    """Frames from all over the part that is used."""
    span = min(video.end, header.duration or video.start) - video.start
    for start in dict.fromkeys(video.start + share * max(span, 0) for share in _LOOKS_FOR_BARS):
        for _, frame in itertools.islice(dataclasses.replace(video, start=start).decoded(), 1):
            yield video.grey(frame)
