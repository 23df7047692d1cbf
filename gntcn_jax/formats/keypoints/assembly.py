"""From what a file says and the user's flags to `Keypoints`. All formats pass here, so all are read alike."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from gntcn_jax import checks, clock, skeleton
from gntcn_jax.checks import MAX_PEOPLE
from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints import identities, layouts, timeline
from gntcn_jax.formats.keypoints.detections import Detections
from gntcn_jax.records import Keypoints

_HUGE = 1e18


@dataclasses.dataclass(frozen=True)
class Flags:
    """What the user says about a file. `timestamps`, and then `image_size` too, are those of `--video`."""

    skeleton: str | None
    image_size: tuple[int, int] | None
    fps: float | None
    timestamps: Float[np.ndarray, "t"] | None

    @property
    def size_flag(self) -> str:
        return "--image_size" if self.timestamps is None else "--video"

    def check_image_size(self, stated: tuple[int, int] | None) -> None:
        if stated and self.image_size and stated != self.image_size:
            raise InputError(f"its images are {_size(stated)}, but {self.size_flag} says {_size(self.image_size)}")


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


def agreeing(keypoints: Keypoints, flags: Flags) -> Keypoints:
    """Our own file says everything, so flags can only agree with it, or put its clock right."""
    if flags.skeleton not in (None, keypoints.skeleton):
        raise InputError(f"its skeleton is {keypoints.skeleton}, but --skeleton says {flags.skeleton}")
    flags.check_image_size(keypoints.image_size)
    checks.people_per_frame(keypoints.frame)
    pace = clock.pace(clock.frame_rate(keypoints.timestamps), flags.fps)
    return keypoints if pace == 1 else keypoints.replace(timestamps=pace * keypoints.timestamps)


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
    elif numbered := flag or detections.usual_layout:
        layout, places = numbered, layouts.from_numbers(names, numbered)
    else:  # joints that were never seen have no rows, so the highest number settles nothing
        return None, given
    points = np.zeros((len(given), len(skeleton.layout_points(layout)), 3))
    points[:, list(places.values())] = given[:, list(places)]
    return layout, points


def _pixels_and_confidence(
    points: Float[np.ndarray, "n points 3"], image_size: tuple[int, int], *, normalised: bool | None
) -> tuple[Float[np.ndarray, "n points 2"], Float[np.ndarray, "n points"]]:
    given, scores = points[..., :2], points[..., 2]
    seen = (np.abs(points) < _HUGE).all(-1) & (scores > 0) & (given != 0).any(-1) & (given != -1).any(-1)
    if not seen.any():
        return given, np.zeros_like(scores)
    if normalised is None:
        normalised = bool(np.median(np.abs(given[seen])) < 2)
        if normalised and (given[seen] < 0).mean() > 0.2:
            raise InputError("holds 3D joints in metres, not places in the image; save the landmarks of the image")
    if normalised and np.median(np.abs(given[seen])) > 2:
        raise InputError("most of its keypoints lie outside the range 0 to 1")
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
