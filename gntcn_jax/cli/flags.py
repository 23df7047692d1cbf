"""The flags of each command. A flag has the name of the Python keyword that it sets."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from absl import flags

from gntcn_jax.errors import InputError


class _Parser(flags.ArgumentParser):
    """Makes a function of the text into an absl parser whose error shows the expected form."""

    def __init__(self, convert: Callable[[str], Any], form: str) -> None:
        self._convert, self._form = convert, form

    def parse(self, argument: str) -> Any:
        try:
            return self._convert(argument)
        except ValueError:
            raise ValueError(f"expected {self._form}") from None


def _path(text: str) -> str:
    """Shells leave the ~ in `--out=~/results` as it is."""
    if not text:
        raise ValueError(text)
    return os.path.expanduser(text)  # noqa: PTH111 - Path's raises on an unknown user


def _numbers(text: str) -> tuple[float, ...]:
    return tuple(float(part) for part in text.split(","))


def _size(text: str) -> tuple[int, int]:
    width, height = re.split("[xX,]", text)
    return int(width), int(height)


def _heights(text: str) -> float | dict[int, float]:
    if ":" not in text:
        return float(text)
    return {int(track): float(height) for track, height in (part.split(":") for part in text.split(","))}


def _ids(text: str) -> list[int | str]:
    return ["main" if part.strip().lower() == "main" else int(part) for part in text.split(",")]


# name: (conversion, form, help). A bool in place of the conversion makes a switch with that default.
_FLAGS: dict[str, tuple[Callable[[str], Any] | bool, str, str]] = {
    "out": (_path, "PATH", "Where the results go."),
    "overwrite": (False, "", "Replace results that are already there."),
    "intrinsics": (_numbers, "FX,FY,CX,CY", "The camera, in pixels of the image as displayed."),
    "fov_deg": (float, "DEGREES", "Or its field of view across the longer side. Else it is estimated, or 60."),
    "distortion": (_numbers, "K1,K2,P1,P2[,K3]", "OpenCV's lens coefficients, beside --intrinsics."),
    "height_m": (_heights, "M or ID:M,ID:M", "Everyone's height in metres, or heights by track. One fixes the rest."),
    "weights": (_path, "FILE", "Networks to use in place of the shipped ones."),
    "fusion": (True, "", "Do without the velocity-TCN's motion, in occlusions and in the world."),
    "refine": (True, "", "Skip the bundle adjustment."),
    "smpl": (_path, "FILE", "Refine with this SMPL model (.pkl or .npz), and store its parameters."),
    "render": (True, "", "Write neither overlay.mp4 nor viewer.html."),
    "start": (float, "SECONDS", "Skip the video up to here."),
    "end": (float, "SECONDS", "Stop here."),
    "detector": (str.lower, "NAME", "blazepose (the default), blazepose-heavy or rtmpose."),
    "model_dir": (_path, "DIR", "Keep the model files here rather than in the cache; serves offline."),
    "fps": (float, "N", "The true frame rate: of slow motion, images, or keypoints without times."),
    "scheduler": (str, "ADDRESS", "Spread the videos over this Dask cluster, which must see the same files."),
    "vmc": (str, "HOST:PORT", "Also send the main subject's bones there, over the VMC protocol."),
    "skeleton": (str.lower, "NAME", "The 2D layout, such as coco17 or body25, for files that do not say."),
    "image_size": (_size, "WxH", "In pixels, for files that do not say."),
    "video": (_path, "FILE", "The keypoints' video: supplies size and timing, and gets an overlay."),
    "format": (str.lower, "NAME", "bvh, glb, trc, c3d, mot, opensim, csv or json. Default: the suffix of --out."),
    "track": (_ids, "ID[,ID...]", "Only these people; main is the main subject."),
    "in_place": (False, "", "Take out each person's travel, as on a treadmill."),
    "at_origin": (False, "", "Start each person above the origin, heading forward."),
    "character": (_path, "FILE", "glb: a rigged glTF or VRM in place of the built-in body; or figure."),
    "osim": (_path, "FILE", "opensim: the model, such as RajagopalLaiUhlrich2023.osim."),
}
_ESTIMATION = (
    "intrinsics",
    "fov_deg",
    "distortion",
    "height_m",
    "weights",
    "fusion",
    "refine",
    "smpl",
    "render",
    "model_dir",
)
_RUN = ("out", "overwrite", *_ESTIMATION, "start", "end", "detector")
OF_COMMAND = {
    "demo": _RUN,
    "run": (*_RUN, "fps", "scheduler"),
    "live": ("out", "overwrite", *_ESTIMATION, "detector", "vmc"),
    "lift": ("out", "overwrite", *_ESTIMATION, "skeleton", "image_size", "fps", "video"),
    "export": ("out", "overwrite", "format", "track", "in_place", "at_origin", "character", "osim", "model_dir"),
    "report": ("out", "overwrite", "track"),
}


def parser(name: str) -> flags.ArgumentParser:
    convert, form, _ = _FLAGS[name]
    assert not isinstance(convert, bool)
    return _Parser(convert, form)


def parse(command: str, arguments: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """The positional arguments, and the values of the flags that were given."""
    values = flags.FlagValues()
    for name in OF_COMMAND[command]:
        convert, _, text = _FLAGS[name]
        if isinstance(convert, bool):
            flags.DEFINE_boolean(name, convert, text, flag_values=values)
        else:
            flags.DEFINE(parser(name), name, None, text, flag_values=values)
    try:
        positional = values([command, *arguments])[1:]
    except flags.UnrecognizedFlagError as error:
        raise InputError(f"{command} has no flag --{error.flagname}; see gntcn {command} --help") from None
    except flags.Error as error:
        raise InputError(str(error)) from None
    return positional, {name: values[name].value for name in values if values[name].present}


def describe(command: str) -> str:
    lines = []
    for name in OF_COMMAND[command]:
        convert, form, text = _FLAGS[name]
        usage = f"--{'no' * convert}{name}" if isinstance(convert, bool) else f"--{name}={form}"
        lines.append(f"  {usage:31}{text}")
    return "\n".join(lines)
