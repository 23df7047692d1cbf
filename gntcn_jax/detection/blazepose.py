"""The default detector: DETR's boxes, and BlazePose (Bazarevsky et al. 2020) on an upright crop of each person."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from jaxtyping import Float, Shaped
from scipy.special import expit

from gntcn_jax import skeleton
from gntcn_jax.detection import boxes, crops, detr, downloads
from gntcn_jax.detection.crops import Crop, Silhouette
from gntcn_jax.detection.detector import Box, Sighting
from gntcn_jax.formats.video_decoding import Image

_LAYOUT = "mediapipe33"
_OUTPUTS = ("Identity", "Identity_1", "Identity_2", "Identity_3")
_HEATMAP_SIDE = 64
_NAMES = skeleton.LAYOUTS[_LAYOUT]
_POINTS, _CENTRE, _TOP = 33, 33, 34
_MIRRORED = [_NAMES.index(n.replace("left", "right") if "left" in n else n.replace("right", "left")) for n in _NAMES]
_JOINTS = skeleton.layout_indices(_LAYOUT)
_BODY, _HIPS = _JOINTS[_JOINTS >= 0], _JOINTS[[1, 4]]

_MAX_THREADS = 4
_MIN_PRESENCE = 0.1
"""Low, since the network doubts small and hazy people whose joints it still finds; the heatmaps decide."""
_CLEAR_FIRST, _UPRIGHT_LEAD = 0.65, 0.05
"""Mean heatmap peaks: at which no other way up is tried, and by which upside down must win."""
_CLEAR_NEXT, _MAX_DROP = 0.5, 0.12
"""No second look is taken above the first, or within the second of the frame before."""
_MAX_LOOKS, _SETTLED = 4, 0.1
_MAX_ZOOM = 1.1
"""Of the crop from frame to frame. One that grows freely swallows the neighbours."""
_TUMBLING_RAD = 0.1
_TUMBLES = ((0.4, 1.0), (0.8, 1.0), (0.4, 1.3))
"""The further turns and zooms that are tried on someone who tumbles."""
_PEAKS, _CONFIDENCES = (0.0, 0.45, 0.85), (0.0, 0.5, 1.0)
"""Heatmap peaks, and the confidences they stand for."""
_WINDOW = np.arange(-3, 4)
_HIDDEN = 0.4
"""What is left of the confidence of a joint behind someone else; the network readily sees limbs in the paint."""

_Neighbours = Sequence[tuple[Silhouette, bool]]
"""Other people, and whether each is in front."""


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class _Sighting(Sighting):
    """With crops relative to the hips, so that they move with the keypoints."""

    relative_crop: Crop
    relative_silhouette: Silhouette
    turn: float
    """Radians by which the body was turned since the frame before."""
    clarity: float
    """The mean heatmap peak of the joints in the image."""

    @property
    def crop(self) -> Crop:
        return self.relative_crop.changed(shift=self.keypoints[_HIPS].mean(0))

    @property
    def silhouette(self) -> Silhouette:
        relative = self.relative_silhouette
        return Silhouette(relative.mask, relative.crop.changed(shift=self.keypoints[_HIPS].mean(0)))


class BlazePose(detr.PersonFinder):
    """A `Detector` with the 33 points of MediaPipe."""

    skeleton = _LAYOUT

    def __init__(self, model_dir: Path | str | None = None) -> None:
        super().__init__(model_dir)
        model = downloads.fetch(downloads.BLAZEPOSE, model_dir).read_bytes()
        self._model = Interpreter(model_content=model, num_threads=min(cv2.getNumberOfCPUs(), _MAX_THREADS))
        self._model.allocate_tensors()
        self._input = self._model.get_input_details()[0]["index"]
        outputs = {output["name"]: output["index"] for output in self._model.get_output_details()}
        self._outputs = [outputs[name] for name in _OUTPUTS]

    def estimate(
        self, image: Image, box: Box, previous: Sighting | None, others: Sequence[Sighting]
    ) -> Sighting | None:
        # Who stands lower in the picture is nearer: true of people on one floor, seen from above their feet.
        lowest = box[3] if previous is None else previous.keypoints[:, 1].max()
        neighbours = [
            (each.silhouette, each.keypoints[:, 1].max() > lowest) for each in others if isinstance(each, _Sighting)
        ]
        if isinstance(previous, _Sighting):
            return self._follow(image, previous, neighbours)
        return self._start(image, box, neighbours)

    def _start(self, image: Image, box: Box, neighbours: _Neighbours) -> _Sighting | None:
        """Tries each way up until the pose is clear and fills the box."""
        best, best_score = None, 0.0
        for crop in _guesses(box):
            if seen := self._settle(image, crop, neighbours):
                inside = boxes.around(seen.keypoints.clip(0, image.shape[1::-1]), margin=0.07)
                score = seen.clarity * min(1, 2 * float(boxes.iou(inside, box))) - _UPRIGHT_LEAD * (seen.crop.up[1] > 0)
                if score > best_score:
                    best, best_score = seen, score
            if best_score > _CLEAR_FIRST:
                break
        return best

    def _settle(self, image: Image, crop: Crop, neighbours: _Neighbours) -> _Sighting | None:
        """A box does not tell where the hips are, so each look corrects the crop, for as long as that helps."""
        best = None
        for _ in range(_MAX_LOOKS):
            seen = self._look(image, crop, neighbours, None)
            if not seen or (best and seen.clarity < best.clarity):
                break
            if np.linalg.norm([seen.crop.centre - crop.centre, seen.crop.up - crop.up]) < _SETTLED * crop.radius:
                return seen
            best, crop = seen, seen.crop
        return best

    def _follow(self, image: Image, previous: _Sighting, neighbours: _Neighbours) -> _Sighting | None:
        """Looks again in other ways for as long as the pose is unclear, or far from the one before."""
        crop = previous.crop
        attempts = [(crop, False), (crop.changed(mirror=True, zoom=0.9), True)]
        if abs(previous.turn) > _TUMBLING_RAD:
            attempts += [(crop.changed(turn=np.sign(previous.turn) * turn, zoom=zoom), True) for turn, zoom in _TUMBLES]
        best, best_score = None, -np.inf
        for attempt, stretch in attempts:
            if seen := self._look(image, attempt, neighbours, previous, stretch=stretch):
                jump = np.linalg.norm(seen.keypoints - previous.keypoints, axis=-1)[_BODY]
                jump = np.average(jump, weights=previous.confidence[_BODY] + 1e-6) / crop.radius
                if (score := seen.clarity - jump) > best_score:
                    best, best_score = seen, score
            if best_score > min(_CLEAR_NEXT, previous.clarity - _MAX_DROP):
                break
        return best

    def _look(
        self,
        image: Image,
        crop: Crop,
        neighbours: _Neighbours,
        previous: _Sighting | None,
        *,
        stretch: bool = False,
    ) -> _Sighting | None:
        front = crops.covered(crop, (silhouette for silhouette, in_front in neighbours if in_front))
        behind = crops.covered(crop, (silhouette for silhouette, in_front in neighbours if not in_front))
        own = crops.covered(crop, [previous.silhouette] if previous else [])
        pixels = crops.painted_over(crops.cut_out(image, crop), np.maximum(front, behind), own)
        self._model.set_tensor(self._input, (crops.stretched(pixels) if stretch else pixels)[None])
        self._model.invoke()
        landmarks, presence, mask, heatmaps = (self._model.get_tensor(index)[0] for index in self._outputs)
        if presence.item() < _MIN_PRESENCE:
            return None
        mask = (255 * expit(mask[..., 0]) * (1 - front)).astype(np.uint8)
        regressed = landmarks.reshape(-1, 5)[:, :2]
        points, peaks = _on_heatmaps(regressed[:_POINTS], heatmaps)
        peaks *= 1 - (1 - _HIDDEN) * _sample(front if previous else np.maximum(front, behind), points)
        if crop.mirrored:
            points, peaks = points[_MIRRORED], peaks[_MIRRORED]
        keypoints, (centre, top) = (
            cv2.transform(p[None], crop.to_image[:2])[0] for p in (points, regressed[[_CENTRE, _TOP]])
        )
        confidence = np.interp(peaks, _PEAKS, _CONFIDENCES)
        ends = np.sqrt(np.where(_JOINTS >= 0, confidence[_JOINTS], 0)[skeleton.BONES].prod(-1))
        parents, children = points[_JOINTS][skeleton.BONES.T]

        hips = keypoints[_HIPS].mean(0)
        next_crop = Crop(centre - hips, top - centre + 1e-3, crop.mirrored)
        if previous:
            zoom = next_crop.radius / previous.crop.radius
            next_crop = next_crop.changed(zoom=np.clip(zoom, 1 / _MAX_ZOOM, _MAX_ZOOM) / zoom)
        inside = ((keypoints >= 0) & (keypoints < image.shape[1::-1])).all(-1)[_BODY]
        return _Sighting(
            keypoints,
            confidence,
            ends * _sample(mask, np.linspace(parents, children, 10)).mean(0) / 255,
            relative_crop=next_crop,
            relative_silhouette=Silhouette(mask, crop.changed(shift=-hips)),
            turn=float(np.angle(complex(*next_crop.up) / complex(*(previous.crop if previous else next_crop).up))),
            clarity=float(peaks[_BODY] @ inside / max(inside.sum(), 3)),
        )


def _guesses(box: Box) -> list[Crop]:
    """Crops for someone who stands, shows only the upper body, lies either way, or is upside down."""
    centre, (width, height) = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
    radius = 0.55 * max(width, height)
    upright = Crop(centre, np.array([0, -radius]))
    upper_body = Crop(np.array([centre[0], box[3]]), np.array([0, -height]))
    lying = [upright.changed(turn=side * np.pi / 2) for side in (-1, 1)] if width > 0.6 * height else []
    return [upright, upper_body, *lying, upright.changed(turn=np.pi)]


def _on_heatmaps(
    points: Float[np.ndarray, "k 2"], logits: Float[np.ndarray, "64 64 channels"]
) -> tuple[Float[np.ndarray, "k 2"], Float[np.ndarray, "k"]]:
    """Moves regressed points to the centre of the heat around them, and gives that heat's peak."""
    stride = crops.SIDE // _HEATMAP_SIDE
    cells = np.floor(points / stride).astype(int)
    x, y = cells[:, 0, None, None] + _WINDOW, cells[:, 1, None, None] + _WINDOW[:, None]
    valid = (x >= 0) & (x < _HEATMAP_SIDE) & (y >= 0) & (y < _HEATMAP_SIDE)
    heat = valid * expit(logits[y % _HEATMAP_SIDE, x % _HEATMAP_SIDE, np.arange(len(points))[:, None, None]])
    peaks, total = heat.max((1, 2)), np.maximum(heat.sum((1, 2)), 1e-9)
    centres = stride * np.stack([(heat * x).sum((1, 2)), (heat * y).sum((1, 2))], -1) / total[:, None]
    trust = np.interp(peaks, (0.1, 0.3), (0, 1))[:, None]  # faint heat has no centre worth having
    return points + trust * (centres - points), peaks


def _sample(mask: Shaped[np.ndarray, "256 256"], points: Float[np.ndarray, "*batch 2"]) -> Shaped[np.ndarray, "*batch"]:
    x, y = np.moveaxis(points.clip(0, crops.SIDE - 1).astype(int), -1, 0)
    return mask[y, x]
