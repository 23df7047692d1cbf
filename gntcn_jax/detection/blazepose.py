"""The default detector: DETR's boxes, and BlazePose (Bazarevsky et al. 2020) on an upright crop of each person."""

import dataclasses
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from jaxtyping import Float
from scipy.special import expit

from gntcn_jax import skeleton
from gntcn_jax.detection import detr, downloads
from gntcn_jax.detection.detector import Box, Sighting
from gntcn_jax.formats.video_decoding import Image

_SIDE, _HEATMAP_SIDE = 256, 64
_POINTS, _CENTRE, _TOP = 33, 33, 34
_OUTPUTS = ("Identity", "Identity_1", "Identity_2", "Identity_3")
_JOINTS = skeleton.layout_indices("mediapipe33")
_LIMB_POINTS = _JOINTS[_JOINTS >= 0]
_HIPS = _JOINTS[[1, 4]]

_CROP_RADII = 2.25
"""The crop's side in body radii. MediaPipe takes 2.5; a tighter crop holds less of the neighbours."""
_MAX_ZOOM = 1.1
_MIN_PRESENCE = 0.5
_CLEAR_PEAK = 0.6
_PEAKS, _CONFIDENCES = (0.0, 0.45, 0.85), (0.0, 0.5, 1.0)
_WINDOW = np.arange(-3, 4)


@dataclasses.dataclass(frozen=True)
class _Crop:
    """A square around the hips, turned so that the head is at its top."""

    centre: Float[np.ndarray, "2"]
    up: Float[np.ndarray, "2"]
    """Towards the head; as long as the radius of the circle that holds the body."""

    @property
    def to_image(self) -> Float[np.ndarray, "2 3"]:
        x, y = self.up * _CROP_RADII / _SIDE
        linear = np.array([[-y, -x], [x, -y]])
        return np.column_stack([linear, self.centre - linear.sum(1) * _SIDE / 2])


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class _Sighting(Sighting):
    next_crop: _Crop
    """With its centre relative to the hips, so that it moves with the keypoints."""
    clarity: float

    @property
    def crop(self) -> _Crop:
        return _Crop(self.keypoints[_HIPS].mean(0) + self.next_crop.centre, self.next_crop.up)


class BlazePose(detr.PersonFinder):
    """A `Detector` with the 33 points of MediaPipe."""

    skeleton = "mediapipe33"

    def __init__(self, model_dir: Path | str | None = None) -> None:
        super().__init__(model_dir)
        self._model = Interpreter(model_content=downloads.fetch(downloads.BLAZEPOSE, model_dir).read_bytes())
        self._model.allocate_tensors()
        self._input = self._model.get_input_details()[0]["index"]
        outputs = {output["name"]: output["index"] for output in self._model.get_output_details()}
        self._outputs = [outputs[name] for name in _OUTPUTS]

    def estimate(self, image: Image, box: Box, previous: Sighting | None) -> Sighting | None:
        if isinstance(previous, _Sighting):
            return self._look(image, previous.crop, max_zoom=_MAX_ZOOM)
        best = None
        for crop in _guesses(box):
            # A box tells neither where the hips are nor which way is up: a first look corrects the crop.
            rough = self._look(image, crop)
            seen = rough and self._look(image, rough.crop)
            if seen and (best is None or seen.clarity > best.clarity):
                best = seen
            if best and best.clarity > _CLEAR_PEAK:
                break
        return best

    def _look(self, image: Image, crop: _Crop, *, max_zoom: float = 2.0) -> _Sighting | None:
        self._model.set_tensor(self._input, _cut_out(image, crop)[None].astype(np.float32) / 255)
        self._model.invoke()
        landmarks, presence, mask, heatmaps = (self._model.get_tensor(index)[0] for index in self._outputs)
        if presence.item() < _MIN_PRESENCE:
            return None
        regressed = landmarks.reshape(-1, 5)[:, :2]
        points, peaks = _on_heatmaps(regressed[:_POINTS], heatmaps)
        pixels = cv2.transform(np.concatenate([points, regressed[_POINTS:]])[None], crop.to_image)[0]
        confidence = np.interp(peaks, _PEAKS, _CONFIDENCES)
        joint_confidence = np.where(_JOINTS >= 0, confidence[_JOINTS], 0)
        ends = np.sqrt(joint_confidence[skeleton.BONES].prod(-1))

        up = pixels[_TOP] - pixels[_CENTRE]
        zoom = max(np.linalg.norm(up) / np.linalg.norm(crop.up), 1e-6)
        inside = ((pixels >= 0) & (pixels < image.shape[1::-1])).all(-1)[_LIMB_POINTS]
        return _Sighting(
            pixels[:_POINTS],
            confidence,
            ends * _mask_along_bones(mask[..., 0], points[_JOINTS]),
            next_crop=_Crop(pixels[_CENTRE] - pixels[_HIPS].mean(0), up * np.clip(zoom, 1 / max_zoom, max_zoom) / zoom),
            clarity=float(peaks[_LIMB_POINTS] @ inside / max(inside.sum(), 3)),
        )


