"""Human3.6M (Ionescu et al. 2014): one example per motion and camera."""

import dataclasses
import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import tensorflow_datasets as tfds

from datasets import base, features
from datasets.human36m import cameras, layouts
from gntcn_jax.errors import InputError

SUBJECTS = {"train": (1, 5, 6, 7, 8), "test": (9, 11)}
MOTIONS_PER_SUBJECT = 30
FPS = 50
_LOG = logging.getLogger(__name__)


class Builder(base.LocalBuilder):
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"""
    Register at vision.imar.ro/human3.6m. For S1, S5, S6, S7, S8, S9 and S11, the folder must hold one of:
    S1/{layouts.OFFICIAL} and metadata.xml (the official download);
    S1/{layouts.MARTINEZ} and cameras.h5 (Martinez et al.);
    {layouts.VIDEOPOSE3D} and metadata.xml (VideoPose3D).
    """
    LANDMARKS = (f"S*/{layouts.OFFICIAL}", f"S*/{layouts.MARTINEZ}", layouts.VIDEOPOSE3D)
    FEATURES = features.FILMED

    @dataclasses.dataclass(eq=False)
    class Config(tfds.core.BuilderConfig):
        detections: str | None = None
        """A folder that each subject has, such as `StackedHourglass`, or one of VideoPose3D's `data_2d_*.npz`."""

    def read(self, source: Path) -> Mapping[str, Iterable[base.Example]]:
        name = self.builder_config.detections
        detections = layouts.detections(source, name) if name else None
        return {split: _views(source, subjects, detections) for split, subjects in SUBJECTS.items()}


def _views(source: Path, subjects: Iterable[int], detections: layouts.Detections | None) -> Iterator[base.Example]:
    for subject in subjects:
        count = 0
        for stem, joints_world in layouts.motions(source, subject):
            count, motion = count + 1, layouts.canonical(stem)
            for serial, view in cameras.read(source, subject).items():
                name = f"S{subject}/{motion}.{serial}"
                example = features.filmed(
                    name=name,
                    sequence=name,
                    action=motion.partition(" ")[0],
                    video=f"S{subject}/Videos/{stem}.{serial}.mp4",
                    fps=FPS,
                    image_size=cameras.IMAGE_SIZES[serial],
                    camera=view.camera,
                    joints=view.to_camera(joints_world),
                    up=view.world_to_camera[:, 2],
                )
                if detections is None:
                    yield example
                elif detected := detections(subject, motion, serial):
                    yield _with_detections(example, detected)
                else:
                    _LOG.warning("%s has no detections and is left out", name)
        if count < MOTIONS_PER_SUBJECT:
            _LOG.warning("%s holds %d of the %d motions of S%d", source, count, MOTIONS_PER_SUBJECT, subject)


def _with_detections(example: base.Example, detected: layouts.Detected) -> base.Example:
    (keypoints, confidence), frames = detected, len(example["joints"])
    if len(keypoints) < frames:
        raise InputError(f"{example['name']} has {frames} frames, but detections for only {len(keypoints)}")
    # Some videos run on after the motion capture has ended.
    return example | {"keypoints": keypoints[:frames], "confidence": confidence[:frames]}
