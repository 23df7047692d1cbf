"""All that OpenSim's Scale and Inverse Kinematics tools need to put one person's motion on Rajagopal et al.'s model."""

import xml.etree.ElementTree as ET
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry
from gntcn_jax.body import opensim
from gntcn_jax.errors import InputError, blaming
from gntcn_jax.formats.exports import markers, mot, trc
from gntcn_jax.motion import Motion

_WEIGHTS = {
    "pelvis": 10,
    "femur": 10,
    "tibia": 10,
    "calcn": 0.5,
    "torso": 1,
    "humerus": 0.5,
    "radius": 0.5,
    "hand": 0.1,
}
_FREED = ("pelvis_", "arm_")
"""As shipped, the model can go 5 m, turn a quarter turn, and raise its arms to the shoulders."""


class _Segment(NamedTuple):
    """Of the unscaled model, on the right side."""

    anchor: str
    anchor_m: tuple[float, ...]
    """Where that marker lies in the segment."""
    carried: tuple[str, ...]
    """The segment's markers."""
    length: tuple[str, str, float] | None = None
    """Two markers, and the model's distance between them. Without any it is scaled by the height."""
    along: tuple[str, ...] = ()
    """Other segments that are scaled alike."""


_SEGMENTS = {
    "pelvis": _Segment("Hip", tuple(opensim.HIPS_M), ("RHip", "LHip", "RASI", "LASI", "SACR")),
    "torso": _Segment("Shoulders", (0.0032, 0.3715, 0), ("RShoulder", "LShoulder"), ("Back", "Shoulders", 0.3715)),
    "femur_{s}": _Segment(
        "{S}Hip", (0, 0, 0), ("{S}Knee", "{S}KneeLat", "{S}KneeMed"), ("{S}Hip", "{S}Knee", 0.4096), ("patella_{s}",)
    ),
    "tibia_{s}": _Segment("{S}Ankle", (-0.01, -0.4, 0), ("{S}Ankle",), ("{S}Knee", "{S}Ankle", 0.3965)),
    "calcn_{s}": _Segment(
        "{S}Ankle", (0.0488, 0.042, -0.0079), ("{S}Heel", "{S}BigToe", "{S}SmallToe"), None, ("talus_{s}", "toes_{s}")
    ),
    "humerus_{s}": _Segment("{S}Shoulder", (0, 0, 0), ("{S}Elbow",), ("{S}Shoulder", "{S}Elbow", 0.2868)),
    "radius_{s}": _Segment(
        "{S}Wrist", (-0.0088, -0.2358, 0.0136), ("{S}Wrist",), ("{S}Elbow", "{S}Wrist", 0.2524), ("ulna_{s}",)
    ),
    "hand_{s}": _Segment("{S}Wrist", (0, 0, 0), ("{S}Index", "{S}Pinky")),
}
_WIDTHS = {"pelvis": ("RHip", "LHip", 0.1546), "torso": ("RShoulder", "LShoulder", 0.34)}
Points = dict[str, Float[np.ndarray, "t 3"]]


def writers(model: Path) -> dict[str, Callable[[Motion, Path], None]]:
    """By the name of the file that each writes. The set-up files name each other."""
    with blaming(model):
        freed = _freed(model)
    return {
        "model.osim": lambda _, path: freed.write(path, "utf-8", xml_declaration=True),
        "markers.trc": lambda motion, path: trc.write(motion.at_origin(), path),
        "gntcn.mot": mot.write,
        "marker_set.xml": _write_marker_set,
        "scale.xml": _write_scale,
        "ik.xml": _write_inverse_kinematics,
    }


def _freed(model: Path) -> ET.ElementTree:
    try:
        root = ET.fromstring(model.read_bytes())
    except ET.ParseError as error:
        raise InputError(f"is no OpenSim model ({error})") from None
    names = {each.get("name") for tag in ("Body", "Coordinate") for each in root.iter(tag)}
    if missing := sorted({*opensim.ANGLE_NAMES, *(each.format(s="r") for each in _SEGMENTS)} - names):
        raise InputError(f"lacks {missing[0]}; give one of Rajagopal's, such as OpenSim's RajagopalLaiUhlrich2023.osim")
    for coordinate in root.iter("Coordinate"):
        for clamped in coordinate.findall("clamped") if coordinate.get("name", "").startswith(_FREED) else ():
            clamped.text = "false"
    return ET.ElementTree(root)


