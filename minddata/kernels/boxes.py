"""Box formats, and the part of a moved box that lies inside an image."""

import numpy as np

from minddata.core.typing import Array


def to_xyxy(boxes: Array, format: str) -> Array:
    """The first four of each box's numbers as float64 (4, N): left, top, right, bottom."""
    edges = boxes.T[:4].astype(np.float64, order="C")
    starts, ends = edges[:2], edges[2:]
    if format == "cxcywh":
        starts -= ends / 2
    if format != "xyxy":
        ends += starts
    return edges


def from_xyxy(edges: Array, format: str) -> Array:
    """In place, and still (4, N)."""
    starts, ends = edges[:2], edges[2:]
    if format != "xyxy":
        ends -= starts
    if format == "cxcywh":
        starts += ends / 2
    return edges


def corners(edges: Array) -> tuple[Array, Array]:
    """x and y, each (4, N), in order around the box."""
    return edges[[0, 2, 2, 0]], edges[[1, 1, 3, 3]]


def visible_bounds(xs: Array, ys: Array, height: int | Array, width: int | Array) -> Array:
    """The bounds of what the image shows of each convex quadrilateral; no area if nothing."""
    edges = np.array([xs.min(0), ys.min(0), xs.max(0), ys.max(0)])
    limits = np.empty_like(edges)
    limits[::2], limits[1::2] = width, height
    clipped = np.minimum(np.maximum(edges, 0), limits)
    is_cut_aslant = (clipped != edges).any(0) & ((xs[0] != xs[3]) | (ys[0] != ys[1]))
    if is_cut_aslant.any():
        points = np.array([xs, ys])[..., is_cut_aslant]
        clipped[:, is_cut_aslant] = _cut_bounds(points, limits[:2, None, is_cut_aslant])
    return np.asarray(clipped)


def _cut_bounds(points: Array, limits: Array) -> Array:
    """`points` is (2, 4, N). The bounds touch the ends of cut sides, or corners of the image."""
    sides = np.roll(points, -1, axis=1) - points
    steps = np.where(sides == 0, 1e-12, sides)
    crossings = -points / steps, (limits - points) / steps
    enters = np.maximum(np.minimum(*crossings).max(0), 0)
    leaves = np.minimum(np.maximum(*crossings).min(0), 1)

    frame = limits * np.array([[0, 1, 1, 0], [0, 0, 1, 1]])[..., None]
    offsets = frame[:, :, None] - points[:, None]
    turns = sides[0] * offsets[1] - sides[1] * offsets[0]
    is_covered = (turns > 0).all(1) | (turns < 0).all(1)

    candidates = np.concatenate([points + enters * sides, points + leaves * sides, frame], axis=1)
    counts = np.concatenate([enters <= leaves, enters <= leaves, is_covered])
    candidates = np.clip(candidates, 0, limits)
    high = np.where(counts, candidates, 0).max(1)
    return np.concatenate([np.where(counts, candidates, high[:, None]).min(1), high])
