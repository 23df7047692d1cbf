"""From decoded frames to their pixels as a player shows them."""

import collections
import dataclasses
import itertools
import threading
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import av.filter
import cv2
import numpy as np
from jaxtyping import UInt8

from gntcn_jax.errors import InputError

Image = UInt8[np.ndarray, "height width 3"]
Timed = tuple[float, av.VideoFrame]
Filters = tuple[tuple[str, str], ...]

_PQ_AND_HLG, _YCGCO = (16, 18), 8  # as ITU-T H.273 numbers them
_TONE_MAPPING = ":out_transfer=bt709:out_primaries=bt709"
_FROM_YCGCO = (("colorspace", "all=bt709:iall=bt709:ispace=ycgco"),)
_DEINTERLACING = (("bwdif", "mode=send_frame:deint=interlaced"),)


@dataclasses.dataclass(frozen=True, eq=False)
class Display:
    """How the frames of one file are shown."""

    path: Path
    pixel_aspect: float
    transfer: int
    aperture: tuple[float, float, float, float] | None = None
    """As in `video_tags.Tags`."""
    _graphs: dict[object, av.filter.Graph] = dataclasses.field(default_factory=dict)
    _lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)

    def image(self, frame: av.VideoFrame) -> Image:
        """RGB in standard dynamic range, with square pixels, cropped, turned and flipped as the file asks."""
        return self._shown(frame, "rgb24", _TONE_MAPPING * (self.transfer in _PQ_AND_HLG))

    def grey(self, frame: av.VideoFrame) -> UInt8[np.ndarray, "height width"]:
        """The same, and far quicker: a high dynamic range is left as it is."""
        return self._shown(frame, "gray", "")

    def luma(self, frame: av.VideoFrame) -> UInt8[np.ndarray, "height width"]:
        """Quicker again: black and white stay at the levels that the file has."""
        return self._shown(frame, "gray", ":in_range=pc")

    def size(self, frame: av.VideoFrame) -> tuple[int, int]:
        height, width = self.grey(frame).shape
        return width, height

    def _shown(self, frame: av.VideoFrame, pixels: str, colours: str) -> np.ndarray:
        matrix, width = frame.side_data.get("DISPLAYMATRIX"), max(1, round(frame.width * self.pixel_aspect))
        scale = ("scale", f"w={width}:h={frame.height}:flags=bilinear:threads=1{colours}")
        filters = (*_FROM_YCGCO * (frame.colorspace == _YCGCO), scale, ("format", pixels))
        try:
            with self._lock:
                if (key := (filters, _form(frame))) not in self._graphs:  # tone mapping takes seconds to set up
                    self._graphs[key] = _graph(frame, filters)
                self._graphs[key].vpush(frame)
                image: np.ndarray = self._graphs[key].vpull().to_ndarray()
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: this FFmpeg cannot convert its colours ({error.strerror})") from None
        if self.aperture:
            size, offset = np.reshape(self.aperture, (2, 2)) * (self.pixel_aspect, 1)
            corners = ((image.shape[1::-1] + np.outer((-1, 1), size)) / 2 + offset).round().astype(int)
            if (corners[0] >= 0).all() and (corners[0] < corners[1].clip(max=image.shape[1::-1])).all():
                image = image[slice(*corners[:, 1]), slice(*corners[:, 0])]
        if matrix is not None:
            # The stored pixel (p, q) is shown at (a p + c q, b p + d q): libavutil/display.h.
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
            if abs(b) > abs(a):
                image, a, d = cv2.transpose(image), c, b
            for axis in [0] * (d < 0) + [1] * (a < 0):
                image = cv2.flip(image, axis)
        return image


def deinterlaced(frames: Iterable[Timed]) -> Iterator[Timed]:
    """One whole picture for each frame, at the time of its first field."""
    for (interlaced, _), run in itertools.groupby(frames, lambda each: (each[1].interlaced_frame, _form(each[1]))):
        if not interlaced:
            yield from run
            continue
        graph, waiting = None, collections.deque[float]()
        for seconds, frame in run:  # the filter gives each frame once it has the next
            graph = graph or _graph(frame, _DEINTERLACING)
            graph.vpush(frame)
            waiting.append(seconds)
            if len(waiting) > 1:
                yield waiting.popleft(), graph.vpull()
        assert graph is not None
        graph.vpush(None)
        yield waiting.pop(), graph.vpull()


def _form(frame: av.VideoFrame) -> str:
    """All that a filter is set up for."""
    size = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
    return f"{size}:colorspace={frame.colorspace}:range={frame.color_range}"


def _graph(frame: av.VideoFrame, filters: Filters) -> av.filter.Graph:
    graph = av.filter.Graph()
    source = f"{_form(frame)}:time_base={frame.time_base or Fraction(1, 25)}"
    graph.link_nodes(*(graph.add(*each) for each in (("buffer", source), *filters, ("buffersink", None)))).configure()
    return graph
