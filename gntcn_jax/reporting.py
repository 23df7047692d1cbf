"""From poses to a report and its tables."""

from pathlib import Path

from gntcn_jax import analysis, motion, results
from gntcn_jax.analysis import Findings, tables
from gntcn_jax.options import PathLike
from gntcn_jax.records import Poses
from gntcn_jax.rendering.report import write_report
from gntcn_jax.scene import subjects

PAGE = "report.html"


def report(
    poses: Poses,
    out: PathLike | None = None,
    *,
    tracks: subjects.Tracks = None,
    title: str = "poses",
    overwrite: bool = False,
) -> list[Findings]:
    """The strides, repetitions and jumps of the people in `tracks`, or of everyone.

    With `out`, that folder gets `report.html`, `strides.csv`, `repetitions.csv` and `jumps.csv`.
    """
    people = list(map(analysis.analyse, motion.motions(poses, subjects.chosen(poses, tracks))))
    if out is not None:
        names = {kind: f"{kind}.csv" for kind in tables.COLUMNS}
        with results.staged(Path(out), (PAGE, *names.values()), overwrite=overwrite, inputs=()) as folder:
            write_report(poses, people, folder / PAGE, title=title)
            for kind, name in names.items():
                tables.write(people, kind, folder / name)
    return people
