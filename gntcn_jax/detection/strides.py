"""A video's frames in the groups that the loop takes at once, decoded ahead of it."""

import itertools
from collections.abc import Generator, Iterable, Iterator

import av
import numpy as np

from gntcn_jax import threads
from gntcn_jax.detection import cuts
from gntcn_jax.detection.following import STRIDE_S
from gntcn_jax.detection.frames import Frame
from gntcn_jax.formats.video import Video

Stride = tuple[bool, list[Frame]]
"""Whether a cut comes before the frames, and the frames."""
_AHEAD_BYTES, _AHEAD = 24 * 2**20, 2
_MOST_FRAMES = 32


def of(video: Video, first: int, held: int) -> Generator[Stride]:
    """From frame number `first` on. The first `held` frames come one by one, as does the first of each shot."""
    start, (left, top, right, bottom) = max(first - cuts.CONTEXT_FRAMES, 0), video.picture or (0, 0, *video.image_size)

    def frame_of(seconds: float, decoded: av.VideoFrame) -> Frame:
        inside, nbytes = np.s_[top:bottom, left:right], sum(plane.buffer_size for plane in decoded.planes)
        return Frame(seconds, video.luma(decoded)[inside], lambda: video.image(decoded)[inside], nbytes)

    frames = itertools.starmap(frame_of, video.decoded(skip=start))
    flagged = itertools.islice(cuts.flagged(frames), first - start, None)
    stride_bytes = np.prod(video.image_size) * (3 + 1.5 * min(STRIDE_S * video.fps, _MOST_FRAMES))
    return threads.ahead(
        _grouped(flagged, max(held, 1), STRIDE_S - 1 / video.fps), int(np.clip(_AHEAD_BYTES // stride_bytes, 1, _AHEAD))
    )


def _grouped(flagged: Iterable[tuple[bool, Frame]], singly: int, shortest_s: float) -> Iterator[Stride]:
    waiting, looked_s = list[Frame](), 0.0
    for index, (cut, frame) in enumerate(flagged):
        if cut and waiting:
            yield False, waiting
            waiting = []
        waiting.append(frame)
        if cut or index < singly or frame.seconds - looked_s > shortest_s or len(waiting) == _MOST_FRAMES:
            _ = frame.image  # on this thread
            yield cut, waiting
            waiting, looked_s = [], frame.seconds
    if waiting:
        yield False, waiting
