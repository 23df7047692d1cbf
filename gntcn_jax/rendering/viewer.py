"""`viewer.html`: one page that holds the poses and the code that shows them, and needs no network."""

import base64
import hashlib
import html
import importlib.resources
import json
import string
import urllib.parse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gntcn_jax import scene, skeleton
from gntcn_jax.formats import atomic
from gntcn_jax.records import Poses
from gntcn_jax.rendering.colours import track_colours
from gntcn_jax.rendering.overlay import picture_size
from gntcn_jax.rendering.stage import camera_outline

_SCRIPTS = ("result.js", "scene.js", "player.js", "controls.js")


def write_viewer(poses: Poses, path: Path, *, title: str, video_name: str | None = None) -> None:
    """Writes the page for levelled poses. `video_name` names their overlay, which lies in the same folder."""
    script = "".join(map(_page_file, _SCRIPTS))
    page = string.Template(_page_file("viewer.html")).substitute(
        title=html.escape(title),
        style=_page_file("viewer.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        result=json.dumps(_result(poses, video_name)),  # numbers, base64 and a quoted URL: nothing can end the tag
    )
    with atomic.writing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _page_file(name: str) -> str:
    return importlib.resources.files("gntcn_jax.rendering").joinpath("page", name).read_text(encoding="utf-8")


def _packed(values: ArrayLike, dtype: str) -> str:
    return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def _result(poses: Poses, video_name: str | None) -> dict[str, Any]:
    """What `result.js` unpacks. Rows go by frame; joints are whole millimetres from the pelvis, to halve the page."""
    poses = poses.take(np.argsort(poses.frame, kind="stable"))
    joints, colours = scene.world_joints(poses), track_colours(poses)
    people = [
        {"id": str(track), "colour": colours[track], "frames": poses.frame[rows[[0, -1]]].tolist()}
        for track, rows in poses.tracks()
    ]
    return {
        "people": people,
        "bones": skeleton.BONES.tolist(),
        "cameraOutline": camera_outline(poses).round(4).tolist(),
        "video": video_name and urllib.parse.quote(video_name, safe="", errors="surrogateescape"),
        "pictureSize": picture_size(poses.image_size),
        "timestamps": _packed(poses.timestamps, "<f8"),
        "cameras": _packed(scene.camera_to_world(poses)[:, :3], "<f4"),
        "firstRows": _packed(np.searchsorted(poses.frame, np.arange(len(poses.timestamps) + 1)), "<u4"),
        "person": _packed(np.searchsorted(list(colours), poses.track_id), "<u4"),
        "seen": _packed((poses.confidence > 0) @ (1 << np.arange(skeleton.NUM_JOINTS)), "<u4"),
        "pelvis": _packed(joints[:, 0], "<f4"),
        "offsets": _packed(np.round(1000 * (joints - joints[:, :1])).clip(-32767, 32767), "<i2"),
    }
