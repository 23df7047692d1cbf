"""RTMPose (Jiang et al. 2023) through `rtmlib`, on DETR's boxes. Needs the extra `rtmpose`."""

import contextlib
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

import filelock
import numpy as np

from gntcn_jax import downloads
from gntcn_jax.detection import detr
from gntcn_jax.detection.detector import Box, Sighting
from gntcn_jax.errors import InputError
from gntcn_jax.formats.display import Image

_SCORES, _CONFIDENCES = (0.0, 0.3, 0.9), (0.0, 0.5, 1.0)
"""0.3 is the score under which MMPose hides a joint."""
_MIN_VISIBLE = 5


class RTMPose(detr.PersonFinder):
    """A `Detector` with COCO's 17 points: the pose model of rtmlib's "balanced" mode."""

    skeleton = "coco17"

    def __init__(self, model_dir: Path | str | None = None) -> None:
        try:
            import rtmlib.tools.file
        except ImportError as error:
            raise InputError(f"rtmpose needs its extra: pip install '.[rtmpose]' in the checkout ({error})") from None
        mode, folder = rtmlib.Body.MODE["balanced"], downloads.model_folder(model_dir) / "rtmpose"
        path = folder / Path(mode["pose"]).with_suffix(".onnx").name
        try:
            if not path.is_file():
                folder.mkdir(parents=True, exist_ok=True)
                with filelock.FileLock(folder / ".lock"):
                    rtmlib.tools.file.download_checkpoint(mode["pose"], dst_dir=str(folder))
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(f"{path}: could not fetch {mode['pose']} ({error})") from None
        with contextlib.redirect_stdout(sys.stderr):  # rtmlib prints what it loads
            self._model = rtmlib.RTMPose(str(path), model_input_size=mode["pose_input_size"])
        super().__init__(model_dir)

    def estimate(
        self, image: Image, box: Box, previous: Sighting | None, others: Sequence[Sighting]
    ) -> Sighting | None:
        # rtmlib hands the channels on as they come, and its means are in RGB order. It finds a skeleton in whatever
        # it is given: only the scores say that it is none.
        keypoints, scores = self._model(image, bboxes=[box.tolist()])
        confidence = np.interp(scores[0], _SCORES, _CONFIDENCES)
        return Sighting(keypoints[0], confidence) if (confidence >= 0.5).sum() >= _MIN_VISIBLE else None
