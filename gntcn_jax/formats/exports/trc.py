"""Motion Analysis' Track Row Column, as OpenSim reads it: one person's joints as markers, in metres, y up."""

from pathlib import Path

import numpy as np

from gntcn_jax.formats.exports.motion import MARKER_NAMES, WORLD_TO_Y_UP, Motion


def write(motion: Motion, path: Path) -> None:
    """Only the person's own frames, under the clip's frame numbers (from 1) and timestamps."""
    count, first, rate = len(motion.joints), motion.first_frame + 1, f"{motion.fps:.6f}"
    settings = {
        "DataRate": rate,
        "CameraRate": rate,
        "NumFrames": count,
        "NumMarkers": len(MARKER_NAMES),
        "Units": "m",
        "OrigDataRate": rate,
        "OrigDataStartFrame": first,
        "OrigNumFrames": count,
    }
    header: list[list[object]] = [
        ["PathFileType", 4, "(X/Y/Z)", f"person_{motion.track}.trc"],  # OpenSim splits a name at its spaces
        list(settings),
        list(settings.values()),
        ["Frame#", "Time", *(cell for name in MARKER_NAMES for cell in (name, "", ""))],
        ["", "", *(f"{axis}{number + 1}" for number in range(len(MARKER_NAMES)) for axis in "XYZ")],
        [],
    ]
    markers = (motion.joints @ WORLD_TO_Y_UP.T).reshape(count, -1)
    table = np.column_stack([first + np.arange(count), motion.clip_start_s + motion.seconds, markers])
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines("\t".join(map(str, cells)) + "\n" for cells in header)
        np.savetxt(file, table, ["%d", "%.6f", *["%.5f"] * markers.shape[1]], delimiter="\t")
