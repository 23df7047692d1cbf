"""`overlay.mp4`: the skeletons on the video, beside a 3D view of everyone."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from jaxtyping import Float, Int

from gntcn_jax import progress, threads
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.errors import InputError
from gntcn_jax.formats import atomic
from gntcn_jax.formats.video import Video, open_video
from gntcn_jax.records import Poses
from gntcn_jax.rendering import drawing, figure
from gntcn_jax.rendering.colours import track_colours
from gntcn_jax.rendering.stage import Stage

LARGEST_PICTURE = (1280, 960)
SMALLEST_HEIGHT = 480
_TICK = Fraction(1, 90_000)
_NEAREST_M = 0.05
_STILL_IMAGE_S = 1.0
X264_OPTIONS = {
    "preset": "ultrafast",
    "crf": "24",
    "bf": "0",  # without reordering, each packet is one frame in its turn, and takes that frame's duration
    "g": "30",  # frequent key frames let the viewer scrub
    "colorspace": "smpte170m",  # the matrix of OpenCV's conversion; untagged, browsers guess from the size
    "color_primaries": "bt709",
    "color_trc": "bt709",
    "color_range": "tv",
}


def picture_size(image_size: tuple[int, int]) -> tuple[int, int]:
    """The width and height, both even, at which the video appears in the overlay's top left corner."""
    width, height = image_size
    scale = min(LARGEST_PICTURE[0] / width, LARGEST_PICTURE[1] / height, max(1, SMALLEST_HEIGHT / height))
    return 2 * max(1, round(width * scale / 2)), 2 * max(1, round(height * scale / 2))


def write_overlay(video: Video | Path, poses: Poses, path: Path) -> None:
    """Writes H.264 that browsers play, a frame at a time. It starts at 0 and keeps the spacing of the timestamps.

    A path in place of the video names an earlier overlay of the same keypoints. Only its 3D view is drawn anew.
    """
    ticks = np.round((poses.timestamps - poses.timestamps[0]) / float(_TICK)).astype(np.int64)
    steps = np.maximum(np.diff(ticks), 1)
    last = np.median(steps[-3:]) if len(steps) else _STILL_IMAGE_S / _TICK
    durations = np.append(steps, round(last))
    images = progress.bar(_images(video, poses), "overlay", total=len(ticks))
    with atomic.writing(path) as draft:
        _encode(images, durations.tolist(), draft)


def image_points(poses: Poses, rows: Int[np.ndarray, "m"]) -> Float[np.ndarray, "m points 2"]:
    """Where points appear in the image; NaN for those behind the camera or so far out that the lens model folds."""
    points, zoom = poses.points(rows).astype(float), poses.zoom(rows)
    points[points[..., 2] < _NEAREST_M] = np.nan
    pixels = poses.camera.project(points, zoom)
    if poses.camera.distortion:
        pixels[np.abs(poses.camera.rays(pixels, zoom) - points / points[..., 2:]).max(-1) > 0.05] = np.nan
    return pixels


def _images(source: Video | Path, poses: Poses) -> Iterator[drawing.Image]:
    width, height = picture_size(poses.image_size)
    side = max(height, SMALLEST_HEIGHT)
    stage, colours, strokes = Stage(poses, side), track_colours(poses), figure.of(poses.skeleton)
    scale = np.divide((width, height), poses.image_size)
    far_to_near = np.lexsort((-poses.joints[:, PELVIS, 2], poses.frame))
    starts = np.searchsorted(poses.frame[far_to_near], np.arange(len(poses.timestamps) + 1))
    canvas = np.full((side, width + side, 3), drawing.DARK, np.uint8)
    video, redrawn = (open_video(source), True) if isinstance(source, Path) else (source, False)
    whole = (rgb[:height, :width] if redrawn else rgb for _, rgb in video.frames())
    shrinking = cv2.INTER_AREA if scale[0] < 0.5 else cv2.INTER_LINEAR
    pictures = threads.ahead((cv2.resize(rgb, (width, height), interpolation=shrinking) for rgb in whole), 2)
    for frame in range(len(poses.timestamps)):
        if (picture := next(pictures, None)) is None:
            raise InputError(f"{video.path}: has {frame} frames, but the poses have {len(poses.timestamps)}")
        rows = far_to_near[starts[frame] : starts[frame + 1]]
        for row, pixels in () if redrawn else zip(rows, image_points(poses, rows) * scale, strict=True):
            track = poses.track_id[row]
            drawing.person(picture, strokes, pixels, poses.confidence[row] > 0, colours[track], str(track))
        canvas[:height, :width], canvas[:, width:] = picture, stage.draw(frame, rows)
        yield canvas


def _encode(images: Iterable[drawing.Image], durations: list[int], path: Path) -> None:
    # FFmpeg would take a relative path with a colon in it for a URL.
    with av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"}) as container:
        rate = (len(durations) / (sum(durations) * _TICK)).limit_denominator(10_000)
        stream = container.add_stream("libx264", rate=rate, options=X264_OPTIONS, time_base=_TICK)
        stream.codec_context.time_base, stream.codec_context.thread_type = _TICK, "AUTO"
        pending, tick = iter(durations), 0

        def mux(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = next(pending)
                container.mux(packet)

        for image, duration in zip(images, durations, strict=False):
            if tick == 0:
                stream.height, stream.width = image.shape[:2]
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
            frame.pts, frame.time_base = tick, _TICK
            mux(frame)
            tick += duration
        mux(None)
