"""Trains and scores the rows of the paper's Tables 1 and 2 that need no images. Run it again to resume.

python -m experiments.ablate --workdir=runs/ablation [--mupots_input=DIR,DIR] [--set steps=4000]
"""

import bisect
import dataclasses
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import flags

import datasets
from experiments import configs, scoring
from gntcn_jax import lifting
from gntcn_jax.cli import binary
from gntcn_jax.formats import atomic
from gntcn_jax.models import network
from gntcn_jax.models.config import ModelConfig
from gntcn_jax.rendering import charts
from gntcn_jax.training import loop
from gntcn_jax.training.config import TrainConfig

_NO_GCN = {"joint_gcn": False, "bone_gcn": False}
_MODELS: dict[str, dict[str, Any]] = {
    "baseline": {"kernel": 1, **_NO_GCN},
    "joint_undirected": {"kernel": 1, "bone_gcn": False, "directed_joints": False},
    "joint": {"kernel": 1, "bone_gcn": False},
    "bone_undirected": {"kernel": 1, "directed_bones": False},
    "unaugmented": {"kernel": 1},
    "gcns": {"kernel": 1},
    "tcns": _NO_GCN,
    "full": {},
}
# (label, run, whether the velocity-TCN is fused). A star marks an undirected graph, as in the paper.
ROWS = (
    ("Baseline: window of 1, no GCN", "baseline", False),
    ("Joint* GCN", "joint_undirected", False),
    ("Joint GCN", "joint", False),
    ("Joint + Bone* GCN", "bone_undirected", False),
    ("Joint + Bone GCN, no augmentation", "unaugmented", False),
    ("Joint + Bone GCN (Baseline + GCNs)", "gcns", False),
    ("Baseline + TCNs", "tcns", True),
    ("GCNs + Joint TCN", "full", False),
    ("GCNs + Joint + Velocity TCN (Full model)", "full", True),
)
_HELD_OUT, _MUPOTS = ("mpjpe", "mpjpe_occluded", "mrpe"), ("ap25", "auc_rel", "pck", "pck_abs")
_COLOURS = ("#111", "#e69f00", "#d55e00", "#56b4e9", "#999", "#0072b2", "#cc79a7", "#009e73")
Results = dict[str, list[dict[str, dict[str, float]]]]
"""By row, seed, task and figure."""


def variant(base: TrainConfig, run: str, seed: int) -> TrainConfig:
    """A row without GCNs gets a joint network so much wider that it has as many weights as the row with them."""
    model = dataclasses.replace(base.model, **_MODELS[run])
    if not (model.joint_gcn or model.bone_gcn):
        wanted = _weights(dataclasses.replace(model, joint_gcn=True, bone_gcn=True))
        widths = [dataclasses.replace(model, joint_width=width) for width in range(model.joint_width, 4097, 8)]
        model = widths[bisect.bisect_left(widths, wanted, hi=len(widths) - 1, key=_weights)]
    augmented_share = 0.0 if run == "unaugmented" else base.augmented_share
    return dataclasses.replace(base, model=model, seed=seed, augmented_share=augmented_share)


@functools.cache
def _weights(model: ModelConfig) -> int:
    """Each is used once a frame, also in the GCNs, so this is the cost too."""
    return sum(each.size for each in jax.tree.leaves(jax.eval_shape(network.initialiser(model), jax.random.key(0))))


def ablate(base: TrainConfig, seeds: Sequence[int], tasks: Mapping[str, scoring.Task], workdir: Path) -> Results:
    """Each run keeps its checkpoints under `workdir`, so a second call only scores."""
    load = functools.partial(datasets.load, data_dir=tasks["held_out"].data_dir)
    for task in tasks.values():
        load(task.dataset, task.split)  # a missing one is better found before the training than after

    @functools.lru_cache(len(seeds))
    def trained(run: str, seed: int) -> Any:
        return loop.train(variant(base, run, seed), workdir / f"{run}_{seed}", load)

    def scored(run: str, fusion: bool, seed: int) -> dict[str, dict[str, float]]:
        predict = functools.partial(lifting.lift, weights=trained(run, seed), fusion=fusion)
        return {name: scoring.evaluate(task, predict).overall for name, task in tasks.items()}

    return {label: [scored(run, fusion, seed) for seed in seeds] for label, run, fusion in ROWS}


