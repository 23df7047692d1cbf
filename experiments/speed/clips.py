"""Clips of a set length, size and rate, made from any video."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from gntcn_jax.formats.video import open_video

SECONDS, _SHORT_SIDE, _LONG_SIDE, _MOST_TAKEN_S = 30, 720, 1280, 15


def back_and_forth(source: Path, path: Path, *, fps: int, copies: int = 1) -> Path:
    """720p, forwards and backwards so that nothing jumps. Several `copies` stand in a row, each at another moment."""
    video = open_video(source, end=_MOST_TAKEN_S)
    upright = video.image_size[1] > video.image_size[0]
    width, height = (_SHORT_SIDE, _LONG_SIDE) if upright and copies == 1 else (_LONG_SIDE // copies, _SHORT_SIDE)
    scale = max(width / video.image_size[0], height / video.image_size[1])
    middle = (np.array([width, height]) - scale * np.array(video.image_size)) / 2
    to_tile = np.column_stack([scale * np.eye(2), middle])
    times, tiles = zip(
        *((t, cv2.warpAffine(image, to_tile, (width, height))) for t, image in video.frames()), strict=True
    )
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=fps, options={"preset": "veryfast", "crf": "21"})
        stream.width, stream.height = copies * width, height
        for index in range(SECONDS * fps):
            moments = index / fps + np.arange(copies) * times[-1] / copies
            shown = np.interp(np.abs((moments + times[-1]) % (2 * times[-1]) - times[-1]), times, range(len(times)))
            frame = av.VideoFrame.from_ndarray(np.hstack([tiles[round(each)] for each in shown]), format="rgb24")
            frame.pts, frame.time_base = index, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
