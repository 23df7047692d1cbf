"""A camera, a network stream or a file, as pictures that come at their own rate."""

import dataclasses
import os
import re
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.formats import video_decoding
from gntcn_jax.formats.display import Display, Image
from gntcn_jax.formats.video import open_video

Source = int | str | os.PathLike[str]
SILENCE_S = 5.0
"""A source that gives no picture for this long is lost."""
_OPENING_S, _SHORTEST_STEP_S = 10.0, 1e-3
_PROTOCOLS = ("http", "https", "rtmp", "rtmps", "rtsp", "rtsps", "srt", "tcp", "udp")
_STREAM_OPTIONS = {
    "protocol_whitelist": ",".join((*_PROTOCOLS, "tls")),
    "format_whitelist": "rtsp,flv,mpegts,mpjpeg,mjpeg,h264,hevc,matroska,mov,nut",  # no playlists: they name other URLs
    "rtsp_transport": "tcp",  # over UDP it would open ports
    "analyzeduration": "500000",
}


class Picture(NamedTuple):
    seconds: float
    """Since the first."""
    arrived: float
    """On the clock of `time.monotonic`."""
    image: Image


@dataclasses.dataclass(frozen=True)
class Feed:
    name: str
    """For messages, so without a URL's password."""
    pictures: Generator[Picture]
    camera: Camera | None = None


def of(source: Source) -> Feed:
    """A number or a device is a camera. Nothing is opened until the first picture is asked for, but a file's header."""
    text = str(source)
    if url := re.match(r"(\w{2,})://(?:.*@)?([^/?]*)", text):
        if url[1].lower() not in _PROTOCOLS:
            raise InputError(f"{url[1]}:// is no stream that can be read; those are {', '.join(_PROTOCOLS)}")
        name = f"{url[1].lower()}://{url[2]}"
        return Feed(name, _of_stream(url[1].lower() + text[len(url[1]) :], name))
    if re.fullmatch("[0-9]{1,3}", text) and not isinstance(source, os.PathLike):
        return Feed(f"camera {text}", _of_camera(int(text)))
    if Path(text).is_char_device():
        return Feed(f"camera {text}", _of_camera(text))
    video = open_video(text)
    return Feed(text, _at_their_rate(video.frames()), video.camera)


def _at_their_rate(frames: Iterator[tuple[float, Image]]) -> Generator[Picture]:
    _, image = next(frames)
    yield Picture(0.0, time.monotonic(), image)
    start = time.monotonic()
    for seconds, image in frames:
        time.sleep(max(start + seconds - time.monotonic(), 0))
        yield Picture(seconds, start + seconds, image)


def _of_camera(device: int | str) -> Generator[Picture]:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # each of its back ends would report its failure
    capture, first, seconds = cv2.VideoCapture(device), None, -np.inf
    try:
        while (image := capture.read()[1]) is not None:
            now = time.monotonic()
            first = first or now
            seconds = max(now - first, seconds + _SHORTEST_STEP_S)
            yield Picture(seconds, now, np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), np.uint8))
    finally:
        capture.release()
    if first is None:
        raise InputError(f"camera {device}: gives no picture. Is it plugged in, free, and allowed to this program?")
    raise InputError(f"camera {device}: lost after {seconds:.1f} s")


def _of_stream(url: str, name: str) -> Generator[Picture]:
    seconds = None
    try:
        with av.open(url, container_options=_STREAM_OPTIONS, timeout=(_OPENING_S, SILENCE_S)) as container:
            if not container.streams.video:
                raise InputError(f"{name}: holds no pictures")
            stream = container.streams.video[0]
            aspect = float(stream.sample_aspect_ratio or 1)
            shown = Display(Path(name), aspect, stream.codec_context.color_trc)
            for seconds, frame in video_decoding.stream_frames(stream):
                yield Picture(seconds, time.monotonic(), shown.image(frame))
    except av.FFmpegError as error:  # its own text would quote the password
        raise InputError(f"{name}: cannot be opened ({error.strerror})") from None
    raise InputError(f"{name}: gives no picture" if seconds is None else f"{name}: lost or ended after {seconds:.1f} s")
