"""Checks of arrays that come from outside. Each raises `InputError` with the array's name and the cause."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from gntcn_jax.clock import FPS_RANGE
from gntcn_jax.errors import InputError

MAX_IMAGE_SIDE = 32_768
MAX_PEOPLE = 256
MAX_HIDDEN_ROWS = 1_000_000
MAX_FRAME_GAP_S = 3_600.0


def array(name: str, value: ArrayLike, shape: tuple[int | None, ...], dtype: Any, *, finite: bool = True) -> np.ndarray:
    """`value` as an array of `dtype`. In `shape`, None stands for any length."""
    given = np.asarray(value)
    if given.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold numbers, not {given.dtype}")
    if given.shape == (0,) and shape[0] in (0, None):  # an empty list has no further axes to check
        given = given.reshape(0, *(size or 0 for size in shape[1:]))
    if given.ndim != len(shape) or any(want not in (None, have) for want, have in zip(shape, given.shape, strict=True)):
        wanted = ", ".join("any" if size is None else str(size) for size in shape)
        raise InputError(f"{name} has shape {given.shape}, but must have shape ({wanted})")
    with np.errstate(all="ignore"):
        result = given.astype(dtype, copy=False)
    if result.dtype.kind == "i" and given.dtype.kind == "f" and (result != given).any():
        raise InputError(f"{name} must hold whole numbers")
    if finite and not np.isfinite(result).all():
        raise InputError(f"{name} holds NaN or infinity")
    return result


def confidence(name: str, value: ArrayLike, shape: tuple[int, int]) -> Float[np.ndarray, "n k"]:
    """Scores from 0 to 1; NaN counts as 0."""
    scores = array(name, value, shape, np.float32, finite=False)
    if ((scores < 0) | (scores > 1)).any():
        raise InputError(f"{name} must lie between 0 and 1, but spans {np.nanmin(scores):g} to {np.nanmax(scores):g}")
    return np.nan_to_num(scores) if np.isnan(scores).any() else scores


def hidden_rows(rows: int, *, seen: int) -> None:
    """Lifting fills in every frame between a person's sightings, so a small file could ask for any amount of memory."""
    if (hidden := rows - seen) > (limit := max(MAX_HIDDEN_ROWS, 2 * seen)):
        raise InputError(f"its people are absent for {hidden:,} frames in all; the limit is {limit:,}")


def people_per_frame(frame: Int[np.ndarray, "n"]) -> None:
    if (people := np.bincount(frame, minlength=1)).max() > MAX_PEOPLE:
        raise InputError(f"frame {people.argmax()} has {people.max()} people; the limit is {MAX_PEOPLE}")


def image_size(value: ArrayLike) -> tuple[int, int]:
    width, height = array("image_size", value, (2,), np.int64).tolist()
    if not (0 < width <= MAX_IMAGE_SIDE and 0 < height <= MAX_IMAGE_SIDE):
        raise InputError(f"image_size is {width}x{height}; each side must be 1 to {MAX_IMAGE_SIDE} pixels")
    return width, height


def picture(value: ArrayLike, size: tuple[int, int]) -> tuple[int, int, int, int]:
    left, top, right, bottom = array("picture", value, (4,), np.int64).tolist()
    if not (0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]):
        raise InputError("picture must be the left, top, right and bottom of a part of the image")
    return left, top, right, bottom


def timestamps(value: ArrayLike) -> Float[np.ndarray, "t"]:
    seconds = array("timestamps", value, (None,), np.float64)
    steps = np.diff(seconds)
    if (steps <= 0).any():
        raise InputError(f"timestamps must increase, but do not after frame {np.argmax(steps <= 0)}")
    if (steps > MAX_FRAME_GAP_S).any():
        raise InputError(f"timestamps jump by {steps.max():g} s; the limit is {MAX_FRAME_GAP_S:g} s between frames")
    if len(steps) and not FPS_RANGE[0] * 0.99 < 1 / (usual := np.median(steps)) < FPS_RANGE[1] * 1.01:
        raise InputError(f"timestamps are in seconds, yet most frames are {usual:.3g} s apart")
    return seconds


def frame(value: ArrayLike, count: int) -> Int[np.ndarray, "n"]:
    indices = array("frame", value, (None,), np.int64)
    if ((indices < 0) | (indices >= count)).any():
        raise InputError(f"frame spans {indices.min()} to {indices.max()}, but there are {count} timestamps")
    return indices
