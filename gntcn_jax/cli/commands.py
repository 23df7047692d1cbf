"""What each command calls, and the line that it prints. Imports wait until a command needs them."""

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gntcn_jax
from gntcn_jax import cache

if TYPE_CHECKING:
    from gntcn_jax.records import Poses
    from gntcn_jax.scene.subjects import Tracks

DEMO_FOLDER = "gntcn_demo"


def demo(*, out: str = DEMO_FOLDER, **options: Any) -> str:
    from gntcn_jax import downloads

    return run(str(downloads.demo_clip(options.get("model_dir"))), out=out, **options)


def run(*videos: str, out: str, **options: Any) -> str:
    from gntcn_jax.formats.folders import videos_in

    _keep_compiled_code()
    if len(videos) == 1 and not videos_in(Path(videos[0])):
        if "scheduler" in options:
            raise gntcn_jax.InputError("--scheduler spreads several videos, or a folder of them, but this is one")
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


def live(source: str, **options: Any) -> None:
    """Ctrl-C, or a reader that goes away, is the usual way for it to end."""
    _keep_compiled_code()
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(gntcn_jax.stream(source, **options)) as moments:
        try:
            for moment in moments:
                print(json.dumps(moment, default=lambda array: array.astype(float).round(4).tolist()), flush=True)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would fail too


def lift(keypoints: str, *, out: str, **options: Any) -> str:
    _keep_compiled_code()
    return _summary(gntcn_jax.lift(keypoints, out, **options), out)


def export(poses: str, *, out: str, format: str | None = None, track: "Tracks" = None, **options: Any) -> str:
    if not (format := format or Path(out).suffix[1:]):
        raise gntcn_jax.InputError("export needs --format, or an --out whose suffix names one")
    return "\n".join(map(str, gntcn_jax.export(_levelled(poses), out, format, tracks=track, **options)))


def report(poses: str, *, out: str, track: "Tracks" = None, overwrite: bool = False) -> str:
    from gntcn_jax import results

    path = Path(poses).absolute()
    title = path.parent.name if path.name == results.POSES else path.name
    people = gntcn_jax.report(_levelled(poses), out, tracks=track, title=title, overwrite=overwrite)
    counts = {kind: sum(len(getattr(each, f"{kind}s")) for each in people) for kind in ("stride", "repetition", "jump")}
    found = ", ".join(f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts.items() if count)
    return f"{found or 'no stride, repetition or jump'}: {Path(out, 'report.html')}"


def _levelled(path: str) -> "Poses":
    from gntcn_jax import results, scene

    poses = gntcn_jax.read_poses(Path(path) / results.POSES if Path(path).is_dir() else Path(path))
    return scene.level(poses) if poses.camera_to_world is None else poses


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
