"""From what a file says and the user's flags to `Keypoints`. All formats pass here, so all are read alike."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from gntcn_jax import skeleton
from gntcn_jax.checks import MAX_PEOPLE
from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints import identities, layouts, timeline
from gntcn_jax.formats.keypoints.detections import Detections
from gntcn_jax.records import Keypoints

_FPS_TOLERANCE = 0.01  # 29.97 is 30
_FAR_OUTSIDE = 2  # image sizes from the image's centre


@dataclasses.dataclass(frozen=True)
class Flags:
    """What the user says about a file. `timestamps`, and then `image_size` too, are those of `--video`."""

    skeleton: str | None
    image_size: tuple[int, int] | None
    fps: float | None
    timestamps: Float[np.ndarray, "t"] | None

    def check_image_size(self, stated: tuple[int, int] | None) -> None:
        if stated and self.image_size and stated != self.image_size:
            flag = "--image_size" if self.timestamps is None else "--video"
            raise InputError(f"its images are {_size(stated)}, but {flag} says {_size(self.image_size)}")

    def check_fps(self, timestamps: Float[np.ndarray, "t"], whose: str) -> None:
        if self.fps and len(timestamps) > 1:
            fps = (len(timestamps) - 1) / np.ptp(timestamps)
            if not math.isclose(fps, self.fps, rel_tol=_FPS_TOLERANCE):
                raise InputError(f"{whose} has {fps:.5g} frames a second, but --fps says {self.fps:g}")


def assemble(detections: Detections, flags: Flags) -> Keypoints:
    for frame, found in detections.frames.items():
        if len(found) > MAX_PEOPLE:
            raise InputError(f"frame {frame.number} has {len(found)} people; the limit is {MAX_PEOPLE}")
    indices, shot = timeline.place(detections.frames, None if flags.timestamps is None else len(flags.timestamps))
    frames = sorted(indices, key=indices.__getitem__)
    rows = [(indices[frame], person) for frame in frames for person in detections.frames[frame] if len(person.points)]
    layout, points = _in_layout([person.points for _, person in rows], detections, flags.skeleton)
    flags.check_image_size(detections.image_size)
    image_size = detections.image_size or flags.image_size

    stills = len(shot) == shot[-1] + 1
    unknown = {
        f"--skeleton={'|'.join(_choices(detections, points.shape[1]))}": layout is None,
        "--image_size=WxH": image_size is None,
        "--fps": flags.timestamps is None and flags.fps is None and not stills,
    }
    if layout is None or image_size is None or unknown["--fps"]:
        needed = ", ".join(flag for flag, missing in unknown.items() if missing)
        by_video = (
            "; --video supplies the image size and the frame rate" if image_size is None or unknown["--fps"] else ""
        )
        raise InputError(f"the file does not say enough: give {needed}{by_video}")

    pixels, confidence = _pixels_and_confidence(points, image_size, normalised=detections.normalised)
    seen = confidence.any(1)
    keypoints = Keypoints(
        skeleton=layout,
        image_size=image_size,
        timestamps=np.arange(len(shot)) / (flags.fps or 1) if flags.timestamps is None else flags.timestamps,
        shot=shot if shot.any() else None,
        frame=np.array([index for index, _ in rows], int)[seen],
        keypoints=pixels[seen],
        confidence=confidence[seen],
    )
    return identities.with_ids(keypoints, [rows[row][1].id for row in np.flatnonzero(seen)])


def _choices(detections: Detections, count: int) -> Sequence[str]:
    return list(skeleton.LAYOUTS) if detections.names else layouts.with_count(count)


def _in_layout(
    people: Sequence[Float[np.ndarray, "given 3"]], detections: Detections, flag: str | None
) -> tuple[str | None, Float[np.ndarray, "n points 3"]]:
    """The layout, if the file or the flag settles it, and everyone's points in its order."""
    if not people:
        layout = flag or "coco17"  # with nobody in view, any layout is right
        return layout, np.zeros((0, len(skeleton.layout_points(layout)), 3))
    names = detections.names
    if len(counts := {len(points) for points in people} | {len(names or people[0])}) > 1:
        raise InputError(f"mixes skeletons of {' and '.join(map(str, sorted(counts)))} points")
    given = np.stack(people)
    if names is None:
        return layouts.from_count(given.shape[1], flag=flag, usual=detections.usual_layout), given
    if not all(name.isdecimal() for name in names):
        layout, places = layouts.from_names(names, flag=flag)
    elif flag:
        layout, places = flag, layouts.from_numbers(names, flag)
    else:  # joints that were never seen have no rows, so the highest number settles nothing
        return None, given
    points = np.zeros((len(given), len(skeleton.layout_points(layout)), 3))
    points[:, list(places.values())] = given[:, list(places)]
    return layout, points


def check_pixels(points: Float[np.ndarray, "*batch 2"]) -> None:
    if points.size and max(points.max(), -points.min()) < 2:
        raise InputError("its coordinates all lie between -2 and 2, so they are normalised or in metres, not pixels")


def _pixels_and_confidence(
    points: Float[np.ndarray, "n points 3"], image_size: tuple[int, int], *, normalised: bool
) -> tuple[Float[np.ndarray, "n points 2"], Float[np.ndarray, "n points"]]:
    given, scores = points[..., :2], points[..., 2]
    seen = np.isfinite(points).all(-1) & (scores > 0) & (given != 0).any(-1) & (given != -1).any(-1)
    if not seen.any():
        return given, np.zeros_like(scores)
    unit = (1, 1) if normalised else image_size
    reach = np.abs(given / unit - 0.5).max(-1)
    if not normalised:
        check_pixels(given[seen])
    if (reach[seen] > 0.5).mean() > 0.5:
        bounds = "the range 0 to 1" if normalised else f"an image of {_size(image_size)}; check --image_size or --video"
        raise InputError(f"most of its keypoints lie outside {bounds}")
    seen &= reach < _FAR_OUTSIDE
    pixels = np.where(seen[..., None], given, 0) * (image_size if normalised else 1)
    return pixels, np.minimum(np.where(seen, scores, 0) / _full_score(scores[seen]), 1)


def _full_score(scores: Float[np.ndarray, "m"]) -> float:
    """Heatmap peaks overshoot 1 and COCO's flags reach 2; both are cut off. Higher scores are on another scale."""
    if not len(scores) or np.median(scores) <= 2:
        return 1
    top = float(np.percentile(scores, 99))
    return 100 if 50 < top <= 110 else top


def _size(image_size: tuple[int, int]) -> str:
    return "x".join(map(str, image_size))
