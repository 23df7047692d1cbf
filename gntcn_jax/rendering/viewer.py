"""`viewer.html`: one page that holds the poses and the code that shows them, and needs no network."""

import base64
import hashlib
import html
import itertools
import string
from pathlib import Path

from gntcn_jax import assumptions, scene
from gntcn_jax.animation import mannequin
from gntcn_jax.formats import atomic
from gntcn_jax.options import PathLike
from gntcn_jax.records import Poses
from gntcn_jax.rendering import packing, pages

MAX_ROWS_WITH_BODIES, MAX_PEOPLE_WITH_BODIES = 200_000, 300
_SCRIPTS = ("three.min.js", "result.js", "view.js", "bodies.js", "scene.js", "player.js", "angles.js", "controls.js")


def write_viewer(
    poses: Poses, path: Path, *, title: str, video_name: str | None = None, model_dir: PathLike | None = None
) -> None:
    """Writes the page for levelled poses. `video_name` names their overlay, which lies in the same folder."""
    script = "".join(map(pages.file, _SCRIPTS))
    fields = {
        "title": html.escape(title),
        "assumed": html.escape(" ".join(assumptions.in_words(poses).values())),
        "style": pages.file("viewer.css"),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    few = 0 < len(poses.frame) <= MAX_ROWS_WITH_BODIES and len(set(poses.track_id.tolist())) <= MAX_PEOPLE_WITH_BODIES
    result = packing.result(scene.with_angles(poses), video_name, mannequin.available(model_dir) if few else None)
    before, after = (string.Template(part).substitute(fields) for part in pages.file("viewer.html").split("$result"))
    with atomic.writing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(itertools.chain([before], result, [after]))
