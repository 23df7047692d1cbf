"""Motion Analysis' Track Row Column, as OpenSim reads it: one person's markers, in metres, y up."""

from pathlib import Path

import numpy as np

from gntcn_jax.formats.exports import markers
from gntcn_jax.geometry import Z_UP_TO_Y_UP
from gntcn_jax.motion import Motion


def write(motion: Motion, path: Path) -> None:
    """Only the person's own frames, under the clip's frame numbers (from 1) and timestamps."""
    count, first, rate = len(motion.joints), motion.first_frame + 1, f"{motion.fps:.6f}"
    points = markers.of(motion)
    settings = {
        "DataRate": rate,
        "CameraRate": rate,
        "NumFrames": count,
        "NumMarkers": len(points),
        "Units": "m",
        "OrigDataRate": rate,
        "OrigDataStartFrame": first,
        "OrigNumFrames": count,
    }
    header: list[list[object]] = [
        ["PathFileType", 4, "(X/Y/Z)", f"person_{motion.track}.trc"],  # OpenSim splits a name at its spaces
        list(settings),
        list(settings.values()),
        ["Frame#", "Time", *(cell for name in points for cell in (name, "", ""))],
        ["", "", *(f"{axis}{number + 1}" for number in range(len(points)) for axis in "XYZ")],
        [],
    ]
    values = (np.stack(list(points.values()), 1) @ Z_UP_TO_Y_UP.T).reshape(count, -1)
    table = np.column_stack([first + np.arange(count), motion.clip_start_s + motion.seconds, values])
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.writelines("\t".join(map(str, cells)) + "\n" for cells in header)
        np.savetxt(file, table, ["%d", "%.6f", *["%.5f"] * values.shape[1]], delimiter="\t")
