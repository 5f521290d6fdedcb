"""Tiles and captions, laid out on one picture."""

from __future__ import annotations

import math
from typing import NamedTuple

from PIL import Image, ImageDraw

from minddata.core.keys import PassKeys
from minddata.plan.nodes import Node
from minddata.preview.drawing import font, tile
from minddata.preview.labels import drawable
from minddata.preview.rows import sample_rows
from minddata.preview.scenes import Scenes

GAP = 8
_CAPTION_HEIGHT = 20
_PAPER, _INK = (24, 26, 31), (226, 229, 235)
_MOST_PIXELS = 1 << 27


class _Tile(NamedTuple):
    picture: Image.Image
    caption: str


def contact_sheet(
    plan: Node, keys: PassKeys, count: int, per_line: int | None, size: int
) -> Image.Image:
    if count * size**2 > _MOST_PIXELS:
        raise ValueError(f"{count} pictures of size {size} are too much for one sheet")
    scenes, cards = Scenes(plan), []
    for row in sample_rows(plan, keys, count):
        shown, caption = scenes.of(row), scenes.caption(row)
        names = [drawable(scene.name) * (len(shown) > 1) for scene in shown]
        captions = [": ".join(filter(None, [name, caption])) for name in names[:1]] + names[1:]
        cards.append([_Tile(tile(s, size), c) for s, c in zip(shown, captions, strict=True)])
    if not cards:
        raise ValueError("the dataset has no rows")
    if not any(cards):
        raise ValueError(f"none of the columns holds pictures: {plan.schema}")
    return _laid_out(cards, per_line)


def _laid_out(cards: list[list[_Tile]], per_line: int | None) -> Image.Image:
    """A card is a row's tiles, side by side. The pictures of a line stand on their captions."""
    tiles, slots = [each for card in cards for each in card], max(map(len, cards))
    width = max(each.picture.width for each in tiles)
    below = _CAPTION_HEIGHT * any(each.caption for each in tiles)
    per_line = min(per_line or math.ceil(math.sqrt(len(cards) / slots)), len(cards))
    lines = [cards[start : start + per_line] for start in range(0, len(cards), per_line)]
    heights = [max((t.picture.height for card in line for t in card), default=0) for line in lines]
    size = per_line * slots * (width + GAP), sum(heights) + len(lines) * (below + GAP)
    sheet = Image.new("RGB", (GAP + size[0], GAP + size[1]), _PAPER)
    pen, bottom = ImageDraw.Draw(sheet), -below
    for line, height in zip(lines, heights, strict=True):
        bottom += below + GAP + height
        for number, card in enumerate(line):
            for slot, (picture, caption) in enumerate(card, number * slots):
                left = GAP + slot * (width + GAP)
                sheet.paste(picture, (left + (width - picture.width) // 2, bottom - picture.height))
                place = left + width // 2, bottom + 4
                pen.text(place, _shortened(caption, width), _INK, font(13), anchor="ma")
    return sheet


def _shortened(text: str, width: int) -> str:
    cuts = (text[:stop].rstrip() + "..." * (stop < len(text)) for stop in range(len(text), 0, -1))
    return next((cut for cut in cuts if font(13).getlength(cut) <= width), "")
