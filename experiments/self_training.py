"""Table 2 of Arnab, Doersch and Zisserman (2019): do a model's own adjusted labels teach it? Run it again to resume.

    python -m experiments.self_training --weights=runs/per_frame/weights.npz --workdir=runs/table2

It labels the detections of a data set's training split, without its 3D, and trains the weights further with none, a
tenth and all of those labels. docs/research.md has the figures to expect.
"""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import flags

import datasets
from datasets.autolabels.selection import Thresholds
from experiments import autolabel, cases, configs, scoring
from gntcn_jax import lifting, results
from gntcn_jax.cli import binary
from gntcn_jax.formats import npz
from gntcn_jax.training import loop
from gntcn_jax.training.config import TrainConfig

_SETTINGS = ("steps=1000", "shares=1,1", "echoes=2", "detected_share=1", "sitting_share=0", "detector_bias_m=0.022")
"""With the augmentation of `--config=per_frame`."""
_EVERY = {"none": 0, "tenth": 10, "all": 1}


def detections(source: scoring.Task, folder: Path) -> dict[str, Path]:
    """Each sequence's detections and camera as a keypoint file, by name."""
    files = {}
    for index, case in enumerate(cases.read(source.dataset, source.split, source.data_dir, patterns=source.sequences)):
        files[case.truth.sequence] = path = folder / f"{index}.{results.KEYPOINTS}"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            npz.write_keypoints(case.detections.replace(camera=case.truth.camera), path)
    return files


def table(config: TrainConfig, source: scoring.Task, tests: Sequence[scoring.Task], workdir: Path) -> Iterator[str]:
    """The lines, as they are measured. `config` fine-tunes on two data sets, of which the second is replaced."""
    files, load = detections(source, workdir / "detections"), functools.partial(datasets.load, data_dir=source.data_dir)
    yield f"| labels | poses | {' | '.join(f'{each.dataset}, {each.input}: mpjpe / pa_mpjpe' for each in tests)} |"
    yield "|---|--:|" + "--:|" * len(tests)
    for name, every in _EVERY.items():
        run, count = dataclasses.replace(config, datasets=config.datasets[:1], shares=(1.0,)), 0
        if every:
            chosen, labels = dict(list(files.items())[::every]), f"autolabels/self_training_{name}"
            report = autolabel.label(chosen, workdir / "labels", Thresholds(), weights=Path(config.init_from))
            datasets.prepare(labels, workdir / "labels", source.data_dir)
            run, count = (
                dataclasses.replace(config, datasets=(config.datasets[0], labels)),
                report["summary"]["poses kept"],
            )
        predict = functools.partial(lifting.lift, weights=loop.train(run, workdir / name, load))
        scores = (scoring.evaluate(task, predict).overall for task in tests)
        yield (
            f"| {name} | {count:,} | "
            + "".join(f"{each['mpjpe']:.1f} / {each['pa_mpjpe']:.1f} | " for each in scores).strip()
        )


def main() -> None:
    given = flags.FLAGS
    config = configs.load("finetune", [*_SETTINGS, *given.set])
    config = dataclasses.replace(config, init_from=str(Path(given.weights).expanduser().resolve()))
    source = scoring.Task(given.dataset, "train", "detections", given.data_dir, given.sequences)
    tests = [scoring.Task(given.dataset, "test", "detections", given.data_dir)]
    tests += [scoring.Task(name, "test", "true", given.data_dir) for name in given.also]
    for line in table(config, source, tests, Path(given.workdir).expanduser().resolve()):
        print(line, flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("weights", None, "The model that labels, and then learns.", required=True)
    flags.DEFINE_string("workdir", None, "For the labels and the three runs.", required=True)
    flags.DEFINE_string("dataset", "human36m", "The name under which it was prepared, with detections.")
    flags.DEFINE_list("sequences", [], "Shell patterns of the training sequences to label; else all.")
    flags.DEFINE_list("also", ["humaneva"], "Further data sets to score on, from true 2D.")
    flags.DEFINE_multi_string("set", [], "Overrides a field of the finetune config, as in experiments.train.")
    flags.DEFINE_string("data_dir", None, "Where the data sets were prepared. Default: TFDS's own folder.")
    binary.run(main)
