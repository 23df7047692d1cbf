"""The stages, chained: detect or read, link, lift, solve, write.

What only videos need is imported where it is used: it would be a third of the time of lifting a short clip.
"""

import contextlib
import functools
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gntcn_jax import assumptions, consistency, fingerprints, lifting, refinement, results, scene, tracking
from gntcn_jax.body import smpl
from gntcn_jax.camera import Camera
from gntcn_jax.detection import journal, rotation
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz, sources
from gntcn_jax.models import weights as weight_files
from gntcn_jax.options import Options, PathLike
from gntcn_jax.records import Keypoints, Poses

if TYPE_CHECKING:
    from gntcn_jax.detection import Detector
    from gntcn_jax.formats.video import Video

_log = logging.getLogger(__name__)


def run(video: PathLike, out: PathLike | None = None, **options: Any) -> Poses:
    """Everyone's 3D poses in a video, a folder of numbered images (at `fps`), or one image.

    With `out`, that folder gets `keypoints.npz`, `poses.npz`, `overlay.mp4` and `viewer.html`, and a call that is cut
    short can be repeated to carry on. `options` are those of `Runner`. Bad input raises `InputError`.
    """
    return Runner(**options)(video, out)


class Runner:
    """`run` for any number of videos, with the models loaded once.

    `start` and `end` are seconds. The other `options` are the fields of `Options`.
    """

    def __init__(
        self,
        *,
        start: float | None = None,
        end: float | None = None,
        fps: float | None = None,
        detector: "str | Detector" = "blazepose",
        **options: Any,
    ) -> None:
        self._span, self._detector = {"start": start, "end": end, "fps": fps}, detector
        self.settings = Options.of(**options)
        if self.settings.weights or self.settings.smpl:
            _ = self.weights  # a bad file is refused before the slow stages

    @functools.cached_property
    def weights(self) -> weight_files.Weights:
        return _load(self.settings)

    @functools.cached_property
    def detector(self) -> "Detector":
        from gntcn_jax.detection.choice import build

        folder = None if self.settings.model_dir is None else Path(self.settings.model_dir)
        return build(self._detector, folder) if isinstance(self._detector, str) else self._detector

    def __call__(self, video: PathLike, out: PathLike | None = None) -> Poses:
        from gntcn_jax.detection import detect
        from gntcn_jax.formats.video import open_video

        settings, clip = self.settings, open_video(Path(video), **self._span)
        camera = settings.camera(clip.image_size, clip.picture, clip.camera)
        job = fingerprints.of(self._span, camera, self._detector, files=list(clip.images) or [clip.path])
        resumable = out is not None and isinstance(self._detector, str)  # the code of the user's own may have changed
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(_staged(out, results.ALL, settings, video))
            detector = self.detector  # if it cannot be had, what was saved must stay
            saves = stack.enter_context(journal.kept(folder.parent, job)) if folder and resumable else None
            keypoints = detect(clip, camera, detector=detector, journal=saves)
            keypoints = tracking.link(keypoints, _camera(keypoints))
            if folder:
                npz.write_keypoints(keypoints, folder / results.KEYPOINTS)
            return self.finish(keypoints, folder, clip, clip.path.name)

    def finish(self, keypoints: Keypoints, folder: Path | None, clip: "Video | None", title: str) -> Poses:
        """All that comes after the detection."""
        poses = reconstruct(keypoints, self.weights, self.settings, strict=False)
        if folder:
            _write(poses, folder, clip, title, self.settings)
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
    settings = Options.of(**options)
    source = None if isinstance(keypoints, Keypoints) else Path(keypoints)
    keypoints, clip = sources.keypoints_and_video(keypoints, video, skeleton=skeleton, image_size=image_size, fps=fps)
    known = keypoints.camera or (clip.camera if clip else None)
    camera, weights = settings.camera(keypoints.image_size, keypoints.picture, known), _load(settings)
    stored = None if out is None else Path(out) / results.KEYPOINTS
    again = stored is not None and stored.is_file() and _holds(stored, keypoints)
    names: tuple[str, ...] = results.DERIVED if again or stored is None or not stored.exists() else results.ALL
    # Without the video, the old overlay has the only copy of its pictures.
    pictures = stored.with_name(results.OVERLAY) if stored and again and clip is None else None
    pictures = pictures if pictures and pictures.is_file() else None
    if pictures and not settings.render:
        names = (results.POSES, results.VIEWER)
        _log.warning(f"{pictures} stays, and shows the earlier poses until you lift again without --norender")
    with _staged(out, names, settings, source, video) as folder:
        if folder and results.KEYPOINTS in names:
            npz.write_keypoints(keypoints, folder / results.KEYPOINTS)
        handed_over = [rotation.for_camera(keypoints, camera)]
        del keypoints  # hours take gigabytes
        poses = reconstruct(handed_over.pop(), weights, settings)
        if folder:
            _write(poses, folder, clip or pictures, source.name if source else "poses", settings)
    return poses


def _holds(stored: Path, keypoints: Keypoints) -> bool:
    """Whether a file has these very detections."""
    try:
        theirs = consistency.checked(npz.read_keypoints(stored))
    except InputError:
        return False
    return np.array_equal(theirs.frame, keypoints.frame) and np.array_equal(theirs.keypoints, keypoints.keypoints)


def _load(settings: Options) -> weight_files.Weights:
    """Reads the files that the options name, so that a bad one is refused before the slow stages."""
    if settings.smpl is not None:
        smpl.read(Path(settings.smpl))
    return weight_files.load(None if settings.weights is None else Path(settings.weights))


def _staged(
    out: PathLike | None, names: tuple[str, ...], settings: Options, *read: PathLike | None
) -> contextlib.AbstractContextManager[Path | None]:
    if out is None:
        return contextlib.nullcontext()
    inputs = [Path(path) for path in (*read, settings.weights, settings.smpl) if path is not None]
    return results.staged(Path(out), names, overwrite=settings.overwrite, inputs=inputs)


def _camera(keypoints: Keypoints) -> Camera:
    assert keypoints.camera is not None
    return keypoints.camera


def reconstruct(keypoints: Keypoints, weights: weight_files.Weights, options: Options, *, strict: bool = True) -> Poses:
    """Link, lift and solve: everyone's poses in a level world, from keypoints that have a camera.

    Unless `strict`, a height for a track that is not there is no error.
    """
    camera = _camera(keypoints)
    keypoints = tracking.settle(keypoints, camera)
    heights = options.heights([track for track, _ in keypoints.tracks()], strict=strict)
    lifted = functools.partial(lifting.lift, keypoints, camera, weights, heights=heights, fusion=options.fusion)
    if options.refine:
        poses = refinement.refine(lifted(), keypoints, heights=heights, smpl=options.smpl)
    else:
        poses = scene.level(lifted().replace(hints=None))
    if not len(poses.frame):
        _log.warning("nobody was found, so the result holds no poses")
    return scene.with_angles(poses).replace(assumed=assumptions.of(poses, measured=heights, solved=options.refine))


def _write(poses: Poses, folder: Path, pictures: "Video | Path | None", title: str, settings: Options) -> None:
    """`pictures` is the video, or an earlier overlay of the same keypoints."""
    npz.write_poses(poses, folder / results.POSES)
    if settings.render:
        from gntcn_jax.rendering import overlay, viewer

        if pictures:
            overlay.write_overlay(pictures, poses, folder / results.OVERLAY)
        name = results.OVERLAY if pictures else None
        viewer.write_viewer(poses, folder / results.VIEWER, title=title, video_name=name, model_dir=settings.model_dir)