def markdown(results: Results) -> str:
    """Each cell is the mean over seeds, plus or minus half their range."""
    first = next(iter(results.values()))[0]
    columns = [
        (task, name) for task in first for name in (_HELD_OUT if task == "held_out" else _MUPOTS) if name in first[task]
    ]

    def lines() -> Iterator[list[str]]:
        yield ["", *(f"{task} {name}" for task, name in columns)]
        yield ["---", *["---:"] * len(columns)]
        for label, by_seed in results.items():
            values = np.array([[figures[task][name] for figures in by_seed] for task, name in columns])
            yield [label.replace("*", r"\*"), *(f"{each.mean():.1f} ± {np.ptp(each) / 2:.1f}" for each in values)]

    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines())


def curves(workdir: Path, seeds: Sequence[int]) -> str:
    """Each run's validation error as SVG, with the range of its seeds as a band."""
    lines, legend = [], []
    for index, (run, colour) in enumerate(zip(_MODELS, _COLOURS, strict=True)):
        by_seed = [loop.validations(workdir / f"{run}_{seed}") for seed in seeds]
        steps = sorted(set(by_seed[0]).intersection(*by_seed))
        errors = np.array([[scores[step]["mpjpe_mm"] for step in steps] for scores in by_seed])
        lines.append(charts.Line(run, np.array(steps), errors.mean(0), np.ptp(errors, axis=0) / 2))
        legend.append(
            f'<style>.{run} {{color: {colour}}}</style><text x="70" y="{236 + 14 * index}" fill="{colour}">{run}</text>'
        )
    return charts.standalone(charts.chart("Validation MPJPE, mm", "steps", lines, size=(640, 380)), "".join(legend))


def main() -> None:
    given, workdir = flags.FLAGS, Path(flags.FLAGS.workdir).expanduser()
    base = configs.load(given.config, given.set)
    tasks = {"held_out": scoring.Task(base.datasets[0], given.held_out_split, "detections", given.data_dir)}
    for keypoints in given.mupots_input if given.mupots else ():
        tasks[keypoints] = scoring.Task(given.mupots, "test", keypoints, given.data_dir)
    results = ablate(base, range(given.seeds), tasks, workdir)
    record = {"config": dataclasses.asdict(base), "mupots_input": given.mupots_input, "results": results}
    texts = {"ablation.md": markdown(results), "ablation.json": json.dumps(record, indent=2)}
    if base.validation_split:
        texts["curves.svg"] = curves(workdir, range(given.seeds))
    for name, text in texts.items():
        with atomic.writing(workdir / name) as draft:
            draft.write_text(text, encoding="utf-8")
    print(markdown(results))


if __name__ == "__main__":
    flags.DEFINE_string("workdir", None, "For the runs, ablation.md, ablation.json and curves.svg.", required=True)
    flags.DEFINE_enum("config", "ablation", configs.NAMES, "The budget and the data of every row.")
    flags.DEFINE_multi_string("set", [], "Overrides a field of that config, as in experiments.train.")
    flags.DEFINE_integer("seeds", 2, "How many runs per row.", lower_bound=1)
    flags.DEFINE_string("data_dir", None, "Where the data sets were prepared. Default: TFDS's own folder.")
    flags.DEFINE_string("held_out_split", "validation", "The split of the training set to score on.")
    flags.DEFINE_string("mupots", "mupots", "The name under which MuPoTS-3D was prepared; empty to leave it out.")
    flags.DEFINE_list("mupots_input", ["true"], "true, or folders of SEQUENCE/keypoints.npz.")
    binary.run(main)
