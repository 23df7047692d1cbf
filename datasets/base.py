"""What all builders share: they read a folder that the user has, and never touch the network."""

import abc
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from gntcn_jax.errors import InputError

Example = dict[str, Any]

# Some TFDS releases ask their cloud bucket about every data set, and offer no public switch.
tfds.core.utils.gcs_utils._is_gcs_disabled = True


def tensor(*shape: int | None, dtype: Any = np.float32) -> tfds.features.Tensor:
    """An array stored as raw bytes, which decode without a loop over the numbers."""
    return tfds.features.Tensor(shape=shape, dtype=dtype, encoding=tfds.features.Encoding.BYTES)


class LocalBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):
    """A subclass sets `FEATURES`, says what it expects in `MANUAL_DOWNLOAD_INSTRUCTIONS`, and implements `read`."""

    VERSION = tfds.core.Version("1.0.0")
    FEATURES: ClassVar[Mapping[str, Any]]
    Config: ClassVar[type] = tfds.core.BuilderConfig
    """A dataclass whose further fields are the options of `datasets.prepare`. `builder_config` is its instance."""

    @abc.abstractmethod
    def read(self, source: Path) -> Mapping[str, Iterable[Example]]:
        """Each split's examples, lazily. Splits without any are left out of the data set."""

    def expected(self) -> str:
        """What the source folder must hold, for messages."""
        return " ".join(self.MANUAL_DOWNLOAD_INSTRUCTIONS.split())

    def _create_builder_config(self, builder_config: Any, version: Any) -> Any:
        return builder_config  # every label is welcome; TFDS warns of those that a class does not list

    def _info(self) -> tfds.core.DatasetInfo:
        features = tfds.features.FeaturesDict(dict(self.FEATURES))
        return self.dataset_info_from_configs(features=features, disable_shuffling=True)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator[tuple[int, Example]]]:
        source, splits = Path(dl_manager._manual_dir), {}  # the public `manual_dir` asserts that it is not empty
        for split, examples in self.read(source).items():
            rest = iter(examples)
            if (first := next(rest, None)) is not None:
                splits[split] = self._generate_examples(itertools.chain([first], rest))
        if not splits:
            raise InputError(f"{source}: found nothing to read. {self.expected()}")
        return splits

    def _generate_examples(self, examples: Iterable[Example]) -> Iterator[tuple[int, Example]]:
        for index, example in enumerate(examples):
            yield index, {key: _cast(value, self.FEATURES[key]) for key, value in example.items()}


def _cast(value: Any, feature: Any) -> Any:
    return value if isinstance(value, str) else np.asarray(value, feature.np_dtype)
