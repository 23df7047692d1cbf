"""What all builders share: they read a folder that the user has, and never touch the network."""

import abc
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from gntcn_jax import progress
from gntcn_jax.errors import InputError

Example = dict[str, Any]

# Some TFDS releases ask their cloud bucket about every data set, and offer no public switch.
tfds.core.utils.gcs_utils._is_gcs_disabled = True
tfds.disable_progress_bar()


def tensor(*shape: int | None, dtype: Any = np.float32) -> tfds.features.Tensor:
    """An array stored as raw bytes, which decode without a loop over the numbers."""
    return tfds.features.Tensor(shape=shape, dtype=dtype, encoding=tfds.features.Encoding.BYTES)


class LocalBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """A subclass sets `FEATURES`, says what it expects in `MANUAL_DOWNLOAD_INSTRUCTIONS`, and implements `read`."""

    VERSION = tfds.core.Version("1.0.0")
    FEATURES: ClassVar[Mapping[str, Any]]
    LANDMARKS: ClassVar[tuple[str, ...]] = ()
    """Patterns of files, one of which a source folder holds. Without any, every folder is tried."""
    Config: ClassVar[type] = tfds.core.BuilderConfig
    """A dataclass whose further fields are the options of `datasets.prepare`. `builder_config` is its instance."""

    @abc.abstractmethod
    def read(self, source: Path) -> Mapping[str, Iterable[Example]]:
        """Each split's examples, lazily. Splits without any are left out of the data set."""

    def check_source(self, source: Path) -> None:
        """Refuses a folder without the data set, and says so if the data set lies a little above or below it."""
        if not source.is_dir():
            raise self._refusal(source, "not a folder")
        nearby = itertools.chain([source], source.glob("*/"), source.glob("*/*/"), source.parents[:1])
        holder = next((folder for folder in nearby if any(any(folder.glob(mark)) for mark in self.LANDMARKS)), None)
        if self.LANDMARKS and holder != source:
            raise self._refusal(
                source, f"{self.name} is not here" + (f", but seems to be in {holder}" if holder else "")
            )

    def _refusal(self, source: Path, cause: str) -> InputError:
        return InputError(f"{source}: {cause}. {' '.join(self.MANUAL_DOWNLOAD_INSTRUCTIONS.split())}")

    def _create_builder_config(self, builder_config: Any, version: Any) -> Any:
        return builder_config  # every label is welcome; TFDS warns of those that a class does not list

    def _log_download_bytes(self) -> None:
        """TFDS would print that it downloads, and the name of a scratch folder."""

    _log_download_done = _log_download_bytes

    def _info(self) -> tfds.core.DatasetInfo:
        features = tfds.features.FeaturesDict(dict(self.FEATURES))
        return self.dataset_info_from_configs(features=features, disable_shuffling=True)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator[tuple[int, Example]]]:
        source, splits = Path(dl_manager._manual_dir), {}  # the public `manual_dir` asserts that it is not empty
        for split, examples in self.read(source).items():
            rest = iter(examples)
            if (first := next(rest, None)) is not None:
                splits[split] = self._generate_examples(split, itertools.chain([first], rest))
        if not splits:
            raise self._refusal(source, "found nothing to read")
        return splits

    def _generate_examples(self, split: str, examples: Iterable[Example]) -> Iterator[tuple[int, Example]]:
        for index, example in enumerate(progress.bar(examples, split, unit=" examples")):
            yield index, {key: _cast(value, self.FEATURES[key]) for key, value in example.items()}


def _cast(value: Any, feature: Any) -> Any:
    return value if isinstance(value, str) else np.asarray(value, feature.np_dtype)
