"""Reads a data set that you have downloaded into the form that training and evaluation stream.

python -m datasets.prepare --dataset=mocap --source=DIR
python -m datasets.prepare --dataset=human36m/hourglass --source=DIR --detections=StackedHourglass
"""

import sys
from collections.abc import Sequence

from absl import app, flags, logging

import datasets
from gntcn_jax import progress
from gntcn_jax.errors import InputError

_DATASET = flags.DEFINE_string("dataset", None, "NAME or NAME/LABEL, such as human36m/hourglass.", required=True)
_SOURCE = flags.DEFINE_string("source", None, "The folder that holds the download.", required=True)
_DATA_DIR = flags.DEFINE_string("data_dir", None, "Where to write; else $TFDS_DATA_DIR or ~/tensorflow_datasets.")
_OPTIONS = (
    flags.DEFINE_string("detections", None, "human36m: a folder in each subject's, or one of VideoPose3D's 2D files."),
    flags.DEFINE_list("validation", None, "mocap: the subjects to hold out, in place of the usual eight of CMU's."),
)


def main(argv: Sequence[str]) -> None:
    if len(argv) > 1:
        raise app.UsageError(f"unexpected argument {argv[1]}", exitcode=2)
    logging.set_verbosity(logging.WARNING)
    options = {option.name: option.value for option in _OPTIONS if option.value is not None}
    try:
        with progress.shown():
            print(datasets.prepare(_DATASET.value, _SOURCE.value, _DATA_DIR.value, **options))
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    app.run(main)