def _guesses(box: Box) -> list[_Crop]:
    """Crops for someone who stands, shows only the upper body, lies either way, or is upside down."""
    centre, (width, height) = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
    radius = 0.55 * max(width, height)
    upright, upper_body = _Crop(centre, np.array([0, -radius])), _Crop(centre + (0, height / 2), np.array([0, -height]))
    lying = [_Crop(centre, np.array([side * radius, 0])) for side in (-1, 1)] if width > 0.6 * height else []
    return [upright, upper_body, *lying, _Crop(centre, np.array([0, radius]))]


def _cut_out(image: Image, crop: _Crop) -> Image:
    # warpAffine does not low-pass, so a large person is sampled finer than needed and then averaged.
    fine = int(np.clip(np.round(np.linalg.norm(crop.up) * _CROP_RADII / _SIDE), 1, 3))
    matrix = crop.to_image / (fine, fine, 1)
    matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5  # OpenCV counts from the first pixel's centre, we from its corner
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    sampled = cv2.warpAffine(image, matrix, (fine * _SIDE,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(sampled, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _on_heatmaps(
    points: Float[np.ndarray, "k 2"], logits: Float[np.ndarray, "64 64 channels"]
) -> tuple[Float[np.ndarray, "k 2"], Float[np.ndarray, "k"]]:
    """Moves regressed points to the centre of the heat around them, and gives that heat's peak."""
    stride = _SIDE // _HEATMAP_SIDE
    cells = np.floor(points / stride).astype(int)
    x, y = cells[:, 0, None, None] + _WINDOW, cells[:, 1, None, None] + _WINDOW[:, None]
    valid = (x >= 0) & (x < _HEATMAP_SIDE) & (y >= 0) & (y < _HEATMAP_SIDE)
    heat = valid * expit(logits[y % _HEATMAP_SIDE, x % _HEATMAP_SIDE, np.arange(len(points))[:, None, None]])
    peaks, total = heat.max((1, 2)), np.maximum(heat.sum((1, 2)), 1e-9)
    centres = stride * np.stack([(heat * x).sum((1, 2)), (heat * y).sum((1, 2))], -1) / total[:, None]
    trust = np.interp(peaks, (0.1, 0.3), (0, 1))[:, None]  # faint heat has no centre worth having
    return points + trust * (centres - points), peaks


def _mask_along_bones(
    logits: Float[np.ndarray, "256 256"], joints: Float[np.ndarray, "17 2"]
) -> Float[np.ndarray, "16"]:
    """The mean of the person's mask along each bone, in place of a part-affinity line integral."""
    samples = np.linspace(joints[skeleton.BONES[:, 0]], joints[skeleton.BONES[:, 1]], 10)
    x, y = np.moveaxis(samples.clip(0, _SIDE - 1).astype(int), -1, 0)
    return expit(logits[y, x]).mean(0)
