"""The shell's brace patterns, with which WebDataset users name their shards."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import TypeAlias

_INNERMOST = re.compile(r"\{(?:(\d+)\.\.(\d+)|([^{}]*,[^{}]*))\}")
_MOST_NAMES = 1_000_000
_Names: TypeAlias = tuple[int, Iterable[str]]
"""How many there are, and the names, which are made only when they are asked for."""


def expand_braces(pattern: str) -> list[str]:
    """All names, in order. Braces may nest, and a range keeps its leading zeros.

    >>> expand_braces("{a,b}-{09..10}.tar")
    ['a-09.tar', 'a-10.tar', 'b-09.tar', 'b-10.tar']
    """
    groups: list[_Names] = []

    def set_aside(found: re.Match[str]) -> str:
        first, last, listed = found.groups()
        choices = [_joined(each, groups) for each in listed.split(",")] if listed else []
        choices = choices or [_numbers(first, last)]
        groups.append((sum(n for n, _ in choices), chain.from_iterable(c for _, c in choices)))
        return f"\0{len(groups) - 1}\0"

    text, replaced = pattern, "\0" not in pattern
    while replaced:
        text, count = _INNERMOST.subn(set_aside, text)
        replaced = count > 0
    count, names = _joined(text, groups) if groups else (1, [pattern])
    if count > _MOST_NAMES:
        raise ValueError(f"{pattern!r} stands for over {_MOST_NAMES} files")
    return list(dict.fromkeys(names))


def _joined(text: str, groups: list[_Names]) -> _Names:
    """Between each pair of NULs, `text` has the number of a group."""
    parts = [groups[int(p)] if at % 2 else (1, [p]) for at, p in enumerate(text.split("\0"))]

    def names() -> Iterator[str]:
        yield from map("".join, product(*(names for _, names in parts)))

    return math.prod(count for count, _ in parts), names()


def _numbers(first: str, last: str) -> _Names:
    is_padded = any(len(end) > 1 and end.startswith("0") for end in (first, last))
    width = max(len(first), len(last)) * is_padded
    start, end = int(first), int(last)
    step = 1 if start <= end else -1
    return abs(end - start) + 1, (str(n).zfill(width) for n in range(start, end + step, step))
