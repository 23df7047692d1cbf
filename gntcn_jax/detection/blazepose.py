"""The default detector: DETR's boxes, and BlazePose (Bazarevsky et al. 2020) on an upright crop of each person."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from jaxtyping import Float, Shaped
from scipy.special import expit

from gntcn_jax import downloads, skeleton, threads
from gntcn_jax.detection import boxes, crops, detr
from gntcn_jax.detection.crops import Crop, CroppedSighting, Silhouette
from gntcn_jax.detection.detector import Box, Sighting
from gntcn_jax.formats.display import Image

_LAYOUT = "mediapipe33"
_OUTPUTS = ("Identity", "Identity_1", "Identity_2", "Identity_3")
_HEATMAP_SIDE = 64
_NAMES = skeleton.LAYOUTS[_LAYOUT]
_POINTS, _CENTRE, _TOP = 33, 33, 34
_MIRRORED = [_NAMES.index(n.replace("left", "right") if "left" in n else n.replace("right", "left")) for n in _NAMES]
_JOINTS = skeleton.JOINTS.layout_indices(_LAYOUT)
_BODY, _HIPS = _JOINTS[_JOINTS >= 0], _JOINTS[[1, 4]]

_MIN_PRESENCE = 0.1
"""Low, since the network doubts small and hazy people whose joints it still finds. Without it a crowd gets phantoms."""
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


class BlazePose(detr.PersonFinder):
    """A `Detector` with the 33 points of MediaPipe."""

    skeleton = _LAYOUT
    thread_safe = True

    def __init__(self, model_dir: Path | str | None = None, *, heavy: bool = False) -> None:
        super().__init__(model_dir)
        file = downloads.fetch(downloads.BLAZEPOSE_HEAVY if heavy else downloads.BLAZEPOSE, model_dir)
        self._model = _with_coarse_mask(file.read_bytes())
        self._idle: list[_Network] = []

    def estimate(
        self, image: Image, box: Box, previous: Sighting | None, others: Sequence[Sighting]
    ) -> Sighting | None:
        # Who stands lower in the picture is nearer: true of people on one floor, seen from above their feet.
        lowest = box[3] if previous is None else previous.keypoints[:, 1].max()
        neighbours = [
            (each.silhouette, each.keypoints[:, 1].max() > lowest)
            for each in others
            if isinstance(each, CroppedSighting)
        ]
        if isinstance(previous, CroppedSighting):
            return self._follow(image, previous, neighbours)
        return self._start(image, box, neighbours)

    def _start(self, image: Image, box: Box, neighbours: _Neighbours) -> CroppedSighting | None:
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

    def _settle(self, image: Image, crop: Crop, neighbours: _Neighbours) -> CroppedSighting | None:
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

    def _follow(self, image: Image, previous: CroppedSighting, neighbours: _Neighbours) -> CroppedSighting | None:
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
        previous: CroppedSighting | None,
        *,
        stretch: bool = False,
    ) -> CroppedSighting | None:
        front = crops.covered(crop, (silhouette for silhouette, in_front in neighbours if in_front))
        others = crops.covered(crop, (silhouette for silhouette, in_front in neighbours if not in_front), beside=front)
        pixels = crops.cut_out(image, crop)
        if others is not crops.NOBODY:
            pixels = crops.painted_over(pixels, others, crops.covered(crop, [previous.silhouette] if previous else []))
        landmarks, presence, mask, heatmaps = self._run(crops.stretched(pixels) if stretch else pixels)
        if presence.item() < _MIN_PRESENCE:
            return None
        mask = (255 * cv2.resize(expit(mask), front.shape) * (1 - front)).astype(np.uint8)
        regressed = landmarks.reshape(-1, 5)[:, :2]
        points, peaks = _on_heatmaps(regressed[:_POINTS], heatmaps)
        peaks *= 1 - (1 - _HIDDEN) * _sample(front if previous else others, points)
        if crop.mirrored:
            points, peaks = points[_MIRRORED], peaks[_MIRRORED]
        keypoints, (centre, top) = (
            cv2.transform(p[None], crop.to_image[:2])[0] for p in (points, regressed[[_CENTRE, _TOP]])
        )
        confidence = np.interp(peaks, _PEAKS, _CONFIDENCES)
        ends = np.sqrt(np.where(_JOINTS >= 0, confidence[_JOINTS], 0)[skeleton.JOINTS.bones].prod(-1))
        parents, children = points[_JOINTS][skeleton.JOINTS.bones.T]

        hips = keypoints[_HIPS].mean(0)
        next_crop = Crop(centre - hips, top - centre + 1e-3, crop.mirrored)
        if previous:
            zoom = next_crop.radius / previous.crop.radius
            next_crop = next_crop.changed(zoom=np.clip(zoom, 1 / _MAX_ZOOM, _MAX_ZOOM) / zoom)
        inside = ((keypoints >= 0) & (keypoints < image.shape[1::-1])).all(-1)[_BODY]
        return CroppedSighting(
            keypoints,
            confidence,
            ends * _sample(mask, np.linspace(parents, children, 10)).mean(0) / 255,
            hips=_HIPS.tolist(),
            relative_crop=next_crop,
            relative_silhouette=Silhouette(mask, crop.changed(shift=-hips)),
            turn=float(np.angle(complex(*next_crop.up) / complex(*(previous.crop if previous else next_crop).up))),
            clarity=float(peaks[_BODY] @ inside / max(inside.sum(), 3)),
        )

    def _run(self, pixels: Float[np.ndarray, "256 256 3"]) -> list[np.ndarray]:
        """An interpreter takes one crop at a time, so there are as many as have ever been needed at once."""
        try:
            network = self._idle.pop()
        except IndexError:
            network = _Network(self._model)
        outputs = network(pixels)
        self._idle.append(network)
        return outputs


def _with_coarse_mask(model: bytes) -> bytes:
    """Without the last upsampling of the mask, which saves a quarter of the time and moves no joint.

    That operator's size argument is the only buffer of 8 bytes with these two numbers, in files of a known SHA-256.
    """
    fine, coarse = (np.array([8, side, side], "<i4").tobytes() for side in (crops.SIDE, crops.SIDE // 2))
    assert model.count(fine) == 1
    return model.replace(fine, coarse)


class _Network:
    """Where cores are few, they are better spent on decoding and on other people than on a second thread."""

    def __init__(self, model: bytes) -> None:
        self._interpreter = Interpreter(model_content=model, num_threads=1 + (threads.count() > 2))
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        outputs = {output["name"]: output["index"] for output in self._interpreter.get_output_details()}
        self._outputs = [outputs[name] for name in _OUTPUTS]

    def __call__(self, pixels: Float[np.ndarray, "256 256 3"]) -> list[np.ndarray]:
        self._interpreter.set_tensor(self._input, pixels[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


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
