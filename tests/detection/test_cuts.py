import cv2
import numpy as np
import pytest

from gntcn_jax.detection import cuts
from gntcn_jax.detection.frames import Frame
from tests import clips

A, B = (clips.texture((160, 120), seed) for seed in range(2))
WHITE = np.full_like(A, 255)


def found(images):
    frames = [Frame(index / 30, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None) for index, image in enumerate(images)]
    flags, yielded = zip(*cuts.flagged(frames), strict=True)
    assert list(yielded) == frames
    return np.flatnonzero(flags).tolist()


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        ([A], []),
        ([A] * 8 + [B] * 8 + [A] * 8, [8, 16]),
        ([A] + [B] * 8, [1]),
        ([A] * 8 + [B], [8]),
        ([WHITE] * 8, []),
        ([A] * 8 + [WHITE] * 3 + [A] * 8, []),
        ([A] * 8 + [A // 3] * 8, []),
    ],
    ids=["one frame", "two cuts", "at the start", "at the end", "blank", "flash", "lights dimmed"],
)
def test_cuts(images, expected):
    assert found(images) == expected


@pytest.mark.parametrize("speed", [10, 40, 90])
def test_a_fast_pan_is_no_cut(speed):
    world = clips.texture((1200, 120))
    blurred = cv2.blur(world, (speed // 2, 1))
    moving = [blurred[:, speed * step :][:, :160] for step in range(1, 10)]
    assert found([world[:, :160]] * 6 + moving + [world[:, 10 * speed :][:, :160]] * 6) == []
