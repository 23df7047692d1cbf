"""Labels videos or keypoint files with the model, and makes a data set of what fits well. See docs/autolabel.md.

    python -m experiments.autolabel --videos=FOLDER_OR_LIST --out=DIR [--scheduler=tcp://HOST:8786]

Run it again to resume, or to choose anew with other thresholds.
"""

import collections
import dataclasses
import functools
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import flags, logging

import datasets
from datasets import files
from datasets.autolabels import selection
from datasets.autolabels.autolabels_dataset_builder import REPORT
from gntcn_jax import batch, pipeline, progress, results, tracking, workers
from gntcn_jax.camera import Camera
from gntcn_jax.cli import binary
from gntcn_jax.cli import flags as cli_flags
from gntcn_jax.detection import rotation
from gntcn_jax.errors import InputError
from gntcn_jax.formats import atomic, npz, sources
from gntcn_jax.formats.folders import VIDEO_SUFFIXES
from gntcn_jax.models import weights

_RESULTS = (results.KEYPOINTS, results.POSES)
_OF_KEYPOINTS = ("skeleton", "image_size", "fps")


def find_videos(source: Path) -> dict[str, Path]:
    """By name, in natural order: the videos and keypoints under a folder, or the files that a text file lists."""
    if source.suffix.lower() in VIDEO_SUFFIXES and source.is_file():
        raise InputError(f"{source}: is a video; give its folder, or a text file that lists it")
    with files.blaming(source):
        if source.is_dir():
            found = (path for path in files.find(source, "**/*") if _is_input(path))
            folder, names = source, [path.relative_to(source).as_posix() for path in found if not path.is_dir()]
        else:
            lines = source.read_text(encoding="utf-8-sig").splitlines()
            folder, names = source.parent, [line.strip().strip('"') for line in lines if line.strip()]
        name_of = {(folder / Path(name).expanduser()).resolve(): name for name in sorted(names, key=files.natural)}
    if not name_of:
        raise InputError(f"{source}: holds no video ({', '.join(VIDEO_SUFFIXES)}) and no keypoints.npz")
    return {name: path for path, name in name_of.items()}


