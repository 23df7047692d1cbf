"""Decoding one file with PyAV: its frames in order, and their times."""

import collections
import contextlib
import dataclasses
import typing
from collections.abc import Callable, Iterator, MutableSequence
from pathlib import Path

import av

from gntcn_jax import checks, threads
from gntcn_jax.errors import InputError
from gntcn_jax.formats.display import Timed

# Only containers that hold their own pixels: FFmpeg would also follow playlists, and draw a text file as a video.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,nut,rm,wtv,dhav,cine,ivf,yuv4mpegpipe,gif,apng,"
    "h264,hevc,m4v,mpegvideo,obu,mjpeg,mpjpeg,image2,jpeg_pipe,png_pipe,bmp_pipe,tiff_pipe,webp_pipe,ppm_pipe,pgm_pipe"
)
_INDEXED_FORMATS = ("mov", "matroska")
_FALLBACK_FPS = 25
MAX_PIXELS = 120_000_000
_CLOCK_RESET_S = (-1.0, 3_600.0)
"""A step of the clock outside this range is a splice of two recordings, not time that passed."""


@dataclasses.dataclass(frozen=True)
class Header:
    """What a file says of itself, which may be wrong, and its first frame."""

    first: av.VideoFrame
    pixel_aspect: float
    transfer: int
    fps: float
    duration: float | None
    metadata: dict[str, str]
    track_id: int


def read_header(path: Path) -> Header:
    with _opened(path) as stream:
        first, metadata = _first_frame(path, stream), stream.container.metadata | stream.metadata
        aspect, transfer = float(stream.sample_aspect_ratio or 1), stream.codec_context.color_trc
        return Header(first, aspect, transfer, _fps(stream), _duration(stream), metadata, stream.id)


def stored_size(path: Path) -> tuple[int, int]:
    with _opened(path) as stream:
        return stream.width, stream.height


def read_frames(path: Path, *, start: float, warn: Callable[[str], None]) -> Iterator[Timed]:
    """Yields each frame with the seconds since the file's first. May begin before `start`."""
    with _opened(path) as stream:
        faults: list[str] = []
        step, stop, tick = 1 / _fps(stream), 0.0, float(stream.time_base or 0)
        for seconds, frame in _timed(_decoded(stream, faults), stream, _seek(path, stream, start)):
            stop = seconds + max(step, frame.duration * tick)
            if frame.is_corrupt:
                faults.append(f"the picture at {seconds:.2f} s is patched up")
            yield seconds, frame
        if (duration := _duration(stream)) and stop < duration - max(0.25, 3 * step):
            faults.append(f"it states {duration:.2f} s")
        if faults:
            warn(
                f"{path}: cut short or damaged ({faults[-1]}); kept the frames that decode, which stop at {stop:.2f} s"
            )


def stream_frames(stream: av.VideoStream) -> Iterator[Timed]:
    """The same for a stream that is already open, until it fails. Damaged packets are passed over."""
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    return _timed(_decoded(stream, collections.deque(maxlen=0)), stream, None)


def _seek(path: Path, stream: av.VideoStream, start: float) -> float | None:
    """Skips to a key frame before `start` where an index allows, and then gives the clock of the first frame."""
    if start == 0 or not stream.time_base or not stream.container.format.name.startswith(_INDEXED_FORMATS):
        return None
    origin, earlier = _clock(_first_frame(path, stream), stream) or 0.0, 0.0
    try:
        while True:  # in an open GOP, frames shown just before a key frame are stored after it, and need the one before
            target = int(min((origin + max(start - earlier, 0)) / stream.time_base, 2**53))
            _container(stream).seek(target, stream=stream)
            first = next(_decoded(stream, []), None)
            _container(stream).seek(target, stream=stream)
            if earlier >= start or first is None or (_clock(first, stream) or 0.0) <= origin + start:
                return origin
            earlier = 2 * earlier + 1
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot skip to {start:g} s ({error.strerror})") from None


def _timed(frames: Iterator[av.VideoFrame], stream: av.VideoStream, origin: float | None) -> Iterator[Timed]:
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
    probing = limit if av.library_versions["libavformat"] >= (62, 12) else {}  # older PyAVs crash on them in FLV
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
            if not file.peek(1):
                raise InputError(f"{path}: the file is empty")
            container = stack.enter_context(
                av.open(file, "r", options=probing, container_options=options, metadata_errors="replace")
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
        # Threads on slices would neither mend a damaged picture nor say so.
        stream.codec_context.options, stream.codec_context.thread_type = limit, "FRAME"
        stream.codec_context.thread_count = max(threads.count() // 2, 1)
        yield stream


def _size_limits() -> str:
    return f"{MAX_PIXELS // 10**6} megapixels and {checks.MAX_IMAGE_SIDE:,} pixels a side"


def _container(stream: av.VideoStream) -> av.container.InputContainer:
    return typing.cast(av.container.InputContainer, stream.container)


def _decoded(stream: av.VideoStream, faults: MutableSequence[str]) -> Iterator[av.VideoFrame]:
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
    """Where the rate varies, FFmpeg guesses that of the clock's ticks; where frames are fields, it counts those."""
    return float(min(filter(None, (stream.guessed_rate, stream.average_rate)), default=_FALLBACK_FPS))


def _duration(stream: av.VideoStream) -> float | None:
    if stream.container.format.name == "avi" and stream.frames:
        return stream.frames / _fps(stream)
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    with contextlib.suppress(KeyError, ValueError):  # Matroska states where each stream ends in a tag
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - float((stream.start_time or 0) * (stream.time_base or 0))
    return None
