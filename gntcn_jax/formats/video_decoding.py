"""Decoding one file with PyAV: its frames in order, their times, and their pixels as a player shows them."""

import contextlib
import dataclasses
import functools
import typing
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np
from jaxtyping import UInt8

from gntcn_jax import checks
from gntcn_jax.errors import InputError

Image = UInt8[np.ndarray, "height width 3"]

# Only containers that hold their own pixels: FFmpeg would also follow playlists, and draw a text file as a video.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,nut,rm,wtv,dhav,cine,ivf,yuv4mpegpipe,gif,apng,"
    "h264,hevc,m4v,mpegvideo,obu,mjpeg,mpjpeg,image2,jpeg_pipe,png_pipe,bmp_pipe,tiff_pipe,webp_pipe,ppm_pipe,pgm_pipe"
)
_INDEXED_FORMATS = ("mov", "matroska")
_FALLBACK_FPS = 25
MAX_PIXELS = 120_000_000
_FOCAL_TAGS = ("FocalLengthIn35mmFilm", "com.apple.quicktime.camera.focal_length.35mm_equivalent")
_FOCAL_RANGE_MM = (10, 2000)
_CLOCK_RESET_S = (-1.0, 3_600.0)
"""A step of the clock outside this range is a splice of two recordings, not time that passed."""


@dataclasses.dataclass(frozen=True)
class Header:
    """What a file says of itself. Only `image_size` comes from a decoded frame and can be relied on."""

    image_size: tuple[int, int]
    fps: float
    duration: float | None
    focal_35mm: float | None


def read_header(path: Path) -> Header:
    with _opened(path) as stream:
        height, width, _ = _displayed(frame := _first_frame(path, stream), stream).shape
        return Header((width, height), _fps(stream), _duration(stream), _focal_35mm(frame, stream))


def read_image(path: Path) -> Image:
    """The first picture in a file."""
    with _opened(path) as stream:
        return _displayed(_first_frame(path, stream), stream)


def read_frames(
    path: Path, *, start: float, warn: Callable[[str], None]
) -> Iterator[tuple[float, Callable[[], Image]]]:
    """Yields seconds since the file's first frame, and a function that gives the pixels. May begin before `start`."""
    with _opened(path) as stream:
        faults: list[str] = []
        step, stop, tick = 1 / _fps(stream), 0.0, float(stream.time_base or 0)
        for seconds, frame in _timed(_decoded(stream, faults), stream, _seek(path, stream, start)):
            stop = seconds + max(step, frame.duration * tick)
            yield seconds, functools.partial(_displayed, frame, stream)
        if (duration := _duration(stream)) and stop < duration - max(0.25, 3 * step):
            faults.append(f"it states {duration:.2f} s")
        if faults:
            warn(
                f"{path}: cut short or damaged ({faults[-1]}); kept the frames that decode, which stop at {stop:.2f} s"
            )


def _seek(path: Path, stream: av.VideoStream, start: float) -> float | None:
    """Skips to a key frame before `start` where an index allows, and then gives the clock of the first frame."""
    if start == 0 or not stream.time_base or not stream.container.format.name.startswith(_INDEXED_FORMATS):
        return None
    origin = _clock(_first_frame(path, stream), stream) or 0.0
    try:
        _container(stream).seek(int(min((origin + start) / stream.time_base, 2**53)), stream=stream)
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot skip to {start:g} s ({error.strerror})") from None
    return origin


