"""OpenSim's motion file: one person's coordinates on Rajagopal et al.'s model, in degrees and metres."""

from pathlib import Path

import numpy as np

from gntcn_jax.body import opensim
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.geometry import Z_UP_TO_Y_UP
from gntcn_jax.motion import Motion


def write(motion: Motion, path: Path) -> None:
    """They face forward: the model's pelvis tilts and lists about fixed axes, and turns only so far."""
    points = motion.at_origin().points @ Z_UP_TO_Y_UP.T
    turns, size = opensim.segments(points, motion.pose), motion.height_m / opensim.HEIGHT_M
    origin = points[:, PELVIS] - size * turns["pelvis"] @ opensim.HIPS_M
    table = np.column_stack([motion.clip_start_s + motion.seconds, origin, opensim.angles(turns)])
    header = [
        "Coordinates",
        "version=1",
        f"nRows={len(table)}",
        f"nColumns={table.shape[1]}",
        "inDegrees=yes",
        "endheader",
    ]
    header.append("\t".join(("time", "pelvis_tx", "pelvis_ty", "pelvis_tz", *opensim.ANGLE_NAMES)))
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write("\n".join(header) + "\n")
        np.savetxt(file, table, ["%.6f", *["%.5f"] * 3, *["%.3f"] * len(opensim.ANGLE_NAMES)], delimiter="\t")
