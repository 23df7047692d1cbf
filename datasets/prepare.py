"""Reads a data set that you have downloaded into the form that training and evaluation stream.

python -m datasets.prepare --dataset=mocap --source=DIR
python -m datasets.prepare --dataset=human36m/hourglass --source=DIR --detections=StackedHourglass
"""

from absl import flags

import datasets
from gntcn_jax.cli import binary

_DATASET = flags.DEFINE_string("dataset", None, "NAME or NAME/LABEL, such as human36m/hourglass.", required=True)
_SOURCE = flags.DEFINE_string("source", None, "The folder that holds the download.", required=True)
_DATA_DIR = flags.DEFINE_string("data_dir", None, "Where to write; else $TFDS_DATA_DIR or ~/tensorflow_datasets.")
_OPTIONS = (
    flags.DEFINE_string("detections", None, "One of VideoPose3D's 2D files; or a folder in each subject of human36m."),
    flags.DEFINE_list("validation", None, "mocap: the subjects to hold out, in place of the usual eight of CMU's."),
)


def main() -> None:
    options = {option.name: option.value for option in _OPTIONS if option.value is not None}
    print(datasets.prepare(_DATASET.value, _SOURCE.value, _DATA_DIR.value, **options))


if __name__ == "__main__":
    binary.run(main)
