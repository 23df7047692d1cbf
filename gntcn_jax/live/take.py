"""What a live run keeps on disk, so that it can be solved when it ends."""

import contextlib
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av

from gntcn_jax import pipeline, results, tracking
from gntcn_jax.detection.rows import Rows
from gntcn_jax.formats import npz
from gntcn_jax.formats.display import Image
from gntcn_jax.formats.video import open_video
from gntcn_jax.live.watching import Past
from gntcn_jax.records import Keypoints

_FILM_OPTIONS = {"preset": "ultrafast", "crf": "21"}
_ANY_RATE = 30  # the keypoints have the times


class Take:
    def __init__(self, folder: Path, *, filmed: bool) -> None:
        self.film = folder / "film.nut" if filmed else None
        self._paths = folder / "frames", folder / "people"
        self._container: av.container.OutputContainer | None = None
        self.frames = 0
        self._past: Past | None = None

    def add(self, image: Image, past: Past) -> None:
        """The last frame of `past`."""
        if self.film:
            self._film(image, self.film)
        for path, part in zip(self._paths, past.frames[-1][1], strict=True):
            with path.open("ab") as file:
                file.write(part)
        self.frames, self._past = self.frames + 1, past

    def close(self) -> None:
        if container := self._container:
            self._container = None
            with container:
                container.mux(container.streams.video[0].encode())

    def keypoints(self) -> Keypoints:
        assert self._past is not None
        rows = Rows(*(bytearray(path.read_bytes()) for path in self._paths))
        return tracking.link(self._past.read(rows), self._past.camera)

    def _film(self, image: Image, path: Path) -> None:
        if self._container is None:
            self._container = av.open(str(path.absolute()), "w")
            stream = self._container.add_stream("libx264", rate=_ANY_RATE, options=_FILM_OPTIONS)
            stream.height, stream.width = image.shape[:2]
            stream.pix_fmt = "yuv444p" if stream.height % 2 or stream.width % 2 else "yuv420p"
        frame = av.VideoFrame.from_ndarray(image, format="rgb24")
        frame.pts, frame.time_base = self.frames, Fraction(1, _ANY_RATE)
        self._container.mux(self._container.streams.video[0].encode(frame))


@contextlib.contextmanager
def solved_into(out: Path, runner: pipeline.Runner, title: str) -> Iterator[Take]:
    """However the block ends, `out` gets the results. The keypoints come first: they cannot be had again."""
    stopped = None
    with contextlib.ExitStack() as stack:
        with results.staged(out, results.ALL, overwrite=runner.settings.overwrite, inputs=[]) as drafts:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=out, prefix=results.UNFINISHED))
            take = stack.enter_context(contextlib.closing(Take(Path(scratch), filmed=runner.settings.render)))
            try:
                yield take
            except BaseException as error:
                if not take.frames:
                    stack.close()
                    raise
                stopped = error
            npz.write_keypoints(keypoints := take.keypoints(), drafts / results.KEYPOINTS)
        take.close()
        with results.staged(out, results.DERIVED, overwrite=True, inputs=[]) as drafts:
            runner.finish(keypoints, drafts, open_video(take.film) if take.film else None, title)
    if stopped:
        raise stopped
