"""`report.html`: one printable page of what people did, without scripts or a network."""

import html
import itertools
import string
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from gntcn_jax import assumptions
from gntcn_jax.analysis import Findings, gait
from gntcn_jax.analysis.gait import Stride
from gntcn_jax.analysis.jumps import Jump
from gntcn_jax.analysis.repetitions import Repetition
from gntcn_jax.analysis.stretches import SIDES
from gntcn_jax.records import Poses
from gntcn_jax.rendering import charts, pages
from gntcn_jax.rendering.charts import Line

_ANGLES = ("Hip flexion", "Knee flexion", "Ankle dorsiflexion")
_KNEE = 1
_MARK = "&dagger;"
_OF_STRIDES = {
    "duration_s": ("Stride time, s", 2),
    "step_s": ("Step time, s", 2),
    "stance_percent": ("Stance, % of the stride", 0),
    "cadence_per_min": ("Cadence, steps a minute", 0),
    "length_m": ("Stride length, m{}", 2),
    "step_length_m": ("Step length, m{}", 2),
    "step_width_m": ("Step width, m{}", 2),
    "speed_m_s": ("Speed, m/s{}", 2),
}
"""Each measure's heading and decimals. Lengths get a mark where they rest on an assumption."""


def write_report(poses: Poses, people: Sequence[Findings], path: Path, *, title: str) -> None:
    assumed = assumptions.in_words(poses)
    mark = f" {_MARK}" * bool(assumed)
    sections = [part for person in people if person for part in _person(person, mark)]
    if idle := [person for person in people if not person]:
        sections.append(_nothing(idle))
    note = html.escape(" ".join(assumed.values()))
    fields = {"title": html.escape(title), "style": pages.file("report.css"), "sections": "\n".join(sections)}
    fields["assumed"] = f"<p>{_MARK} {note} Times and counts do not rest on these, and angles hardly.</p>" * bool(note)
    path.write_text(string.Template(pages.file("report.html")).substitute(fields), "utf-8", "replace")


def _nothing(people: Sequence[Findings]) -> str:
    causes = {
        "No stride, squat, sit-to-stand or jump was found": [each.track for each in people if each.stretches],
        "The legs were not seen for long enough": [each.track for each in people if not each.stretches],
    }
    return "".join(f"<p>{cause}: person {', '.join(map(str, ids))}.</p>" for cause, ids in causes.items() if ids)


