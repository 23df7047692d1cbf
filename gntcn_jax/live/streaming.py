"""The live chain: the latest picture, its detections, everyone's poses, and whoever asked for them."""

import contextlib
import threading
import time
import weakref
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gntcn_jax import pipeline, threads
from gntcn_jax.errors import InputError
from gntcn_jax.live import feeds
from gntcn_jax.live.people import People
from gntcn_jax.live.take import Take, solved_into
from gntcn_jax.live.vmc import Sender
from gntcn_jax.live.watching import Past, Watcher
from gntcn_jax.options import Options, PathLike
from gntcn_jax.records import Poses

if TYPE_CHECKING:
    from gntcn_jax.detection import Detector

_OF_A_PERSON = ("joints", "landmarks", "confidence", "uncertainty", "contact")
_open: weakref.WeakSet[Any] = weakref.WeakSet()


def stream(
    source: feeds.Source,
    out: PathLike | None = None,
    *,
    vmc: str | None = None,
    detector: "str | Detector" = "blazepose",
    **options: Any,
) -> Generator[dict[str, Any]]:
    """Everyone's pose in the newest frame of a camera, a stream's URL, or a file that is played at its own rate.

    Yields `time_s`, `delay_s`, `camera_to_world` and `people`, each of whom has a `track_id` and a row of `Poses`.
    Frames that come while the reader is busy are dropped. `vmc` is a HOST:PORT to send bones to. When the stream ends
    or is closed, `out` gets the files of `run`. The `options` are the fields of `Options`.
    """
    if isinstance(Options.of(**options).height_m, Mapping):
        raise InputError("live takes one height for everyone, since the ids are not known beforehand")
    _open.add(moments := _moments(feeds.of(source), pipeline.Runner(detector=detector, **options), out, vmc))
    return moments


def _close_all() -> None:
    for moments in list(_open):
        if not moments.gi_running:
            moments.close()


# A script may end with a stream still open. The hooks of `atexit` come too late to solve it: no thread starts then.
threading._register_atexit(_close_all)  # type: ignore[attr-defined]


def _moments(
    feed: feeds.Feed, runner: pipeline.Runner, out: PathLike | None, vmc: str | None
) -> Generator[dict[str, Any]]:
    with contextlib.ExitStack() as stack:
        sender = None if vmc is None else stack.enter_context(contextlib.closing(Sender(vmc)))
        take = None if out is None else stack.enter_context(solved_into(Path(out), runner, Path(feed.name).name))
        people = People(runner.weights, runner.settings)
        for arrived, past in stack.enter_context(contextlib.closing(threads.latest(_watched(feed, runner, take)))):
            poses = people.lift(past)
            if sender:
                sender.send(poses)
            yield {"time_s": float(poses.timestamps[-1]), "delay_s": time.monotonic() - arrived, **_latest(poses)}


def _watched(feed: feeds.Feed, runner: pipeline.Runner, take: Take | None) -> Generator[tuple[float, Past]]:
    """When each picture that is looked at arrived, and all that is known by then."""
    detector, watcher = runner.detector, None
    with (
        ThreadPoolExecutor(1 + max(threads.count() // 2, 2)) as pool,
        contextlib.closing(threads.latest(feed.pictures)) as pictures,
    ):
        for seconds, arrived, image in pictures:
            size = (image.shape[1], image.shape[0])
            watcher = watcher or Watcher(detector, pool, runner.settings.camera(size, None, feed.camera), size)
            past = watcher.see(seconds, image)
            if take:
                take.add(image, past)
            yield arrived, past


def _latest(poses: Poses) -> dict[str, Any]:
    assert poses.camera_to_world is not None
    columns = {name: column for name in _OF_A_PERSON if (column := getattr(poses, name)) is not None}
    people = [
        {"track_id": int(poses.track_id[row]), **{name: column[row] for name, column in columns.items()}}
        for row in np.flatnonzero(poses.frame == len(poses.timestamps) - 1)
    ]
    return {"people": people, "camera_to_world": poses.camera_to_world[-1]}
