"""Scores weights, or another method's saved poses, on a prepared data set. See docs/evaluation.md.

python -m experiments.evaluate --dataset=human36m/hourglass --input=detections --weights=FILE --out=DIR
python -m experiments.evaluate --dataset=mupots --input=images --source=MultiPersonTestSet --out=DIR
python -m experiments.evaluate --dataset=mupots --poses=DIR
"""

import dataclasses
from pathlib import Path

from absl import flags

from datasets import files
from experiments import scoring
from gntcn_jax import pipeline
from gntcn_jax.camera import Camera
from gntcn_jax.cli import binary
from gntcn_jax.detection import rotation
from gntcn_jax.errors import InputError
from gntcn_jax.formats import atomic
from gntcn_jax.models import weights
from gntcn_jax.options import Options
from gntcn_jax.records import Keypoints, Poses

_DATASET = flags.DEFINE_string("dataset", None, "The name that it was prepared under.", required=True)
_SPLIT = flags.DEFINE_string("split", "test", "A split, or several joined by +.")
_DATA_DIR = flags.DEFINE_string("data_dir", None, "Where it was prepared; else TFDS's own folder.")
_SEQUENCES = flags.DEFINE_list("sequences", [], "Shell patterns of the sequences to score; else all.")
_INPUT = flags.DEFINE_string("input", "detections", "true, detections, images, or a folder of SEQUENCE/keypoints.npz.")
_SOURCE = flags.DEFINE_string("source", None, "For --input=images: the folder of the download.")
_MODEL_DIR = flags.DEFINE_string("model_dir", None, "For --input=images: the 2D detector's files, for use offline.")
_WEIGHTS = flags.DEFINE_string("weights", None, "A weights file; else the shipped one.")
_FUSION = flags.DEFINE_bool("fusion", None, "Use the velocity-TCN (Eq. 8). Default: as the command does.")
_REFINE = flags.DEFINE_bool("refine", False, "Follow the networks with the refinement.")
_POSES = flags.DEFINE_string("poses", None, "A folder of SEQUENCE/poses.npz to score, in place of the networks.")
_ADAPT_SPLIT = flags.DEFINE_string("adapt_split", None, "Fit a joint adaptation on this split.")
_ADAPT_SEQUENCES = flags.DEFINE_list("adapt_sequences", [], "Fit a joint adaptation on these, and score the others.")
_SEED = flags.DEFINE_integer("seed", 0, "Of the virtual cameras that film motion capture.", lower_bound=0)
_OUT = flags.DEFINE_string("out", None, "A folder for report.md and report.json.")
_SAVE = flags.DEFINE_bool("save", False, "Also keep each sequence's keypoints.npz and poses.npz under --out.")
_OVERWRITE = flags.DEFINE_bool("overwrite", False, "Write into an --out that is not empty.")


def predictor(path: Path | None, *, fusion: bool | None, refine: bool) -> scoring.Predictor:
    loaded, options = weights.load(path), Options(fusion=fusion, refine=refine)

    def predict(keypoints: Keypoints, camera: Camera) -> Poses:
        return pipeline.reconstruct(rotation.for_camera(keypoints, camera), loaded, options)

    return predict


def _path(flag: flags.FlagHolder) -> Path | None:
    return Path(flag.value).expanduser() if flag.value else None


def _method() -> tuple[scoring.Predictor | Path, str]:
    """What makes the poses, and its description."""
    if saved := _path(_POSES):
        if _WEIGHTS.value or _FUSION.present or _REFINE.value:
            raise InputError("--poses are scored as they are, without --weights, --fusion or --refine")
        return saved, f"saved in {saved}"
    stages = [
        f"{_WEIGHTS.value or 'shipped'} weights",
        *{True: ["fusion"], False: ["no fusion"], None: []}[_FUSION.value],
        *["refined"] * _REFINE.value,
    ]
    return predictor(_path(_WEIGHTS), fusion=_FUSION.value, refine=_REFINE.value), ", ".join(stages)


def main() -> None:
    out = _path(_OUT)
    if _SAVE.value and not out:
        raise InputError("--save needs --out")
    predict, description = _method()
    if out:
        with files.blaming(out):
            out.mkdir(parents=True, exist_ok=True)
            if any(out.iterdir()) and not _OVERWRITE.value:
                raise InputError("is not empty; choose another --out, or add --overwrite")
    task = scoring.Task(
        _DATASET.value,
        _SPLIT.value,
        _INPUT.value,
        data_dir=_DATA_DIR.value,
        sequences=_SEQUENCES.value,
        source=_path(_SOURCE),
        model_dir=_path(_MODEL_DIR),
        adapt_split=_ADAPT_SPLIT.value,
        adapt_sequences=_ADAPT_SEQUENCES.value,
        seed=_SEED.value,
        save=out if _SAVE.value else None,
    )
    report = scoring.evaluate(task, predict)
    report = dataclasses.replace(report, settings=report.settings | {"poses": description})
    print(report.markdown(details=not out), end="")
    for path, text in ((out / "report.md", report.markdown()), (out / "report.json", report.json())) if out else ():
        with atomic.writing(path) as draft:
            draft.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    binary.run(main)