def _person(person: Findings, mark: str) -> Iterator[str]:
    first, last = person.span_s
    edges = [first, *(time for part in person.stretches for time in part.seconds[[0, -1]]), last]
    unseen = [("unseen", start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end > start + 1e-6]
    yield f"<h2>Person {person.track}</h2>"
    yield f"<p>{person.height_m:.2f} m tall{mark}, in view from {first:.1f} to {last:.1f} s."
    if unseen_s := sum(end - start for _, start, end in unseen):
        yield f" The legs were not seen for {unseen_s:.1f} s (grey), which is left out."
    counted: list[Repetition | Jump] = [*person.repetitions, *person.jumps]
    events = [("event", each.start_s, each.start_s + each.duration_s) for each in counted]
    lines = [
        Line(side, part.seconds, part.angles[:, index, _KNEE])
        for part in person.stretches
        for index, side in enumerate(SIDES)
    ]
    yield "</p>" + charts.chart("Knee flexion, degrees", "seconds", lines, size=(760, 170), spans=[*unseen, *events])
    for kind in ("walking", "running"):
        if strides := [each for each in person.strides if each.kind == kind]:
            yield from _gait(strides, mark)
    for kind in ("squat", "sit-to-stand"):
        if repetitions := [each for each in person.repetitions if each.kind == kind]:
            yield from _repetitions(repetitions, mark)
    if person.jumps:
        yield from _jumps(person.jumps, mark)


def _gait(strides: Sequence[Stride], mark: str) -> Iterator[str]:
    by_side = {side: [each for each in strides if each.side == side] for side in SIDES}
    rows = []
    for name, (heading, decimals) in _OF_STRIDES.items():
        both, left, right = ([getattr(each, name) for each in group] for group in (strides, *by_side.values()))
        difference = _number(np.mean(left) - np.mean(right), decimals, "+") if left and right else ""
        rows.append([heading.format(mark), *(_usual(each, decimals) for each in (both, left, right)), difference])
    yield f"<section><h3>{strides[0].kind.title()}: {_count(strides, 'stride')}</h3>"
    yield _table(
        [
            "Mean &plusmn; SD",
            "Both",
            *(f"{side.title()} ({len(own)})" for side, own in by_side.items()),
            "Left &minus; right",
        ],
        rows,
    )
    yield '<div class="row">'
    for angle, name in enumerate(_ANGLES):
        curves = {side: np.array([each.curves[:, angle] for each in own]) for side, own in by_side.items() if own}
        lines = [Line(side, 100 * gait.CYCLE, each.mean(0), each.std(0)) for side, each in curves.items()]
        yield charts.chart(f"{name}, degrees", "% of the stride, from the strike", lines, size=(250, 190))
    yield "</div>"
    rows = [
        [
            f"{side.title()} foot down, s",
            ", ".join(f"{each.strike_s:.2f}&ndash;{each.strike_s + each.stance_s:.2f}" for each in own),
        ]
        for side, own in by_side.items()
        if own
    ]
    yield "".join(f'<p class="small"><b>{heading}:</b> {times}</p>' for heading, times in rows) + "</section>"


def _repetitions(repetitions: Sequence[Repetition], mark: str) -> Iterator[str]:
    header = ["", "Start, s", "Time, s", "Down, s", "Pause, s", "Up, s", f"Depth, m{mark}", "Deepest knee, &deg;"]
    header += [f"{name.split()[0]} range, &deg;" for name in _ANGLES]
    times = np.array(
        [
            [each.start_s, each.duration_s, each.descent_s, each.pause_s, each.rise_s, each.depth_m]
            for each in repetitions
        ]
    )
    degrees = np.array([np.column_stack([each.peak_deg[:, _KNEE], each.range_deg]).T for each in repetitions])

    def row(label: object, numbers: Iterable[float], pairs: np.ndarray) -> list[str]:
        return [
            str(label),
            *(_number(each, 2) for each in numbers),
            *("{:.0f} / {:.0f}".format(*pair) for pair in pairs),
        ]

    mean = np.ma.masked_invalid(times[:, 1:]).mean(0).filled(np.nan)
    rows = [*map(row, itertools.count(1), times, degrees), row("Mean", [np.nan, *mean], degrees.mean(0))]
    yield f"<section><h3>{_count(repetitions, repetitions[0].kind)}</h3>{_table(header, rows)}"
    yield '<p class="small">Angles are left / right. Depth is that of the pelvis.</p></section>'


def _jumps(jumps: Sequence[Jump], mark: str) -> Iterator[str]:
    header = ["", "Take-off, s", "Flight, s", "Height by flight time, m", f"Rise of the centre of mass, m{mark}"]
    rows = [[str(number), *(_number(value, 2) for value in jump)] for number, jump in enumerate(jumps, 1)]
    yield f"<section><h3>{_count(jumps, 'jump')}</h3>{_table(header, rows)}"
    yield '<p class="small">Flight time tells no height for a landing on another level.</p></section>'


def _count(events: Sequence[object], name: str) -> str:
    return f"{len(events)} {name}{'s' * (len(events) != 1)}"


def _number(value: float | np.floating, decimals: int, sign: str = "") -> str:
    return "" if np.isnan(value) else f"{value:{sign}z.{decimals}f}"


def _usual(values: Sequence[float], decimals: int) -> str:
    spread = f" &plusmn; {_number(np.std(values, ddof=1), decimals)}" if len(values) > 1 else ""
    return _number(np.mean(values), decimals) + spread if values else ""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    head = "".join(f"<th>{cell}</th>" for cell in header)
    return f'<div class="wide"><table><thead><tr>{head}</tr></thead>{body}</table></div>'
