"""Masks, boxes and keypoints follow an image's moves.

Boxes are measured along pixel edges, so the whole image is (0, 0, W, H). A keypoint names a pixel,
so the last one is (W - 1, H - 1).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from minddata.core import column
from minddata.core.column import Column
from minddata.core.roles import Boxes, Keypoints, Mask
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels import boxes
from minddata.kernels.window import height_axis
from minddata.ops import kinds
from minddata.ops.moves import Mirror, Move, Sizes, Warp, at, of_rows


def check_boxes(field: Field) -> None:
    shape = (None, None) if field.shape is None else field.shape
    if not field.dtype.is_numeric() or len(shape) != 2 or shape[1] in range(4):
        advice = "; put it before batch()" * (len(shape) > 2)
        raise ValueError(f"takes boxes as (N, 4) numbers, not {replace(field, role=None)}{advice}")


def check_keypoints(field: Field, role: Keypoints) -> None:
    shape = (None, None) if field.shape is None else field.shape
    if not field.dtype.is_numeric() or len(shape) < 2 or shape[-1] not in (None, 2, 3):
        raise ValueError(
            f"takes keypoints as (..., K, 2) or (..., K, 3), not {replace(field, role=None)}"
        )
    named = max(map(max, role.flip_pairs or ()), default=-1)
    if shape[-2] is not None and named >= shape[-2]:
        raise ValueError(f"flip_pairs names point {named}, and there are {shape[-2]} keypoints")


@dataclass(frozen=True)
class Path:
    """Moves, and the images' sizes before, between and after them."""

    moves: Sequence[Move]
    stages: Sequence[Sizes]

    @classmethod
    def of(cls, moves: Sequence[Move], sizes: Sizes) -> Path:
        stages = [sizes]
        for move in moves:
            stages.append(move.sizes(stages[-1]))
        return cls(moves, stages)

    def masks(self, values: Column, role: Mask) -> Column:
        masks = column.rows(values)
        for row, mask in enumerate(masks):
            size = mask.shape[height_axis(mask.ndim) :][:2]
            height, width = (at(side, row) for side in self.stages[0])
            if size != (height, width):
                raise ValueError(
                    f"a mask of {size[0]}x{size[1]} cannot follow an image of {height}x{width}; "
                    "masks are (H, W) or (H, W, C)"
                )
        moves = [move.for_masks(role.ignore_value) for move in self.moves]
        if any(move.fill is not None for move in moves):
            fill = _mask_fill(role.ignore_value, masks[0].dtype)
            moves = [move.for_masks(fill) for move in self.moves]
        return kinds.moved(masks, moves)

    def boxes(self, values: Column, role: Boxes) -> tuple[list[Array], list[Array]]:
        """For each row the clipped boxes, and which of them still have an area."""
        given = column.rows(values)
        counts = [len(each) for each in given]
        moved, rows = np.concatenate(given), np.arange(len(given)).repeat(counts)
        has_area = self.move_boxes(moved, rows, role)
        return _split(moved, counts), _split(has_area, counts)

    def move_boxes(self, values: Array, rows: Any, role: Boxes) -> Array:
        """Move and clip boxes in place, and tell which have an area. `rows` may be one for all."""
        edges = self._visible(boxes.to_xyxy(values, role.format), rows)
        moved = values.T[:4]
        moved[...] = _fitted(boxes.from_xyxy(edges, role.format), values.dtype)
        # Judged after rounding, which may have closed a sliver.
        has_side = moved[2:] > (moved[:2] if role.format == "xyxy" else 0)
        has_area: Array = has_side[0] & has_side[1]
        return has_area

    def _visible(self, edges: Array, rows: Any) -> Array:
        height, width = self._last_sizes(rows)
        kinds = set(map(type, self.moves))
        if Warp in kinds:
            corners = self._points(*boxes.corners(edges), np.broadcast_to(rows, edges.shape[1]))
            return boxes.visible_bounds(*corners, height, width)
        across, down = edges[::2], edges[1::2]
        xs, ys = self._points(across, down, rows)
        np.minimum(xs, width, out=across)
        np.minimum(ys, height, out=down)
        if Mirror in kinds:
            edges.reshape(2, -1).sort(axis=0)
        return np.asarray(np.maximum(edges, 0.0))

    def keypoints(self, values: Column, role: Keypoints) -> list[Array]:
        given = column.rows(values)
        flat = [each.reshape(-1, each.shape[-1]) for each in given]
        counts = [len(each) for each in flat]
        moved, rows = np.concatenate(flat), np.arange(len(given)).repeat(counts)
        xs, ys = moved[:, :2].T.astype(np.float64) + 0.5
        xs, ys = self._points(xs, ys, rows)
        moved[:, :2] = _fitted(np.array([xs, ys]).T - 0.5, moved.dtype)
        if moved.shape[1] == 3:
            height, width = self._last_sizes(rows)
            is_inside = (xs >= 0) & (xs <= width) & (ys >= 0) & (ys <= height)
            moved[~is_inside | (moved[:, 2] == 0)] = 0
        results = [a.reshape(b.shape) for a, b in zip(_split(moved, counts), given, strict=True)]
        if role.flip_pairs is None and any(isinstance(move, Mirror) for move in self.moves):
            raise ValueError(
                "a flip must swap left and right keypoints, and which those are is unknown. Say it "
                "with with_roles(name=roles.Keypoints(flip_pairs=[...])); [] swaps none"
            )
        if role.flip_pairs:
            pairs = np.array(role.flip_pairs)
            for row, points in enumerate(results):
                if sum(move.mirrors(row) for move in self.moves) % 2:
                    points[..., pairs, :] = points[..., pairs[:, ::-1], :]
        return results

    def _points(self, xs: Array, ys: Array, rows: Array) -> tuple[Array, Array]:
        for move, before in zip(self.moves, self.stages, strict=False):
            xs, ys = move.points(xs, ys, rows, before)
        return xs, ys

    def _last_sizes(self, rows: Array) -> Sizes:
        height, width = self.stages[-1]
        return Sizes(of_rows(height, rows), of_rows(width, rows))


def kept(values: Column, has_area: Sequence[Array]) -> list[Array]:
    """Each row's entries whose box is left."""
    rows = column.rows(values)
    for row, keeps in zip(rows, has_area, strict=True):
        if row.shape[:1] != keeps.shape:
            raise ValueError(
                f"a column attached to {len(keeps)} boxes has shape {row.shape}; "
                "it needs one entry for each box"
            )
    return [row[keeps] for row, keeps in zip(rows, has_area, strict=True)]


def _mask_fill(ignore_value: int, dtype: np.dtype[Any]) -> int:
    if dtype.kind == "b":
        return 0
    if dtype.kind in "iu" and not np.iinfo(dtype).min <= ignore_value <= np.iinfo(dtype).max:
        raise ValueError(f"the ignore_value {ignore_value} does not fit a mask of {dtype}")
    return ignore_value


def _fitted(values: Array, dtype: np.dtype[Any]) -> Array:
    if dtype.kind == "f":
        return values
    return np.asarray(np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max))


def _split(values: Array, counts: Sequence[int]) -> list[Array]:
    return [values[start:stop] for start, stop in pairwise(accumulate(counts, initial=0))]
