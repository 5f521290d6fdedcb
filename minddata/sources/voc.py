"""PASCAL VOC: a list of ids, and for each a picture with an XML file or a mask."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache as memoised
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from minddata.core import check
from minddata.core.errors import ReadError
from minddata.core.roles import Boxes, ClassLabel, Mask
from minddata.core.typing import Array
from minddata.dataset.cache import DatasetCache
from minddata.sources import local_files
from minddata.sources.base import sampling_chain
from minddata.sources.classes import given_classes, numbered_classes
from minddata.sources.local_files import FilePath
from minddata.sources.picture_files import (
    FILE_NAME_COLUMN,
    PICTURE_SUFFIXES,
    Decrypt,
    PictureDataset,
    PictureFiles,
    PictureTable,
    check_decoding,
)
from minddata.sources.table import Objects, TableColumn, Texts, text_array
from minddata.storage.named_files import path_inside

_LISTS = {"Segmentation": "Segmentation", "Detection": "Main"}
_PICTURES = tuple(map(os.fsdecode, PICTURE_SUFFIXES))
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_HUGE = 1e38  # float32 holds the difference of any two smaller numbers
_CAPITAL_IN_TAG = re.compile(rb"</[a-z]*+[A-Z]")
_FLAGS = {"": 0, "0": 0, "1": 1, "false": 0, "true": 1, "unspecified": 0}
_CHALLENGE_CLASSES = {
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
}


class VOCDataset(PictureDataset):
    """The pictures that `ImageSets/<Segmentation or Main>/<usage>.txt` lists.

    "Segmentation" gives `image` and `target`, a mask that decodes to class ids. "Detection" gives
    `image`, `bbox` (float32 (N, 4), xywh), and `label`, `difficult` and `truncate` (uint32 (N, 1)).
    The classes of all annotations sort as text, unless `class_indexing` selects and numbers them.
    """

    def __init__(
        self,
        dataset_dir: FilePath,
        task: str = "Segmentation",
        usage: str = "train",
        class_indexing: Mapping[str, int] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        decode: bool = False,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        extra_metadata: bool = False,
        decrypt: Decrypt | None = None,
        *,
        shard: str | None = None,
        shard_tail: str = "pad",
        apply_exif: bool = True,
    ) -> None:
        chain = sampling_chain(
            sampler, shuffle, num_samples, num_shards, shard_id, shard, shard_tail
        )
        check_decoding(decode, decrypt, apply_exif)
        root = local_files.existing_folder("dataset_dir", dataset_dir)
        lists = root / "ImageSets" / _LISTS[check.one_of("task", task, list(_LISTS))]
        classes = given_classes(class_indexing, 0)
        if classes and task != "Detection":
            raise ValueError("class_indexing is for task='Detection'; a mask holds its own ids")
        ids = _ids(root, local_files.existing_file("usage's list", lists / f"{usage}.txt"))
        if task == "Detection":
            columns, sizes = _detections(root / "Annotations", ids, classes)
        else:
            masks = _files(root, "SegmentationClass", ids, (".png", *_PICTURES))
            columns, sizes = (
                {"target": PictureFiles(root, masks, decrypt, Mask(colors="voc"))},
                None,
            )
        if check.flag("extra_metadata", extra_metadata):
            columns[FILE_NAME_COLUMN] = Texts(text_array(ids))
        images = PictureFiles(root, _files(root, "JPEGImages", ids, _PICTURES), decrypt)
        source = PictureTable(f"VOC {root}", images, columns, sizes, apply_exif)
        super().__init__(source, chain, num_parallel_workers, cache, decode)


def _ids(root: Path, path: Path) -> list[str]:
    ids, folder = [], str(root)
    for number, line in local_files.text_lines(path):
        try:
            ids.append(path_inside(folder, line))
        except ValueError as error:
            raise ReadError(f"{path}, line {number}: {error}") from None
        if len(ids) == 1:  # a list of another form shows at once; one lost picture may be skipped
            (name,) = _files(root, "JPEGImages", ids, _PICTURES)
            if not os.path.exists(root / name) and (root / "JPEGImages").is_dir():
                raise ReadError(
                    f"{path}, line {number}: JPEGImages has no picture for {line!r}. Each line "
                    "must be a picture's name without its suffix, with no title and no other column"
                )
    if not ids:
        raise ValueError(f"{path} lists no pictures")
    return ids


def _files(root: Path, folder: str, ids: list[str], suffixes: tuple[str, ...]) -> list[str]:
    """Each id's file, from `root`, with the first of `suffixes` that exists in any letter case."""

    @memoised
    def listing(subfolder: str) -> tuple[set[str], dict[str, str]]:
        place = root / folder / subfolder
        names = os.listdir(place) if os.path.isdir(place) else []
        return set(names), {name.lower(): name for name in sorted(names)}

    def file_of(image_id: str) -> str:
        subfolder, _, stem = image_id.rpartition("/")
        names, by_lower_case = listing(subfolder)
        if stem + suffixes[0] not in names:
            exact = [stem + s for suffix in suffixes for s in (suffix, suffix.upper())]
            near = [by_lower_case.get(name.lower(), "") for name in exact]
            if found := next((name for name in exact + near if name in names), None):
                return posixpath.join(folder, subfolder, found)
        return f"{folder}/{image_id}{suffixes[0]}"

    return list(map(file_of, ids))