def _timed(
    frames: Iterator[av.VideoFrame], stream: av.VideoStream, origin: float | None
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Seconds since `origin`, or else since the first frame, made to increase where the clock fails to."""
    seconds, step = None, 1 / _fps(stream)
    for frame in frames:
        clock = _clock(frame, stream)
        if seconds is None or origin is None:
            origin = (clock or 0.0) if origin is None else origin
            seconds = (clock or 0.0) - origin
        elif clock is None:
            seconds += step
        elif not _CLOCK_RESET_S[0] < clock - origin - seconds < _CLOCK_RESET_S[1]:
            seconds += step
            origin = clock - seconds
        else:
            seconds = clock - origin if clock - origin > seconds else seconds + step / 2
        yield seconds, frame


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[av.VideoStream]:
    # FFmpeg gets an open file and no protocols, so neither a name nor the content can make it open anything else.
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
    limit = {"max_pixels": str(MAX_PIXELS)}  # decoders then refuse a picture before they allocate it
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
            if not file.peek(1):
                raise InputError(f"{path}: the file is empty")
            container = stack.enter_context(
                av.open(file, "r", options=limit, container_options=options, metadata_errors="replace")
            )
        except av.FFmpegError:
            raise InputError(f"{path}: not a video or an image, or cut short before its index") from None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror or error}") from None
        if container.metadata.get("major_brand") in ("heic", "heix", "mif1"):  # FFmpeg would give one tile of it
            raise InputError(f"{path}: HEIC photos cannot be read; save it as JPEG or PNG")
        streams = [
            each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic
        ]
        if not streams:
            raise InputError(f"{path}: not a video: it holds no pictures")
        best = container.streams.best("video")
        stream = next((each for each in streams if each is best), streams[0])
        if stream.codec_context is None:
            raise InputError(f"{path}: there is no decoder for its video codec")
        size = round(stream.width * (stream.sample_aspect_ratio or 1)), stream.height
        if size[0] * size[1] > MAX_PIXELS or max(size) > checks.MAX_IMAGE_SIDE:
            raise InputError(f"{path}: is {size[0]}x{size[1]}; the limits are {_size_limits()}")
        stream.codec_context.options = limit
        yield stream


def _size_limits() -> str:
    return f"{MAX_PIXELS // 10**6} megapixels and {checks.MAX_IMAGE_SIDE:,} pixels a side"


def _container(stream: av.VideoStream) -> av.container.InputContainer:
    return typing.cast(av.container.InputContainer, stream.container)


def _decoded(stream: av.VideoStream, faults: list[str]) -> Iterator[av.VideoFrame]:
    """Every frame that decodes. What goes wrong on the way is added to `faults`."""
    try:
        for packet in _container(stream).demux(stream):
            if packet.is_corrupt:
                faults.append("an incomplete packet")
            try:
                yield from stream.decode(packet)
            except av.FFmpegError as error:
                faults.append(str(error.strerror))
    except av.FFmpegError as error:
        faults.append(str(error.strerror))
        with contextlib.suppress(av.FFmpegError):
            yield from stream.decode(None)


def _first_frame(path: Path, stream: av.VideoStream) -> av.VideoFrame:
    for frame in _decoded(stream, []):
        return frame
    raise InputError(f"{path}: not a readable video or image: no frame of it decodes within {_size_limits()}")


def _clock(frame: av.VideoFrame, stream: av.VideoStream) -> float | None:
    # AVI stores no presentation times, and those that FFmpeg guesses for it are out of order around B-frames.
    ticks = frame.dts if stream.container.format.name == "avi" else frame.pts
    return None if ticks is None or stream.time_base is None else float(ticks * stream.time_base)


def _fps(stream: av.VideoStream) -> float:
    return float(stream.guessed_rate or stream.average_rate or _FALLBACK_FPS)


def _duration(stream: av.VideoStream) -> float | None:
    if stream.container.format.name == "avi" and stream.frames:
        return stream.frames / _fps(stream)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    with contextlib.suppress(KeyError, ValueError):  # Matroska states where each stream ends in a tag
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - float((stream.start_time or 0) * (stream.time_base or 0))
    return None


def _focal_35mm(frame: av.VideoFrame, stream: av.VideoStream) -> float | None:
    """From EXIF, or Apple's tag. Cameras write 0 for unknown."""
    for name, value in (stream.container.metadata | stream.metadata | frame.metadata).items():
        if any(tag in name for tag in _FOCAL_TAGS):
            with contextlib.suppress(ValueError):
                if _FOCAL_RANGE_MM[0] <= (focal := float(value)) <= _FOCAL_RANGE_MM[1]:
                    return focal
    return None


def _displayed(frame: av.VideoFrame, stream: av.VideoStream) -> Image:
    """RGB with square pixels, turned and flipped as the display matrix (or the EXIF orientation) asks."""
    width = max(1, round(frame.width * (stream.sample_aspect_ratio or 1)))
    image = frame.to_ndarray(format="rgb24", width=width, height=frame.height, threads=1)
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        # The stored pixel (p, q) is shown at (a p + c q, b p + d q): libavutil/display.h.
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            image, a, d = image.swapaxes(0, 1), c, b
        image = image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.ascontiguousarray(image, np.uint8)