def _is_input(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES or path.name.lower().endswith(results.KEYPOINTS)


def _task(path: Path, folder: Path, options: Mapping[str, Any]) -> Callable[[], None]:
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return batch.task(path, folder, {name: value for name, value in options.items() if name not in _OF_KEYPOINTS})
    return functools.partial(_lift, path.absolute(), folder.absolute(), dict(options))


def _lift(path: Path, folder: Path, options: dict[str, Any]) -> None:
    """Leaves the same two files as a video does."""
    keypoints, _ = sources.keypoints_and_video(path, None, **{name: options.pop(name, None) for name in _OF_KEYPOINTS})
    runner = pipeline.Runner(**options)
    keypoints = rotation.for_camera(
        keypoints, camera := runner.settings.camera(keypoints.image_size, keypoints.picture, keypoints.camera)
    )
    keypoints = tracking.link(keypoints, camera) if keypoints.track_id is None else keypoints
    with results.staged(folder, _RESULTS, overwrite=True, inputs=[path]) as drafts:
        npz.write_keypoints(keypoints, drafts / results.KEYPOINTS)
        runner.finish(keypoints, drafts, None, path.name)


def _fingerprint(options: Mapping[str, Any]) -> str:
    """What the results depend on, besides the video."""
    weights.load(options.get("weights"))  # here it is refused once, and not by every video
    Camera.from_fov((1, 1), options.get("fov_deg"))
    digest = hashlib.sha256((options.get("weights") or weights.SHIPPED).read_bytes()).hexdigest()
    return repr(
        (digest, options.get("fov_deg"), options.get("detector"), *filter(None, map(options.get, _OF_KEYPOINTS)))
    )


def _result_name(name: str, video: Path, fingerprint: str) -> str:
    """A changed video or model gets a new folder, so a resumed job never mixes in stale labels."""
    status = video.stat()
    return (
        "videos/"
        + hashlib.sha256(repr((name, status.st_size, status.st_mtime_ns, fingerprint)).encode()).hexdigest()[:20]
    )


def label(
    videos: Mapping[str, Path],
    out: Path,
    thresholds: selection.Thresholds,
    *,
    scheduler: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Runs each video that has no result under `out` yet, then writes the report. `options` go to `gntcn_jax.run`."""
    videos = {name: path for name, path in videos.items() if not path.is_relative_to(out.resolve() / "videos")}
    fingerprint, folders, errors = _fingerprint(options), {}, {}
    with files.blaming(out):
        (out / "videos").mkdir(parents=True, exist_ok=True)
    for name, video in videos.items():
        try:
            folders[name] = _result_name(name, video, fingerprint)
        except OSError as error:
            errors[name] = f"{video}: {error.strerror}"
    options |= {"render": False, "overwrite": True}
    tasks = {
        name: _task(videos[name], out / result, options)
        for name, result in folders.items()
        if not all((out / result / file).is_file() for file in _RESULTS)
    }
    outcomes = workers.run_on_cluster(tasks, scheduler) if scheduler else workers.run_locally(tasks)
    for name, failure in progress.bar(outcomes, "labelling", total=len(tasks), unit="video"):
        if failure is not None:
            errors[name] = str(failure) if isinstance(failure, InputError) else repr(failure)
            logging.warning("%s is left out: %s", name, errors[name])

    entries = [
        {"video": name} | (_failed(errors[name]) if name in errors else _judged(out, folders[name], thresholds))
        for name in videos
    ]
    report = {"summary": _summary(entries), "thresholds": dataclasses.asdict(thresholds), "videos": entries}
    with atomic.writing(out / REPORT) as draft:
        draft.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    return report


def _failed(cause: str) -> dict[str, Any]:
    return {"error": cause, "tracks": []}


def _judged(out: Path, result: str, thresholds: selection.Thresholds) -> dict[str, Any]:
    try:
        poses, keypoints = (
            npz.read_poses(out / result / "poses.npz"),
            npz.read_keypoints(out / result / "keypoints.npz"),
        )
    except InputError as error:
        return _failed(str(error))
    return {"result": result, "tracks": selection.select(poses, keypoints, thresholds)}


def _summary(entries: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    tracks = [track for entry in entries for track in entry["tracks"]]
    dropped = sum((collections.Counter(track["dropped"]) for track in tracks), collections.Counter[str]())
    return {
        "videos": len(entries),
        "videos that failed": sum("error" in entry for entry in entries),
        "videos with nobody": sum("error" not in entry and not entry["tracks"] for entry in entries),
        "tracks": len(tracks),
        "tracks kept": sum(bool(track["kept"]) for track in tracks),
        "poses kept": sum(last + 1 - first for track in tracks for first, last in track["kept"]),
    } | {f"poses dropped: {reason}": count for reason, count in sorted(dropped.items())}


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()  # workers have another working directory


def _run(given: flags.FlagValues) -> None:
    options = {name: getattr(given, name) for name in ("detector", "fov_deg", *_OF_KEYPOINTS)}
    options = {name: value for name, value in options.items() if value is not None}
    options |= {name: _path(getattr(given, name)) for name in ("weights", "model_dir") if getattr(given, name)}
    limits = {field.name: getattr(given, field.name) for field in dataclasses.fields(selection.Thresholds)}
    videos, out = find_videos(_path(given.videos)), _path(given.out)
    summary = label(videos, out, selection.Thresholds(**limits), scheduler=given.scheduler, **options)["summary"]
    print(*(f"{count:9} {what}" for what, count in summary.items()), sep="\n")
    if not summary["poses kept"]:
        raise InputError(f"nothing was kept, so no data set is written; {out / REPORT} says why")
    print(datasets.prepare(f"autolabels/{given.label}", out, given.data_dir))


def _define_flags() -> None:
    flags.DEFINE_string(
        "videos", None, "A folder of videos or keypoints, or a text file with one path a line.", required=True
    )
    flags.DEFINE_string("out", None, "A folder for each video's result and the report.", required=True)
    flags.DEFINE_string("data_dir", None, "Where to write the data set; else TFDS's own folder.")
    flags.DEFINE_string("label", "", "Names the data set autolabels/LABEL, to keep it beside others.")
    flags.DEFINE_string("scheduler", None, "The address of a Dask scheduler; else this machine does the work.")
    flags.DEFINE_string("weights", None, "A weights file; else the shipped one.")
    flags.DEFINE_string("detector", None, "The 2D detector, as in `gntcn run`.")
    flags.DEFINE_string("model_dir", None, "The 2D detector's files, for use offline.")
    flags.DEFINE_float("fov_deg", None, "The field of view of all videos, as in `gntcn run`.")
    flags.DEFINE_string("skeleton", None, "The 2D layout of keypoint files that do not say, as in `gntcn lift`.")
    flags.DEFINE_float("fps", None, "Their frame rate.")
    flags.DEFINE(cli_flags.parser("image_size"), "image_size", None, "Their image's size, as WxH.")
    for name, default in dataclasses.asdict(selection.Thresholds()).items():
        define = flags.DEFINE_integer if isinstance(default, int) else flags.DEFINE_float
        define(name, default, "A threshold of what is kept; see docs/autolabel.md.", lower_bound=0)


if __name__ == "__main__":
    _define_flags()
    binary.run(lambda: _run(flags.FLAGS))
