"""JSON from files, with a limit on its depth."""

import json
import re
from typing import Any

import numpy as np

from minddata.core.settings import settings

_SHORT_BYTES = 1 << 16
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def parse_json(data: bytes) -> Any:
    """As `json.loads`, but past the limit a ValueError, before anything is built."""
    is_short = len(data) < _SHORT_BYTES
    if is_short and data.count(b"[") + data.count(b"{") <= settings.max_nesting:
        return json.loads(data)
    marks = np.frombuffer(_ESCAPE.sub(b"", data).translate(None, _NOT_STRUCTURE), np.uint8)
    is_quote = marks == ord('"')
    brackets = marks[~(np.logical_xor.accumulate(is_quote) | is_quote)]
    depth = np.cumsum(np.where(np.isin(brackets, list(b"[{")), 1, -1)).max(initial=0)
    if depth > settings.max_nesting:
        raise ValueError(
            f"the JSON nests {depth} deep, over the limit of {settings.max_nesting}. "
            "If that is meant, call config.set_max_nesting()"
        )
    return json.loads(data)
