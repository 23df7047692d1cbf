"""TFDS builders, one folder per data set, and the two calls that write and read them.

A name is a builder's folder, such as `human36m`, with an optional label of your choice, such as `human36m/hourglass`.
Labels keep several preparations of one data set side by side.
"""

import dataclasses
import importlib
import os
import re
import tempfile
from pathlib import Path
from typing import Any, SupportsIndex

import tensorflow_datasets as tfds

from datasets import files
from datasets.base import LocalBuilder
from gntcn_jax.errors import InputError

__all__ = ["Source", "load", "prepare"]

Folder = str | os.PathLike[str]
_BUILDER_MODULE = "_dataset_builder"


@dataclasses.dataclass(frozen=True)
class Source:
    """Random access to the examples of one split, each read from disk when asked for. Text comes as `str`."""

    records: Any

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]:
        example = self.records[range(len(self))[index]]
        return {key: value.decode() if isinstance(value, bytes) else value for key, value in example.items()}


def prepare(name: str, source_dir: Folder, data_dir: Folder | None = None, **options: Any) -> Path:
    """Reads the files under `source_dir` into `data_dir` (default: TFDS's own) and returns the folder written.

    It always reads the source anew. What was prepared under this name before is replaced only once that has succeeded.
    `options` are the fields of the builder's `Config`.
    """
    source, builder = Path(source_dir).expanduser().resolve(), _builder(name, data_dir, **options)
    builder.check_source(source)
    target = Path(builder.data_dir)
    with files.blaming(builder.data_dir_root):
        target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".gntcn-", dir=builder.data_dir_root) as scratch:
        draft = _builder(name, scratch, **options)
        draft.download_and_prepare(download_config=tfds.download.DownloadConfig(manual_dir=source))
        if target.exists():
            target.rename(Path(scratch) / "replaced")
        Path(draft.data_dir).rename(target)
    return target


def load(name: str, split: str, data_dir: Folder | None = None) -> Source:
    """One split of a prepared data set, in a fixed order. `grain.MapDataset.source` takes it as it is."""
    builder = _builder(name, data_dir)
    if not builder.is_prepared():
        command = f"python -m datasets.prepare --dataset={name} --source=DIR --data_dir={builder.data_dir_root}"
        raise InputError(f"{name} is not prepared in {builder.data_dir_root}. Prepare it with: {command}")
    if split not in (splits := list(builder.info.splits)):
        raise InputError(f"{name} in {builder.data_dir_root} has no split {split!r}, only {', '.join(splits)}")
    return Source(tfds.builder_from_directory(builder.data_dir).as_data_source(split))


def _builder(name: str, data_dir: Folder | None, **options: Any) -> LocalBuilder:
    known = sorted(path.parent.name for path in Path(__file__).parent.glob(f"*/*{_BUILDER_MODULE}.py"))
    folder, _, label = name.partition("/")
    if folder not in known:
        raise InputError(f"unknown data set {folder!r}; the known ones are {', '.join(known)}")
    if not re.fullmatch(r"(\w[\w-]*)?", label, re.ASCII):
        raise InputError(f"the label in {name!r} may hold only letters, digits, _ and -")
    builder = importlib.import_module(f"{__name__}.{folder}.{folder}{_BUILDER_MODULE}").Builder
    if unknown := options.keys() - {field.name for field in dataclasses.fields(builder.Config)}:
        raise InputError(f"{folder} has no option {', '.join(sorted(unknown))}")
    root = None if data_dir is None else Path(data_dir).expanduser().resolve()
    config = builder.Config(name=label or "default", **options)
    return builder(data_dir=root, config=config, file_format="array_record")
