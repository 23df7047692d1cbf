"""The stages, chained: detect or read, link, lift, refine, level, write."""

import contextlib
import logging
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool

from gntcn_jax import detection, lifting, refinement, results, scene, tracking
from gntcn_jax.camera import Camera
from gntcn_jax.detection import rotation
from gntcn_jax.formats import npz, sources
from gntcn_jax.formats.video import Video, open_video
from gntcn_jax.models import weights as weight_files
from gntcn_jax.options import Options, PathLike
from gntcn_jax.records import Keypoints, Poses
from gntcn_jax.refinement.smpl import Smpl
from gntcn_jax.rendering import overlay, viewer

_DERIVED = (results.POSES, results.OVERLAY, results.VIEWER)
_log = logging.getLogger(__name__)


def run(
    video: PathLike,
    out: PathLike | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    fps: float | None = None,
    detector: "str | detection.Detector" = "blazepose",
    model_dir: PathLike | None = None,
    **options: Any,
) -> Poses:
    """Everyone's 3D poses in a video, a folder of numbered images (at `fps`), or one image.

    With `out`, that folder gets `keypoints.npz`, `poses.npz`, `overlay.mp4` and `viewer.html`. `start` and `end` are
    seconds. `options` are the fields of `Options`. Bad input raises `InputError`, and leaves `out` as it was.
    """
    settings = Options(**options)
    clip = open_video(Path(video), start=start, end=end, fps=fps)
    camera, weights = settings.camera(clip.image_size), _load(settings)
    models = None if model_dir is None else Path(model_dir)
    with _staged(out, (results.KEYPOINTS, *_DERIVED), settings, video) as folder:
        tracklets = detection.detect(clip, camera, detector=detector, model_dir=models)
        keypoints = tracking.link(tracklets, camera)
        poses = _estimate(keypoints, weights, settings, strict=False)
        if folder:
            npz.write_keypoints(keypoints, folder / results.KEYPOINTS)
            _write(poses, folder, clip, clip.path.name, settings)
    return poses


def lift(
    keypoints: Keypoints | PathLike,
    out: PathLike | None = None,
    *,
    skeleton: str | None = None,
    image_size: tuple[int, int] | None = None,
    fps: float | None = None,
    video: PathLike | None = None,
    **options: Any,
) -> Poses:
    """Everyone's 3D poses from 2D keypoints: a record, our `keypoints.npz`, or another tool's file or folder.

    `skeleton`, `image_size` and `fps` are for files that do not say. `video` supplies the last two, and gets an
    overlay. The rest is as in `run`.
    """
    settings = Options(**options)
    source = None if isinstance(keypoints, Keypoints) else Path(keypoints)
    keypoints, clip = sources.keypoints_and_video(keypoints, video, skeleton=skeleton, image_size=image_size, fps=fps)
    camera, weights = settings.camera(keypoints.image_size, keypoints.camera), _load(settings)
    keypoints = rotation.for_camera(keypoints, camera).replace(camera=camera)
    with _staged(out, _DERIVED, settings, source, video) as folder:
        if keypoints.track_id is None:
            keypoints = tracking.link(keypoints, camera)
        poses = _estimate(keypoints, weights, settings, strict=True)
        if folder:
            _write(poses, folder, clip, source.name if source else "poses", settings)
    return poses


def _load(settings: Options) -> weight_files.Weights:
    """Reads the files that the options name, so that a bad one is refused before the slow stages."""
    if settings.smpl is not None:
        Smpl.read(Path(settings.smpl))
    return weight_files.load(None if settings.weights is None else Path(settings.weights))


def _staged(
    out: PathLike | None, names: tuple[str, ...], settings: Options, *read: PathLike | None
) -> contextlib.AbstractContextManager[Path | None]:
    if out is None:
        return contextlib.nullcontext()
    inputs = [Path(path) for path in (*read, settings.weights, settings.smpl) if path is not None]
    return results.staged(Path(out), names, overwrite=settings.overwrite, inputs=inputs)


def _estimate(keypoints: Keypoints, weights: weight_files.Weights, settings: Options, *, strict: bool) -> Poses:
    camera = settings.camera(keypoints.image_size, keypoints.camera)
    heights = settings.heights([track for track, _ in keypoints.tracks()], strict=strict)
    keypoints, own = _set_intruders_apart(keypoints, camera)
    keypoints = tracking.mend_swaps(keypoints)
    poses = lifting.lift(keypoints.take(own), camera, weights, heights=heights, fusion=settings.fusion)
    if settings.refine:
        smpl = None if settings.smpl is None else Path(settings.smpl)
        poses = refinement.refine(poses, keypoints, heights=heights, smpl=smpl)
    if not len(poses.frame):
        _log.warning("nobody was found, so the result holds no poses")
    return scene.level(poses)


def _set_intruders_apart(keypoints: Keypoints, camera: Camera) -> tuple[Keypoints, Bool[np.ndarray, "n"]]:
    """Gives each row that shows someone else an id of its own, and says which rows stayed in their track.

    One such frame would mislead the networks for seconds. The refinement may still match it to the right person.
    """
    assert keypoints.track_id is not None
    own = ~refinement.find_intruders(keypoints, camera)
    unused = np.setdiff1d(np.arange(2 * len(own)), keypoints.track_id)[: len(own)]
    return keypoints.replace(track_id=np.where(own, keypoints.track_id, unused)), own


def _write(poses: Poses, folder: Path, clip: Video | None, title: str, settings: Options) -> None:
    npz.write_poses(poses, folder / results.POSES)
    if settings.render:
        if clip:
            overlay.write_overlay(clip, poses, folder / results.OVERLAY)
        viewer.write_viewer(poses, folder / results.VIEWER, title=title, video_name=results.OVERLAY if clip else None)
