"""The options that `run` and `lift` share. Each is a keyword in Python and a flag of the same name."""

import dataclasses
import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from gntcn_jax import consistency
from gntcn_jax.camera import Camera, Picture
from gntcn_jax.errors import InputError

PathLike = str | os.PathLike[str]
HEIGHT_RANGE_M = (0.3, 3.0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    intrinsics: Sequence[float] | None = None
    """fx, fy, cx, cy in pixels of the image as displayed."""
    fov_deg: float | None = None
    """The field of view across the longer side of the picture, without any black bars, in place of `intrinsics`."""
    distortion: Sequence[float] = ()
    """OpenCV's k1, k2, p1, p2[, k3[, k4, k5, k6]]."""
    height_m: float | Mapping[int, float] | None = None
    """Everyone's standing height, or heights by track id."""
    weights: PathLike | None = None
    fusion: bool | None = None
    """Whether the velocity-TCN is used (Eq. 8). None: if it gives velocities in the world, as the shipped one does."""
    refine: bool = True
    smpl: PathLike | None = None
    """An SMPL model as `.pkl` or `.npz`, to refine with in place of the built-in skeleton."""
    render: bool = True
    model_dir: PathLike | None = None
    """Where the detector's and the body's files are kept, in place of the cache."""
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.intrinsics is not None and self.fov_deg is not None:
            raise InputError("give intrinsics or fov_deg, not both")
        if self.intrinsics is not None and len(self.intrinsics) != 4:
            raise InputError(f"intrinsics takes the 4 numbers fx,fy,cx,cy, not {len(self.intrinsics)}")
        if len(self.distortion) and self.intrinsics is None and self.fov_deg is None:
            raise InputError("distortion needs the intrinsics that it was calibrated with")
        if self.smpl is not None and not self.refine:
            raise InputError("smpl is fitted by the refinement, which is turned off")
        low, high = HEIGHT_RANGE_M
        for height in self.height_m.values() if isinstance(self.height_m, Mapping) else [self.height_m]:
            if height is not None and not low <= height <= high:
                raise InputError(f"height_m is in metres, from {low:g} to {high:g}, so {height:g} cannot be right")

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Also from switches as the command spells them: `norender=True` is `render=False`."""
        for name in ("fusion", "refine", "render"):
            if options.pop(f"no{name}", False):
                options[name] = False
        return cls(**options)

    def camera(self, image_size: tuple[int, int], picture: Picture | None, stored: Camera | None) -> Camera:
        """The camera that the options give; else `stored`; else an assumed one."""
        distortion = tuple(map(float, self.distortion))
        if self.intrinsics is not None:
            fx, fy, cx, cy = map(float, self.intrinsics)
            camera = Camera(fx, fy, cx, cy, distortion)
        elif self.fov_deg is None and stored is not None:
            camera = stored
        else:
            camera = dataclasses.replace(Camera.from_fov(image_size, self.fov_deg, picture), distortion=distortion)
        consistency.check_camera(camera, image_size, picture)
        return camera

    def heights(self, tracks: Sequence[int], *, strict: bool) -> dict[int, float]:
        """The heights of those of `tracks` that have one. A height for another track is an error only if `strict`."""
        if not isinstance(self.height_m, Mapping):
            return {} if self.height_m is None else dict.fromkeys(tracks, self.height_m)
        if unknown := sorted(set(self.height_m) - set(tracks)):
            message = f"height_m names track {unknown[0]}, but the tracks are {list(tracks)}"
            if strict and tracks:
                raise InputError(message)
            logging.getLogger(__name__).warning(message)
        return dict(self.height_m)
