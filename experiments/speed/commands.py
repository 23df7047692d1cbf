"""How long the commands take, and how much memory."""

import itertools
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.formats.video import open_video
from gntcn_jax.records import Keypoints
from gntcn_jax.rendering import overlay
from gntcn_jax.training import pieces

GNTCN = (sys.executable, "-m", "gntcn_jax")
# A child's peak memory starts at its parent's, so a small process stands in between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_FPS, _IMAGE_SIZE = 30, (3840, 2160)


class Usage(NamedTuple):
    seconds: float
    peak_gb: float


def usage(*command: str | Path) -> Usage:
    """Of a whole process."""
    done = subprocess.run([sys.executable, "-I", "-c", _WATCHER, *command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
    seconds, peak = map(float, done.stdout.split()[-2:])
    return Usage(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)


def quickest(commands: Sequence[Sequence[str | Path]], repeats: int) -> list[Usage]:
    """Each command's quickest run but the first. They take turns, to share the machine's moods."""
    rounds = [[usage(*command) for command in commands] for _ in range(1 + repeats)]
    return [min(runs) for runs in zip(*rounds[1:], strict=True)]


def live_delays(video: Path) -> list[float]:
    """Of the lines that hold a pose."""
    lines = subprocess.run([*GNTCN, "live", video], capture_output=True, check=True).stdout.splitlines()
    return [moment["delay_s"] for moment in map(json.loads, lines) if moment["people"]]


def transcode(video: Path, path: Path, times: int = 1) -> None:
    """Decodes the video and encodes its frames as the overlay is encoded, `times` over."""
    with av.open(str(path), "w") as target:
        stream = target.add_stream("libx264", rate=_FPS, options=overlay.X264_OPTIONS)
        stream.codec_context.thread_type, ticks = "AUTO", itertools.count()
        stream.width, stream.height = open_video(video).image_size
        for _ in range(times):
            with av.open(str(video)) as source:
                for frame in source.decode(video=0):
                    frame.pts, frame.time_base, frame.pict_type = next(ticks), 1 / stream.codec_context.framerate, 0
                    target.mux(stream.encode(frame))
        target.mux(stream.encode())


def crowd(source: pieces.Source, *, seconds: int, people: int, tracks: int) -> Keypoints:
    """COCO keypoints, without ids, of `people` who stand in two rows and are replaced until there were `tracks`.

    Each plays a captured motion forwards and backwards, under a pixel of noise.
    """
    rng, camera, count = np.random.default_rng(0), Camera.from_fov(_IMAGE_SIZE), seconds * _FPS
    indices, turns = skeleton.JOINTS.layout_indices("coco17"), tracks // people
    pixels = np.zeros((people, count, 17, 2), np.float32)
    confidence = np.zeros((people, count, 17), np.float32)
    for place, turn in np.ndindex(people, turns):
        joints = source[rng.integers(len(source))]["joints"]
        frames = slice(turn * count // turns, (turn + 1) * count // turns)
        joints = np.pad(joints, ((0, frames.stop - frames.start), (0, 0), (0, 0)), "reflect")[
            : frames.stop - frames.start
        ]
        # A newcomer stands in another row than the one who left, so that the tracker can tell.
        spot = (2.0 * (place // 2 - (people - 1) // 2 / 2), 5.0 * (place % 2) - 5 + 2.5 * (turn % 2), 22)
        seen = camera.project((joints - joints[:, :1] * (1, 1, 0))[..., [0, 2, 1]] * (1, -1, 1) + spot)[:, indices >= 0]
        pixels[place, frames][:, indices[indices >= 0]] = seen + rng.standard_normal(seen.shape)
        confidence[place, frames][:, indices[indices >= 0]] = 0.9
    return Keypoints(
        skeleton="coco17",
        image_size=_IMAGE_SIZE,
        timestamps=np.arange(count) / _FPS,
        frame=np.tile(np.arange(count), people),
        keypoints=pixels.reshape(-1, 17, 2),
        confidence=confidence.reshape(-1, 17),
    )