def _measured(motion: Motion) -> Iterator[tuple[list[str], Float[np.ndarray, "3"], Points]]:
    """For each segment: its name and those of its like, their scales, and its markers' places before scaling."""
    points, turns = markers.of(motion), opensim.segments(motion.points, motion.pose)
    size = motion.height_m / opensim.HEIGHT_M
    helpers = {"Shoulders": (points["RShoulder"] + points["LShoulder"]) / 2}
    helpers["Back"] = points["Hip"] + size * turns["pelvis"] @ opensim.LUMBAR_M
    for form, segment in _SEGMENTS.items():
        for side in "rl" if "{s}" in form else "r":
            name, at = (
                form.format(s=side),
                {each.replace(side.upper(), "{S}", each[0] == side.upper()): value for each, value in points.items()}
                | points
                | helpers,
            )
            scale = np.full(3, size)
            for axes, measure in ((slice(None), segment.length), (slice(2, 3), _WIDTHS.get(name))):
                if measure:
                    scale[axes] = np.median(geometry.length(at[measure[0]] - at[measure[1]])) / measure[2]
            anchor = np.multiply(segment.anchor_m, (1, 1, 1 if side == "r" else -1))
            places = {
                each.format(S=side.upper()): anchor
                + np.median(np.vecmat(at[each] - at[segment.anchor], turns[name]), 0) / scale
                for each in segment.carried
                if each in at
            }
            yield [name, *(each.format(s=side) for each in segment.along)], scale, places


def _write_marker_set(motion: Motion, path: Path) -> None:
    placed = [
        _element("Marker", marker, socket_parent_frame=f"/bodyset/{names[0]}", location=place, fixed="true")
        for names, _, places in _measured(motion)
        for marker, place in places.items()
    ]
    _write(path, _element("MarkerSet", "gntcn", objects=placed))


def _write_scale(motion: Motion, path: Path) -> None:
    """By factors, so that no standing trial is needed."""
    scales = [
        _element("Scale", scales=scale, segment=name, apply="true")
        for names, scale, _ in _measured(motion)
        for name in names
    ]
    scaler = {"apply": "true", "scaling_order": "manualScale", "ScaleSet": [_element("objects", *scales)]}
    parts = (
        _element("GenericModelMaker", model_file="model.osim", marker_set_file="marker_set.xml"),
        _element("ModelScaler", **scaler, preserve_mass_distribution="false", output_model_file="scaled.osim"),
        _element("MarkerPlacer", apply="false"),
    )
    _write(path, _element("ScaleTool", f"person_{motion.track}", *parts, mass="-1"))


def _write_inverse_kinematics(motion: Motion, path: Path) -> None:
    tasks = [
        _element("IKMarkerTask", marker, apply="true", weight=str(_WEIGHTS[names[0].partition("_")[0]]))
        for names, _, places in _measured(motion)
        for marker in places
    ]
    files = {"model_file": "scaled.osim", "marker_file": "markers.trc", "output_motion_file": "ik.mot"}
    span = motion.clip_start_s + motion.seconds[[0, -1]]
    task_set = _element("IKTaskSet", objects=tasks)
    _write(path, _element("InverseKinematicsTool", f"person_{motion.track}", task_set, **files, time_range=span))


def _element(tag: str, *contents: str | ET.Element, **properties: Any) -> ET.Element:
    """If the `contents` begin with a string, it is the name. A property is text, numbers, or elements."""
    element = ET.Element(tag, {"name": contents[0]} if contents and isinstance(contents[0], str) else {})
    for name, value in properties.items():
        child = ET.SubElement(element, name)
        if isinstance(value, list):
            child.extend(value)
        else:
            child.text = value if isinstance(value, str) else " ".join(f"{number:.6f}" for number in value)
    element.extend(each for each in contents if not isinstance(each, str))
    return element


def _write(path: Path, content: ET.Element) -> None:
    document = ET.Element("OpenSimDocument", Version="40000")
    document.append(content)
    ET.indent(document)
    ET.ElementTree(document).write(path, "utf-8", xml_declaration=True)