class _Object(NamedTuple):
    name: str
    numbers: list[float]
    """The four corners, difficult and truncated."""


def _detections(
    folder: Path, ids: list[str], given: ClassLabel | None
) -> tuple[dict[str, TableColumn], Array | None]:
    root = f"{folder.parent}{os.sep}"
    paths = [root + name for name in _files(folder.parent, folder.name, ids, (".xml",))]
    sizes, per_image = zip(*map(_annotation, paths), strict=True)
    found = {each.name for objects in per_image for each in objects}
    if given and found and found.isdisjoint(given.names):
        raise ValueError(f"{folder} has no class of class_indexing; it has {sorted(found)[:5]}")
    classes = given or _classes_of_all_splits(folder, found, set(paths))
    numbers = dict(zip(classes.names, classes.indices, strict=True))
    kept = [[each for each in objects if each.name in numbers] for objects in per_image]
    counts = np.array(list(map(len, kept)))
    values = np.array([each.numbers for objects in kept for each in objects], np.float32)
    values = values.reshape(-1, 6)
    labels = np.array([numbers[each.name] for objects in kept for each in objects], np.uint32)
    boxes = np.hstack([values[:, :2], values[:, 2:4] - values[:, :2]])
    attached = {
        "label": Objects(labels[:, None], counts, classes),
        "difficult": Objects(values[:, 4:5].astype(np.uint32), counts),
        "truncate": Objects(values[:, 5:6].astype(np.uint32), counts),
    }
    bbox = Objects(boxes, counts, Boxes("xywh", list(attached)))
    return {"bbox": bbox, **attached}, np.array(sizes)


def _classes_of_all_splits(folder: Path, found: set[str], read: set[str]) -> ClassLabel:
    """So that a class missing from one split shifts no label."""
    names = set(found)
    for name in local_files.visible_names(folder) if found != _CHALLENGE_CLASSES else ():
        if (path := f"{folder}{os.sep}{name}") not in read and name.lower().endswith(".xml"):
            with suppress(ReadError):  # the split that lists this file reports it
                names.update(each.name for each in _annotation(path)[1])
    return numbered_classes(sorted(names))


def _annotation(path: str) -> tuple[list[float], list[_Object]]:
    """The stated height and width, and the objects."""
    with local_files.reading(path), open(path, "rb", buffering=0) as file:
        data = file.read()
    place = path
    try:
        top = ElementTree.fromstring(data)
        if _CAPITAL_IN_TAG.search(data) or b"\0" in data:  # UTF-16 hides its tags from the search
            for element in top.iter():
                element.tag = element.tag.lower()
        if top.tag != "annotation":
            raise ValueError(f"the top element is <{top.tag}>, not <annotation>")
        size = top.find("size")
        stated = [0.0 if size is None else _number(size, side, "0") for side in ("height", "width")]
        objects = []
        for number, element in enumerate(top.iter("object"), 1):
            place = f"{path}, object {number}"
            objects.append(_object(element))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise ReadError(f"{place}: {error}") from error
    return stated, objects


def _object(element: ElementTree.Element) -> _Object:
    # Only direct children count: a <part> has a name and a box of its own.
    name, box = element.findtext("name", "").strip(), element.find("bndbox")
    if not name or box is None:
        raise ValueError(f"it has no <{'bndbox' if name else 'name'}>")
    try:
        corners = list(map(float, map(box.findtext, _CORNERS)))  # type: ignore[arg-type]
        are_good = sum(map(abs, corners)) < _HUGE
    except (TypeError, ValueError):
        are_good = False
    if not are_good:  # the slower way names the corner
        corners = [_number(box, corner) for corner in _CORNERS]
    return _Object(name, [*corners, _flag(element, "difficult"), _flag(element, "truncated")])


def _number(parent: ElementTree.Element, tag: str, default: str = "") -> float:
    text = parent.findtext(tag) or default
    try:
        if abs(value := float(text)) < _HUGE:
            return value
    except ValueError:
        pass
    raise ValueError(
        f"<{tag}> must be a number like 20.5, but is {repr(text) if text else 'missing'}"
    )


def _flag(parent: ElementTree.Element, tag: str) -> int:
    text = parent.findtext(tag, "")
    if (value := _FLAGS.get(text.strip().lower())) is None:
        raise ValueError(f"<{tag}> must be 0 or 1, not {text!r}")
    return value
