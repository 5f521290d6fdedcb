"""COCO's outlines and keypoints, in the form that its columns have."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from minddata.core.column import Column
from minddata.core.dtype import DataType
from minddata.core.roles import Keypoints
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.plan.source import Detail
from minddata.sources.table import Objects
from minddata.storage.limits import check_record_size

_PERSON_POINTS = 17
_PERSON_PAIRS = [(left, left + 1) for left in range(1, _PERSON_POINTS, 2)]
_LEFT = re.compile(r"left|(?<![a-z])l(?![a-z])")
_EXACT_IN_FLOAT32 = 2**24


def as_outlines(segmentation: Any) -> Any:
    """A `segmentation` as a list of lists: its polygons, or the one list of its run lengths."""
    if not isinstance(segmentation, dict):
        return segmentation
    counts = segmentation.get("counts")
    runs = _run_lengths(counts) if isinstance(counts, str) else counts
    if not isinstance(runs, list) or not all(isinstance(run, int | float) for run in runs):
        raise ValueError("its 'counts' must be a list of numbers, or their compressed text")
    if runs and not 0 <= min(runs) <= max(runs) <= _EXACT_IN_FLOAT32:
        raise ValueError(
            f"a run is negative, or longer than the {_EXACT_IN_FLOAT32} that float32 holds"
        )
    return [runs]


def _run_lengths(text: str) -> list[int]:
    """Each character, less 48, is 5 bits of a signed number and a bit that says more follow.

    From the fourth on, a number is the difference from the run two places before.
    """
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - 48
    if not len(codes):
        return []
    if codes.min() < 0 or codes.max() > 63 or codes[-1] & 32:
        raise ValueError("its compressed 'counts' are cut or damaged")
    ends = np.flatnonzero(codes < 32) + 1
    lengths = np.diff(ends, prepend=0)
    shifts = 5 * (np.arange(len(codes)) - np.repeat(ends - lengths, lengths))
    runs = np.add.reduceat((codes & 31) << shifts, ends - lengths)
    runs -= (codes[ends - 1] >> 4) << (5 * lengths)
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return list(runs.tolist())


def padded(values: Array, lengths: Array, fill: int) -> Array:
    """Runs of `values` with these lengths, as the rows of a float32 matrix."""
    matrix = np.full((len(lengths), lengths.max(initial=0)), fill, np.float32)
    matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = values
    return matrix


class Outlines:
    """Each picture's outlines as a matrix. They are padded when read, which saves much memory."""

    field = Field(DataType("float32"), (None, None))

    def __init__(self, values: Objects, lengths: Objects) -> None:
        self._values, self._lengths = values, lengths

    def __len__(self) -> int:
        return len(self._values)

    def take(self, rows: Array) -> Column:
        pairs = zip(self._values.take(rows), self._lengths.take(rows), strict=True)
        matrices = []
        for values, lengths in pairs:
            check_record_size(4 * len(lengths) * int(lengths.max(initial=0)), "a segmentation")
            matrices.append(padded(values, lengths, -1))
        return matrices

    def identity(self, detail: Detail) -> object:
        return self._values.identity(detail), self._lengths.identity(detail)


def keypoints_role(names_by_category: Sequence[Sequence[str] | None], points: int) -> Keypoints:
    """Pairs left and right by name. Seventeen points without names are COCO's person."""
    choices = {_flip_pairs(names[:points]) for names in names_by_category if names}
    if not choices and points in (0, _PERSON_POINTS):
        return Keypoints(_PERSON_PAIRS if points else ())
    return Keypoints(choices.pop() if len(choices) == 1 else None)


def _flip_pairs(names: Sequence[str]) -> tuple[tuple[int, int], ...]:
    places = {str(name).lower(): place for place, name in enumerate(names)}
    mirrored = {n: _LEFT.sub(lambda left: "right" if left[0] == "left" else "r", n) for n in places}
    return tuple((places[a], places[b]) for a, b in mirrored.items() if a != b and b in places)
