"""Anti-aliased strokes at fractions of a pixel, on RGB images."""

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from gntcn_jax.rendering.colours import Colour
from gntcn_jax.rendering.figure import Figure

Image = UInt8[np.ndarray, "height width 3"]
DARK = (22, 25, 31)
_FRACTION_BITS = 4
_FARTHEST_PX = 2**14
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def lines(image: Image, points: Float[np.ndarray, "lines points 2"], colour: Colour, width: int = 1) -> None:
    """Draws open polylines. Pixel centres lie at half-integers, as they do for `Camera`."""
    fixed = ((points.clip(-_FARTHEST_PX, _FARTHEST_PX) - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
    cv2.polylines(image, list(fixed), False, colour, width, cv2.LINE_AA, _FRACTION_BITS)


def dots(image: Image, centres: Float[np.ndarray, "dots 2"], colour: Colour, diameter: int) -> None:
    lines(image, np.stack([centres, centres], 1), colour, diameter)


def label(image: Image, text: str, bottom_centre: Float[np.ndarray, "2"], colour: Colour) -> None:
    """Draws dark text on a coloured tag, moved as far as it takes to be on the image."""
    (width, height), _ = cv2.getTextSize(text, _FONT, 0.45, 1)
    corner = np.clip(bottom_centre - (width / 2, 4), (3, height + 3), (image.shape[1] - width - 4, image.shape[0] - 5))
    x, y = corner.astype(int).tolist()
    cv2.rectangle(image, (x - 3, y - height - 3), (x + width + 3, y + 4), colour, cv2.FILLED)
    cv2.putText(image, text, (x, y), _FONT, 0.45, DARK, 1, cv2.LINE_AA)


def person(
    image: Image,
    figure: Figure,
    pixels: Float[np.ndarray, "points 2"],
    seen: Bool[np.ndarray, "17"],
    colour: Colour,
    name: str,
) -> None:
    """Draws a skeleton under its name: bold with full joints where seen, thin with hollow ones where inferred.

    Points at NaN are left out.
    """
    shown = np.isfinite(pixels).all(-1)
    if not shown.any():
        return
    low, high = pixels[shown].min(0), pixels[shown].max(0)
    if (high < 0).any() or (low > image.shape[1::-1]).any():
        return
    width = int(np.clip((high - low).max() / 70, 2, 4))
    bones, outlines = (strokes[shown[strokes].all(-1)] for strokes in figure)
    bold = seen[bones[:, 1]]
    for chosen, stroke in ((np.concatenate([outlines, bones[~bold]]), width // 2), (bones[bold], width)):
        lines(image, pixels[chosen], DARK, stroke + 2)  # a rim, for backgrounds of the person's own colour
        lines(image, pixels[chosen], colour, stroke)
    joints, shown = pixels[: len(seen)], shown[: len(seen)]
    dots(image, joints[shown], colour, 2 * width)
    dots(image, joints[shown & ~seen], DARK, width)
    label(image, name, np.array([(low[0] + high[0]) / 2, low[1] - 6]), colour)
