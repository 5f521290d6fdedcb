"""A manifest: one JSON object on each line, with a picture's path, usage and labels."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minddata.core import check
from minddata.core.errors import ReadError
from minddata.core.nesting import parse_json
from minddata.core.roles import ClassLabel
from minddata.dataset.cache import DatasetCache
from minddata.sources import local_files
from minddata.sources.base import sampling_chain
from minddata.sources.classes import given_classes, numbered_classes
from minddata.sources.local_files import FilePath
from minddata.sources.picture_files import (
    PictureDataset,
    PictureFiles,
    PictureTable,
    check_decoding,
)
from minddata.sources.table import Dense, Objects
from minddata.storage.named_files import path_inside

_USAGES = ("train", "eval", "test", "inference")
_CLASSIFICATION = "modelarts/image_classification"


class ManifestDataset(PictureDataset):
    """`image` (encoded) and `label` (int32) from the lines of `dataset_file` with that `usage`.

    `label` is a scalar if every row has one class, and a vector otherwise. The classes of the whole
    file sort as text, unless `class_indexing` selects and numbers them. The pictures lie in
    `dataset_dir`, by default the manifest's folder.
    """

    def __init__(
        self,
        dataset_file: FilePath,
        usage: str = "train",
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        class_indexing: Mapping[str, int] | None = None,
        decode: bool = False,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        *,
        shard: str | None = None,
        shard_tail: str = "pad",
        dataset_dir: FilePath | None = None,
    ) -> None:
        chain = sampling_chain(
            sampler, shuffle, num_samples, num_shards, shard_id, shard, shard_tail
        )
        check_decoding(decode, None)
        usage = check.one_of("usage", usage.lower() if isinstance(usage, str) else usage, _USAGES)
        path = local_files.existing_file("dataset_file", dataset_file)
        root = local_files.existing_folder("dataset_dir", dataset_dir or path.parent)
        classes = given_classes(class_indexing, -np.iinfo(np.int32).max)
        source = _table(path, root, usage, classes)
        super().__init__(source, chain, num_parallel_workers, cache, decode)


class _Entry(NamedTuple):
    line: int
    source: str
    usage: str
    classes: list[str]


def _table(path: Path, root: Path, usage: str, given: ClassLabel | None) -> PictureTable:
    entries = [_parse(path, *line) for line in local_files.text_lines(path)]
    found = sorted({name for entry in entries for name in entry.classes})
    classes = given or numbered_classes(found)
    numbers = dict(zip(classes.names, classes.indices, strict=True))
    names, labels, counts, folder = [], [], [], str(root)
    for entry in entries:
        kept = [numbers[name] for name in entry.classes if name in numbers]
        if entry.usage == usage and (kept or not entry.classes):
            try:
                names.append(path_inside(folder, entry.source))
            except ValueError as error:
                advice = "pass the folder that holds the pictures as dataset_dir"
                raise ReadError(f"{path}, line {entry.line}: {error}; {advice}") from None
            labels += kept
            counts.append(len(kept))
    if not names:
        raise ValueError(
            f"{path} has no {usage!r} rows{' in class_indexing' if given else ''}; its usages are "
            f"{sorted({entry.usage for entry in entries})}, and its classes start {found[:5]}"
        )
    values = np.array(labels, np.int32)
    label = (
        Dense(values, classes) if set(counts) == {1} else Objects(values, np.array(counts), classes)
    )
    return PictureTable(f"manifest {path}", PictureFiles(root, names), {"label": label})


def _parse(path: Path, number: int, line: str) -> _Entry:
    try:
        record = _lower_keys(parse_json(line.encode()))
        usage = _text(record, "usage").strip().lower()
        if usage not in _USAGES:
            raise ValueError(f"'usage' is {record['usage']!r}, not one of {', '.join(_USAGES)}")
        notes = record.get("annotation", record.get("annotations")) or []
        if not isinstance(notes, list):
            raise ValueError(f"'annotation' must be a list, not {notes!r:.60}")
        return _Entry(number, _text(record, "source"), usage, list(map(_class_name, notes)))
    except json.JSONDecodeError as error:
        raise ReadError(
            f"{path}, line {number}, column {error.colno}: {error.msg}. "
            f"Each line must be one JSON object; this one is {line!r:.60}"
        ) from error
    except ValueError as error:
        raise ReadError(f"{path}, line {number}: {error}") from error


def _class_name(note: object) -> str:
    record = _lower_keys(note)
    if (kind := str(record.get("type", _CLASSIFICATION))).lower() != _CLASSIFICATION:
        raise ValueError(f"the annotation's type is {kind!r}; only {_CLASSIFICATION} is read")
    return _text(record, "name").strip()


def _lower_keys(record: object) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise ValueError(f"expected a JSON object, not {record!r:.60}")
    return record if "".join(record).islower() else {k.lower(): v for k, v in record.items()}


def _text(record: dict[str, Any], key: str) -> str:
    value = record.get(key)
    if not isinstance(value, str) or not value:
        raise ValueError(
            f"{key!r} must be text, but is {'missing' if value is None else repr(value)}"
        )
    return value
