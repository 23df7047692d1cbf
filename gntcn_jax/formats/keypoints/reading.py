"""Recognising a file's format."""

import contextlib
import csv
import dataclasses
import json
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from gntcn_jax import checks, clock, consistency, progress, results
from gntcn_jax.errors import InputError, blaming
from gntcn_jax.formats import npz, safe_pickle
from gntcn_jax.formats.keypoints import (
    alphapose,
    coco,
    detectron,
    layouts,
    mmpose,
    openpose,
    table,
    ultralytics,
    videopose3d,
)
from gntcn_jax.formats.keypoints.assembly import Flags, agreeing, assemble
from gntcn_jax.formats.keypoints.detections import Detections, Frame, by_name, joined
from gntcn_jax.records import Keypoints
from gntcn_jax.skeleton import layout_points

MAX_TEXT_BYTES = 2**30


def read(
    path: Path | str,
    *,
    skeleton: str | None = None,
    image_size: Sequence[int] | None = None,
    fps: float | None = None,
    timestamps: Float[np.ndarray, "t"] | None = None,
) -> Keypoints:
    """The keypoints in a file, or in a folder with a file per frame. `docs/keypoints.md` lists the formats.

    The options supply what the file does not say, and but for `fps` must agree with what it does say. `timestamps`
    are those of the video that the keypoints were detected in. `track_id` is None unless the file has identities.
    """
    path = Path(path)
    if os.path.isfile(path / results.KEYPOINTS):  # noqa: PTH113 - Path's raises on some bad names
        path /= results.KEYPOINTS
    if skeleton is not None:
        layout_points(skeleton := layouts.plain(skeleton))
    flags = Flags(
        skeleton,
        None if image_size is None else checks.image_size(image_size),
        clock.checked_fps(fps),
        None if timestamps is None else checks.timestamps(timestamps),
    )
    with _blaming(path):
        files = _frame_files(path) if path.is_dir() else [path]
    found = _read_file(files[0], flags) if len(files) == 1 else _read_frames(files, flags)
    with _blaming(path):
        keypoints = assemble(found, flags) if isinstance(found, Detections) else agreeing(found, flags)
        _check_hidden_rows(keypoints)
        return consistency.checked(keypoints, size_from="its image size" if found.image_size else flags.size_flag)


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Reports what goes wrong in the block as a fault of this file."""
    with blaming(path):
        try:
            yield
        except InputError:
            raise
        except RecursionError:
            raise InputError("its JSON is nested too deeply") from None
        except (json.JSONDecodeError, UnicodeError) as error:
            raise InputError(f"not valid JSON ({error})") from None
        except KeyError as error:
            raise InputError(f"an entry lacks the field {error}") from None
        except (TypeError, ValueError, IndexError, AttributeError, OverflowError, csv.Error) as error:
            raise InputError(f"an entry is not of the expected form ({error})") from None


def _frame_files(folder: Path) -> list[Path]:
    """A folder's JSON files or else its labels, without the hidden files and class lists that lie among them."""
    files = sorted(file for file in folder.iterdir() if not file.name.startswith(".") and file.name != "classes.txt")
    for suffix in (".json", ".txt"):
        if found := [file for file in files if file.suffix.lower() == suffix]:
            return found
    raise InputError("the folder has no .json or .txt files, one per frame")


def _read_frames(files: Sequence[Path], flags: Flags) -> Detections:
    labels, parts = files[0].suffix.lower() == ".txt", {}
    for file in progress.bar(files, "Reading"):
        with _blaming(file):
            found = ultralytics.of_frame(_text(file), flags.skeleton) if labels else _json_frame(_json(file))
            if found is None:
                raise InputError("is not one frame of OpenPose or MMPose; give a single file, or a folder of frames")
            parts[file.name] = found
    with _blaming(files[0].parent):
        return joined(ultralytics.numbered(parts) if labels else by_name(parts))


def _read_file(file: Path, flags: Flags) -> Detections | Keypoints:
    with _blaming(file):
        file.stat()
        suffix = file.suffix.lower()
        if suffix == ".json":
            return _parse_json(_json(file), file.name)
        if suffix in (".csv", ".tsv") or (suffix == ".txt" and re.search("(?i)frame|coords|[_.]x|\0", _text(file))):
            return table.parse(_text(file))
        if suffix != ".txt" and not (suffix == ".npz" or zipfile.is_zipfile(file)):
            raise InputError("keypoints must be a .json, .npz, .csv or .txt file, or a folder with a file per frame")
    return _read_frames([file], flags) if suffix == ".txt" else _read_npz(file)


def _read_npz(file: Path) -> Detections | Keypoints:
    with npz.opened(file) as arrays:
        names = set(arrays)
        if names & {"joints", "positions_3d"}:
            raise InputError("holds 3D joints, not 2D keypoints in pixels")
    if not names & {"positions_2d", "boxes"} or "format_version" in names:
        return npz.read_keypoints(file)
    unpickled = safe_pickle.load_npz(file)
    with _blaming(file):
        return videopose3d.parse(unpickled) if "positions_2d" in names else detectron.parse(unpickled)


def _json_frame(document: Any) -> Detections | None:
    """If this is the file of a single frame."""
    match document:
        case {"people": _}:
            return openpose.of_frame(document)
        case [{"people": _} as only]:
            return openpose.of_frame(only)
        case [] | [{"keypoint_scores": _}, *_]:
            return Detections({Frame(0): mmpose.people(document)})
    return None


def _parse_json(document: Any, name: str) -> Detections:
    match document:
        case {"annotations": _}:
            return coco.parse(document)
        case {"instance_info": _}:
            return mmpose.parse_demo(document)
        case [{"instances": _}, *_]:
            return mmpose.parse_inferencer(document)
        case [{"image_id": _}, *_]:
            return alphapose.parse(document)
        case [{"people": _}, _, *_]:
            return joined({Frame(number): openpose.of_frame(frame) for number, frame in enumerate(document)})
        case dict() if document and all(isinstance(frame, dict) and "people" in frame for frame in document.values()):
            return joined(by_name({image: openpose.of_frame(frame) for image, frame in document.items()}))
    if (frame := _json_frame(document)) is None:
        raise InputError("this JSON is not from OpenPose, DWPose, AlphaPose, MMPose, COCO or PoseTrack")
    return joined(by_name({name: frame})) if frame.frames[Frame(0)] else dataclasses.replace(frame, frames={})


def _bytes(file: Path) -> bytes:
    if (size := file.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(f"is {size / 2**30:.1f} GiB; the limit for text is {MAX_TEXT_BYTES // 2**30} GiB")
    return file.read_bytes()


def _json(file: Path) -> Any:
    return json.loads(_bytes(file))


def _text(file: Path) -> str:
    return _bytes(file).decode("utf-8-sig", "backslashreplace")


def _check_hidden_rows(keypoints: Keypoints) -> None:
    if keypoints.track_id is not None:
        spans = sum(int(np.ptp(keypoints.frame[rows])) + 1 for _, rows in keypoints.tracks())
        checks.hidden_rows(spans, seen=len(keypoints.frame))
