"""Whether keypoints, their image and the camera belong together. Every input passes here, and a refusal names the
likely cause."""

import itertools
import math
import warnings
from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry, skeleton
from gntcn_jax.camera import Camera, Picture, extent
from gntcn_jax.errors import InputError
from gntcn_jax.records import Keypoints, blocks

FOV_RANGE_DEG = (0.2, 171.0)
FAR_OUTSIDE = 2
"""In image sizes from the image's centre. A point there stands for one that is missing."""
_ENOUGH_ROWS = 2000
_CENTRED = 0.07  # of the image's size: how far calibrations put the principal point from the middle
_USUAL_SIDES = np.array([480, 640, 854, 960, 1280, 1920, 2560, 2704, 3840, 4032, 5312, 7680])
_USUAL_SCALES = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4])
_LIMBS_M = {
    ("hip", "knee"): 0.41,
    ("knee", "ankle"): 0.41,
    ("hip", "shoulder"): 0.48,
    ("shoulder", "elbow"): 0.29,
    ("elbow", "wrist"): 0.25,
}
_WIDTHS_M = {("left_hip", "right_hip"): 0.22, ("left_shoulder", "right_shoulder"): 0.36}
_OTHERS_M = {
    **dict.fromkeys(itertools.product(("nose",), ("eye", "ear")), 0.1),
    **dict.fromkeys(itertools.product(("nose", "thorax", "mid_shoulder"), ("shoulder",)), 0.27),
    **dict.fromkeys(itertools.product(("ankle",), ("heel", "big_toe", "small_toe")), 0.2),
    ("pelvis", "hip"): 0.13,
    ("head", "shoulder"): 0.36,
}
_STRETCH, _LOPSIDEDNESS = math.log(1.5), math.log(1.3)
"""What perspective and a detector's habits explain: of a distance against the others, and against its twin's."""
_DOUBTFUL, _ABSURD, _OF_ONE_POSE = 0.6, 2.5, 5.0
"""Misfits at which another order is named, at which any is refused, and that a single pose may have by chance."""


