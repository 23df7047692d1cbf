"""What each command calls, and the line that it prints. Imports wait until a command needs them."""

import os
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


def run(video: str, *, out: str, **options: Any) -> str:
    _keep_compiled_code()
    return _summary(gntcn_jax.run(video, out, **options), out)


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


def _keep_compiled_code() -> None:
    """Turns on JAX's compilation cache, which saves seconds from the second run on. JAX reads these on import."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache.folder() / "compiled"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")


def _summary(poses: "Poses", out: str) -> str:
    from gntcn_jax.camera import ASSUMED_FOV_DEG

    people, frames = len(set(poses.track_id.tolist())), len(poses.timestamps)
    line = f"{people} {'person' if people == 1 else 'people'} in {frames} frame{'s' * (frames != 1)}: results in {out}"
    if people and poses.camera.source == "assumed":
        line += f"\nDistances assume a field of view of {ASSUMED_FOV_DEG:g} degrees; --fov_deg or --intrinsics sets it."
    return line
