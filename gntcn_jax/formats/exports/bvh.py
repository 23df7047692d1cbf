"""Biovision Hierarchy: one person's rig, in metres, y up."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry
from gntcn_jax.animation.rig import Bone, Rig, fit
from gntcn_jax.motion import Motion

_ROTATIONS = "Zrotation Xrotation Yrotation"


def write(motion: Motion, path: Path) -> None:
    """BVH has no start time, so someone who enters late waits in their first pose."""
    rig = fit(motion)
    channels = np.hstack([rig.root, *(euler_degrees(rig.local_rotation(bone)) for bone in rig.bones.values())])
    line = " ".join(["%.5f"] * 3 + ["%.3f"] * (channels.shape[1] - 3)) + "\n"
    header = [
        "HIERARCHY",
        *_hierarchy(rig, rig.bones["Hips"]),
        "MOTION",
        f"Frames: {motion.first_frame + len(channels)}",
        f"Frame Time: {1 / motion.fps:.10f}",
    ]
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write("\n".join(header) + "\n")
        file.writelines(itertools.repeat(line % tuple(channels[0]), motion.first_frame))
        file.writelines(line % tuple(frame) for frame in channels)


def euler_degrees(rotations: Rotation) -> Float[np.ndarray, "t 3"]:
    return np.degrees(geometry.euler_zxy(rotations.as_matrix()))


def _hierarchy(rig: Rig, bone: Bone) -> Iterator[str]:
    if bone.parent is None:
        # Some readers add the root's offset to its position channels and some do not; with 0 they agree.
        title, body = "ROOT", [_offset(np.zeros(3)), f"CHANNELS 6 Xposition Yposition Zposition {_ROTATIONS}"]
    else:
        title, body = "JOINT", [_offset(bone.offset), f"CHANNELS 3 {_ROTATIONS}"]
    body += [line for child in rig.children(bone) for line in _hierarchy(rig, child)]
    if bone.tip is not None:
        body += ["End Site", "{", f"\t{_offset(bone.tip)}", "}"]
    yield from (f"{title} {bone.name}", "{", *(f"\t{line}" for line in body), "}")


def _offset(offset: Float[np.ndarray, "3"]) -> str:
    return "OFFSET {:z.5f} {:z.5f} {:z.5f}".format(*offset)