def checked(keypoints: Keypoints, *, size_from: str = "its image_size") -> Keypoints:
    """The same keypoints, with those far outside the image missing. `size_from` says whom to blame for the size."""
    sample = np.arange(0, len(keypoints.frame), 1 + len(keypoints.frame) // _ENOUGH_ROWS)
    if not keypoints.confidence[sample].any():
        return keypoints
    _check_inside(keypoints.take(sample), size_from)
    size = np.array(keypoints.image_size, np.float32)
    far = np.concatenate(
        [np.abs(keypoints.keypoints[rows] / size - 0.5).max(-1) >= FAR_OUTSIDE for rows in blocks(len(keypoints.frame))]
    )
    keypoints = keypoints.replace(confidence=keypoints.confidence * ~far) if far.any() else keypoints
    _check_order(keypoints.take(sample))
    return keypoints


def check_camera(camera: Camera, image_size: tuple[int, int], picture: Picture | None) -> None:
    """A principal point may lie anywhere in a cropped picture, but not just where another copy has its middle."""
    size, centre = map(np.array, extent(image_size, picture))
    if not FOV_RANGE_DEG[0] < (fov := camera.fov_deg(image_size, picture)) < FOV_RANGE_DEG[1]:
        limits = "{:g} to {:g}".format(*FOV_RANGE_DEG)
        raise InputError(f"intrinsics are in pixels, and these see {fov:.3g} degrees; the limits are {limits}")
    principal, sizes = np.array([camera.cx, camera.cy]), "{}x{}".format(*image_size)
    if not 1 / 3 < camera.fy / camera.fx < 3 or np.abs(principal - centre).max() > 10 * size.max():
        raise InputError(f"the intrinsics {camera.intrinsics.tolist()} are no fx,fy,cx,cy of a picture of {sizes}")
    if np.abs(camera.distortion).max(initial=0) > 1e4:
        raise InputError(f"the distortion {list(camera.distortion)} is no lens's k1,k2,p1,p2")
    if (np.abs(principal - centre) < _CENTRED * size).all():
        return
    scales = np.append(_USUAL_SCALES, _USUAL_SIDES / size.max())
    others = np.stack([np.outer(scales, size), np.outer(scales, size[::-1])])
    misses = np.abs(principal / others - 0.5).max(-1) * np.where(scales == 1, 1, 2)
    if misses.min() < _CENTRED:
        turned, scale = np.unravel_index(misses.argmin(), misses.shape)
        cause = "turn them as the picture is shown" if turned else f"divide all four by {scales[scale]:.4g}"
        raise InputError(
            "the intrinsics seem to be of a picture of {:.0f}x{:.0f}".format(*others[turned, scale])
            + f", but this one is {sizes} as displayed: {cause}, or give --fov_deg instead"
        )


def _check_inside(keypoints: Keypoints, size_from: str) -> None:
    """Detectors guess at what lies outside, but are seldom sure of it. Too small a size cuts off only two sides."""
    if np.abs(keypoints.keypoints).max() < 2:
        raise InputError("its coordinates all lie between -2 and 2, so they are normalised or in metres, not pixels")
    place = keypoints.keypoints / keypoints.image_size
    sure = (keypoints.confidence >= 0.5) & (np.abs(place - 0.5) < FAR_OUTSIDE).all(-1)
    before, beyond = ((side > 0.03).any(-1) for side in (-place, place - 1))
    seen = keypoints.confidence > 0
    # A tool without scores also places the legs of someone who is filmed from the waist up.
    counted = beyond if (keypoints.confidence < 1).any() else place[..., 0] > 1.03
    cut_off = sure.any() and counted[sure].mean() > 0.03 + 2 * before[sure].mean()
    if cut_off or (before | beyond)[seen].mean() > 0.5:
        right, bottom = np.quantile(keypoints.keypoints[sure if sure.any() else seen], 0.97, axis=0)
        raise InputError(
            "many of its keypoints lie outside an image of {}x{}".format(*keypoints.image_size)
            + f", as far as x = {right:.0f} and y = {bottom:.0f}; check {size_from}"
        )


def _check_order(keypoints: Keypoints) -> None:
    """An order under which fewer limbs are seen has it too easy, and is no rival."""
    alike = (name for name, points in skeleton.LAYOUTS.items() if len(points) == keypoints.confidence.shape[1])
    fits = {layout: _misfit(keypoints, layout) for layout in alike}
    (own, limbs), chance = fits[keypoints.skeleton], _OF_ONE_POSE / len(keypoints.frame)
    least, best = min((misfit, layout) for layout, (misfit, seen) in fits.items() if seen >= 0.75 * limbs)
    if own > _DOUBTFUL + 2 * least + chance / 4:
        raise InputError(f"its points make no body in the order of {keypoints.skeleton}; --skeleton={best} fits them")
    if own > _ABSURD + chance:
        raise InputError(f"its points make no body in the order of {keypoints.skeleton}, nor of another --skeleton")


def _misfit(keypoints: Keypoints, layout: str) -> tuple[float, int]:
    """How far the usual distances between points are from a body's, from whatever side; and the limbs seen."""
    names = skeleton.LAYOUTS[layout]
    sure = keypoints.confidence >= min(0.3, keypoints.confidence.max())
    points = np.where(sure[..., None], keypoints.keypoints, np.nan)

    def sizes(lengths_m: Mapping[tuple[str, str], float]) -> Float[np.ndarray, "n links sides"]:
        """Log pixels per metre. What is not seen is NaN, and costs nothing."""
        result = np.full((len(points), len(lengths_m), 2), np.nan)
        for (link, (pair, length_m)), side in itertools.product(enumerate(lengths_m.items()), range(2)):
            ends = [part if part in names else f"{('left', 'right')[side]}_{part}" for part in pair]
            if set(ends) <= set(names):
                start, end = (points[:, names.index(each)] for each in ends)
                result[:, link, side] = np.log((geometry.length(end - start) + 1) / length_m)
        return result

    limbs, widths, others = map(sizes, (_LIMBS_M, _WIDTHS_M, _OTHERS_M))
    with warnings.catch_warnings(action="ignore"):
        # From above the limbs are short, and from the side the widths.
        size = np.fmax(np.nanmedian(limbs, (1, 2)), np.nanmin(widths, (1, 2)) - _STRETCH / 2)
        size[np.isfinite(limbs).sum((1, 2)) < 3] = np.nan
        usual = np.nanmedian(np.concatenate([limbs, widths, others], 1) - size[:, None, None], 0)
    lopsided = np.abs(np.diff(np.maximum(usual[: len(_LIMBS_M)], -1))) - _LOPSIDEDNESS
    misfit = np.nansum(np.maximum(usual - _STRETCH, 0)) + np.nansum(np.maximum(lopsided, 0))
    return float(misfit), int(np.isfinite(limbs).sum())
