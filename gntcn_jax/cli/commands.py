"""What each command calls, and the line that it prints. Imports wait until a command needs them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gntcn_jax
from gntcn_jax import cache

if TYPE_CHECKING:
    from gntcn_jax.records import Poses

DEMO_FOLDER = "gntcn_demo"


def demo(*, out: str = DEMO_FOLDER, **options: Any) -> str:
    from gntcn_jax.detection import downloads

    return run(str(downloads.demo_clip(options.get("model_dir"))), out=out, **options)


def run(*videos: str, out: str, **options: Any) -> str:
    from gntcn_jax.formats.folders import videos_in

    _keep_compiled_code()
    if len(videos) == 1 and not videos_in(Path(videos[0])):
        return _summary(gntcn_jax.run(videos[0], out, **options), out)
    failed, count = [], 0
    for count, outcome in enumerate(gntcn_jax.run_many(videos, out, **options), 1):  # noqa: B007
        if isinstance(outcome.result, gntcn_jax.InputError):
            failed.append(str(outcome.video))
            print(f"gntcn: {outcome.result}", file=sys.stderr)
        else:
            say(f"{outcome.video}: {_summary(outcome.result, str(outcome.out))}")
    if failed:
        raise gntcn_jax.InputError(f"{len(failed)} of {count} videos failed: {', '.join(failed)}")
    return f"{count} video{'s' * (count != 1)} done"


def lift(keypoints: str, *, out: str, **options: Any) -> str:
    _keep_compiled_code()
    return _summary(gntcn_jax.lift(keypoints, out, **options), out)


def export(
    poses: str, *, out: str, format: str | None = None, track: list[int] | None = None, overwrite: bool = False
) -> str:
    from gntcn_jax import results, scene

    if not (format := format or Path(out).suffix[1:]):
        raise gntcn_jax.InputError("export needs --format, or an --out whose suffix names one")
    record = gntcn_jax.read_poses(Path(poses) / results.POSES if Path(poses).is_dir() else Path(poses))
    if record.camera_to_world is None:
        record = scene.level(record)
    return "\n".join(map(str, gntcn_jax.export(record, out, format, tracks=track, overwrite=overwrite)))


def say(text: str) -> None:
    print(text.encode(errors="replace").decode(), flush=True)  # a path may hold bytes that are no text


def _keep_compiled_code() -> None:
    from gntcn_jax import compiled

    compiled.keep_in(cache.folder() / "compiled")


def _summary(poses: "Poses", out: str) -> str:
    from gntcn_jax import assumptions

    people, frames = len(set(poses.track_id.tolist())), len(poses.timestamps)
    line = f"{people} {'person' if people == 1 else 'people'} in {frames} frame{'s' * (frames != 1)}: results in {out}"
    return "\n".join([line, *assumptions.in_words(poses).values()])
