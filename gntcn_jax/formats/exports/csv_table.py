"""A table for spreadsheets: one line per person per frame, at the video's own timestamps."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from gntcn_jax import scene, skeleton
from gntcn_jax.body.trunk_angles import joint_angles
from gntcn_jax.records import Poses

_ROWS_AT_ONCE = 4096


def write(poses: Poses, tracks: Collection[int], path: Path) -> None:
    rows = np.concatenate([rows for track, rows in poses.tracks() if track in tracks])
    with path.open("w", encoding="ascii", newline="\n") as file:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            columns = _columns(poses.take(rows[start : start + _ROWS_AT_ONCE]))
            if start == 0:
                file.write(",".join(columns) + "\n")
            line = ",".join(style for style, _ in columns.values()) + "\n"
            cells = zip(*(values.tolist() for _, values in columns.values()), strict=True)
            file.writelines(line % each for each in cells)


def _columns(poses: Poses) -> dict[str, tuple[str, np.ndarray]]:
    """Each column's format and values, by its heading."""
    columns = {
        "track_id": ("%d", poses.track_id),
        "frame": ("%d", poses.frame),
        "time_s": ("%.6f", poses.timestamps[poses.frame]),
    }
    for joint, name in enumerate(skeleton.JOINT_NAMES):
        columns |= {f"{name}_{axis}": ("%.5f", poses.joints[:, joint, i]) for i, axis in enumerate("xyz")}
        columns[f"{name}_confidence"] = ("%.4g", poses.confidence[:, joint])
    columns |= {f"{name}_deg": ("%.2f", degrees) for name, degrees in joint_angles(poses.joints).items()}
    if poses.camera_to_world is not None:
        world = scene.world_joints(poses)
        for joint, name in enumerate(skeleton.JOINT_NAMES):
            columns |= {f"{name}_world_{axis}": ("%.5f", world[:, joint, i]) for i, axis in enumerate("xyz")}
    if poses.angles is not None:
        columns |= {f"{name}_deg": ("%.2f", poses.angles[:, i]) for i, name in enumerate(poses.angle_names)}
    return columns
