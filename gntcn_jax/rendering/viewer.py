"""`viewer.html`: one page that holds the poses and the code that shows them, and needs no network."""

import base64
import hashlib
import html
import importlib.resources
import itertools
import json
import string
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from gntcn_jax import assumptions, scene, skeleton
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.formats import atomic
from gntcn_jax.records import Poses, blocks
from gntcn_jax.rendering import figure
from gntcn_jax.rendering.colours import track_colours
from gntcn_jax.rendering.overlay import picture_size
from gntcn_jax.rendering.stage import camera_outline

_SCRIPTS = ("result.js", "scene.js", "player.js", "controls.js")


def write_viewer(poses: Poses, path: Path, *, title: str, video_name: str | None = None) -> None:
    """Writes the page for levelled poses. `video_name` names their overlay, which lies in the same folder."""
    script = "".join(map(_page_file, _SCRIPTS))
    fields = {
        "title": html.escape(title),
        "assumed": html.escape(" ".join(assumptions.in_words(poses).values())),
        "style": _page_file("viewer.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    before, after = (string.Template(part).substitute(fields) for part in _page_file("viewer.html").split("$result"))
    with atomic.writing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(itertools.chain([before], _result(poses, video_name), [after]))


def _page_file(name: str) -> str:
    return importlib.resources.files("gntcn_jax.rendering").joinpath("page", name).read_text(encoding="utf-8")


def _packed(values: ArrayLike, dtype: str) -> str:
    return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def _result(poses: Poses, video_name: str | None) -> Iterator[str]:
    """The JSON that `result.js` unpacks, in pieces: an hour of a crowd is hundreds of megabytes.

    It holds numbers, base64 and a quoted URL, so nothing in it can end the tag. Rows go by frame; joints are whole
    millimetres from the pelvis, to halve the page.
    """
    order, colours = np.argsort(poses.frame, kind="stable"), track_colours(poses)
    people = [
        {"id": str(track), "colour": colours[track], "frames": poses.frame[rows[[0, -1]]].tolist()}
        for track, rows in poses.tracks()
    ]
    small = {
        "people": people,
        "points": len(poses.skeleton),
        **{name: strokes.tolist() for name, strokes in figure.of(poses.skeleton)._asdict().items()},
        "cameraOutline": camera_outline(poses).round(4).tolist(),
        "video": video_name and urllib.parse.quote(video_name, safe="", errors="surrogateescape"),
        "pictureSize": picture_size(poses.image_size),
        "timestamps": _packed(poses.timestamps, "<f8"),
        "cameras": _packed(scene.camera_to_world(poses)[:, :3], "<f4"),
        "firstRows": _packed(np.searchsorted(poses.frame[order], np.arange(len(poses.timestamps) + 1)), "<u4"),
    }
    yield json.dumps(small).removesuffix("}")

    def offsets(rows: Int[np.ndarray, "m"]) -> Float[np.ndarray, "m points 3"]:
        points = scene.world_points(poses, rows)
        return np.round(1000 * (points - points[:, [PELVIS]])).clip(-32767, 32767)

    columns: dict[str, tuple[Callable[[Int[np.ndarray, "m"]], ArrayLike], str]] = {
        "person": (lambda rows: np.searchsorted(list(colours), poses.track_id[rows]), "<u4"),
        "seen": (lambda rows: (poses.confidence[rows] > 0) @ (1 << np.arange(len(skeleton.JOINTS))), "<u4"),
        "pelvis": (lambda rows: scene.world_joints(poses, rows)[:, PELVIS], "<f4"),
        "offsets": (offsets, "<i2"),
    }
    for name, (values, dtype) in columns.items():
        yield f', "{name}": "'
        yield from (_packed(values(order[block]), dtype) for block in blocks(len(order)))
        yield '"'
    yield "}"
