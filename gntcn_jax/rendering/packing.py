"""The JSON that the viewer's `result.js` unpacks. It holds numbers, our own names, base64 and a quoted URL, so nothing
in it can end its tag."""

import base64
import json
import urllib.parse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from gntcn_jax import motion, scene, skeleton
from gntcn_jax.animation.mannequin import Mannequin
from gntcn_jax.animation.retargeting import retarget
from gntcn_jax.body import opensim
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.records import Poses, blocks
from gntcn_jax.rendering import figure
from gntcn_jax.rendering.colours import track_colours
from gntcn_jax.rendering.overlay import picture_size
from gntcn_jax.rendering.stage import camera_outline
from gntcn_jax.scene import subjects

_MOST = 32767


def result(poses: Poses, video_name: str | None, body: Mannequin | None) -> Iterator[str]:
    """In pieces: an hour of a crowd is hundreds of megabytes. Rows go by frame, with points in whole millimetres."""
    order, colours, frames = np.argsort(poses.frame, kind="stable"), track_colours(poses), _frames(poses, video_name)
    people = [
        {"id": str(track), "colour": colours[track], "frames": frames.searchsorted(poses.frame[rows[[0, -1]]]).tolist()}
        for track, rows in poses.tracks()
    ]
    if body:
        for person, each in zip(people, motion.motions(poses, colours), strict=True):
            person["body"] = _animated(each, body)
    small = {
        "people": people,
        "main": list(colours).index(subjects.main_subject(poses)) if people else None,
        "sides": poses.skeleton.side.tolist(),
        **{name: strokes.tolist() for name, strokes in figure.of(poses.skeleton)._asdict().items()},
        "contactPoints": [] if poses.contact is None or poses.landmarks is None else skeleton.CONTACTS.tolist(),
        "angleNames": opensim.ANGLE_NAMES,
        "body": body and _mesh(body),
        "cameraOutline": camera_outline(poses).round(4).tolist(),
        "imageSize": poses.image_size,
        "intrinsics": poses.camera.intrinsics.tolist(),
        "video": video_name and urllib.parse.quote(video_name, safe="", errors="surrogateescape"),
        "pictureSize": picture_size(poses.image_size),
        "frames": _packed(frames, "<u4"),
        "timestamps": _packed(poses.timestamps[frames], "<f8"),
        "cameras": _packed(scene.camera_to_world(poses)[frames, :3], "<f4"),
        "zooms": _packed(() if poses.camera_zoom is None else poses.camera_zoom[frames], "<f4"),
        "firstRows": _packed(np.append(poses.frame[order].searchsorted(frames), len(order)), "<u4"),
    }
    yield json.dumps(small).removesuffix("}")

    def offsets(rows: Int[np.ndarray, "m"]) -> Float[np.ndarray, "m points 3"]:
        points = scene.world_points(poses, rows)
        return _whole(1000 * (points - points[:, [PELVIS]]))

    def flags(rows: Int[np.ndarray, "m"]) -> Int[np.ndarray, "m"]:
        """A bit for each joint that was seen, and then for each point that is planted."""
        bits = np.hstack([poses.confidence[rows] > 0, *([] if poses.contact is None else [poses.contact[rows] >= 0.5])])
        return bits @ (1 << np.arange(bits.shape[1]))

    angles = np.asarray(poses.angles)
    columns: dict[str, tuple[Callable[[Int[np.ndarray, "m"]], ArrayLike], str]] = {
        "person": (lambda rows: np.searchsorted(list(colours), poses.track_id[rows]), "<u4"),
        "flags": (flags, "<u4"),
        "pelvis": (lambda rows: scene.world_joints(poses, rows)[:, PELVIS], "<f4"),
        "offsets": (offsets, "<i2"),
        "angles": (lambda rows: _whole(10 * ((angles[rows] + 180) % 360 - 180)), "<i2"),
    }
    for name, (values, dtype) in columns.items():
        yield f', "{name}": {{"type": "{np.dtype(dtype).name}", "base64": "'
        yield from (_packed(values(order[block]), dtype)["base64"] for block in blocks(len(order)))
        yield '"}'
    yield "}"


def _frames(poses: Poses, video_name: str | None) -> Int[np.ndarray, "shown"]:
    """Without a video, those with nobody are of no interest, but for one after each that has somebody."""
    if video_name or not len(poses.frame):
        return np.arange(len(poses.timestamps) if video_name else min(len(poses.timestamps), 1))
    return np.union1d(poses.frame, np.minimum(poses.frame + 1, len(poses.timestamps) - 1))


def _mesh(body: Mannequin) -> dict[str, Any]:
    sides = np.array([name.startswith("Left") - name.startswith("Right") for name in body.names])
    sides *= ["Shoulder" not in name for name in body.names]
    return {
        "parents": body.parents.tolist(),
        "vertices": _packed(body.vertices, "<f4"),
        "triangles": _packed(body.triangles, "<u2"),
        "carriers": _packed(body.carriers, "u1"),
        "weights": _packed(body.weights, "<f4"),
        "sides": _packed(_whole(127 * (sides[body.carriers] * body.weights).sum(1)), "i1"),
    }


def _animated(person: motion.Motion, body: Mannequin) -> dict[str, Any]:
    """With y up, at the motion's constant rate."""
    build = body.build(person)
    scale, channels = retarget(person, body.character(build, whole=False))
    unbind = build.stretch.copy()
    unbind[:, :3, 3] -= build.places
    return {
        "scale": scale,
        "start": person.clip_start_s + person.seconds[0],
        "fps": person.fps,
        "bones": list(map(int, channels)),
        "places": _packed(build.places, "<f4"),
        "unbind": _packed(unbind.mT, "<f4"),
        "root": _packed(np.asarray(channels[0].translation), "<f4"),
        "turns": _packed(_whole(_MOST * np.stack([each.rotation.as_quat() for each in channels.values()], 1)), "<i2"),
    }


def _whole(values: Float[np.ndarray, "*batch"]) -> Float[np.ndarray, "*batch"]:
    return values.round().clip(-_MOST, _MOST)


def _packed(values: ArrayLike, dtype: str) -> dict[str, str]:
    return {
        "type": np.dtype(dtype).name,
        "base64": base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode(),
    }
