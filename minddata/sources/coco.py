"""COCO: a folder of pictures, and one JSON file about them."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from minddata.core import check
from minddata.core.roles import Boxes, ClassLabel, Mask, Role
from minddata.core.typing import Array
from minddata.dataset.cache import DatasetCache
from minddata.sources import coco_shapes, local_files
from minddata.sources.base import sampling_chain
from minddata.sources.json_columns import ID, NUMBER, TEXT, Values, read_json, records
from minddata.sources.local_files import FilePath
from minddata.sources.picture_files import (
    FILE_NAME_COLUMN,
    Decrypt,
    PictureDataset,
    PictureFiles,
    PictureTable,
    check_decoding,
)
from minddata.sources.table import Objects, TableColumn, Texts, text_array
from minddata.storage.limits import check_record_size
from minddata.storage.named_files import path_inside

Columns: TypeAlias = dict[str, TableColumn]
_NUMBERS = pa.list_(NUMBER)
_BOX = {"bbox": _NUMBERS, "category_id": NUMBER, "iscrowd": NUMBER}
_MEMBERS = {
    "Detection": _BOX,
    "Stuff": {"segmentation": pa.list_(_NUMBERS), "iscrowd": NUMBER},
    "Panoptic": {"file_name": TEXT, "segments_info": records(id=NUMBER, area=NUMBER, **_BOX)},
    "Keypoint": {"keypoints": _NUMBERS, "num_keypoints": NUMBER},
    "Captioning": {"caption": TEXT},
}


class CocoDataset(PictureDataset):
    """A row for each picture of `annotation_file`: `image`, and the columns of the task.

    "Detection" has `bbox` (xywh), `category_id` and `iscrowd`, and "Panoptic" also `area`. "Stuff"
    has `segmentation` and `iscrowd`, "Keypoint" has `keypoints` ((N, K, 3)) and `num_keypoints`,
    and "Captioning" has `captions`. `mask_dir`, a folder of PNG files, adds `mask`, and for
    "Panoptic" the `segment_id` of each box in it.
    """

    def __init__(
        self,
        dataset_dir: FilePath,
        annotation_file: FilePath,
        task: str = "Detection",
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
        mask_dir: FilePath | None = None,
        apply_exif: bool = True,
    ) -> None:
        chain = sampling_chain(
            sampler, shuffle, num_samples, num_shards, shard_id, shard, shard_tail
        )
        check_decoding(decode, decrypt, apply_exif)
        root = local_files.existing_folder("dataset_dir", dataset_dir)
        masks = None if mask_dir is None else local_files.existing_folder("mask_dir", mask_dir)
        path = local_files.existing_file("annotation_file", annotation_file)
        file = _AnnotationFile(path, check.one_of("task", task, list(_MEMBERS)))
        names = _paths(root, file.images["file_name"])
        columns = file.columns(with_segment_ids=masks is not None)
        if masks is not None:
            columns["mask"] = file.masks(masks, names, decrypt)
        if check.flag("extra_metadata", extra_metadata):
            columns[FILE_NAME_COLUMN] = Texts(text_array(list(map(_without_suffix, names))))
        sizes = np.stack([file.images[side].numbers(0) for side in ("height", "width")], axis=1)
        images = PictureFiles(root, names, decrypt)
        source = PictureTable(f"COCO {path}", images, columns, sizes, apply_exif)
        super().__init__(source, chain, num_parallel_workers, cache, decode)


def _without_suffix(name: str) -> str:
    return posixpath.splitext(name)[0]


def _paths(root: Path, written: Values) -> list[str]:
    paths, folder = [], str(root)
    for index, name in enumerate(written.texts()):
        try:
            paths.append(path_inside(folder, name))
        except ValueError as error:
            raise written.error(index, str(error)) from None
    return paths


def _uint32(values: Values, default: Array | int | None = None) -> Array:
    numbers = values.numbers(default)
    is_good = (numbers >= 0) & (numbers < 2**32) & (numbers == np.floor(numbers))
    values.refuse(~is_good, "is not a whole number from 0 to 2**32 - 1")
    return numbers.astype(np.uint32)


def _are_repeats(values: Array) -> Array:
    are_repeats = np.ones(len(values), bool)
    are_repeats[np.unique(values, return_index=True)[1]] = False
    return are_repeats


class _AnnotationFile:
    def __init__(self, path: Path, task: str) -> None:
        members = {
            "images": records(id=ID, file_name=TEXT, height=NUMBER, width=NUMBER),
            "annotations": records(image_id=ID, **_MEMBERS[task]),
        }
        if task not in ("Stuff", "Captioning"):
            members["categories"] = records(id=NUMBER, name=TEXT, keypoints=pa.list_(TEXT))
        unused = None if task == "Stuff" else "segmentation"  # most of a file's bytes
        self._top = read_json(path, members, {"segmentation": coco_shapes.as_outlines}, unused)
        self._path, self._task = path, task
        self.images = self._top["images"].required().items()
        if not len(self.images):
            raise ValueError(f"{path} lists no images")
        self._notes = self._top["annotations"].items()
        self._note_rows = self._rows_of(self._notes["image_id"])

    def _rows_of(self, image_ids: Values) -> Array:
        ids, wanted = self.images["id"].numbers(), image_ids.numbers()
        if (are_repeats := _are_repeats(ids)).any():
            raise self.images["id"].error(int(are_repeats.argmax()), "an earlier image has this id")
        by_id = np.argsort(ids)
        rows: Array = by_id[np.searchsorted(ids, wanted, sorter=by_id).clip(max=len(ids) - 1)]
        if (are_unknown := ids[rows] != wanted).any():
            raise image_ids.error(int(are_unknown.argmax()), "no image has this id")
        return rows

    def _grouper(self, rows: Array) -> Callable[..., Objects]:
        """Makes columns of values that belong to these rows, keeping the file's order in each."""
        order = np.argsort(rows, kind="stable")
        counts = np.bincount(rows, minlength=len(self.images))

        def grouped(values: Array, role: Role | None = None) -> Objects:
            return Objects(values[order], counts, role)

        return grouped

    def _own(self, key: str) -> Values:
        """What every annotation of this task has."""
        values = self._notes[key]
        if len(values) and values.array.null_count == len(values):
            raise values.error(0, f"it is missing, and task={self._task!r} needs it")
        return values.required()

    def columns(self, with_segment_ids: bool) -> Columns:
        if self._task == "Panoptic":
            return self._segments(with_segment_ids)
        grouped = self._grouper(self._note_rows)
        if self._task == "Detection":
            self._own("bbox")
            return self._boxes(self._notes, grouped, {})
        if self._task == "Keypoint":
            return self._keypoints(grouped)
        if self._task == "Stuff":
            crowds = grouped(_uint32(self._notes["iscrowd"], 0)[:, None])
            return {"segmentation": self._outlines(), "iscrowd": crowds}
        return {"captions": grouped(np.array(self._own("caption").texts(), object)[:, None])}

    def _segments(self, with_ids: bool) -> Columns:
        lists = self._own("segments_info")
        segments = lists.items()
        more = {"area": segments["area"].numbers().clip(0, 2**32 - 1).astype(np.uint32)}
        if with_ids:
            more["segment_id"] = _uint32(segments["id"])
        return self._boxes(
            segments, self._grouper(np.repeat(self._note_rows, lists.counts())), more
        )

    def _boxes(
        self, objects: Values, grouped: Callable[..., Objects], more: dict[str, Array]
    ) -> Columns:
        boxes = objects["bbox"].required()
        boxes.refuse(boxes.counts() != 4, "is not [x, y, width, height]")
        attached = {
            "category_id": grouped(_uint32(objects["category_id"])[:, None], self._classes()),
            "iscrowd": grouped(_uint32(objects["iscrowd"], 0)[:, None]),
            **{name: grouped(values[:, None]) for name, values in more.items()},
        }
        values = boxes.items().numbers().astype(np.float32).reshape(-1, 4)
        return {"bbox": grouped(values, Boxes("xywh", list(attached))), **attached}

    def _classes(self) -> ClassLabel | None:
        categories = self._top["categories"].items()
        names, ids = categories["name"].texts(), _uint32(categories["id"]).tolist()
        return ClassLabel(tuple(names), tuple(ids)) if names else None

    def _keypoints(self, grouped: Callable[..., Objects]) -> Columns:
        lists = self._own("keypoints")
        lists.refuse(lists.counts() % 3 != 0, "is not a run of x, y and visibility")
        names = self._top["categories"].items()["keypoints"].array.to_pylist()
        padding = 4 * (len(lists) * int(lists.counts().max(initial=0)) - len(lists.items()))
        check_record_size(padding, f"{self._path}: padding the shorter keypoints, a block")
        points = coco_shapes.padded(lists.items().numbers(), lists.counts(), 0)
        points = points.reshape(len(points), points.shape[1] // 3, 3)
        labelled = _uint32(self._notes["num_keypoints"], (points[..., 2] > 0).sum(axis=1))
        return {
            "keypoints": grouped(points, coco_shapes.keypoints_role(names, points.shape[1])),
            "num_keypoints": grouped(labelled[:, None]),
        }

    def _outlines(self) -> TableColumn:
        lists = self._own("segmentation")
        outlines = lists.items()
        rows, lengths = np.repeat(self._note_rows, lists.counts()), outlines.counts()
        values = outlines.items().numbers().astype(np.float32)
        return coco_shapes.Outlines(
            self._grouper(np.repeat(rows, lengths))(values), self._grouper(rows)(lengths)
        )

    def masks(self, root: Path, image_names: list[str], decrypt: Decrypt | None) -> PictureFiles:
        names = [f"{_without_suffix(name)}.png" for name in image_names]
        if self._task != "Panoptic":
            return PictureFiles(root, names, decrypt, Mask())
        stated = _paths(root, self._notes["file_name"])
        for row, name in zip(self._note_rows.tolist(), stated, strict=True):
            names[row] = name
        return PictureFiles(root, names, decrypt, Mask(ignore_value=0, colors="panoptic"))
