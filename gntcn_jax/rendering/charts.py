"""Line charts as inline SVG, which prints sharply and needs no script."""

import html
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

_LEFT, _TOP, _RIGHT, _BOTTOM = 38, 20, 20, 32
_MOST_POINTS = 4000


class Line(NamedTuple):
    style: str
    """A class of the page's style sheet."""
    x: Float[np.ndarray, "n"]
    y: Float[np.ndarray, "n"]
    spread: Float[np.ndarray, "n"] | None = None


def chart(
    title: str,
    x_label: str,
    lines: Sequence[Line],
    *,
    size: tuple[int, int],
    spans: Sequence[tuple[str, float, float]] = (),
) -> str:
    """`spans` are upright bands, each with its class, start and end."""
    ys = np.concatenate(
        [line.y + sign * (0 if line.spread is None else line.spread) for line in lines for sign in (-1, 1)]
    )
    xs, y_ticks = (
        np.concatenate([*(line.x for line in lines), [end for _, *ends in spans for end in ends]]),
        _ticks(ys, 5),
    )
    x_ticks = [tick for tick in _ticks(xs, size[0] // 55) if xs.min() <= tick <= xs.max()]

    def across(x: np.ndarray | float) -> Any:
        return np.interp(x, (xs.min(), xs.max()), (_LEFT, size[0] - _RIGHT))

    def down(y: np.ndarray | float) -> Any:
        return np.interp(y, (min(ys.min(), y_ticks[0]), y_ticks[-1]), (size[1] - _BOTTOM, _TOP))

    def points(x: np.ndarray, y: np.ndarray) -> str:
        every = 1 + sum(len(line.x) for line in lines) // _MOST_POINTS
        return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(across(x[::every]), down(y[::every]), strict=True))

    def parts() -> Iterator[str]:
        for style, start, end in spans:
            width, height = across(end) - across(start), size[1] - _TOP - _BOTTOM
            yield f'<rect class="{style}" x="{across(start):.1f}" y="{_TOP}" width="{width:.1f}" height="{height}"/>'
        for tick in y_ticks:
            yield f'<path class="grid" d="M{_LEFT} {down(tick):.1f}H{size[0] - _RIGHT}"/>'
            yield f'<text x="{_LEFT - 5}" y="{down(tick) + 4:.1f}" text-anchor="end">{tick:g}</text>'
        for tick in x_ticks:
            yield f'<text x="{across(tick):.1f}" y="{size[1] - 18}" text-anchor="middle">{tick:g}</text>'
        for style, x, y, spread in lines:
            if spread is not None:
                outline = points(np.r_[x, x[::-1]], np.r_[y - spread, (y + spread)[::-1]])
                yield f'<polygon class="{style}" points="{outline}"/>'
            yield f'<polyline class="{style}" points="{points(x, y)}"/>'
        yield f'<text class="title" x="{_LEFT}" y="13">{html.escape(title)}</text>'
        yield f'<text x="{(_LEFT + size[0]) / 2}" y="{size[1] - 3}" text-anchor="middle">{html.escape(x_label)}</text>'

    return (
        f'<svg viewBox="0 0 {size[0]} {size[1]}" role="img" aria-label="{html.escape(title)}">{"".join(parts())}</svg>'
    )


def standalone(svg: str, more: str = "") -> str:
    """A `chart` as a file of its own, with `more` elements in it."""
    style = (
        "<style>svg {background: #fff; font: 11px sans-serif} .grid {stroke: #e3e6ea} "
        "polyline {fill: none; stroke: currentcolor; stroke-width: 1.6} "
        "polygon {fill: currentcolor; opacity: 0.14}</style>"
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg"{svg.removeprefix("<svg").removesuffix("</svg>")}{style}{more}</svg>'
    )


def _ticks(values: Float[np.ndarray, "n"], most: int) -> list[float]:
    """Round numbers that enclose the values."""
    rough = max(np.ptp(values), 1e-3) / most
    step = min(each for each in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough)) if each >= rough)
    return (step * np.arange(np.floor(values.min() / step + 0.25), np.floor(values.max() / step) + 2) + 0.0).tolist()
