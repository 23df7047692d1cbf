"""Measures gntcn beside its peers, on an otherwise idle machine, and prints a Markdown table.

    python -m experiments.benchmark --peers=PEERS/bin/python --clip=ONE_PERSON.mp4
    python -m experiments.benchmark --only=length,hour

docs/speed.md says how to make the peers' environment, and has the figures to expect.
"""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import flags

import datasets
from experiments import configs
from experiments.speed import clips, commands, networks, peers
from gntcn_jax import downloads, progress
from gntcn_jax.cli import binary
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.training import pieces


class Row(NamedTuple):
    what: str
    ours: float
    against: str
    theirs: float
    at_least: float | None = None
    at_most: float | None = None

    def markdown(self) -> str:
        ratio, goal = self.ours / self.theirs, ""
        if self.at_least is not None:
            goal = f"at least {self.at_least:g}: {'met' if ratio >= self.at_least else '**missed**'}"
        if self.at_most is not None:
            goal = f"at most {self.at_most:g}: {'met' if ratio <= self.at_most else '**missed**'}"
        ours, theirs = (f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in (self.ours, self.theirs))
        return f"| {self.what} | {ours} | {self.against} | {theirs} | {ratio:.2f} | {goal} |"


class Benchmark:
    """Each public method measures one group of rows."""

    def __init__(self, peer_python: str | None, source: str | None, data_dir: str | None, scratch: Path) -> None:
        self._peer_python, self._data_dir, self._scratch = peer_python, data_dir, scratch
        self._source = None if source is None else Path(source)
        self._peer = functools.cache(self._ask_peer)
        self._out = (f"--out={scratch / 'out'}", "--overwrite")

    def _peer_command(self, *arguments: str | Path) -> list[str | Path]:
        if self._peer_python is None:
            raise InputError("these rows need --peers, the Python of an environment with MediaPipe and PyTorch")
        return [self._peer_python, "-I", peers.__file__, *arguments]

    def _ask_peer(self, *arguments: str | Path) -> float:
        done = subprocess.run(self._peer_command(*arguments), capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"{self._peer_python} could not run {arguments[0]}: {done.stderr.strip()[-500:]}")
        return float(done.stdout.split()[-1])

    @functools.cached_property
    def _motions(self) -> pieces.Source:
        return datasets.load("mocap", "train", self._data_dir)

    @functools.cache  # noqa: B019 - there is one benchmark
    def _clip(self, fps: int, copies: int = 1) -> Path:
        if self._source is None:
            raise InputError("these rows need --clip, a video of one person")
        return clips.back_and_forth(self._source, self._scratch / f"{fps}_{copies}.mp4", fps=fps, copies=copies)

    def _run(self, fps: int, *flags: str, copies: int = 1) -> list[str | Path]:
        return [*commands.GNTCN, "run", self._clip(fps, copies), *self._out, *flags]

    def run(self) -> Iterator[Row]:
        for fps, goal in ((30, 2), (60, 3)):
            both = [self._run(fps, "--norender"), self._peer_command("mediapipe", self._clip(fps))]
            ours, theirs = commands.quickest(both, repeats=2)
            rates = [clips.SECONDS * fps / each.seconds for each in (ours, theirs)]
            yield Row(f"`run --norender` at {fps} fps, frames/s", rates[0], "MediaPipe Pose", rates[1], at_least=goal)
            yield Row("its peak memory, MB", 1000 * ours.peak_gb, "900 MB", 900, at_most=1)

    def variants(self) -> Iterator[Row]:
        variants = [("--norender",), (), ("--norender", "--detector=blazepose-heavy")]
        plain, rendered, heavy, four = commands.quickest(
            [*(self._run(30, *each) for each in variants), self._run(30, "--norender", copies=4)], repeats=2
        )
        yield Row("`run` with overlay and viewer, s", rendered.seconds, "`--norender`", plain.seconds, at_most=1.6)
        yield Row("`--detector=blazepose-heavy`, s", heavy.seconds, "the default", plain.seconds)
        yield Row("four people, s", four.seconds, "real time", clips.SECONDS, at_most=1)

    def live(self) -> Iterator[Row]:
        delays = commands.live_delays(self._clip(30))
        yield Row("`live`, poses/s", len(delays) / clips.SECONDS, "the clip's frames/s", 30, at_least=0.98)
        yield Row("95% of them within, s", float(np.quantile(delays, 0.95)), "0.15 s", 0.15, at_most=1)

    def networks(self) -> Iterator[Row]:
        peer = "PyTorch TCN, dilated", self._peer("tcn")
        yield Row("all shipped networks, person-frames/s", networks.shipped(), *peer, at_least=2)
        paper = "the `paper` joint-TCN, frames/s", networks.paper_tcn()
        yield Row(*paper, *peer, at_least=1)
        yield Row(*paper, "PyTorch TCN, once per window", self._peer("tcn_per_window"), at_least=14)

    def training(self) -> Iterator[Row]:
        peer = "PyTorch, a window per target", self._peer("tcn_training")
        yield Row("training that TCN, target frames/s", networks.paper_tcn_training(), *peer, at_least=10)
        measured, peak = networks.training(configs.load("shipped"), self._motions), networks.matrix_product()
        yield Row("the shipped training step, GFLOP/s", measured.gflops, "a float32 matrix product", peak, 0.5)
        yield Row("its wait for data, % of the time", 100 * measured.waiting_share, "all of it", 100, at_most=0.05)

    def lift(self) -> Iterator[Row]:
        npz.write_keypoints(
            commands.crowd(self._motions, seconds=10, people=2, tracks=2), path := self._scratch / "k.npz"
        )
        imports = [sys.executable, "-c", "import jax, flax.linen"]
        ours, theirs = commands.quickest(
            [[*commands.GNTCN, "lift", path, "--norender", *self._out], imports], repeats=5
        )
        what = "`lift --norender` on 10 s of two people, whole process, s"
        yield Row(what, ours.seconds, "`import jax, flax.linen`", theirs.seconds, at_most=2.5)

    def length(self) -> Iterator[Row]:
        for times in (1, 10):
            commands.transcode(downloads.demo_clip(), self._scratch / f"{times}.mp4", times)
        _, once, long = (
            commands.usage(*commands.GNTCN, "run", self._scratch / f"{n}.mp4", *self._out) for n in (1, 1, 10)
        )
        yield Row("`run` on the demo ten times over, s", long.seconds, "once", once.seconds, at_most=11)
        yield Row("its peak memory, GB", long.peak_gb, "once", once.peak_gb, at_most=1.3)

    def hour(self) -> Iterator[Row]:
        path = self._scratch / "hour.npz"
        npz.write_keypoints(commands.crowd(self._motions, seconds=3600, people=20, tracks=1000), path)
        used = commands.usage(*commands.GNTCN, "lift", path, *self._out)
        yield Row("`lift` on an hour of 20 people in 1,000 tracks, peak GB", used.peak_gb, "4 GB", 4, at_most=1)


_GROUPS: dict[str, Callable[[Benchmark], Iterator[Row]]] = {
    name: method for name, method in vars(Benchmark).items() if not name.startswith("_")
}


def main() -> None:
    given = flags.FLAGS
    if unknown := set(given.only) - set(_GROUPS):
        raise InputError(f"--only takes {', '.join(_GROUPS)}, not {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch, progress.shown(False):
        benchmark = Benchmark(given.peers, given.clip, given.data_dir, Path(scratch))
        print("| gntcn | | against | | ratio | goal |\n|---|--:|---|--:|--:|---|")
        for name in given.only:
            for row in _GROUPS[name](benchmark):
                print(row.markdown(), flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("peers", None, "The Python of an environment with mediapipe==0.10.21 and torch.")
    flags.DEFINE_string("clip", None, "A video of one person, from which the timed clips are made.")
    flags.DEFINE_list("only", ["run", "variants", "live", "networks", "training", "lift"], f"Of {', '.join(_GROUPS)}.")
    flags.DEFINE_string("data_dir", None, "Where mocap was prepared. Default: TFDS's own folder.")
    binary.run(main)
