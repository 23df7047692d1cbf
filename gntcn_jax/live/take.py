"""What a live run keeps on disk, so that it can be solved when it ends."""

import contextlib
import logging
import shutil
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av

from gntcn_jax import pipeline, results, threads, tracking
from gntcn_jax.detection.rows import Rows
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.formats.display import Image
from gntcn_jax.formats.video import open_video
from gntcn_jax.live.watching import Past
from gntcn_jax.records import Keypoints

_FILM_OPTIONS = {"preset": "ultrafast", "crf": "21"}
_ANY_RATE = 30  # the keypoints have the times
_log = logging.getLogger(__name__)


class Take:
    def __init__(self, folder: Path, *, filmed: bool) -> None:
        self._folder, self.frames = folder, 0
        self.film = folder / "film.nut" if filmed else None
        self._container: av.container.OutputContainer | None = None
        self._past: Past | None = None
        self._bytes = dict.fromkeys(Rows._fields, 0)
        """Of whole frames: the disk may fill up in the middle of one."""

    def add(self, image: Image, past: Past) -> None:
        """The last frame of `past`."""
        parts = past.frames[-1][1]._asdict()
        try:
            if self.film:
                self._film(image, self.film)
            for name, part in parts.items():
                with (self._folder / name).open("ab") as file:
                    file.write(part)
        except OSError as error:
            self._drop_film()  # which also makes room for the results
            raise InputError(f"{self._folder.parent}: cannot record any more there: {error.strerror}") from None
        self._bytes = {name: self._bytes[name] + len(part) for name, part in parts.items()}
        self.frames, self._past = self.frames + 1, past

    def close(self) -> None:
        container, self._container = self._container, None
        try:
            with container or contextlib.nullcontext():
                if container:
                    container.mux(container.streams.video[0].encode())
        except OSError:
            self._drop_film()

    def write(self, path: Path) -> Keypoints:
        assert self._past is not None
        rows = Rows._make(bytearray((self._folder / name).read_bytes()[:size]) for name, size in self._bytes.items())
        npz.write_keypoints(keypoints := tracking.link(self._past.read(rows), self._past.camera), path)
        return keypoints

    def _drop_film(self) -> None:
        film, self.film = self.film, None
        if film:
            self.close()
            film.unlink(missing_ok=True)
            _log.warning("the pictures could not be kept, so there is no overlay")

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
    with results.staged(out, results.ALL, overwrite=runner.settings.overwrite, inputs=[]) as drafts:
        scratch = Path(tempfile.mkdtemp(dir=out, prefix=f"{results.UNFINISHED}-"))
        try:
            yield (take := Take(scratch, filmed=runner.settings.render))
        except BaseException as error:
            stopped = error
        threads.uninterrupted(take.close)
        if not take.frames:
            shutil.rmtree(scratch)
            raise stopped or InputError(f"{title}: gave no picture")
        _log.warning(f"solving {take.frames} frames into {out}")
        keypoints = threads.uninterrupted(lambda: take.write(drafts / results.KEYPOINTS))
    try:
        with results.staged(out, results.DERIVED, overwrite=True, inputs=[]) as drafts:
            runner.finish(keypoints, drafts, open_video(take.film) if take.film else None, title)
    except (KeyboardInterrupt, InputError) as error:
        again = f'gntcn lift "{out}" --out="{out}"' + (f' --video="{take.film}"' if take.film else "")
        raise InputError(f"{str(error) or 'interrupted'}; the take is kept, and this solves it: {again}") from None
    shutil.rmtree(scratch)
    if stopped:
        raise stopped
