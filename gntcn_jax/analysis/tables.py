"""The findings as tables: a row for each stride, repetition or jump."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gntcn_jax.analysis.findings import Findings
from gntcn_jax.analysis.stretches import LEG_ANGLES, SIDES

_PER_ANGLE = [f"{name}_{side[0]}" for side in SIDES for name in LEG_ANGLES]
COLUMNS = {
    "strides": (
        *(
            "side",
            "kind",
            "start_s",
            "duration_s",
            "strike_s",
            "stance_s",
            "stance_percent",
            "step_s",
            "cadence_per_min",
        ),
        *("length_m", "step_length_m", "step_width_m", "speed_m_s"),
    ),
    "repetitions": (
        "kind",
        "start_s",
        "duration_s",
        "descent_s",
        "pause_s",
        "rise_s",
        "depth_m",
        "peak_deg",
        "range_deg",
    ),
    "jumps": ("start_s", "duration_s", "height_m", "rise_m"),
}
"""By field of `Findings`. One in degrees stands for a column for each of the legs' angles."""


def write(people: Sequence[Findings], kind: str, path: Path) -> None:
    names = COLUMNS[kind]
    with path.open("w", encoding="ascii", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        header = ([f"{angle}_{name}" for angle in _PER_ANGLE] if name.endswith("_deg") else [name] for name in names)
        table.writerow(["track_id", *(each for columns in header for each in columns)])
        for person in people:
            for event in getattr(person, kind):
                table.writerow(
                    [person.track, *(_cell(each) for name in names for each in np.ravel(getattr(event, name)))]
                )


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if np.isnan(value) else f"{value:.3f}"
