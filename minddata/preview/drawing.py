"""One scene as a tile, with its masks, boxes and keypoints drawn."""

from __future__ import annotations

from functools import cache
from typing import Any, TypeAlias

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from minddata.core.typing import Array
from minddata.preview.scenes import Box, Scene

# Bright enough for black text, and each far from its neighbours.
_COLOURS = np.array(
    [
        *[(255, 214, 10), (64, 220, 255), (255, 110, 170), (120, 240, 110), (255, 150, 50)],
        *[(185, 150, 255), (255, 105, 95), (60, 230, 195), (125, 170, 255), (215, 245, 90)],
        (245, 175, 255),
    ],
    np.uint8,
)
_MASK_OPACITY = 0.4
_LINE, _TAG_HEIGHT = 2, 13
_SUBPIXEL_BITS = 4
_Rectangle: TypeAlias = tuple[float, float, float, float]


@cache
def font(size: int) -> Any:
    return ImageFont.load_default(size)


def tile(scene: Scene, size: int) -> Image.Image:
    """The long side becomes `size`. Lines are drawn afterwards, so that they stay sharp."""
    height, width = scene.pixels.shape[:2]
    scale = size / max(height, width)
    shape = max(round(width * scale), 1), max(round(height * scale), 1)
    how = cv2.INTER_NEAREST_EXACT if scale >= 2 else cv2.INTER_AREA
    pixels = cv2.resize(scene.pixels, shape, interpolation=how)
    across, down = shape[0] / width, shape[1] / height
    for ids, ignored in scene.masks:
        ys, xs = (
            (np.arange(n) + 0.5) // step for n, step in [(shape[1], down), (shape[0], across)]
        )
        _paint_mask(pixels, ids[np.ix_(ys.astype(int), xs.astype(int))].astype(np.int64), ignored)
    boxes = [
        box._replace(corners=box.corners * [across, down, across, down]) for box in scene.boxes
    ]
    frames = [_paint_frame(pixels, box) for box in boxes]
    for x, y, number in scene.points:
        _paint_point(pixels, (x + 0.5) * across - 0.5, (y + 0.5) * down - 0.5, number)
    picture = Image.fromarray(pixels)
    _write_tags(picture, boxes, frames)  # last, so that nothing crosses them
    return picture


def _colour(number: int) -> tuple[int, ...]:
    return tuple(_COLOURS[number % len(_COLOURS)].tolist())


def _paint_mask(pixels: Array, ids: Array, ignored: int) -> None:
    """0 stays clear, ignored pixels are hatched, and the rest are tinted and outlined."""
    colours, is_ignored = _COLOURS[ids % len(_COLOURS)], (ids == ignored) & (ids != 0)
    around = np.pad(ids, 1, "edge")
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    is_edge = np.any([each != ids for each in neighbours], axis=0)
    opacity = np.where(is_edge, 1, _MASK_OPACITY) * (ids != 0)
    is_stripe = np.indices(ids.shape).sum(axis=0) % 6 == 0
    colours[is_ignored], opacity[is_ignored] = 255, _MASK_OPACITY * is_stripe[is_ignored]
    pixels[...] = (pixels + (colours - pixels.astype(float)) * opacity[..., None]).round()


def _paint_point(pixels: Array, x: float, y: float, number: int) -> None:
    if -1 <= x <= pixels.shape[1] and -1 <= y <= pixels.shape[0]:
        unit = 1 << _SUBPIXEL_BITS
        for radius, colour in [(4, (0, 0, 0)), (2.75, _colour(number))]:
            centre, reach = (round(x * unit), round(y * unit)), round(radius * unit)
            cv2.circle(pixels, centre, reach, colour, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)


def _paint_frame(pixels: Array, box: Box) -> _Rectangle:
    """A side that lies outside stays unseen, which shows that the box does."""
    edges = box.corners.round().clip(-9, max(pixels.shape) + 9).astype(int)
    left, top, right, bottom = edges.tolist()
    right, bottom = max(right - 1, left), max(bottom - 1, top)
    for inset in range(_LINE):
        corners = (left + inset, top + inset), (right - inset, bottom - inset)
        cv2.rectangle(pixels, *corners, _colour(box.number))
    return left, top, right, bottom


def _write_tags(picture: Image.Image, boxes: list[Box], frames: list[_Rectangle]) -> None:
    pen, letters = ImageDraw.Draw(picture), font(11)
    taken: list[_Rectangle] = []
    for (_, number, text), frame in zip(boxes, frames, strict=True):
        if text and _overlap(frame, (-1, -1, *picture.size)):
            place = _tag_place(frame, letters.getlength(text) + 5, picture.size, taken)
            taken.append(place)
            pen.rectangle(place, _colour(number))
            pen.text((place[0] + 3, place[1]), text, "black", letters)


def _tag_place(
    frame: _Rectangle, length: float, size: tuple[int, int], taken: list[_Rectangle]
) -> _Rectangle:
    """Above the box or else inside or below it, clear of other tags if that can be."""
    left, top, right, bottom = frame
    inside = [top, bottom - _TAG_HEIGHT] if bottom - top > 2 * _TAG_HEIGHT else []
    xs = [max(min(x, size[0] - length), 0) for x in (left, right - length)]
    ys = [y for y in (top - _TAG_HEIGHT, *inside, bottom) if 0 <= y < size[1] - _TAG_HEIGHT]
    places = [(x, y, x + length, y + _TAG_HEIGHT) for y in ys or [0] for x in xs]
    return next((p for p in places if not any(_overlap(p, other) for other in taken)), places[0])


def _overlap(one: _Rectangle, other: _Rectangle) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]
