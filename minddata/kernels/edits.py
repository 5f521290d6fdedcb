"""What the compiled loop of `edit_loop` can do to a uint8 RGB image."""

from enum import IntEnum
from typing import Any, NamedTuple

MOST_SATURATION = 31
"""Beyond this factor, the weights leave 16 bits."""


class Change(IntEnum):
    NOTHING = 0
    BRIGHTNESS = 1
    CONTRAST = 2
    SATURATION = 3
    HUE = 4
    SHARPNESS = 5
    POSTERIZE = 6
    SOLARIZE = 7
    """Its amount is `low + 256 * high`."""
    AUTOCONTRAST = 8
    EQUALIZE = 9
    GATHER = 10
    """Its amount is the number of a map of pixels."""
    UNWRITTEN = 11
    """The caller writes this result."""


class Edit(NamedTuple):
    """A change and its op's argument: each is one number for all rows, or an array of them."""

    change: Any
    amount: Any = 0
